//! The per-developer answers of protocol 1.
