//! Splits a rule into tokens.

use std::ops::Range;

use sameworld_base::value::Value;

use super::Fault;

/// Longer symbols come first, so that `<=` is not read as `<`.
const SYMBOLS: [&str; 24] = [
    "&&", "||", "==", "!=", "<=", ">=", "<", ">", "+", "-", "*", "/", "%", "!", "?", ":", "(", ")", "[", "]",
    "{", "}", ",", ".",
];

#[derive(Clone, Debug)]
pub struct Token<'a> {
    /// As written; empty at the end of the rule.
    pub text: &'a str,
    pub literal: Option<Value>,
    pub span: Range<usize>,
}

impl Token<'_> {
    pub fn is_name(&self) -> bool {
        self.literal.is_none() && self.text.starts_with(starts_name)
    }
}

fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

pub fn tokens(source: &str) -> Result<Vec<Token<'_>>, Fault> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = source.len() - rest.len();
        if rest.starts_with("//") {
            rest = rest.split_once('\n').map_or("", |(_, next)| next.trim_start());
            continue;
        }
        let (length, literal) = token_at(rest, first, start)?;
        tokens.push(Token { text: &rest[..length], literal, span: start..start + length });
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn token_at(rest: &str, first: char, start: usize) -> Result<(usize, Option<Value>), Fault> {
    if first.is_ascii_digit() {
        let length = number_length(rest.as_bytes());
        let number =
            rest[..length].parse().map_err(|error| Fault::from_error(&(start..start + length), error))?;
        return Ok((length, Some(Value::Number(number))));
    }
    if starts_name(first) {
        let length = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let literal = match &rest[..length] {
            "null" => Some(Value::Null),
            "true" => Some(Value::Bool(true)),
            "false" => Some(Value::Bool(false)),
            _ => None,
        };
        return Ok((length, literal));
    }
    if matches!(first, '"' | '\'') {
        return quoted(rest, first, start).map(|(length, text)| (length, Some(Value::String(text))));
    }
    let symbol = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
    symbol.map(|symbol| (symbol.len(), None)).ok_or_else(|| {
        let fault = Fault::new(&(start..start + first.len_utf8()), format!("unexpected {first:?}"));
        match first {
            '=' | '&' | '|' => fault.hint(format!("did you mean `{first}{first}`?")),
            _ => fault,
        }
    })
}

fn number_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match &bytes[length..] {
            [b'0'..=b'9', ..] | [b'.' | b'e' | b'E', b'0'..=b'9', ..] => 1,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 2,
            _ => return length,
        };
    }
}

fn quoted(rest: &str, quote: char, start: usize) -> Result<(usize, String), Fault> {
    let mut text = String::new();
    let mut chars = rest.char_indices().skip(1);
    while let Some((at, c)) = chars.next() {
        text.push(match c {
            _ if c == quote => return Ok((at + 1, text)),
            '\\' => match chars.next() {
                Some((_, 'n')) => '\n',
                Some((_, 't')) => '\t',
                Some((_, escaped @ ('\\' | '"' | '\''))) => escaped,
                _ => {
                    let fault = Fault::new(&(start + at..start + at + 1), "unknown escape");
                    return Err(fault.hint(r#"the escapes are \n, \t, \\, \" and \'"#));
                }
            },
            _ => c,
        });
    }
    Err(Fault::new(&(start..start + rest.len()), "this text has no closing quote"))
}
