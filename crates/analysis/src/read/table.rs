//! Tables as people save them: any common separator, titles above the header, and blank rows.

use csv::{ReaderBuilder, StringRecord};
use sameworld_core::error::Place;
use sameworld_core::text::{list, shorten};
use sameworld_core::{Error, Result};

use super::{Lines, lines_with_offsets};
use crate::limits;

const SEPARATORS: [u8; 4] = *b",;\t|";

/// The names that a column can have. Messages use the first.
pub type Column<'a> = &'a [&'a str];

/// The text of a table, once its separator and its header are found.
pub struct Table<'a> {
    file: &'a str,
    text: &'a str,
    separator: u8,
    /// The offset of the header.
    start: usize,
    /// The fewest cells that reach the columns which a row needs.
    least_width: usize,
    pub header: Vec<String>,
}

pub struct Row<'a> {
    table: &'a Table<'a>,
    cells: &'a StringRecord,
    offset: usize,
    pub line: u32,
}

/// Headers ignore letter case, spaces and punctuation.
pub fn is_same_name(a: &str, b: &str) -> bool {
    let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    a == b || (plain(a) == plain(b) && !plain(a).is_empty())
}

fn clean(cell: &str) -> &str {
    let is_plain = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric());
    if is_plain(cell.as_bytes().first()) && is_plain(cell.as_bytes().last()) {
        return cell;
    }
    let cell = cell.trim();
    // After `, ` the CSV reader takes a quote for text.
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes())
}

impl<'a> Table<'a> {
    /// The header is the first line that has all the columns `required`.
    pub fn open(file: &'a str, text: &'a str, required: &[Column]) -> Result<Self> {
        let lines = lines_with_offsets(text).filter(|(_, line)| !line.trim().is_empty());
        let is_comment =
            |line: &str| line.starts_with('#') && !line.starts_with("#,") && !line.starts_with("#;");
        let mut best: Option<((usize, usize), Self)> = None;
        for (start, line) in lines.filter(|(_, line)| !is_comment(line)).take(limits::TITLE_LINES + 1) {
            for separator in SEPARATORS {
                let cells = reader(line, separator).records().flatten().next().unwrap_or_default();
                let header = cells.iter().map(|cell| clean(cell).to_owned()).collect();
                let table = Self { file, text, separator, start, least_width: 2, header };
                let found = required.iter().filter(|names| table.has(names)).count();
                let score = (found, table.header.iter().filter(|name| !name.is_empty()).count());
                if best.as_ref().is_none_or(|(best, _)| score > *best) {
                    best = Some((score, table));
                }
            }
            // A title could be the very word that one required column has.
            if best.as_ref().is_some_and(|((found, width), _)| *found == required.len() && *width > 1) {
                break;
            }
        }
        let wanted = || format!("it needs the columns {}", list(required.iter().map(|names| names[0]), 9));
        let (_, mut table) = best.ok_or_else(|| Error::input(format!("{file} is empty")).hint(wanted()))?;
        for names in required {
            table.least_width = table.least_width.max(table.required(names)? + 1);
        }
        Ok(table)
    }

    /// Such tables come from places where the point often groups thousands.
    pub fn has_semicolons(&self) -> bool {
        self.separator == b';'
    }

    fn has(&self, names: Column) -> bool {
        self.header.iter().any(|own| names.iter().any(|name| is_same_name(own, name)))
    }

    /// The column with the earliest of `names`.
    pub fn column(&self, names: Column) -> Result<Option<usize>> {
        for name in names {
            let mut found = (0..self.header.len()).filter(|&column| is_same_name(&self.header[column], name));
            let Some(column) = found.next() else { continue };
            if found.next().is_some() {
                let error = Error::input(format!("two columns are named `{name}`"));
                return Err(self.blame(error.hint("rename one")));
            }
            return Ok(Some(column));
        }
        Ok(None)
    }

    pub fn required(&self, names: Column) -> Result<usize> {
        self.column(names)?.ok_or_else(|| self.missing(names[0]))
    }

    pub fn missing(&self, name: &str) -> Error {
        let hint = if self.text[self.start..].trim_start().starts_with("{\"") {
            "if this is JSON, remove what stands above it".to_owned()
        } else {
            format!("the header has: {}", list(self.header.iter().map(|name| shorten(name, 40)), 12))
        };
        self.blame(Error::input(format!("there is no column `{name}`")).hint(hint))
    }

    pub fn blame(&self, error: Error) -> Error {
        error.at(Place::new(self.file, self.text, self.start..self.text.len()))
    }

    /// Whether a line inside a quoted cell could be a row. In prose, a space follows a separator or digits surround a comma.
    fn is_like_row(&self, line: &str) -> bool {
        let separates = |around: &&[u8]| {
            let is_number = around[1] == b',' && around[0].is_ascii_digit() && around[2].is_ascii_digit();
            around[1] == self.separator && around[2] != b' ' && !is_number
        };
        line.trim().as_bytes().windows(3).filter(separates).count() + 1 >= self.least_width
    }

    /// Visits the rows that hold data. An error points at the row.
    pub fn each_row(&self, visit: &mut dyn FnMut(&Row) -> Result<()>) -> Result<()> {
        let mut reader = reader(&self.text[self.start..], self.separator);
        let (mut cells, mut lines) = (StringRecord::new(), Lines::new(self.text));
        let width = self.header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let mut end = self.start;
        let unreadable = |cause| Error::input(format!("{}: {cause}", self.file));
        while reader.read_record(&mut cells).map_err(unreadable)? {
            let raw = &self.text[end..self.start + reader.position().byte() as usize];
            end += raw.len();
            let raw = raw.trim_start_matches('\n');
            let offset = end - raw.len();
            let row = Row { table: self, cells: &cells, offset, line: lines.at(offset) };
            let is_empty_from = |first: usize| (first..cells.len()).all(|column| row.cell(column).is_empty());
            let is_header = || (0..width).all(|column| row.cell(column) == self.header[column]);
            let (is_comment, spans_lines) = (raw.starts_with("# "), cells.as_slice().contains('\n'));
            let is_whole_row = |line: &str| {
                (width.max(2)..=self.header.len()).contains(&line.split(char::from(self.separator)).count())
            };
            let joins_rows = || {
                raw.lines().filter(|line| !line.trim().is_empty()).all(is_whole_row)
                    || cells
                        .iter()
                        .filter(|cell| cell.contains('\n'))
                        .flat_map(str::lines)
                        .any(|line| self.is_like_row(line))
            };
            let outcome = if spans_lines && (is_comment || raw.matches('"').count() % 2 == 1) {
                Err(Error::input("a quote in this row is never closed"))
            } else if spans_lines && joins_rows() {
                Err(Error::input("a quote in this row joins it to the next row")
                    .hint(r#"remove the quote, or write a cell such as "5 inch as """5 inch"; in a note, put a space after each separator"#))
            } else if is_comment
                || is_empty_from(0)
                || is_header()
                || ((raw.starts_with('#') || raw.starts_with("```")) && is_empty_from(1))
            {
                Ok(())
            } else if !is_empty_from(width) {
                let error =
                    Error::input(format!("this row has {} cells, and the header {width}", cells.len()));
                Err(error.hint("put a cell that holds the separator in quotes"))
            } else {
                visit(&row)
            };
            outcome.map_err(|error| row.blame(error))?;
        }
        Ok(())
    }
}

impl Row<'_> {
    pub fn cell(&self, column: usize) -> &str {
        clean(self.cells.get(column).unwrap_or_default())
    }

    pub fn optional(&self, column: Option<usize>) -> Option<&str> {
        column.map(|column| self.cell(column)).filter(|cell| !cell.is_empty())
    }

    pub fn filled(&self, column: usize) -> Result<&str> {
        self.optional(Some(column))
            .ok_or_else(|| Error::input(format!("this row has no `{}`", self.table.header[column])))
    }

    pub fn blame(&self, error: Error) -> Error {
        error.at(Place::new(self.table.file, self.table.text, self.offset..self.table.text.len()))
    }
}
