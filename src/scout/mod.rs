//! Watches this machine's checkouts and processes for their rooms.
