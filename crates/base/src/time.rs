//! Time as a recorded input.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::error::{Error, Result};
use crate::limits;
use crate::spelling::serde_as_string;

/// The last moment that RFC 3339 can spell.
const END_OF_9999_MS: u64 = 253_402_300_799_999;

/// Milliseconds since 1970, written as RFC 3339 in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(u64);

impl Timestamp {
    pub fn after(self, wait: Duration) -> Self {
        let millis = u64::try_from(wait.as_millis()).unwrap_or(u64::MAX);
        Self(self.0.saturating_add(millis).min(END_OF_9999_MS))
    }

    pub fn before(self, wait: Duration) -> Self {
        Self(self.0.saturating_sub(u64::try_from(wait.as_millis()).unwrap_or(u64::MAX)))
    }

    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::default().after(time.duration_since(UNIX_EPOCH).unwrap_or_default())
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(self.0)).fmt(f)
    }
}

impl FromStr for Timestamp {
    type Err = humantime::TimestampError;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        humantime::parse_rfc3339(text).map(Self::from)
    }
}

serde_as_string!(Timestamp);

/// Reads `90s`, `10m` or `1h 30m`.
pub fn parse_duration(text: &str) -> Result<Duration> {
    // `10M` would mean ten months, which nobody intends.
    let duration = humantime::parse_duration(&text.to_lowercase()).map_err(|_| {
        Error::input(format!("`{text}` is not a duration")).hint("write a number and a unit: 90s, 10m or 2h")
    })?;
    if !(Duration::from_millis(1)..=limits::LONGEST_DURATION).contains(&duration) {
        return Err(Error::input(format!("`{text}` is out of range")).hint("a duration is 1ms to 30d"));
    }
    Ok(duration)
}
