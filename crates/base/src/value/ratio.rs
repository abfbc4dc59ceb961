//! A decimal or a fraction, kept as written.

use std::fmt;
use std::str::FromStr;

use num_rational::BigRational;
use num_traits::Zero;

use super::{Number, Value};
use crate::error::{Error, Result};
use crate::spelling::serde_as_string;

#[derive(Clone, Debug, PartialEq)]
pub struct Ratio {
    above: Number,
    below: Option<Number>,
}

impl Ratio {
    /// From a number, or from text such as `"5/9"`.
    pub fn of(value: &Value) -> Result<Self> {
        value.to_plain().parse()
    }

    pub fn exact(&self) -> BigRational {
        self.below.iter().fold(self.above.to_rational(), |above, below| above / below.to_rational())
    }
}

impl FromStr for Ratio {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (above, below) = text.split_once('/').map_or((text, None), |(above, below)| (above, Some(below)));
        let below = below.map(|below| below.trim().parse::<Number>()).transpose()?;
        if below.as_ref().is_some_and(|below| below.to_rational().is_zero()) {
            return Err(Error::input("a fraction cannot have zero below the line"));
        }
        Ok(Self { above: above.trim().parse()?, below })
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.above)?;
        self.below.iter().try_for_each(|below| write!(f, "/{below}"))
    }
}

serde_as_string!(Ratio);
