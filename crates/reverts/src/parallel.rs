//! Spreads numbered jobs over the cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use sameworld_base::collections::Sort;

use crate::limits;

pub fn threads() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(limits::THREADS)
}

/// The results of the jobs `0..count`, in order. Each thread works with its own `tools`.
pub fn map<Tools, T: Send>(
    count: usize,
    tools: impl Fn() -> Tools + Sync,
    job: impl Fn(&Tools, usize) -> T + Sync,
) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let work = || {
        let tools = tools();
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        numbers.take_while(|&number| number < count).map(|number| (number, job(&tools, number))).collect()
    };

    let mut results = thread::scope(|scope| {
        let others: Vec<_> = (1..threads().min(count)).map(|_| scope.spawn(work)).collect();
        let mut results: Vec<(usize, T)> = work();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_on(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}
