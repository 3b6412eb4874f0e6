//! The pieces that views are drawn with. They know nothing of rooms.

pub mod ascii;
pub mod canvas;
pub mod charts;
pub mod document;
pub mod input;
pub mod words;
