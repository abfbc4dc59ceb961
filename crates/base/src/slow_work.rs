//! git and the parser must not run under a world's write lock. Debug builds assert that, so every test checks it.

use std::cell::Cell;

thread_local! {
    static IS_FORBIDDEN: Cell<bool> = const { Cell::new(false) };
}

/// The rule that held on this thread before. Dropping this brings it back.
pub struct Scope(bool);

pub fn forbid() -> Scope {
    Scope(IS_FORBIDDEN.replace(true))
}

pub fn allow() -> Scope {
    Scope(IS_FORBIDDEN.replace(false))
}

pub fn starts(what: &str) {
    debug_assert!(!IS_FORBIDDEN.get(), "{what} runs under the write lock");
}

impl Drop for Scope {
    fn drop(&mut self) {
        IS_FORBIDDEN.set(self.0);
    }
}
