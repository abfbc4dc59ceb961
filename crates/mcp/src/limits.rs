//! What the MCP server and the proxy take. `docs/limits.md` lists them for users.

use std::time::Duration;

pub const MESSAGE_BYTES: u64 = 64 << 20;
pub const OPEN_CALLS: usize = 256;

/// Longer JSON in an answer or an argument is stood for by its digest, so `ignore` cannot apply.
pub const PARSED_BYTES: usize = 16 << 20;
pub const TOOL_PAGES: usize = 1000;
/// Calls that wait for the client's input. An older one is charged again when it goes on.
pub const CALLS_AWAITING_INPUT: usize = 1024;
/// The others come with later results.
pub const NOTICES_PER_RESULT: usize = 64;

/// For a call that the proxy makes itself.
pub const OWN_CALL: Duration = Duration::from_secs(30);
pub const TURN_WAIT: Duration = Duration::from_secs(30);
/// For open calls after the client has closed its end, and again for the server to exit.
pub const CLOSING: Duration = Duration::from_secs(10);
