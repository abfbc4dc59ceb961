//! The supervisor's decisions, with no process and no git.
#![cfg(test)]

mod late_changes;
mod limits;
mod promises;
mod simulation;
