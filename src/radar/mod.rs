//! Finds the uses that a changed contract breaks.
