//! What the timers share. Internal to sameworld.

use nix::sys::resource::{UsageWho, getrusage};

/// Of the largest child process so far.
pub fn peak_megabytes() -> nix::Result<f64> {
    // Linux counts in KiB, and macOS in bytes.
    let unit = if cfg!(target_os = "macos") { 1e6 } else { 1e6 / 1024.0 };
    Ok(getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss() as f64 / unit)
}

pub fn at_most(what: &str, figure: f64, bound: f64) {
    target(what, figure, &format!("at most {bound}"), figure <= bound);
}

pub fn at_least(what: &str, figure: f64, bound: f64) {
    target(what, figure, &format!("at least {bound}"), figure >= bound);
}

/// A line that `lab/bench` puts in its table.
fn target(what: &str, figure: f64, bound: &str, is_met: bool) {
    println!("target | {what} | {figure:.2} | {bound} | {}", if is_met { "met" } else { "MISSED" });
}
