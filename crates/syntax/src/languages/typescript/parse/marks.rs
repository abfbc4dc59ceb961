//! Spans of the text, marked with their kinds. Those that lie in one another make the tree.

use std::cmp::Reverse;
use std::ops::Range;

use oxc_ast::AstKind;
use oxc_ast_visit::Visit;
use oxc_parser::{Kind, ParserReturn, Token};
use oxc_span::{GetSpan, Span};

use crate::tree::{Builder, Role, Tree, Unparsed};

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Node,
    /// Whatever else is marked in it is left out.
    Leaf,
    Token,
}

struct Mark {
    span: Span,
    kind: &'static str,
    shape: Shape,
    /// Its part of [`Marks::fields`].
    fields: Range<usize>,
}

pub struct Marks<'a> {
    pub source: &'a str,
    tokens: &'a [Token],
    /// The nodes above the one that is being marked.
    pub around: Vec<AstKind<'a>>,
    marks: Vec<Mark>,
    fields: Vec<(Span, &'static str)>,
}

pub fn tree<'a>(source: &'a str, parsed: &'a ParserReturn<'a>) -> Result<Tree, Unparsed> {
    let (around, marks, fields) = Default::default();
    let mut all = Marks { source, tokens: &parsed.tokens, around, marks, fields };
    all.node("program", Span::new(0, source.len() as u32));
    all.visit_program(&parsed.program);
    parsed.program.comments.iter().for_each(|comment| all.leaf("comment", comment.span));
    parsed.tokens.iter().for_each(|token| all.token(token));
    all.nest()
}

impl<'a> Visit<'a> for Marks<'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        self.mark(node);
        self.around.push(node);
    }

    fn leave_node(&mut self, _: AstKind<'a>) {
        self.around.pop();
    }
}

impl Marks<'_> {
    fn push(&mut self, kind: &'static str, span: Span, shape: Shape) {
        self.marks.push(Mark { span, kind, shape, fields: self.fields.len()..self.fields.len() });
    }

    pub fn node(&mut self, kind: &'static str, span: Span) -> &mut Self {
        self.push(kind, span, Shape::Node);
        self
    }

    pub fn leaf(&mut self, kind: &'static str, span: Span) {
        self.push(kind, span, Shape::Leaf);
    }

    pub fn sign(&mut self, kind: &'static str, span: Span) {
        self.push(kind, span, Shape::Token);
    }

    /// Names the child of the last node that has the span of `part`.
    pub fn field(&mut self, name: &'static str, part: &impl GetSpan) -> &mut Self {
        self.fields.push((part.span(), name));
        if let Some(last) = self.marks.last_mut() {
            last.fields.end = self.fields.len();
        }
        self
    }

    /// The same for a part that may be missing.
    pub fn maybe(&mut self, name: &'static str, part: Option<&impl GetSpan>) -> &mut Self {
        match part {
            Some(part) => self.field(name, part),
            None => self,
        }
    }

    fn tokens_from(&self, offset: u32) -> &[Token] {
        &self.tokens[self.tokens.partition_point(|token| token.start() < offset)..]
    }

    pub fn token_after(&self, offset: u32) -> Span {
        self.tokens_from(offset).first().map_or(Span::empty(offset), Token::span)
    }

    pub fn token_before(&self, offset: u32) -> Span {
        let before = &self.tokens[..self.tokens.len() - self.tokens_from(offset).len()];
        before.last().map_or(Span::empty(offset), Token::span)
    }

    /// The first token of this kind in `span`.
    pub fn find(&self, kind: Kind, span: Span) -> Option<Span> {
        let mut inside = self.tokens_from(span.start).iter().take_while(|token| token.end() <= span.end);
        inside.find(|token| token.kind() == kind).map(Token::span)
    }

    fn token(&mut self, token: &Token) {
        let span = token.span();
        let (opening, closing) = match token.kind() {
            Kind::NoSubstitutionTemplate => ("`", "`"),
            Kind::TemplateHead => ("`", "${"),
            Kind::TemplateMiddle => ("}", "${"),
            Kind::TemplateTail => ("}", "`"),
            Kind::Public | Kind::Protected | Kind::Private => {
                return self.leaf("accessibility_modifier", span);
            }
            Kind::RegExp => return self.regex(span),
            Kind::JSXText => return self.jsx_text(span),
            kind => return self.sign(kind.to_str(), span),
        };
        let text = Span::new(span.start + 1, span.end - closing.len() as u32);
        self.sign(opening, Span::new(span.start, text.start));
        self.template_text(text);
        self.sign(closing, Span::new(text.end, span.end));
    }

    /// Each escape is a part of its own. Signatures spell a default by its parts.
    fn template_text(&mut self, mut span: Span) {
        while let Some((plain, rest)) = span.source_text(self.source).split_once('\\') {
            let length = match rest.as_bytes() {
                [b'u', b'{', ..] => rest.find('}').map_or(1, |at| at + 1),
                [b'u', ..] => 5,
                [b'x', ..] => 3,
                _ => 1,
            };
            let escape =
                Span::sized(span.start + plain.len() as u32, 1 + rest.ceil_char_boundary(length) as u32);
            self.leaf("string_fragment", Span::new(span.start, escape.start));
            self.leaf("escape_sequence", escape);
            span.start = escape.end;
        }
        self.leaf("string_fragment", span);
    }

    fn regex(&mut self, span: Span) {
        let end = span.start + span.source_text(self.source).rfind('/').unwrap_or(1) as u32;
        self.sign("/", Span::sized(span.start, 1));
        self.leaf("regex_pattern", Span::new(span.start + 1, end));
        self.sign("/", Span::sized(end, 1));
        self.leaf("regex_flags", Span::new(end + 1, span.end));
    }

    /// White space around a line break is layout, so each line is a text of its own.
    fn jsx_text(&mut self, span: Span) {
        let mut start = span.start;
        for line in span.source_text(self.source).split_inclusive('\n') {
            let rest = if start == span.start { line } else { line.trim_start() };
            let text = if line.ends_with('\n') { rest.trim_end() } else { rest };
            self.leaf("jsx_text", Span::sized(start + (line.len() - rest.len()) as u32, text.len() as u32));
            start += line.len() as u32;
        }
    }

    fn nest(mut self) -> Result<Tree, Unparsed> {
        // Of two marks with one span, the earlier is the outer.
        self.marks.sort_by_key(|mark| (mark.span.start, Reverse(mark.span.end)));
        let (mut builder, mut open) = (Builder::new(self.source), Vec::<&Mark>::new());
        for mark in self.marks.iter().filter(|mark| !mark.span.is_empty() || mark.kind == "program") {
            while open.pop_if(|outer| outer.span.end < mark.span.end).is_some() {
                builder.close();
            }
            if open.last().is_some_and(|outer| outer.shape != Shape::Node) {
                continue;
            }
            let fields = open.last().map_or(&[][..], |outer| &self.fields[outer.fields.clone()]);
            let field = fields.iter().find(|(span, _)| *span == mark.span).map(|(_, name)| *name);
            let role = Role { is_named: mark.shape != Shape::Token, is_extra: mark.kind == "comment" };
            builder.open(mark.kind, field, mark.span.start..mark.span.end, role)?;
            open.push(mark);
        }
        Ok(builder.finish())
    }
}
