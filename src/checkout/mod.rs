//! Work trees, and everything that is asked of git.
