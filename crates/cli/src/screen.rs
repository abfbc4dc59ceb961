//! Standard output and standard error. All text passes through here, and none of it can act on a terminal.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use sameworld_core::text::printable;
use sameworld_core::{Error, Result};
use serde::Serialize;

/// The commands that help only if the same agent runs them, in the same world.
const OWN_STEPS: [&str; 7] = ["get", "list", "brief", "forget", "check", "effect complete", "effect release"];

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Warning,
    Bad,
}

impl Tone {
    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
            Self::Good => AnsiColor::Green.on_default().bold(),
            Self::Warning => AnsiColor::Yellow.on_default().bold(),
            Self::Bad => AnsiColor::Red.on_default().bold(),
        }
    }
}

/// Standard output or standard error, for a person or as JSON.
pub struct Screen {
    sink: BufWriter<Box<dyn Write>>,
    has_colour: bool,
    pub is_json: bool,
    /// The flags that said who acts, and where. A command that is shown as the next step needs them too.
    pub flags: String,
    failure: Option<io::Error>,
}

impl Screen {
    pub fn stdout(is_json: bool) -> Self {
        Self::new(io::stdout(), is_json)
    }

    pub fn stderr() -> Self {
        Self::new(io::stderr(), false)
    }

    fn new(stream: impl Write + IsTerminal + 'static, is_json: bool) -> Self {
        let is_wanted = || {
            std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
                && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
        };
        let has_colour = stream.is_terminal() && is_wanted();
        let sink: Box<dyn Write> = Box::new(stream);
        Self { sink: BufWriter::new(sink), has_colour, is_json, flags: String::new(), failure: None }
    }

    pub fn has_colour(&self) -> bool {
        self.has_colour
    }

    /// Prints `answer` as JSON for a program, or through `describe` for a person.
    pub fn answer<T: Serialize>(&mut self, answer: &T, describe: impl FnOnce(&mut Self, &T)) {
        if !self.is_json {
            return describe(self, answer);
        }
        match serde_json::to_string(answer) {
            Ok(json) => self.raw(format!("{json}\n")),
            Err(cause) => self.failure = Some(cause.into()),
        }
    }

    pub fn next_step(&mut self, indent: &str, step: &str) {
        let with_flags = |step: String, verb| {
            step.replace(&format!("sameworld {verb}"), &format!("sameworld {verb}{}", self.flags))
        };
        let step = OWN_STEPS.into_iter().fold(step.to_owned(), with_flags);
        self.labelled(Tone::Strong, format!("{indent}next: "), step);
    }

    pub fn line(&mut self, text: impl Display) {
        self.spans(&[(Tone::Plain, &text)]);
    }

    /// A line that starts with `label`, in its tone.
    pub fn labelled(&mut self, tone: Tone, label: impl Display, text: impl Display) {
        self.spans(&[(tone, &label), (Tone::Plain, &text)]);
    }

    pub fn spans(&mut self, spans: &[(Tone, &dyn Display)]) {
        let paint = |(tone, text): &(Tone, &dyn Display)| {
            let style = if self.has_colour { tone.style() } else { Style::new() };
            format!("{style}{}{style:#}", printable(&text.to_string()))
        };
        let line: String = spans.iter().map(paint).collect();
        self.raw(format!("{}\n", line.trim_end()));
    }

    /// Several lines of somebody's text, each behind `indent`.
    pub fn block(&mut self, indent: &str, text: &str) {
        text.lines().for_each(|line| self.line(format!("{indent}{line}")));
    }

    /// Rows in aligned columns, under a heading.
    pub fn table<const N: usize>(&mut self, heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
        let rows = Vec::from_iter([heading.map(String::from)].into_iter().chain(rows));
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: [usize; N] = std::array::from_fn(width);
        for (index, row) in rows.iter().enumerate() {
            let line: String =
                row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
            self.labelled(if index == 0 { Tone::Faint } else { Tone::Plain }, line.trim_end(), "");
        }
    }

    /// Bytes that are not for a person to read, or that are a command's own output.
    pub fn raw(&mut self, bytes: impl AsRef<[u8]>) {
        if self.failure.is_none() {
            self.failure = self.sink.write_all(bytes.as_ref()).err();
        }
    }

    pub fn is_closed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn flush(&mut self) {
        if self.failure.is_none() {
            self.failure = self.sink.flush().err();
        }
    }

    /// Asks at the terminal. An empty line is `usual`, and no answer at all is a no.
    pub fn confirm(&mut self, question: &str, usual: bool) -> bool {
        self.raw(format!("{question} {} ", if usual { "[Y/n]" } else { "[y/N]" }));
        self.flush();
        match std::io::stdin().lines().next().and_then(|line| line.ok()) {
            Some(answer) if answer.trim().is_empty() => usual,
            answer => answer.is_some_and(|it| matches!(&*it.trim().to_lowercase(), "y" | "yes")),
        }
    }

    /// A reader that went away, as `head` does, is no error.
    pub fn finish(&mut self) -> Result<()> {
        self.flush();
        match &self.failure {
            Some(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::system("write the output", cause))
            }
            _ => Ok(()),
        }
    }
}

pub fn warn(text: impl Display) {
    Screen::stderr().labelled(Tone::Warning, "warning: ", text);
}
