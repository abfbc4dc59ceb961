//! Words: quotes, escapes and expansions.

use super::parser::{Parser, ends_word, is_name, is_name_character};
use super::tree::{List, Part, RawWord};

impl Parser<'_> {
    pub fn at_word(&self) -> bool {
        self.peek().is_some_and(|c| !ends_word(c))
            || self.rest.starts_with("<(")
            || self.rest.starts_with(">(")
    }

    pub fn required_word(&mut self) -> Option<RawWord> {
        self.at_word().then(|| self.word())?
    }

    pub fn word(&mut self) -> Option<RawWord> {
        let mut parts = Vec::new();
        while self.at_word() {
            if self.eat("<(") || self.eat(">(") {
                parts.push(Part::Process(self.substituted_list()?));
            } else {
                self.unquoted_part(&mut parts, ends_word)?;
            }
        }
        Some(parts)
    }

    fn unquoted_part(&mut self, parts: &mut Vec<Part>, ends_text: fn(char) -> bool) -> Option<()> {
        self.count_piece()?;
        if self.eat("\\\n") {
        } else if self.eat("\\") {
            parts.push(Part::Quoted(self.next_character().unwrap_or('\\').into()));
        } else if self.eat("'") {
            parts.push(Part::Quoted(self.take_while(|c| c != '\'').to_owned()));
            self.require("'")?;
        } else if self.eat("\"") || self.eat("$\"") {
            parts.extend(self.quoted_parts(Some('"'))?);
        } else if self.eat("$'") {
            parts.push(self.c_string()?);
        } else if self.rest.starts_with(['$', '`']) {
            parts.push(self.expansion(false)?);
        } else {
            parts.push(Part::Bare(self.take_while(|c| !ends_text(c) && !"\\'\"$`".contains(c)).to_owned()));
        }
        Some(())
    }

    /// The inside of double quotes or, without a `closer`, a here-document.
    pub fn quoted_parts(&mut self, closer: Option<char>) -> Option<Vec<Part>> {
        let (mut parts, mut text) = (Vec::new(), String::new());
        while self.peek() != closer {
            if self.rest.starts_with(['$', '`']) {
                self.count_piece()?;
                parts.extend([Part::Quoted(std::mem::take(&mut text)), self.expansion(true)?]);
            } else if !self.eat("\\\n") {
                text.push(self.unescaped_character(closer)?);
                text.push_str(self.take_while(|c| !matches!(c, '$' | '`' | '\\' | '"')));
            }
        }
        self.next_character();
        parts.push(Part::Quoted(text));
        Some(parts)
    }

    /// The next character, where a backslash escapes only `$`, a backquote, itself and `quote`.
    fn unescaped_character(&mut self, quote: Option<char>) -> Option<char> {
        let next = self.next_character()?;
        let escapes = next == '\\' && self.peek().is_some_and(|c| "$`\\".contains(c) || Some(c) == quote);
        if escapes { self.next_character() } else { Some(next) }
    }

    /// The inside of `$'…'`.
    fn c_string(&mut self) -> Option<Part> {
        let start = self.rest;
        let (mut text, mut understood) = (String::new(), true);
        while !self.eat("'") {
            let escaped = self.eat("\\");
            match self.next_character()? {
                'n' if escaped => text.push('\n'),
                't' if escaped => text.push('\t'),
                'r' if escaped => text.push('\r'),
                other if !escaped || "\\'\"".contains(other) => text.push(other),
                _ => understood = false,
            }
        }
        let opaque = || Part::Opaque { source: format!("$'{}", self.since(start)), inner: Vec::new() };
        Some(if understood { Part::Quoted(text) } else { opaque() })
    }

    fn expansion(&mut self, quoted: bool) -> Option<Part> {
        let start = self.rest;
        if self.eat("`") {
            let mut script = String::new();
            while !self.eat("`") {
                script.push(self.unescaped_character(quoted.then_some('"'))?);
            }
            let list = self.within(&script, |parser| parser.script())?;
            return Some(Part::Substitution { list, quoted });
        }
        self.require("$")?;
        let (name, inner) = match self.peek() {
            Some('(') if self.rest.starts_with("((") => ("", vec![self.arithmetic()?]),
            _ if self.eat("(") => return Some(Part::Substitution { list: self.substituted_list()?, quoted }),
            _ if self.eat("{") => {
                // `${ command; }` runs a command in newer versions of bash.
                self.peek().filter(|c| !" \t\n|".contains(*c))?;
                let name = self.take_while(is_name_character);
                if self.eat("}") { (name, Vec::new()) } else { ("", self.nested(Self::until_brace)?) }
            }
            Some('0'..='9' | '@' | '*' | '#' | '?' | '-' | '$' | '!' | '[') => {
                self.next_character();
                ("", Vec::new())
            }
            Some(first) if is_name_character(first) => (self.take_while(is_name_character), Vec::new()),
            _ => return Some(Part::Quoted("$".to_owned())),
        };
        // Braces expand first and can lengthen a name: `$a{b,c}` is `$ab $ac`.
        let may_grow = !quoted && !start.starts_with("${") && self.rest.starts_with(['{', ',', '}']);
        Some(if is_name(name) && !may_grow {
            Part::Variable { name: name.to_owned(), quoted }
        } else {
            Part::Opaque { source: self.since(start).to_owned(), inner }
        })
    }

    fn until_brace(&mut self) -> Option<Vec<Part>> {
        let mut parts = Vec::new();
        while !self.eat("}") {
            self.peek()?;
            self.unquoted_part(&mut parts, |c| c == '}')?;
        }
        Some(parts)
    }

    /// `((…))`.
    pub fn arithmetic(&mut self) -> Option<Part> {
        let start = self.rest;
        self.require("((")?;
        let (mut inner, mut open) = (Vec::new(), 0_usize);
        while open > 0 || !self.eat("))") {
            if self.eat("(") {
                open += 1;
            } else if self.eat(")") {
                open = open.checked_sub(1)?;
            } else {
                self.peek()?;
                self.nested(|parser| parser.unquoted_part(&mut inner, |c| c == '(' || c == ')'))?;
            }
        }
        Some(Part::Opaque { source: self.since(start).to_owned(), inner })
    }

    fn substituted_list(&mut self) -> Option<List> {
        // A newline inside the substitution does not start the outer command's here-documents.
        let outer = std::mem::take(&mut self.pending);
        let list = self.nested(Self::list)?;
        let inner = std::mem::replace(&mut self.pending, outer);
        self.require(")").filter(|()| inner.is_empty()).map(|()| list)
    }
}
