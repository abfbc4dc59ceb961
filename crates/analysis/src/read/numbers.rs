//! Numbers in tables, with a decimal point or a decimal comma.

use sameworld_core::text::shorten;
use sameworld_core::{Error, Result};

/// What may stand between thousands, besides a point or a comma.
const SPACES: [char; 4] = [' ', '\u{a0}', '\u{202f}', '\''];

/// The decimal marks that a table's cells leave no doubt about.
pub struct Marks {
    point: bool,
    comma: bool,
    /// Some cell is like `1.000.000`.
    point_groups: bool,
    /// `1.000` needs evidence, as `1,000` always does.
    doubts_point: bool,
}

/// Whether `mark` could be separating thousands.
fn is_grouped(whole: &str, mark: char) -> bool {
    let mut groups = whole.trim_start_matches(['-', '+']).split(mark);
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let first = groups.next().unwrap_or_default();
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && is_digits(first)
        && groups.all(|group| group.len() == 3 && is_digits(group))
}

impl Marks {
    pub fn new(doubts_point: bool) -> Self {
        Self { point: false, comma: false, point_groups: false, doubts_point }
    }

    pub fn learn(&mut self, cell: &str) {
        for part in cell.split('/').map(str::trim) {
            match part.chars().rfind(|c| matches!(c, '.' | ',')) {
                Some('.') if is_grouped(part, '.') => self.point_groups |= part.matches('.').count() > 1,
                Some('.') => self.point = true,
                Some(_) => self.comma |= !is_grouped(part, ','),
                None => {}
            }
        }
    }

    /// A decimal or a fraction, respelled with a point and no separators.
    pub fn plain(&self, cell: &str) -> Result<String> {
        Ok(cell.split('/').map(|part| self.decimal(part.trim())).collect::<Result<Vec<_>>>()?.join("/"))
    }

    fn decimal(&self, written: &str) -> Result<String> {
        let mut text = written.replace('\u{2212}', "-");
        let whole = text.split(['.', ',']).next().unwrap_or_default();
        if let Some(space) = SPACES.into_iter().find(|&it| is_grouped(whole, it) && whole.contains(it)) {
            return Ok(text.replace(space, "").replace(',', "."));
        }
        let Some(last) = text.chars().rfind(|c| matches!(c, '.' | ',')) else { return Ok(text) };
        let (other, is_decimal, other_is_decimal) =
            if last == '.' { (',', self.point, self.comma) } else { ('.', self.comma, self.point) };
        if is_grouped(&text, last) {
            let groups = if last == '.' { self.point_groups } else { other_is_decimal };
            if text.matches(last).count() > 1 || (groups && !is_decimal) {
                return Ok(text.replace(last, ""));
            }
            if other_is_decimal || groups || (!is_decimal && (last == ',' || self.doubts_point)) {
                let (thousands, shown) = (text.replace(last, ""), shorten(written, 40));
                let error = Error::input(format!("`{shown}` could be a decimal or thousands"));
                return Err(error.hint(format!("write {thousands} or {shown}0")));
            }
        } else if text.split(last).next().is_some_and(|whole| is_grouped(whole, other)) {
            text = text.replace(other, "");
        }
        Ok(text.replace(',', "."))
    }
}

/// Whether `cell` is a decimal or a fraction, whatever its marks mean.
pub fn is_numeric(cell: &str) -> bool {
    let bare = cell.replace('\u{2212}', "-").replace(['.', ','], "").replace(SPACES, "");
    bare.splitn(2, '/').all(|part| part.parse().is_ok_and(f64::is_finite))
}

/// A confidence is near 1, so a comma in it is always a decimal one.
pub fn confidence(text: &str) -> Result<f32> {
    let (digits, scale) = text.strip_suffix('%').map_or((text, 1.0), |digits| (digits.trim_end(), 100.0));
    match digits.parse().or_else(|_| digits.replace(',', ".").parse::<f32>()) {
        Ok(number) if number.is_finite() && number >= 0.0 => Ok(number / scale),
        _ => Err(Error::input(format!("`{}` is not a confidence", shorten(text, 40)))
            .hint("write a number from 0 to 1")),
    }
}
