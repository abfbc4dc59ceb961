//! Every size, depth and duration that the gate accepts. `docs/limits.md` lists them for users.

use std::time::Duration;

pub const NAME_BYTES: usize = 128;
pub const AGENT_BYTES: usize = 256;
pub const KEY_BYTES: usize = 512;
pub const PATTERN_BYTES: usize = 1024;
pub const PATTERN_BRACES: usize = 16;

pub const VALUE_BYTES: usize = 1 << 20;
pub const VALUE_DEPTH: usize = 64;
pub const NUMBER_DIGITS: usize = 100;
pub const NUMBER_EXPONENT: u32 = 400;

pub const AMOUNT_WHOLE_DIGITS: u32 = 18;
pub const AMOUNT_DECIMALS: u32 = 12;

/// A policy, a plan or a proposal file.
pub const DOCUMENT_BYTES: usize = 16 << 20;
pub const PROPOSAL_WRITES: usize = 10_000;
pub const LISTED_FACTS: usize = 100_000;
pub const OPEN_HOLDS: usize = 10_000;
pub const FINDINGS_PER_LAYER: usize = 50;

pub const RECEIPTS_PER_SOURCE: usize = 64;
pub const OPEN_REVIEWS: usize = 100;
pub const REASON_CHARS: usize = 2000;

pub const RULE_BYTES: usize = 4096;
pub const RULE_DEPTH: usize = 64;
pub const RULE_STEPS: u64 = 2_000_000;
pub const RULE_NUMBER_BITS: u64 = 4096;

/// A longer value is named but not printed in a brief or a finding.
pub const SHOWN_VALUE_BYTES: usize = 2000;
pub const BRIEF_BYTES: usize = 16_000;

pub const LONGEST_DURATION: Duration = Duration::from_secs(30 * 24 * 3600);
pub const DEFAULT_LEASE: Duration = Duration::from_secs(600);

pub const LOSSES_BEFORE_PRIORITY: u32 = 3;
pub const FIRST_PRIORITY: Duration = Duration::from_secs(2);
pub const LONGEST_PRIORITY: Duration = Duration::from_secs(60);

// The largest number that a fact can hold must be usable in a rule: a digit takes under four bits.
const _: () = assert!((NUMBER_DIGITS as u64 + NUMBER_EXPONENT as u64) * 4 < RULE_NUMBER_BITS);
// So that a brief always makes progress.
const _: () = assert!(2 * (SHOWN_VALUE_BYTES + KEY_BYTES) < BRIEF_BYTES);
