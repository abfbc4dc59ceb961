//! Builds a rule's tree from its tokens. Unknown names are caught here, before any proposal.

use std::iter::Peekable;
use std::ops::Range;
use std::vec;

use sameworld_base::limits;
use sameworld_base::text::suggest;
use sameworld_base::value::Value;

use super::Fault;
use super::lex::{Token, tokens};
use super::syntax::{Expr, Function, Kind, Operator, Quantifier, Reader};

type Parsed<T> = Result<T, Fault>;

pub fn parse(source: &str, has_free_names: bool) -> Parsed<Expr> {
    if source.len() > limits::RULE_BYTES {
        let message = format!("a rule has at most {} bytes", limits::RULE_BYTES);
        return Err(Fault::new(&(0..1), message).hint("split it into several rules"));
    }
    let end = source.trim_end().len();
    let mut parser = Parser {
        tokens: tokens(source)?.into_iter().peekable(),
        end: Token { text: "", literal: None, span: end..end },
        last_end: 0,
        nesting: 0,
        variables: Vec::new(),
        has_free_names,
    };
    let root = parser.expression()?;
    match parser.peek().text {
        "" => Ok(root),
        _ => Err(parser.unexpected("an operator")),
    }
}

struct Parser<'a> {
    tokens: Peekable<vec::IntoIter<Token<'a>>>,
    end: Token<'a>,
    last_end: usize,
    nesting: usize,
    variables: Vec<&'a str>,
    has_free_names: bool,
}

impl<'a> Parser<'a> {
    fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| {
            let condition = parser.binary(0)?;
            if !parser.eat("?") {
                return Ok(condition);
            }
            let then = parser.expression()?;
            parser.expect(":")?;
            let otherwise = parser.expression()?;
            parser.node(condition.span.start, Kind::Choice(Box::new([condition, then, otherwise])))
        })
    }

    fn binary(&mut self, above: u8) -> Parsed<Expr> {
        let start = self.peek().span.start;
        let mut left = self.unary()?;
        while let Some(operator) = named(Operator::ALL, self.peek().text).filter(|op| op.precedence() > above)
        {
            self.next();
            let right = self.binary(operator.precedence())?;
            left = self.node(start, Kind::Binary(operator, Box::new(left), Box::new(right)))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expr> {
        let start = self.peek().span.start;
        let wrap = match self.peek().text {
            "!" => Kind::Not,
            "-" => Kind::Negate,
            _ => return self.postfix(),
        };
        self.next();
        let inner = self.nested(Self::unary)?;
        self.node(start, wrap(Box::new(inner)))
    }

    fn postfix(&mut self) -> Parsed<Expr> {
        let start = self.peek().span.start;
        let mut target = self.primary()?;
        loop {
            let kind = if self.eat("[") {
                let index = self.expression()?;
                self.expect("]")?;
                Kind::Index(Box::new(target), Box::new(index))
            } else if self.eat(".") {
                self.member(target)?
            } else {
                return Ok(target);
            };
            target = self.node(start, kind)?;
        }
    }

    fn member(&mut self, target: Expr) -> Parsed<Kind> {
        let name = self.name()?;
        if !self.eat("(") {
            let name = self.node(name.span.start, Kind::Literal(Value::String(name.text.to_owned())))?;
            return Ok(Kind::Index(Box::new(target), Box::new(name)));
        }
        let Some(kind) = named(Quantifier::ALL, name.text) else {
            return self.call(&name, vec![target]);
        };
        let variable = self.name()?.text;
        self.expect(",")?;
        self.variables.push(variable);
        let body = self.expression()?;
        self.variables.pop();
        self.expect(")")?;
        Ok(Kind::Each { kind, range: Box::new(target), variable: variable.to_owned(), body: Box::new(body) })
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let token = self.peek().clone();
        let kind = if let Some(literal) = token.literal.clone() {
            self.next();
            Kind::Literal(literal)
        } else if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            return Ok(inner);
        } else if self.eat("[") {
            Kind::List(self.sequence("]", Self::expression)?)
        } else if self.eat("{") {
            Kind::Map(self.sequence("}", |parser| {
                let key = parser.expression()?;
                parser.expect(":")?;
                Ok((key, parser.expression()?))
            })?)
        } else if token.is_name() {
            self.next();
            if self.eat("(") { self.call(&token, Vec::new())? } else { self.variable(&token)? }
        } else {
            return Err(self.unexpected("a value"));
        };
        self.node(token.span.start, kind)
    }

    fn variable(&self, name: &Token) -> Parsed<Kind> {
        match name.text {
            text if self.has_free_names || self.variables.contains(&text) => {
                Ok(Kind::Variable(text.to_owned()))
            }
            "agent" => Ok(Kind::Agent),
            text => Err(Fault::new(&name.span, format!("unknown name `{text}`"))
                .hint(format!("a fact is read with fact(\"{text}\"), and text goes in quotes"))),
        }
    }

    fn call(&mut self, name: &Token, mut arguments: Vec<Expr>) -> Parsed<Kind> {
        arguments.extend(self.sequence(")", Self::expression)?);
        let span = name.span.start..self.last_end;
        let miscounted = || Fault::new(&span, format!("wrong number of arguments for {}()", name.text));
        if let Some(reader) = named(Reader::ALL, name.text) {
            let [argument] =
                <[Expr; 1]>::try_from(arguments).map_err(|_| miscounted().hint("it takes one"))?;
            let is_field = ends_in_member(&argument);
            return Ok(match argument.kind {
                Kind::Index(target, member) if reader == Reader::Has && is_field => {
                    Kind::HasMember(target, member)
                }
                _ => Kind::Read(reader, Box::new(argument)),
            });
        }
        match named(Function::ALL, name.text) {
            Some(function) if function.arity().contains(&arguments.len()) => {
                Ok(Kind::Call(function, arguments))
            }
            Some(_) => Err(miscounted()),
            None => {
                let hint = match named(Quantifier::ALL, name.text) {
                    Some(quantifier) => format!("write LIST.{quantifier}(x, …)"),
                    None => suggest(name.text, [Reader::WORDS, Function::WORDS, Quantifier::WORDS].concat()),
                };
                Err(Fault::new(&name.span, format!("unknown function `{}`", name.text)).hint(hint))
            }
        }
    }

    fn sequence<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        if self.nesting == limits::RULE_DEPTH {
            return Err(too_deep(&self.peek().span));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    fn node(&self, start: usize, kind: Kind) -> Parsed<Expr> {
        let span = start..self.last_end;
        let depth = 1 + kind.children().iter().map(|child| child.depth).max().unwrap_or(0);
        if depth > limits::RULE_DEPTH { Err(too_deep(&span)) } else { Ok(Expr { kind, span, depth }) }
    }

    fn peek(&mut self) -> &Token<'a> {
        self.tokens.peek().unwrap_or(&self.end)
    }

    fn next(&mut self) -> Token<'a> {
        let token = self.tokens.next().unwrap_or_else(|| self.end.clone());
        self.last_end = token.span.end;
        token
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found = self.peek().text == symbol;
        if found {
            self.next();
        }
        found
    }

    fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    fn name(&mut self) -> Parsed<Token<'a>> {
        if self.peek().is_name() { Ok(self.next()) } else { Err(self.unexpected("a name")) }
    }

    fn unexpected(&mut self, wanted: &str) -> Fault {
        let token = self.peek();
        let fault = |found: &str| Fault::new(&token.span, format!("expected {wanted}, found {found}"));
        match token.text {
            "" => fault("the end of the rule").hint("finish the expression"),
            "and" | "or" => fault(&format!("`{}`", token.text)).hint("write `&&` for and, and `||` for or"),
            text => fault(&format!("`{text}`")).hint("rules look like fact(\"a\") + 1 <= fact(\"b\")"),
        }
    }
}

/// `a.b` ends with its name, and `a["b"]` with a bracket.
fn ends_in_member(expr: &Expr) -> bool {
    matches!(&expr.kind, Kind::Index(_, member) if member.span.end == expr.span.end)
}

fn named<T: Copy + ToString>(all: &[T], text: &str) -> Option<T> {
    all.iter().copied().find(|known| known.to_string() == text)
}

fn too_deep(span: &Range<usize>) -> Fault {
    Fault::new(span, format!("a rule is nested at most {} deep", limits::RULE_DEPTH))
        .hint("split it into several rules, or use `in` and `sum` with a list")
}
