//! Bounds on the work for one line. What lies beyond one of them may change anything.

/// The longest line, with its here-documents.
pub const MAX_LINE_BYTES: usize = 1 << 20;
/// How deep commands, substitutions and scripts may nest.
pub const MAX_DEPTH: usize = 40;
/// How many words and parts of words a line may hold, and how many arguments it may expand to.
pub const MAX_WORDS: usize = 20_000;
/// How many commands are followed, counting each pass through a loop.
pub const MAX_COMMANDS: usize = 1_000;
/// How many bytes the expansions of a line, and the copies of its variables, may take together.
pub const MAX_EXPANDED_BYTES: usize = 2 * MAX_LINE_BYTES;
/// How many words the braces in one word may yield, and how many passes of a `for` are followed one by one.
pub const MAX_ALTERNATIVES: usize = 64;
/// The longest folder that is followed, and the longest file name that is looked for in a search's output.
pub const MAX_PATH_BYTES: usize = 4096;
