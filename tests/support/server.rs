//! A real `serve`, and plain HTTP to it.
