//! The `sameworld` program, run as users run it: real processes, real git, a real store.
#![cfg(test)]

mod analysis;
mod audit;
mod bad_input;
mod budgets;
mod cascade;
mod clients;
mod coherence;
mod contracts;
mod crashes;
mod evidence;
mod examples;
mod facts;
mod handoff;
mod history;
mod hooks;
mod land;
mod limits;
mod mcp;
mod pipeline_faults;
mod policy;
mod privacy;
mod races;
mod repositories;
mod run_checkouts;
mod run_files;
mod runs;
mod server;
mod setup;
mod slips;
mod storage;
mod stores;
mod studies;
mod supervision;
mod support;
mod surface;
