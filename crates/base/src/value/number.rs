//! Decimal numbers, kept exactly as written.

use std::fmt;
use std::str::FromStr;

use num_rational::BigRational;
use num_traits::{FromPrimitive, Pow, Zero};

use crate::error::{Error, Result};
use crate::limits::{NUMBER_DIGITS, NUMBER_EXPONENT};
use crate::text::shorten;

/// `digits` × 10^`exponent`. Two spellings of one number, such as `1` and `1.0`, are equal.
#[derive(Clone, Debug)]
pub struct Number {
    spelling: String,
    pub(crate) negative: bool,
    /// No leading or trailing zero; empty for zero.
    pub(crate) digits: String,
    pub(crate) exponent: i32,
}

impl Number {
    pub fn as_str(&self) -> &str {
        &self.spelling
    }

    /// One spelling for all equal numbers.
    pub(crate) fn canonical(&self) -> String {
        format!("{}0{}e{}", if self.negative { "-" } else { "" }, self.digits, self.exponent)
    }

    pub fn to_rational(&self) -> BigRational {
        let whole = self.digits.parse().unwrap_or_else(|_| BigRational::zero());
        let size = match self.exponent {
            0 => whole,
            exponent => whole * BigRational::from_u8(10).unwrap_or_default().pow(exponent),
        };
        if self.negative { -size } else { size }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        (self.negative, &self.digits, self.exponent) == (other.negative, &other.digits, other.exponent)
    }
}

impl Eq for Number {}

impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let shown = shorten(text, 40);
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, power) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = format!("{whole}{fraction}");
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        if !is_digits(&all) || !is_digits(power.strip_prefix(['-', '+']).unwrap_or(power)) {
            return Err(Error::input(format!("`{shown}` is not a finite decimal number")));
        }

        let trimmed = all.trim_end_matches('0');
        let digits = trimmed.trim_start_matches('0');
        let shift = (all.len() - trimmed.len()) as i64 - fraction.len() as i64;
        let exponent = match digits {
            "" => Some(0),
            _ => power.parse::<i32>().ok().and_then(|power| i32::try_from(i64::from(power) + shift).ok()),
        };
        let is_in_range =
            |exponent: &i32| digits.len() <= NUMBER_DIGITS && exponent.unsigned_abs() <= NUMBER_EXPONENT;
        let exponent = exponent.filter(is_in_range).ok_or_else(|| {
            let hint = format!(
                "a number has at most {NUMBER_DIGITS} digits and an exponent within ±{NUMBER_EXPONENT}"
            );
            Error::input(format!("`{shown}` is out of range")).hint(hint)
        })?;
        let negative = text.starts_with('-') && !digits.is_empty();
        Ok(Self { spelling: text.to_owned(), negative, digits: digits.to_owned(), exponent })
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelling)
    }
}
