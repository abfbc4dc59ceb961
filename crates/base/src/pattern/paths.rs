//! What a pattern that matches no file may have been meant to be.

use std::collections::BTreeSet;

use super::{Likeness, Pattern, WILDCARDS};
use crate::collections::Gather;
use crate::files::RepoPath;

const ANY_FOLDERS: &str = "**";
/// Each one multiplies the ways to line a pattern up with a path.
const MOST_ANY_FOLDERS: usize = 3;

impl Pattern {
    /// The patterns that mend a slip in this one, so that it covers some of `files`: a misspelt name, a first
    /// folder too many, or a place deeper in the tree, as `.gitignore` would read it.
    pub fn corrections<'a>(&self, files: impl IntoIterator<Item = &'a RepoPath>) -> Vec<Self> {
        let files = Vec::from_iter(files);
        let mut meant = self.corrections_as_a_whole(&files);
        if meant.is_empty() {
            meant.extend(self.alternatives().iter().flat_map(|part| part.corrections_as_a_whole(&files)));
        }
        meant
    }

    fn corrections_as_a_whole(&self, files: &[&RepoPath]) -> Vec<Self> {
        let steps: Option<Vec<Self>> = self.text.split('/').map(|step| Self::new(step, true).ok()).collect();
        let Some(steps) = steps.filter(|_| self.text.matches(ANY_FOLDERS).count() <= MOST_ANY_FOLDERS) else {
            return Vec::new();
        };
        let shorter = steps.get(1..).filter(|rest| rest.first().is_some_and(Self::is_literal));
        let correct = |file: &RepoPath| {
            let names = Vec::from_iter(file.as_str().split('/'));
            let deeper = || (1..names.len()).find_map(|depth| line_up(&steps, &names[depth..]));
            line_up(&steps, &names)
                .or_else(|| Some(format!("{ANY_FOLDERS}/{}", deeper()?)))
                .or_else(|| line_up(shorter?, &names))
        };
        let texts: BTreeSet<String> = files.iter().copied().filter_map(correct).gather();
        texts.iter().filter_map(|text| Self::new(text, true).ok()).collect()
    }

    /// This step of a pattern, changed as little as will make it match the file or folder `name`.
    fn mended_for(&self, name: &str) -> Option<String> {
        let is_near = |own: &str, real: &str| Likeness::Faint.holds(own, real);
        if self.matches(name) {
            return Some(self.text.clone());
        }
        if self.is_literal() {
            return is_near(&self.text, name).then(|| name.replace(WILDCARDS, "?"));
        }
        let (start, end) = self.text.split_once('*').filter(|(_, end)| !end.contains(WILDCARDS))?;
        let starts =
            (start.len().saturating_sub(1)..=start.len() + 1).filter_map(|length| name.get(..length));
        let ends = (end.len().saturating_sub(1)..=end.len() + 1)
            .filter_map(|length| name.get(name.len().checked_sub(length)?..));
        let (mut starts, mut ends) = (starts.rev(), ends.rev());
        match (name.starts_with(start), name.ends_with(end)) {
            (false, true) => starts.find(|real| is_near(start, real)).map(|real| format!("{real}*{end}")),
            (true, false) => ends.find(|real| is_near(end, real)).map(|real| format!("{start}*{real}")),
            _ => None,
        }
    }
}

/// The mended `steps`, if they lead to the file with the path `names` or to one of its folders.
fn line_up(steps: &[Pattern], names: &[&str]) -> Option<String> {
    let ((step, later), (name, below)) = (steps.split_first()?, names.split_first()?);
    let (own, rest) = match step.as_str() {
        ANY_FOLDERS if later.is_empty() => return Some(ANY_FOLDERS.to_owned()),
        ANY_FOLDERS => {
            (step.text.clone(), (0..names.len()).find_map(|depth| line_up(later, &names[depth..]))?)
        }
        _ if later.is_empty() && below.is_empty() => return step.mended_for(name),
        _ if later.is_empty() => (step.mended_for(name)?, ANY_FOLDERS.to_owned()),
        _ => (step.mended_for(name)?, line_up(later, below)?),
    };
    Some(format!("{own}/{rest}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_in_a_path_is_mended_and_another_path_is_left() {
        let files = ["tests/unit/test_a.py", "src/context.py", "ci/build.yml", "app/[id].ts", "ruff.toml"];
        let files = files.map(RepoPath::from);
        for (written, meant) in [
            ("test/**", "tests/**"),
            ("Tests", "tests/**"),
            ("scr/*.py", "src/*.py"),
            ("tests/*", "tests/*/**"),
            ("tests/*.py", ""),
            ("test_*.py", "**/test_*.py"),
            ("**/tets_*.py", "**/test_*.py"),
            ("unit", "**/unit/**"),
            ("ci/*.yaml", "ci/*.yml"),
            ("project/src/**", "src/**"),
            ("src/*.pyy", "src/*.py"),
            ("src/context.yp", "src/context.py"),
            ("src/*.pyi", ""),
            ("{scr,lib}/**", "src/**"),
            ("ruf.toml", "ruff.toml"),
            ("app/ID.ts", "app/?id].ts"),
            ("**/conftest.py", ""),
            ("pytest.ini", ""),
            ("api/**", ""),
            ("{a/b,c}", ""),
        ] {
            let corrections = Pattern::new(written, true).unwrap().corrections(&files);
            assert_eq!(String::from_iter(corrections.iter().map(Pattern::as_str)), meant, "{written}");
            assert!(corrections.iter().all(|it| files.iter().any(|file| it.covers_file(file))), "{written}");
        }
    }
}
