//! Evaluates a rule within its cost limit.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::rc::Rc;

use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};
use sameworld_base::error::Error;
use sameworld_base::limits;
use sameworld_base::names::{AgentId, Key};
use sameworld_base::text::list;

use super::datum::Datum;
use super::syntax::{Expr, Function, Kind, Operator, Quantifier, Reader};
use super::{Fault, Lookup, Mention, Outcome, When};

/// Why evaluation gave no value.
enum Stop {
    /// As in CEL, `&&` and `||` overlook this when their other side decides.
    Fault(Fault),
    OverLimit(Fault),
    Store(Error),
}

const FALSE: &str = "it is false";

type Evaluated<T = Datum> = Result<T, Stop>;

/// The outcome, and the facts that were looked at on the way.
pub fn judge(
    root: &Expr,
    lookup: &dyn Lookup,
    agent: &AgentId,
) -> sameworld_base::Result<(Outcome, Vec<Mention>)> {
    let mut evaluator = Evaluator { lookup, agent, steps: 0, variables: Vec::new(), consulted: Vec::new() };
    let outcome = match evaluator.truth(root) {
        Ok(true) => Outcome::Holds,
        Ok(false) => {
            let mut explainer =
                Evaluator { steps: 0, variables: Vec::new(), consulted: Vec::new(), ..evaluator };
            Outcome::Violated(explainer.explain(root).unwrap_or_else(|_| Fault::new(&root.span, FALSE)))
        }
        Err(Stop::Fault(fault) | Stop::OverLimit(fault)) => Outcome::Broken(fault),
        Err(Stop::Store(error)) => return Err(error),
    };
    Ok((outcome, evaluator.consulted))
}

struct Evaluator<'a> {
    lookup: &'a dyn Lookup,
    agent: &'a AgentId,
    steps: u64,
    variables: Vec<(&'a str, Datum)>,
    consulted: Vec<Mention>,
}

impl<'a> Evaluator<'a> {
    /// Narrows a false expression down to the part that is to blame, with its values.
    fn explain(&mut self, expr: &'a Expr) -> Evaluated<Fault> {
        Ok(match &expr.kind {
            Kind::Binary(Operator::And, left, right) => {
                let culprit = if matches!(self.truth(left), Ok(false)) { left } else { right };
                self.explain(culprit)?
            }
            // The left side of `||` is most often the guard, and the right side the demand.
            Kind::Binary(Operator::Or, _, right) => Fault { span: expr.span.clone(), ..self.explain(right)? },
            Kind::Choice(parts) => self.branch(parts).and_then(|taken| self.explain(taken))?,
            Kind::Binary(operator, left, right) if operator.precedence() == Operator::COMPARISON => {
                let (left, right) = (self.eval(left)?, self.eval(right)?);
                Fault::new(&expr.span, format!("{left} {operator} {right} is false"))
            }
            Kind::Each { kind: Quantifier::All, range, variable, body } => {
                for item in self.range(range)?.iter() {
                    if matches!(self.with(variable, item, |this| this.truth(body)), Ok(false)) {
                        let fault = self.with(variable, item, |this| this.explain(body))?;
                        let message = format!("for {variable} = {item}, {}", fault.message);
                        return Ok(Fault { message, ..fault });
                    }
                }
                Fault::new(&expr.span, FALSE)
            }
            _ => Fault::new(&expr.span, FALSE),
        })
    }

    fn eval(&mut self, expr: &'a Expr) -> Evaluated {
        self.charge(expr, 1)?;
        match &expr.kind {
            Kind::Literal(literal) => self.built(expr, literal.clone().into()),
            Kind::Agent => Ok(Datum::Text(self.agent.as_str().into())),
            Kind::Variable(name) => {
                let bound = self.variables.iter().rev().find(|(variable, _)| variable == name);
                Ok(bound.map_or(Datum::Null, |(_, value)| value.clone()))
            }
            Kind::List(items) => {
                let items = items.iter().map(|item| self.eval(item)).collect::<Evaluated<_>>()?;
                self.built(expr, Datum::List(items))
            }
            Kind::Map(entries) => {
                let mut members = BTreeMap::new();
                for (key, value) in entries {
                    members.insert(self.text(key)?.to_string(), self.eval(value)?);
                }
                self.built(expr, Datum::Map(members.into()))
            }
            Kind::Not(inner) => Ok(Datum::Bool(!self.truth(inner)?)),
            Kind::Negate(inner) => {
                let number = self.eval(inner)?;
                self.computed(expr, -as_number(inner, &number)?.clone())
            }
            Kind::Binary(operator, left, right) => self.binary(expr, *operator, left, right),
            Kind::Choice(parts) => self.branch(parts).and_then(|taken| self.eval(taken)),
            Kind::Index(target, index) => {
                let (container, key) = (self.eval(target)?, self.eval(index)?);
                member(target, &container, &key)?
                    .ok_or_else(|| fault(expr, format!("{container} has no {key}")))
            }
            Kind::HasMember(target, name) => {
                let (container, key) = (self.eval(target)?, self.eval(name)?);
                Ok(Datum::Bool(container != Datum::Null && member(target, &container, &key)?.is_some()))
            }
            Kind::Read(reader, name) => self.read(expr, *reader, name),
            Kind::Call(function, arguments) => self.call(expr, *function, arguments),
            Kind::Each { kind, range, variable, body } => self.each(expr, *kind, range, variable, body),
        }
    }

    fn branch(&mut self, [condition, then, otherwise]: &'a [Expr; 3]) -> Evaluated<&'a Expr> {
        Ok(if self.truth(condition)? { then } else { otherwise })
    }

    fn binary(&mut self, expr: &'a Expr, operator: Operator, left: &'a Expr, right: &'a Expr) -> Evaluated {
        if matches!(operator, Operator::And | Operator::Or) {
            return self
                .first_that_is(operator == Operator::Or, [left, right], |this, side| this.truth(side));
        }
        let (a, b) = (self.eval(left)?, self.eval(right)?);
        self.charge(expr, a.weight() + b.weight())?;
        let ordered = |accepts: fn(Ordering) -> bool| Ok(Datum::Bool(accepts(order(left, &a, right, &b)?)));
        match (operator, &a, &b) {
            (Operator::Equal, ..) => Ok(Datum::Bool(a == b)),
            (Operator::Unequal, ..) => Ok(Datum::Bool(a != b)),
            (Operator::Less, ..) => ordered(Ordering::is_lt),
            (Operator::AtMost, ..) => ordered(Ordering::is_le),
            (Operator::Greater, ..) => ordered(Ordering::is_gt),
            (Operator::AtLeast, ..) => ordered(Ordering::is_ge),
            (Operator::In, _, Datum::List(items)) => Ok(Datum::Bool(items.contains(&a))),
            (Operator::In, _, Datum::Map(_)) => Ok(Datum::Bool(member(right, &b, &a)?.is_some())),
            (Operator::In, ..) => Err(mismatch(right, &b, "a list or an object")),
            (Operator::Add, Datum::Text(x), Datum::Text(y)) => Ok(Datum::Text(format!("{x}{y}").into())),
            (Operator::Add, Datum::Text(_), _) => Err(mismatch(right, &b, "text")),
            (Operator::Add, Datum::List(x), Datum::List(y)) => {
                Ok(Datum::List([&x[..], &y[..]].concat().into()))
            }
            _ => {
                let (x, y) = (as_number(left, &a)?, as_number(right, &b)?);
                let result = match operator {
                    Operator::Add => x + y,
                    Operator::Subtract => x - y,
                    Operator::Multiply => x * y,
                    _ if y.is_zero() => return Err(fault(right, "division by zero")),
                    Operator::Divide => x / y,
                    _ => x % y,
                };
                self.computed(expr, result)
            }
        }
    }

    /// `wanted` as soon as one test gives it; else the first fault; else the opposite.
    fn first_that_is<T>(
        &mut self,
        wanted: bool,
        items: impl IntoIterator<Item = T>,
        test: impl Fn(&mut Self, T) -> Evaluated<bool>,
    ) -> Evaluated {
        let mut first_fault = None;
        for item in items {
            match test(self, item) {
                Ok(truth) if truth == wanted => return Ok(Datum::Bool(wanted)),
                Ok(_) => {}
                Err(Stop::Fault(fault)) => first_fault = first_fault.or(Some(fault)),
                Err(stop) => return Err(stop),
            }
        }
        first_fault.map_or(Ok(Datum::Bool(!wanted)), |fault| Err(Stop::Fault(fault)))
    }

    fn read(&mut self, expr: &'a Expr, reader: Reader, name: &'a Expr) -> Evaluated {
        /// A look-up may reach the store, so it costs more than arithmetic.
        const LOOKUP_STEPS: u64 = 10;

        let mention = reader.mention(&self.text(name)?, &name.span).map_err(Stop::Fault)?;
        let is_old = matches!(reader, Reader::Old | Reader::Had | Reader::OldFacts);
        let when = if is_old { When::Before } else { When::After };
        let mut steps = LOOKUP_STEPS;
        let datum = match &mention {
            Mention::Key(key) => {
                let value = self.lookup.fact(when, key).map_err(Stop::Store)?;
                match reader {
                    Reader::Has | Reader::Had => Datum::Bool(value.is_some()),
                    _ => value.map_or(Datum::Null, Datum::from),
                }
            }
            Mention::Pattern(pattern) => {
                let facts = self.lookup.facts(when, pattern).map_err(Stop::Store)?;
                steps += facts.len() as u64;
                let pick = |(key, value): (Key, _)| match reader {
                    Reader::Keys => Datum::Text(key.as_str().into()),
                    _ => Datum::from(value),
                };
                Datum::List(facts.into_iter().map(pick).collect())
            }
            Mention::Computed(_) => Datum::Null,
        };
        self.consulted.push(mention);
        self.charge(expr, steps)?;
        self.built(expr, datum)
    }

    fn call(&mut self, expr: &'a Expr, function: Function, arguments: &'a [Expr]) -> Evaluated {
        let values = arguments.iter().map(|argument| self.eval(argument)).collect::<Evaluated<Vec<_>>>()?;
        self.charge(expr, values.iter().map(Datum::weight).sum())?;
        let place = arguments.first().unwrap_or(expr);
        let count = |size: usize| Ok(Datum::Number(BigRational::from_integer(size.into()).into()));
        match (function, values.as_slice()) {
            (Function::Size, [Datum::Text(text)]) => count(text.chars().count()),
            (Function::Size, [Datum::List(items)]) => count(items.len()),
            (Function::Size, [Datum::Map(members)]) => count(members.len()),
            (Function::Abs, [Datum::Number(number)]) => self.computed(expr, number.abs()),
            (Function::Sum, [Datum::List(items)]) => {
                let mut total = Datum::Number(BigRational::zero().into());
                for item in items.iter() {
                    total = self.computed(expr, as_number(expr, &total)? + as_number(place, item)?)?;
                }
                Ok(total)
            }
            (Function::Min | Function::Max, [Datum::List(items)]) => extreme(function, place, items),
            (Function::Min | Function::Max, items) => extreme(function, expr, items),
            (_, [Datum::Text(text), Datum::Text(part)]) if let Some(holds) = function.text_test() => {
                Ok(Datum::Bool(holds(text, part)))
            }
            _ => {
                let given = list(values.iter().map(Datum::kind), 2);
                Err(fault(expr, format!("{function}() cannot take {given}")))
            }
        }
    }

    fn each(
        &mut self,
        expr: &'a Expr,
        kind: Quantifier,
        range: &'a Expr,
        name: &'a str,
        body: &'a Expr,
    ) -> Evaluated {
        let items = self.range(range)?;
        let test = |this: &mut Self, item: &Datum| this.with(name, item, |this| this.truth(body));
        if matches!(kind, Quantifier::All | Quantifier::Exists) {
            return self.first_that_is(kind == Quantifier::Exists, items.iter(), test);
        }
        let mut results = Vec::new();
        for item in items.iter() {
            let result = match kind {
                Quantifier::Map => self.with(name, item, |this| this.eval(body))?,
                _ if test(self, item)? => item.clone(),
                _ => continue,
            };
            results.push(self.built(expr, result)?);
        }
        match kind {
            Quantifier::ExistsOne => Ok(Datum::Bool(results.len() == 1)),
            _ => Ok(Datum::List(results.into())),
        }
    }

    /// A list's items, or an object's names in order.
    fn range(&mut self, expr: &'a Expr) -> Evaluated<Rc<[Datum]>> {
        match self.eval(expr)? {
            Datum::List(items) => Ok(items),
            Datum::Map(members) => {
                self.charge(expr, members.len() as u64)?;
                Ok(members.keys().map(|name| Datum::Text(name.as_str().into())).collect())
            }
            other => Err(mismatch(expr, &other, "a list or an object")),
        }
    }

    fn with<T>(&mut self, name: &'a str, value: &Datum, body: impl FnOnce(&mut Self) -> T) -> T {
        self.variables.push((name, value.clone()));
        let result = body(self);
        self.variables.pop();
        result
    }

    fn truth(&mut self, expr: &'a Expr) -> Evaluated<bool> {
        match self.eval(expr)? {
            Datum::Bool(truth) => Ok(truth),
            other => Err(mismatch(expr, &other, "true or false")),
        }
    }

    fn text(&mut self, expr: &'a Expr) -> Evaluated<Rc<str>> {
        match self.eval(expr)? {
            Datum::Text(text) => Ok(text),
            other => Err(mismatch(expr, &other, "text")),
        }
    }

    fn computed(&mut self, expr: &Expr, number: BigRational) -> Evaluated {
        if number.numer().bits().max(number.denom().bits()) > limits::RULE_NUMBER_BITS {
            return Err(fault(expr, format!("the result overflows {} bits", limits::RULE_NUMBER_BITS)));
        }
        self.built(expr, Datum::Number(number.into()))
    }

    fn built(&mut self, expr: &Expr, datum: Datum) -> Evaluated {
        self.charge(expr, datum.weight()).map(|()| datum)
    }

    fn charge(&mut self, expr: &Expr, steps: u64) -> Evaluated<()> {
        self.steps += steps;
        if self.steps > limits::RULE_STEPS {
            let message = format!("the rule takes more than {} steps", limits::RULE_STEPS);
            return Err(Stop::OverLimit(Fault::new(&expr.span, message)));
        }
        Ok(())
    }
}

fn member(place: &Expr, container: &Datum, key: &Datum) -> Evaluated<Option<Datum>> {
    match (container, key) {
        (Datum::Map(members), Datum::Text(name)) => Ok(members.get(&**name).cloned()),
        (Datum::List(items), Datum::Number(index)) if index.is_integer() => {
            Ok(index.to_integer().to_usize().and_then(|index| items.get(index)).cloned())
        }
        (Datum::Map(_) | Datum::List(_), _) => Ok(None),
        _ => Err(mismatch(place, container, "a list or an object")),
    }
}

fn extreme(function: Function, place: &Expr, items: &[Datum]) -> Evaluated {
    let numbers = items.iter().map(|item| as_number(place, item)).collect::<Evaluated<Vec<_>>>()?;
    let best = if function == Function::Min { numbers.into_iter().min() } else { numbers.into_iter().max() };
    best.map(|best| Datum::Number(best.clone().into()))
        .ok_or_else(|| fault(place, format!("{function}() of an empty list")))
}

fn order(left: &Expr, a: &Datum, right: &Expr, b: &Datum) -> Evaluated<Ordering> {
    match (a, b) {
        (Datum::Text(x), Datum::Text(y)) => Ok(x.cmp(y)),
        _ => Ok(as_number(left, a)?.cmp(as_number(right, b)?)),
    }
}

fn as_number<'d>(place: &Expr, datum: &'d Datum) -> Evaluated<&'d BigRational> {
    match datum {
        Datum::Number(number) => Ok(number),
        other => Err(mismatch(place, other, "a number")),
    }
}

fn mismatch(place: &Expr, found: &Datum, wanted: &str) -> Stop {
    let fault = Fault::new(&place.span, format!("expected {wanted}, found {found}"));
    Stop::Fault(match (&place.kind, found) {
        (Kind::Read(Reader::Old, _), Datum::Null) => {
            fault.hint("a new fact has no old value: guard the rule with had()")
        }
        (Kind::Read(..), Datum::Null) => {
            fault.hint("an absent fact is null: set it too, or guard the rule with has()")
        }
        _ => fault,
    })
}

fn fault(place: &Expr, message: impl Into<String>) -> Stop {
    Stop::Fault(Fault::new(&place.span, message))
}
