//! Changed contracts, and the uses in a checkout that they break.

mod modules;
mod tree;
