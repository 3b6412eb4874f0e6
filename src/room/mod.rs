//! The rules of the room.

pub mod digest;
pub mod v1;
