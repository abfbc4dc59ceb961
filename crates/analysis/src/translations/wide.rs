//! Floating point with a 64-bit exponent: a million factors of 1,000 neither overflow nor grow.

use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};
use std::str::FromStr;

use sameworld_core::text::shorten;
use sameworld_core::{Error, Result};

/// `fraction` × 2^`exponent`, where the fraction is 0 or has a size from 1 up to 2.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wide {
    fraction: f64,
    exponent: i64,
}

impl Wide {
    pub const ZERO: Self = Self { fraction: 0.0, exponent: 0 };
    pub const ONE: Self = Self { fraction: 1.0, exponent: 0 };

    fn new(number: f64, exponent: i64) -> Self {
        const EXPONENT_BITS: u64 = 0x7ff << 52;
        if number == 0.0 {
            return Self::ZERO;
        }
        let bits = number.to_bits();
        let own = ((bits & EXPONENT_BITS) >> 52) as i64 - 1023;
        Self { fraction: f64::from_bits(bits & !EXPONENT_BITS | 1023 << 52), exponent: exponent + own }
    }

    pub fn is_zero(self) -> bool {
        self.fraction == 0.0
    }

    pub fn abs(self) -> Self {
        Self { fraction: self.fraction.abs(), ..self }
    }

    /// Stays finite, so that JSON can hold it.
    pub fn to_f64(self) -> f64 {
        self.fraction * 2f64.powi(self.exponent.clamp(-1020, 1020) as i32)
    }
}

impl Mul for Wide {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(self.fraction * other.fraction, self.exponent + other.exponent)
    }
}

impl Div for Wide {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        Self::new(self.fraction / other.fraction, self.exponent - other.exponent)
    }
}

impl Add for Wide {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let is_larger = other.is_zero() || (!self.is_zero() && self.exponent >= other.exponent);
        let (large, small) = if is_larger { (self, other) } else { (other, self) };
        let shifted = Self { exponent: small.exponent - large.exponent, ..small };
        Self::new(large.fraction + shifted.to_f64(), large.exponent)
    }
}

impl Neg for Wide {
    type Output = Self;

    fn neg(self) -> Self {
        Self { fraction: -self.fraction, ..self }
    }
}

impl Sub for Wide {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl FromStr for Wide {
    type Err = Error;

    /// A decimal, or a fraction of two.
    fn from_str(text: &str) -> Result<Self> {
        let refuse = |why: &str| Error::input(format!("`{}` {why}", shorten(text, 40)));
        // Not a number that is too small for a float.
        let is_zero =
            |part: &str| part.chars().take_while(|c| !"eE".contains(*c)).all(|c| !matches!(c, '1'..='9'));
        let decimal = |part: &str| match part.trim().parse::<f64>() {
            Ok(number) if number.is_normal() || (number == 0.0 && is_zero(part)) => Ok(Self::new(number, 0)),
            Ok(_) => Err(refuse("is out of range").hint("a number lies between 1e-307 and 1e308")),
            Err(_) => {
                Err(refuse("is not a number").hint("write a decimal such as 25.4, or a fraction such as 5/9"))
            }
        };
        let Some((above, below)) = text.split_once('/') else { return decimal(text) };
        match decimal(below)? {
            below if below.is_zero() => Err(refuse("divides by zero")),
            below => Ok(decimal(above)? / below),
        }
    }
}

impl fmt::Display for Wide {
    /// Twelve digits, which leaves out the noise of rounding.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.exponent.abs() > 1000 {
            let log = self.fraction.abs().log10() + self.exponent as f64 * std::f64::consts::LOG10_2;
            return write!(f, "{:.4}e{}", 10f64.powf(log - log.floor()).copysign(self.fraction), log.floor());
        }
        let rounded: f64 = format!("{:.11e}", self.to_f64()).parse().map_err(|_| fmt::Error)?;
        if self.exponent.abs() > 40 { write!(f, "{rounded:e}") } else { write!(f, "{rounded}") }
    }
}
