//! A slip never switches a guard off.
