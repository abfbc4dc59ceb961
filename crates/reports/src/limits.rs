//! The sizes that a report may have.

pub const REPORT_BYTES: usize = 128 << 20;
/// Results or test cases in one report.
pub const ENTRIES: usize = 1_000_000;
/// SARIF's results refer to shared rules, messages and paths. Their copies may take this much,
pub const SHARED_BYTES: usize = 16 << 20;
/// and so many times the file's size besides.
pub const SHARED_GROWTH: usize = 16;
pub const XML_DEPTH: usize = 64;
/// A longer message is cut.
pub const MESSAGE_CHARS: usize = 1000;
/// In a larger file, a line or a quote that has to be checked is unfounded.
pub const SOURCE_BYTES: u64 = 16 << 20;
