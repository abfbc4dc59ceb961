//! The real coding-agent clients, each driven by a scripted model.
