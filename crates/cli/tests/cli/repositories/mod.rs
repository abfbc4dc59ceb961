//! Every kind of git repository, and what git alone can tell about one.

mod base;
mod kinds;
mod snapshots;
mod trust;
