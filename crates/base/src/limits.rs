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
/// One event in a file for `log import`.
pub const EVENT_LINE_BYTES: u64 = 256 << 20;
pub const PROPOSAL_WRITES: usize = 10_000;
pub const LISTED_FACTS: usize = 100_000;
pub const OPEN_HOLDS: usize = 10_000;
pub const FINDINGS_PER_LAYER: usize = 50;

pub const RECEIPTS_PER_SOURCE: usize = 64;
pub const OPEN_REVIEWS: usize = 100;
pub const UNFINISHED_AGENTS: usize = 100;
/// How long `status` lists an agent that stopped with a failing check.
pub const UNFINISHED_SHOWN: Duration = Duration::from_secs(7 * 24 * 3600);
pub const REASON_CHARS: usize = 2000;

pub const CONSTRAINT_CHARS: usize = 4096;
pub const PROBE_TIMEOUT: Duration = Duration::from_secs(30);

pub const RULE_BYTES: usize = 4096;
pub const RULE_DEPTH: usize = 64;
pub const RULE_STEPS: u64 = 2_000_000;
pub const RULE_NUMBER_BITS: u64 = 4096;

pub const DOMAIN_CHOICES: usize = 1000;
/// The statements that one proposal is checked against.
pub const COMPONENT_FACTS: usize = 100_000;
/// Of a conversion whose digits never end; it may have one more.
pub const CONVERTED_DIGITS: usize = 15;

/// A longer value is named but not printed in a brief or a finding.
pub const SHOWN_VALUE_BYTES: usize = 2000;
pub const BRIEF_BYTES: usize = 16_000;

pub const LONGEST_DURATION: Duration = Duration::from_secs(30 * 24 * 3600);
pub const DEFAULT_LEASE: Duration = Duration::from_secs(600);

pub const LOSSES_BEFORE_PRIORITY: u32 = 3;
pub const FIRST_PRIORITY: Duration = Duration::from_secs(2);
pub const LONGEST_PRIORITY: Duration = Duration::from_secs(60);

/// How long an accepted edit keeps others from its file, and how long another waits for it in silence.
pub const CLAIM: Duration = Duration::from_secs(15);
pub const CLAIM_WAIT: Duration = Duration::from_millis(300);
/// How long a call that never reports counts as running, beyond any time limit of its own.
pub const CALL: Duration = Duration::from_secs(600);
/// How long after its end a call may be reported.
pub const REPORT_DELAY: Duration = Duration::from_secs(5);
/// A change this long after a command's start and before its end may as well be a person's.
pub const COMMAND_EDGE: Duration = Duration::from_secs(5);
/// Of a git command that reads files while others write them.
pub const GIT_TRIES: usize = 6;
/// Of a change that lets go of the write lock to ask git or the parser. The last try keeps the lock.
pub const LOCK_TRIES: usize = 8;
/// After this, what a background command may have changed is held like a person's work.
pub const BACKGROUND_CALL: Duration = Duration::from_secs(1800);
/// An agent that has been silent for this long has left.
pub const SILENCE: Duration = Duration::from_secs(2 * 3600);
/// For the checks at a stop. Hosts end that hook a minute later, and then let the agent stop.
pub const STOP_CHECKS: Duration = Duration::from_secs(14 * 60);
pub const HELD_STOPS: u32 = 8;
/// Where the agent may have no way to mend it.
pub const HELD_STOPS_BRIEFLY: u32 = 2;

pub const PAYLOAD_BYTES: u64 = 64 << 20;
/// A larger file counts as one line, and is kept only when a call is about to replace or delete it.
pub const KEPT_FILE_BYTES: u64 = 8 << 20;
/// A larger file is never kept.
pub const KEPT_LARGE_FILE_BYTES: u64 = 128 << 20;
/// The newest versions up to this size are always kept, and never more than twice as much.
pub const KEPT_BYTES: u64 = 256 << 20;
pub const FILE_MARKS: usize = 256;
pub const FILE_ORIGINS: usize = 8;
pub const FILE_PARKED: usize = 2;
pub const FILE_SPLICES: usize = 256;
/// Of the lines that one change removes and adds. Past it, none counts as moved.
pub const REWRITTEN_BYTES: usize = 1 << 20;
/// The files that the record of a running command names. With more, it may change any file.
pub const NAMED_BY_COMMAND: usize = 64;
/// The notices of one change that show a diff.
pub const NOTICES_WITH_DIFF: usize = 64;
/// The agent's latest files, which are checked after each of its calls.
pub const WATCHED_FILES: usize = 16;
/// With more uncommitted files there is no survey, and no command may discard anything.
pub const SURVEYED_FILES: usize = 100_000;
/// What one call reads. Past this, a survey takes each new file for one line, and keeps no copy.
pub const SURVEYED_BYTES: u64 = 64 << 20;
pub const SHOWN_DIFF_LINES: usize = 24;
pub const SHOWN_LINE_CHARS: usize = 200;
/// Hosts cut longer answers, or move them to a file.
pub const ANSWER_BYTES: usize = 8000;

// The largest number that a fact can hold must be usable in a rule: a digit takes under four bits.
const _: () = assert!((NUMBER_DIGITS as u64 + NUMBER_EXPONENT as u64) * 4 < RULE_NUMBER_BITS);
// So that a brief always makes progress.
const _: () = assert!(2 * (SHOWN_VALUE_BYTES + KEY_BYTES) < BRIEF_BYTES);
