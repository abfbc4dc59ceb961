//! From a constraint's syntax to a circuit.

use std::collections::BTreeMap;

use batsat::Lit;
use sameworld_core::domain::{Domain, Variables};
use sameworld_core::rules::Fault;
use sameworld_core::rules::syntax::{Expr, Function, Kind, Operator, Quantifier};
use sameworld_core::text::{shorten, suggest};
use sameworld_core::value::Value;
use sameworld_core::{Error, Result};

use super::circuit::{Circuit, Integer};
use super::terms::Term;

type Encoded<T> = std::result::Result<T, Fault>;

pub struct Encoder<'a> {
    pub circuit: Circuit,
    variables: &'a Variables,
    /// The variables that were used: each one's number, or its place among its choices, and its value.
    pub used: BTreeMap<String, (Integer, Term)>,
    bound: Vec<(&'a str, Term)>,
}

fn at(expr: &Expr) -> impl Fn(Error) -> Fault {
    |error| Fault::from_error(&expr.span, error)
}

impl<'a> Encoder<'a> {
    pub fn new(variables: &'a Variables, limit: u64) -> Self {
        Self { circuit: Circuit::new(limit), variables, used: BTreeMap::new(), bound: Vec::new() }
    }

    pub fn truth(&mut self, expr: &'a Expr) -> Encoded<Lit> {
        self.term(expr)?.truth().map_err(at(expr))
    }

    fn variable(&mut self, name: &str) -> Result<Term> {
        let bound = self.bound.iter().rev().find(|(own, _)| *own == name).map(|(_, term)| term);
        if let Some(term) = bound.or(self.used.get(name).map(|(_, term)| term)) {
            return Ok(term.clone());
        }
        let (number, term) = match self.variables.get(name) {
            Some(&Domain::Range { min, max }) => {
                let number = self.circuit.between(min.into(), max.into());
                (number.clone(), number.into())
            }
            Some(Domain::Choices(choices)) => {
                let index = self.circuit.between(0, choices.len() as i128 - 1);
                let term = self.circuit.one_of(&index, choices)?;
                (index, term)
            }
            None => {
                let hint =
                    format!("text goes in quotes; as a variable, {}", suggest(name, self.variables.keys()));
                return Err(Error::input(format!("the variable `{name}` is not declared")).hint(hint));
            }
        };
        self.used.insert(name.to_owned(), (number, term.clone()));
        Ok(term)
    }

    fn terms(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Encoded<Vec<Term>> {
        exprs.into_iter().map(|expr| self.term(expr)).collect()
    }

    fn term(&mut self, expr: &'a Expr) -> Encoded<Term> {
        self.circuit.charge(1);
        match (&expr.kind, expr.variable()) {
            (_, Some(name)) => self.variable(&name),
            (Kind::Literal(literal), _) => self.circuit.literal(literal),
            (Kind::List(items), _) => Ok(Term::List(self.terms(items)?.into())),
            (Kind::Not(inner), _) => Ok(Term::Truth(!self.truth(inner)?)),
            (Kind::Negate(inner), _) => {
                let inner = self.term(inner)?;
                self.negative(&inner)
            }
            (Kind::Binary(operator, left, right), _) => {
                self.require_listed(*operator, left, right)?;
                let (left, right) = (self.term(left)?, self.term(right)?);
                self.binary(*operator, &left, &right)
            }
            (Kind::Choice(parts), _) => {
                let (condition, options) = (self.truth(&parts[0])?, self.terms(&parts[1..])?);
                self.circuit.either(condition, &options[0], &options[1])
            }
            (Kind::Call(function, arguments), _) => {
                let arguments = self.terms(arguments)?;
                self.call(*function, &arguments)
            }
            (Kind::Each { kind, range, variable, body }, _) => {
                let mut results = Vec::new();
                for item in self.term(range)?.items().map_err(at(range))? {
                    self.bound.push((variable, item.clone()));
                    results.push(self.term(body)?);
                    self.bound.pop();
                    // Nested lists multiply, so they must not outlast the limit.
                    if self.circuit.charge(0) {
                        break;
                    }
                }
                self.quantify(*kind, results)
            }
            _ => Err(Error::input("a constraint cannot read facts, objects or items of a list")
                .hint("use the declared variables by their names")),
        }
        .map_err(at(expr))
    }

    /// A misspelt text would make `==` false and `!=` true in every state, and nothing would show it.
    fn require_listed(&self, operator: Operator, left: &Expr, right: &Expr) -> Encoded<()> {
        let pairs = match (operator, &right.kind) {
            (Operator::Equal | Operator::Unequal, _) => vec![(left, right), (right, left)],
            (Operator::In, Kind::List(items)) => items.iter().map(|item| (left, item)).collect(),
            _ => return Ok(()),
        };
        for (variable, literal) in pairs {
            if let Some(text) = literal.as_text()
                && let Some(name) = variable.variable()
                && self.bound.iter().all(|(own, _)| *own != name)
                && let Some(Domain::Choices(choices)) = self.variables.get(&name)
                && let texts = choices.iter().filter_map(Value::as_text)
                && texts.clone().next().is_some()
                && !texts.clone().any(|choice| choice == text)
            {
                let message = format!("the variable `{name}` has no value `{}`", shorten(text, 40));
                return Err(Fault::new(&literal.span, message).hint(suggest(text, texts)));
            }
        }
        Ok(())
    }

    fn negative(&mut self, number: &Term) -> Result<Term> {
        self.circuit.difference(&self.circuit.constant(0).into(), number)
    }

    fn binary(&mut self, operator: Operator, a: &Term, b: &Term) -> Result<Term> {
        let circuit = &mut self.circuit;
        Ok(Term::Truth(match operator {
            Operator::Or => circuit.or(a.truth()?, b.truth()?),
            Operator::And => circuit.and(a.truth()?, b.truth()?),
            Operator::Equal => circuit.same(a, b)?,
            Operator::Unequal => !circuit.same(a, b)?,
            Operator::Less => circuit.before(a, b)?,
            Operator::AtMost => !circuit.before(b, a)?,
            Operator::Greater => circuit.before(b, a)?,
            Operator::AtLeast => !circuit.before(a, b)?,
            Operator::In => {
                let matches = b.items()?.iter().map(|item| circuit.same(a, item).map(Term::Truth));
                let matches = matches.collect::<Result<_>>()?;
                return self.quantify(Quantifier::Exists, matches);
            }
            Operator::Add => return circuit.sum(a, b),
            Operator::Subtract => return circuit.difference(a, b),
            Operator::Multiply => return circuit.product(a, b),
            Operator::Divide => return circuit.quotient(a, b),
            Operator::Remainder => return circuit.remainder(a, b),
        }))
    }

    fn call(&mut self, function: Function, arguments: &[Term]) -> Result<Term> {
        let circuit = &mut self.circuit;
        match (function, arguments) {
            (Function::Sum, [list]) => {
                let zero = circuit.constant(0).into();
                list.items()?.iter().try_fold(zero, |total, item| circuit.sum(&total, item))
            }
            (Function::Size, [list]) => Ok(circuit.constant(list.items()?.len() as i128).into()),
            (Function::Abs, [number]) => {
                let both = [number.clone(), self.negative(number)?];
                self.call(Function::Max, &both)
            }
            (Function::Min | Function::Max, [Term::List(items)]) => self.call(function, items),
            (Function::Min | Function::Max, [first, rest @ ..]) => {
                first.number()?;
                rest.iter().try_fold(first.clone(), |best, item| {
                    let is_below = circuit.before(&best, item)?;
                    circuit.either(if function == Function::Min { is_below } else { !is_below }, &best, item)
                })
            }
            (_, [a, b]) if let Some(holds) = function.text_test() => {
                circuit.relate(a, b, holds).map(Term::Truth)
            }
            _ => Err(Error::input(format!("{function}() of an empty list"))),
        }
    }

    fn quantify(&mut self, kind: Quantifier, results: Vec<Term>) -> Result<Term> {
        let circuit = &mut self.circuit;
        match kind {
            Quantifier::Map => return Ok(Term::List(results.into())),
            Quantifier::Filter => {
                return Err(Error::input("a constraint cannot use filter()")
                    .hint("to count, write sum(LIST.map(x, … ? 1 : 0))"));
            }
            _ => {}
        }
        let (mut any, mut several) = (!circuit.yes, !circuit.yes);
        for result in results {
            let holds = if kind == Quantifier::All { !result.truth()? } else { result.truth()? };
            if kind == Quantifier::ExistsOne {
                several = circuit.choose(holds, any, several);
            }
            any = circuit.or(any, holds);
        }
        Ok(Term::Truth(if kind == Quantifier::All { !any } else { circuit.and(any, !several) }))
    }
}
