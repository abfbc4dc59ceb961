//! Exact amounts of a budget.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::limits::{AMOUNT_DECIMALS, AMOUNT_WHOLE_DIGITS};
use crate::spelling::serde_as_string;
use crate::text::shorten;
use crate::value::Number;

const ONE: u128 = 10u128.pow(AMOUNT_DECIMALS);
const CEILING: u128 = 10u128.pow(AMOUNT_WHOLE_DIGITS + AMOUNT_DECIMALS);

/// A decimal that is never negative, held as a scaled integer. Nothing is ever rounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amount(u128);

impl Amount {
    pub const ZERO: Self = Self(0);

    pub fn plus(self, other: Self) -> Result<Self> {
        Self::within_range(self.0.checked_add(other.0)).ok_or_else(|| too_large(&format!("{self} + {other}")))
    }

    /// What is left of `self` after `other`; zero when nothing is.
    pub fn less(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    pub fn sum(amounts: impl IntoIterator<Item = Self>) -> Result<Self> {
        amounts.into_iter().try_fold(Self::ZERO, Self::plus)
    }

    fn within_range(scaled: Option<u128>) -> Option<Self> {
        scaled.filter(|&scaled| scaled < CEILING).map(Self)
    }
}

fn too_large(text: &str) -> Error {
    Error::input(format!("the amount {} overflows", shorten(text, 80)))
        .hint(format!("an amount has at most {AMOUNT_WHOLE_DIGITS} digits before the point"))
}

impl FromStr for Amount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number: Number = text.trim().parse().map_err(|error: Error| {
            error.hint("write an amount like 3 or 12.50, with no unit or separator")
        })?;
        if number.negative {
            return Err(
                Error::input(format!("an amount cannot be negative: {number}")).hint("write 0 or more")
            );
        }
        if number.digits.is_empty() {
            return Ok(Self::ZERO);
        }
        let shift = AMOUNT_DECIMALS.checked_add_signed(number.exponent).ok_or_else(|| {
            Error::input(format!("the amount {number} has more than {AMOUNT_DECIMALS} decimal places"))
                .hint("amounts are exact, so round it yourself")
        })?;
        let scaled = number.digits.parse::<u128>().ok().zip(10u128.checked_pow(shift));
        Self::within_range(scaled.and_then(|(digits, scale)| digits.checked_mul(scale)))
            .ok_or_else(|| too_large(text))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}.{:0width$}", self.0 / ONE, self.0 % ONE, width = AMOUNT_DECIMALS as usize);
        f.pad(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

serde_as_string!(Amount);

#[cfg(test)]
mod tests {
    use super::*;

    fn amount(text: &str) -> Amount {
        text.parse().unwrap()
    }

    #[test]
    fn arithmetic_is_exact() {
        assert_eq!(amount("0.1").plus(amount("0.2")).unwrap(), amount("0.3"));
        for (text, shown) in [("12.50", "12.5"), ("100", "100"), ("-0", "0"), ("1e-12", "0.000000000001")] {
            assert_eq!(amount(text).to_string(), shown);
        }
    }

    #[test]
    fn bad_amounts_are_errors() {
        for (text, cause) in [
            ("-1", "negative"),
            ("NaN", "not a finite"),
            ("inf", "not a finite"),
            ("1,5", "not a finite"),
            ("", "not a finite"),
            ("1e18", "overflows"),
            ("1e400", "overflows"),
            ("1e-13", "decimal places"),
        ] {
            let error = text.parse::<Amount>().unwrap_err();
            assert!(error.message.contains(cause), "{text}: {error}");
        }
        let largest = amount("999999999999999999.999999999999");
        assert!(largest.plus(amount("1e-12")).is_err());
    }
}
