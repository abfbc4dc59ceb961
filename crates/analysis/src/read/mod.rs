//! The files that the analyses read. Each reader takes text, and its errors name the row.

mod alignment;
mod links;
mod numbers;
mod table;
mod translations;
mod views;
mod worlds;

pub use links::links;
pub(crate) use table::is_same_name;
pub use translations::translations;
pub use views::views;
pub use worlds::worlds;

fn lines_with_offsets(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').map(|line| (line.as_ptr().addr() - text.as_ptr().addr(), line))
}

/// Turns rising offsets into line numbers, in one pass over the text.
struct Lines<'a> {
    text: &'a str,
    offset: usize,
    line: u32,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, offset: 0, line: 1 }
    }

    fn at(&mut self, offset: usize) -> u32 {
        let passed = self.text.as_bytes().get(self.offset..offset).unwrap_or_default();
        self.line += passed.iter().filter(|&&byte| byte == b'\n').count() as u32;
        self.offset = offset;
        self.line
    }
}
