//! Errors, with their place underlined.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use sameworld_core::Error;
use sameworld_core::error::Place;
use sameworld_core::text::printable;
use serde::Serialize;

use crate::screen::{Screen, Tone};

/// To lay out a file that is one huge line would take seconds.
const QUOTED_LINE_BYTES: usize = 100_000;

pub fn report(error: &Error, stdout: &mut Screen) {
    as_json(error, stdout);
    let mut stderr = Screen::stderr();
    match error.place.as_deref() {
        Some(Place { file, line, column, line_text, .. }) if line_text.len() > QUOTED_LINE_BYTES => {
            let text = format!("{file}:{line}:{column}: {}", error.message);
            stderr.labelled(Tone::Bad, "error: ", text);
        }
        Some(place) => stderr.raw(underlined(error, place, stderr.has_colour())),
        None => {
            let mut lines = error.message.lines();
            stderr.labelled(Tone::Bad, "error: ", lines.next().unwrap_or_default());
            lines.for_each(|line| stderr.line(format!("  {line}")));
        }
    }
    if let Some(hint) = &error.hint {
        stderr.labelled(Tone::Strong, "hint: ", hint);
    }
}

pub fn as_json(error: &Error, stdout: &mut Screen) {
    #[derive(Serialize)]
    struct Failure<'a> {
        error: &'a Error,
    }
    stdout.answer(&Failure { error }, |_, _| {});
    stdout.flush();
}

fn underlined(error: &Error, place: &Place, has_colour: bool) -> String {
    // Cleaned in three parts, so that the underline keeps its place.
    let part = |range: std::ops::Range<usize>| printable(place.line_text.get(range).unwrap_or_default());
    let (before, marked) = (part(0..place.span.start), part(place.span.clone()));
    let line = format!("{before}{marked}{}", part(place.span.end..place.line_text.len()));
    let snippet = Snippet::source(&line).line_start(place.line).path(printable(&place.file));
    let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
    let report = Level::ERROR.primary_title(printable(&error.message)).element(snippet.annotation(mark));
    let renderer = if has_colour { Renderer::styled() } else { Renderer::plain() };
    format!("{}\n", renderer.render(&[report]))
}
