//! Tells a slip in a name from another name.

use std::sync::OnceLock;

use super::Pattern;

/// How far apart two names may be. Each kind includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// Only case and separators differ: `Web Search` and `web_search`.
    Spelling,
    /// Two letters are swapped, the last is doubled, or one inside a word is missing or, in a long word, wrong.
    Typo,
    /// A word has one more letter at its end, or is a plural. `get_order` and `get_orders` may both exist.
    Ending,
    /// A short word lacks a letter: `tml` and `toml`, but also `pay` and `play`.
    Faint,
}

impl Likeness {
    /// Names with other numbers, such as `worker1` and `worker2`, are never alike.
    pub fn holds(self, a: &str, b: &str) -> bool {
        const MOST_EXTRA_BYTES: usize = 8;
        if a.len().abs_diff(b.len()) > MOST_EXTRA_BYTES || !numbers(a).eq(numbers(b)) {
            return false;
        }
        let (ours, theirs) = (words(a), words(b));
        if ours.concat() == theirs.concat() {
            return a == b || !ours.is_empty();
        }
        let mut differing = ours.iter().zip(&theirs).filter(|(ours, theirs)| ours != theirs);
        match (differing.next(), differing.next()) {
            (Some((a, b)), None) if ours.len() == theirs.len() => of_words(a, b).is_some_and(|it| it <= self),
            _ => false,
        }
    }
}

/// For the name of one of sameworld's own variables or headers. Nothing else is named like those, so any one
/// wrong letter is a slip, and so is a last word that only says what the value is.
pub fn is_slip_of_setting(name: &str, setting: &str) -> bool {
    const KINDS_OF_VALUE: [&str; 6] = ["name", "id", "dir", "folder", "path", "url"];
    let mut own = words(name);
    own.pop_if(|last| KINDS_OF_VALUE.contains(&last.as_str()));
    strsim::osa_distance(&own.concat(), &words(setting).concat()) <= 1
}

fn numbers(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty())
}

/// In lower case. A capital after a small letter begins a word.
pub fn words(name: &str) -> Vec<String> {
    let (mut words, mut last) = (Vec::<String>::new(), ' ');
    for c in name.chars() {
        match words.last_mut() {
            _ if !c.is_alphanumeric() => {}
            Some(word) if last.is_alphanumeric() && !(last.is_lowercase() && c.is_uppercase()) => {
                word.extend(c.to_lowercase());
            }
            _ => words.push(c.to_lowercase().collect()),
        }
        last = c;
    }
    words
}

fn of_words(a: &str, b: &str) -> Option<Likeness> {
    let (short, long) = if a.chars().count() <= b.chars().count() { (a, b) } else { (b, a) };
    let (letters, ending) = (short.chars().count(), long.strip_prefix(short));
    if letters >= 2 && ending.is_some_and(|more| more.chars().count() == 1 && short.ends_with(more)) {
        return Some(if letters >= 4 { Likeness::Typo } else { Likeness::Faint });
    }
    if letters < 3 {
        return (letters == 2 && short.chars().rev().eq(long.chars())).then_some(Likeness::Faint);
    }
    if matches!(ending, Some("s" | "es")) {
        return Some(Likeness::Ending);
    }
    if strsim::osa_distance(short, long) != 1 {
        return None;
    }
    let starts_alike = short.chars().next() == long.chars().next();
    if letters == long.chars().count() {
        let is_swap = strsim::levenshtein(short, long) == 2;
        // One letter is all that tells `get` from `set`, `coder` from `codex` and `reader` from `render`.
        let is_inside_long_word = letters >= 7 && starts_alike && short.chars().last() == long.chars().last();
        return (is_swap || is_inside_long_word).then_some(Likeness::Typo);
    }
    match ending {
        Some(_) if letters >= 5 => Some(Likeness::Ending),
        None if letters >= 4 && starts_alike => Some(Likeness::Typo),
        _ => Some(Likeness::Faint),
    }
}

impl Pattern {
    /// Whether it matches `name`, or would but for a slip in one of the two.
    pub fn nearly_matches(&self, name: &str, likeness: Likeness) -> bool {
        if self.is_literal() {
            return likeness.holds(&self.text, name);
        }
        let fold = |text: &str| text.to_lowercase().replace([' ', '-'], "_");
        let folded = Self { text: fold(&self.text), matcher: OnceLock::new(), ..*self };
        self.matches(name) || folded.matches(&fold(name)) || folded.nearly_starts(&fold(name), likeness)
    }

    /// For a pattern such as `alloc.*`.
    fn nearly_starts(&self, name: &str, likeness: Likeness) -> bool {
        let Some(start) = self.text.strip_suffix('*').filter(|start| *start == self.prefix()) else {
            return false;
        };
        let stem = start.trim_end_matches(|c: char| !c.is_alphanumeric());
        let ends = name.match_indices(|c: char| !c.is_alphanumeric()).map(|(at, _)| at).chain([name.len()]);
        ends.filter(|&end| name[end..].starts_with(&start[stem.len()..]))
            .any(|end| likeness.holds(stem, &name[..end]))
    }
}

#[cfg(test)]
mod tests {
    use super::Likeness::*;
    use super::*;

    #[test]
    fn a_slip_is_told_from_another_name() {
        for (a, b, expected) in [
            ("Web Search", "web_search", Some(Spelling)),
            ("WebSearch", "websearch", Some(Spelling)),
            ("Bsah", "Bash", Some(Typo)),
            ("planer", "planner", Some(Typo)),
            ("web_serch", "webSearch", Some(Typo)),
            ("reviewer", "reviewor", Some(Typo)),
            ("total", "totall", Some(Typo)),
            ("a.py", "a.pyy", Some(Faint)),
            ("a.c", "a.cc", None),
            ("test", "tests", Some(Ending)),
            ("search", "searches", Some(Ending)),
            ("teste", "tester", Some(Ending)),
            ("code", "codex", Some(Faint)),
            ("a.tml", "a.toml", Some(Faint)),
            ("coder", "codex", None),
            ("get_item", "set_item", None),
            ("search", "research", None),
            ("worker1", "worker2", None),
            ("worker", "worker-a", None),
            ("team-a-lead", "team-b-lead", None),
            ("cell.1.11", "cell.11.1", None),
            ("-", "+", None),
        ] {
            for (a, b) in [(a, b), (b, a)] {
                let least = [Spelling, Typo, Ending, Faint].into_iter().find(|it| it.holds(a, b));
                assert_eq!(least, expected, "{a} and {b}");
            }
        }
    }

    #[test]
    fn a_wildcard_keeps_its_separator() {
        for (pattern, name, is_near) in [
            ("Tester*", "tester-1", true),
            ("testr*", "tester-1", true),
            ("aloc.*", "alloc.a", true),
            ("Web *", "web_search", true),
            ("mcp__GitHub__*_issue", "mcp__github__create_issue", true),
            ("alloc.*", "alloc_total", false),
            ("alloc.*", "alloc", false),
            ("shop/*", "shop_list", false),
            ("é*", "ü", false),
        ] {
            assert_eq!(pattern.parse::<Pattern>().unwrap().nearly_matches(name, Typo), is_near, "{pattern}");
        }
    }
}
