//! A change that needs slow answers on its way, such as git's or the parser's.
//!
//! It lets go of the write lock for each. If another writer commits meanwhile, the change runs on to its end, to
//! learn its other questions, and then starts again with the answers at hand.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::Debug;

use sameworld_core::ledger::Ledger;
use sameworld_core::{Error, Result, limits, slow_work};
use sameworld_store::{Durability, Transaction};

use crate::World;

/// The write lock, during one try of a change. The default stands for no lock at all.
#[derive(Default)]
pub struct WriteLock<'a> {
    /// With the number of the log's last event.
    transaction: Option<(&'a dyn Transaction, u64)>,
    answers: RefCell<Answers>,
    is_kept: Cell<bool>,
    is_overtaken: Cell<bool>,
    at_end: RefCell<Vec<Box<dyn FnOnce()>>>,
}

type Answers = HashMap<String, Box<dyn Any>>;

impl WriteLock<'_> {
    /// Runs `work` with the lock released, or gives its earlier answer to the same `question`.
    pub fn without<T: Clone + 'static>(&self, question: impl Debug, work: impl FnOnce() -> T) -> T {
        let question = format!("{question:?}");
        if let Some(answer) = self.answers.borrow().get(&question).and_then(|it| it.downcast_ref::<T>()) {
            return answer.clone();
        }
        let _allowed = slow_work::allow();
        let Some((transaction, seq)) = self.transaction.filter(|_| !self.is_kept.get()) else {
            return work();
        };
        let paused = transaction.pause();
        let answer = work();
        let newer = paused.and(transaction.resume()).and_then(|()| transaction.records_after(seq, 1));
        // If the store has failed, the next try says why.
        if !newer.is_ok_and(|records| records.is_empty()) {
            self.is_overtaken.set(true);
        }
        self.answers.borrow_mut().insert(question, Box::new(answer.clone()));
        answer
    }

    /// Holds the lock from here to the commit, for a change that is about to write a user's file.
    pub fn keep(&self) -> Result<()> {
        self.is_kept.set(true);
        if self.is_overtaken.get() { Err(self.start_again()) } else { Ok(()) }
    }

    /// The error that ends this try, and starts the next.
    pub fn start_again(&self) -> Error {
        self.is_overtaken.set(true);
        Error::store("another writer came first")
    }

    /// Runs `action` just before the commit, if this is the try that counts.
    pub fn at_end(&self, action: impl FnOnce() + 'static) {
        self.at_end.borrow_mut().push(Box::new(action));
    }
}

impl World {
    /// Like [`Self::change`], but `decide` may let go of the lock, and then may run more than once.
    pub fn change_with_lookups<T>(
        &mut self,
        durability: Durability,
        decide: impl Fn(&mut Ledger, &WriteLock) -> Result<T>,
    ) -> Result<T> {
        let (mut answers, mut tries) = (Answers::new(), 0);
        loop {
            tries += 1;
            let mut is_overtaken = false;
            let outcome = self.change_in(durability, |ledger, transaction, seq| {
                let lock = WriteLock {
                    transaction: Some((transaction, seq)),
                    answers: RefCell::new(std::mem::take(&mut answers)),
                    is_kept: Cell::new(tries >= limits::LOCK_TRIES),
                    ..WriteLock::default()
                };
                let decided = decide(ledger, &lock);
                let decided = lock.keep().and(decided);
                if decided.is_ok() {
                    lock.at_end.take().into_iter().for_each(|action| action());
                }
                (answers, is_overtaken) = (lock.answers.take(), lock.is_overtaken.get());
                decided
            });
            if !is_overtaken {
                return outcome;
            }
        }
    }
}
