//! At and past each limit that guards something.
