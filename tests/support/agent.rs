//! A scripted agent that goes through the real hooks.
