//! The values of constraints, as wires, and the operations of the rule language on them.

use std::rc::Rc;

use batsat::Lit;
use num_traits::ToPrimitive;
use sameworld_core::value::Value;
use sameworld_core::{Error, Result};

use super::circuit::{Circuit, Integer};

/// Numbers are exact, as in rules. What lies below the line is always known.
#[derive(Clone)]
pub struct Fraction {
    above: Integer,
    below: i128,
}

#[derive(Clone)]
pub enum Term {
    Truth(Lit),
    Number(Fraction),
    /// Exactly one of these holds.
    Text(Rc<[(Rc<str>, Lit)]>),
    List(Rc<[Term]>),
}

fn overflow() -> Error {
    Error::input("a result here could pass 38 digits").hint("narrow the variables' ranges")
}

fn greatest_divisor(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { greatest_divisor(b, a % b) }
}

impl Term {
    pub fn unfit(&self, wanted: &str) -> Error {
        Error::input(format!("expected {wanted}, found {}", self.kind()))
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::Truth(_) => "true or false",
            Self::Number(_) => "a number",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
        }
    }

    pub fn truth(&self) -> Result<Lit> {
        if let Self::Truth(truth) = self { Ok(*truth) } else { Err(self.unfit("true or false")) }
    }

    pub fn number(&self) -> Result<&Fraction> {
        if let Self::Number(number) = self { Ok(number) } else { Err(self.unfit("a number")) }
    }

    pub fn items(&self) -> Result<&[Term]> {
        if let Self::List(items) = self { Ok(items) } else { Err(self.unfit("a list")) }
    }
}

impl From<Integer> for Term {
    fn from(above: Integer) -> Self {
        Self::Number(Fraction { above, below: 1 })
    }
}

impl Circuit {
    pub fn literal(&self, value: &Value) -> Result<Term> {
        match value {
            Value::Bool(truth) => Ok(Term::Truth(self.truth(*truth))),
            Value::String(text) => Ok(Term::Text([(text.as_str().into(), self.yes)].into())),
            Value::Number(number) => {
                let number = number.to_rational();
                let (above, below) =
                    number.numer().to_i128().zip(number.denom().to_i128()).ok_or_else(overflow)?;
                Ok(Term::Number(Fraction { above: self.constant(above), below }))
            }
            _ => Err(Error::input("a constraint cannot use null")),
        }
    }

    /// The value among `choices` that `index` points at.
    pub fn one_of(&mut self, index: &Integer, choices: &[Value]) -> Result<Term> {
        let (mut texts, mut term) = (Vec::new(), None);
        for (place, choice) in (0..).zip(choices) {
            let is_chosen = self.equal(index, &self.constant(place));
            match (choice, &term) {
                (Value::String(text), _) => texts.push((text.as_str().into(), is_chosen)),
                (_, None) => term = Some(self.literal(choice)?),
                (_, Some(earlier)) => term = Some(self.either(is_chosen, &self.literal(choice)?, earlier)?),
            }
        }
        Ok(term.unwrap_or_else(|| Term::Text(texts.into())))
    }

    pub fn either(&mut self, condition: Lit, then: &Term, otherwise: &Term) -> Result<Term> {
        Ok(match (then, otherwise) {
            (Term::Truth(a), Term::Truth(b)) => Term::Truth(self.choose(condition, *a, *b)),
            (Term::Number(a), Term::Number(b)) => {
                let (a, b, below) = self.common(a, b)?;
                Term::Number(Fraction { above: self.pick(condition, &a, &b), below })
            }
            (Term::Text(a), Term::Text(b)) => {
                let options =
                    a.iter().map(|text| (text, condition)).chain(b.iter().map(|text| (text, !condition)));
                let options = options.map(|((text, holds), when)| (text.clone(), self.and(when, *holds)));
                Term::Text(options.collect())
            }
            (Term::List(_), _) => return Err(Error::input("a constraint cannot choose between lists")),
            _ => return Err(otherwise.unfit(then.kind())),
        })
    }

    /// Unlike a rule, this refuses to compare different kinds: with declared variables, that is always a slip.
    pub fn same(&mut self, a: &Term, b: &Term) -> Result<Lit> {
        match (a, b) {
            // Lists of lists can double at each level.
            (Term::List(_), Term::List(_)) if self.charge(1) => Ok(self.yes),
            (Term::Truth(a), Term::Truth(b)) => Ok(!self.differ(*a, *b)),
            (Term::Number(a), Term::Number(b)) => self.common(a, b).map(|(a, b, _)| self.equal(&a, &b)),
            (Term::Text(_), _) => self.relate(a, b, |a, b| a == b),
            (Term::List(a), Term::List(b)) => {
                a.iter().zip(b.iter()).try_fold(self.truth(a.len() == b.len()), |so_far, (a, b)| {
                    self.same(a, b).map(|same| self.and(so_far, same))
                })
            }
            _ => Err(b.unfit(a.kind())),
        }
    }

    pub fn before(&mut self, a: &Term, b: &Term) -> Result<Lit> {
        match a {
            Term::Text(_) => self.relate(a, b, |a, b| a < b),
            _ => self.common(a.number()?, b.number()?).map(|(a, b, _)| self.less(&a, &b)),
        }
    }

    pub fn relate(&mut self, a: &Term, b: &Term, holds: fn(&str, &str) -> bool) -> Result<Lit> {
        let options = |term: &Term| {
            if let Term::Text(options) = term { Ok(options.clone()) } else { Err(term.unfit("text")) }
        };
        let (a, b, mut any) = (options(a)?, options(b)?, !self.yes);
        if self.charge(a.len() * b.len() / 64) {
            return Ok(any);
        }
        for (left, is_left) in a.iter() {
            let fitting = b.iter().filter(|(right, _)| holds(left, right));
            let fits = fitting.fold(!self.yes, |fits, (_, is_right)| self.or(fits, *is_right));
            any = self.choose(*is_left, fits, any);
        }
        Ok(any)
    }

    fn scaled(&mut self, number: &Integer, by: i128) -> Result<Integer> {
        if by == 1 {
            Ok(number.clone())
        } else {
            self.multiply(number, &self.constant(by)).ok_or_else(overflow)
        }
    }

    /// Both numbers over one denominator.
    fn common(&mut self, a: &Fraction, b: &Fraction) -> Result<(Integer, Integer, i128)> {
        let below =
            (a.below / greatest_divisor(a.below, b.below)).checked_mul(b.below).ok_or_else(overflow)?;
        Ok((self.scaled(&a.above, below / a.below)?, self.scaled(&b.above, below / b.below)?, below))
    }

    pub fn sum(&mut self, a: &Term, b: &Term) -> Result<Term> {
        let (a, b, below) = self.common(a.number()?, b.number()?)?;
        Ok(Term::Number(Fraction { above: self.add(&a, &b).ok_or_else(overflow)?, below }))
    }

    pub fn difference(&mut self, a: &Term, b: &Term) -> Result<Term> {
        let (a, b, below) = self.common(a.number()?, b.number()?)?;
        Ok(Term::Number(Fraction { above: self.subtract(&a, &b).ok_or_else(overflow)?, below }))
    }

    pub fn product(&mut self, a: &Term, b: &Term) -> Result<Term> {
        let (a, b) = (a.number()?, b.number()?);
        let (above, below) =
            self.multiply(&a.above, &b.above).zip(a.below.checked_mul(b.below)).ok_or_else(overflow)?;
        Ok(Term::Number(Fraction { above, below }))
    }

    pub fn quotient(&mut self, a: &Term, b: &Term) -> Result<Term> {
        let b = b.number()?;
        let divisor = divisor(&b.above)?;
        let inverse = Fraction { above: self.constant(b.below * divisor.signum()), below: divisor.abs() };
        self.product(a, &Term::Number(inverse))
    }

    /// It has the sign of `a`.
    pub fn remainder(&mut self, a: &Term, b: &Term) -> Result<Term> {
        let (a, b, below) = self.common(a.number()?, b.number()?)?;
        let size = divisor(&b)?.abs();
        let (times, rest) = (self.between(a.low / size, a.high / size), self.between(1 - size, size - 1));
        let most = self.scaled(&times, size)?;
        let total = self.add(&most, &rest).ok_or_else(overflow)?;
        let (adds_up, is_positive) = (self.equal(&total, &a), self.less(&self.constant(0), &rest));
        self.require(&[adds_up]);
        self.require(&[a.is_negative(), !rest.is_negative()]);
        self.require(&[!a.is_negative(), !is_positive]);
        Ok(Term::Number(Fraction { above: rest, below }))
    }
}

fn divisor(number: &Integer) -> Result<i128> {
    match number.as_constant() {
        Some(0) => Err(Error::input("division by zero")),
        Some(i128::MIN) => Err(overflow()),
        Some(divisor) => Ok(divisor),
        None => Err(Error::input("a constraint can divide only by a fixed number")
            .hint("multiply both sides instead")),
    }
}
