//! What is private by default.
