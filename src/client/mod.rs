//! Finds a room, and talks to it.
