//! Reads source text.
