//! Follows a file of JSON lines while its node writes it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::figures::{self, Figures};

pub const LINE_BYTES: u64 = 4 << 20;
/// So that a flood of lines cannot hold up the ticks, or fill the memory.
const LINES_AT_ONCE: usize = 10_000;

pub struct Line {
    pub number: u64,
    pub step: u64,
    pub figures: Figures,
}

pub enum Unusable {
    /// The figures in the line of this number may hold a bad metric or a checkpoint.
    TooLong(u64),
    Malformed(String),
}

pub struct Follower {
    path: PathBuf,
    offset: u64,
    number: u64,
    /// What lies just before `offset`. If it no longer does, the file was written anew.
    last: Vec<u8>,
    is_in_long_line: bool,
}

impl Follower {
    pub fn new(path: PathBuf) -> Self {
        Self { path, offset: 0, number: 0, last: Vec::new(), is_in_long_line: false }
    }

    /// The next lines, or why one cannot be used. A line that is still being written waits, until `is_over`.
    pub fn read(&mut self, is_over: bool) -> io::Result<Vec<Result<Line, Unusable>>> {
        // Opening a pipe would wait for its writer.
        if !self.path.is_file() {
            return Ok(Vec::new());
        }
        let mut file = File::open(&self.path)?;
        let mut before = vec![0; self.last.len()];
        if file.read_exact_at(&mut before, self.offset - self.last.len() as u64).is_err()
            || before != self.last
        {
            *self = Self::new(self.path.clone());
        }
        file.seek(SeekFrom::Start(self.offset))?;
        let (mut reader, mut lines) = (BufReader::new(file), Vec::new());
        while lines.len() < LINES_AT_ONCE {
            let mut bytes = Vec::new();
            let length = reader.by_ref().take(LINE_BYTES).read_until(b'\n', &mut bytes)? as u64;
            let (is_whole, is_long) =
                (bytes.ends_with(b"\n"), length == LINE_BYTES && !bytes.ends_with(b"\n"));
            let text = String::from_utf8_lossy(&bytes);
            let text = sameworld_core::text::strip_bom(&text).trim();
            let line = if is_long { Err(format!("it is over {LINE_BYTES} bytes")) } else { self.parse(text) };
            if length == 0 || !(is_whole || is_long || is_over || line.is_ok()) {
                break;
            }
            if !text.is_empty() && !self.is_in_long_line {
                let number = self.number + 1;
                lines.push(line.map_err(|why| {
                    if is_long && text.starts_with('{') {
                        return Unusable::TooLong(number);
                    }
                    Unusable::Malformed(format!("line {number}: {why}"))
                }));
            }
            self.is_in_long_line = !is_whole && (is_long || self.is_in_long_line);
            (self.offset, self.number) = (self.offset + length, self.number + u64::from(is_whole));
            self.last = bytes;
        }
        Ok(lines)
    }

    fn parse(&self, text: &str) -> Result<Line, String> {
        let mut figures = figures::parse(text).map_err(|why| why.replace(" at line 1 ", " at "))?;
        // Quotes around a number must not cost a job its lap.
        for (_, value) in figures.iter_mut().filter(|(name, _)| *name != "checkpoint") {
            if let Some(number) = value.as_str().and_then(|text| text.parse::<serde_json::Number>().ok()) {
                *value = number.into();
            }
        }
        let whole = |step: &serde_json::Value| step.to_string().strip_suffix(".0")?.parse().ok();
        let step = figures.get("step").and_then(|step| step.as_u64().or_else(|| whole(step)));
        Ok(Line {
            number: self.number + 1,
            step: step.ok_or("it has no whole number as its `step`")?,
            figures,
        })
    }
}
