//! Patterns that match no file, and so may be slips.

use super::{Pattern, Scope};
use crate::files::RepoPath;

impl Pattern {
    /// Itself if it covers none of `files`, else those of its alternatives that add none and are no spare extension.
    pub fn idle_parts<'a>(&self, files: impl IntoIterator<Item = &'a RepoPath>) -> Vec<Self> {
        let files = Vec::from_iter(files);
        let (mut idle, mut is_met) = (self.alternatives(), false);
        for file in files.iter().filter(|file| self.covers_file(file)) {
            is_met = true;
            idle.retain(|part| !part.covers_file(file));
            if idle.is_empty() {
                return idle;
            }
        }
        if !is_met {
            return vec![self.clone()];
        }
        let siblings = self.alternatives();
        idle.retain(|part| !part.is_spare_extension(&Vec::from_iter(&siblings), &files));
        idle
    }

    /// Such as `*.pyi` beside a `*.py` that matches, unless its extension is a slip for files that are left out.
    fn is_spare_extension(&self, siblings: &[&Self], files: &[&RepoPath]) -> bool {
        let Some(stem) = self.stem() else { return false };
        let is_live = |sibling: &&Self| files.iter().any(|file| sibling.covers_file(file));
        let is_left_out = |file: &&RepoPath| !siblings.iter().any(|sibling| sibling.covers_file(file));
        siblings.iter().any(|sibling| sibling.stem() == Some(stem) && is_live(sibling))
            && self.corrections(files.iter().copied().filter(is_left_out)).is_empty()
    }

    /// All but its extension, if it has one.
    fn stem(&self) -> Option<&str> {
        let (stem, extension) = self.text.rsplit_once('.')?;
        (!stem.is_empty() && !stem.ends_with('/') && !extension.contains('/')).then_some(stem)
    }
}

impl Scope {
    /// The idle parts of `pattern`, but for a spare extension of one of these patterns.
    pub fn idle_parts_of<'a>(
        &self,
        pattern: &Pattern,
        files: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Vec<Pattern> {
        let (siblings, files) = (Vec::from_iter(self.files()), Vec::from_iter(files));
        let mut idle = pattern.idle_parts(files.iter().copied());
        idle.retain(|part| !part.is_spare_extension(&siblings, &files));
        idle
    }

    pub fn idle_parts<'a>(&self, files: impl IntoIterator<Item = &'a RepoPath> + Clone) -> Vec<Pattern> {
        self.files().flat_map(|pattern| self.idle_parts_of(pattern, files.clone())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_or_an_alternative_that_adds_no_file_is_idle_unless_it_is_a_spare_extension() {
        let files = ["src/a.py", "src/b.json", "ci/c.yml", "docs/d.md", "top", ".env", "{{name}}/x"];
        for (written, idle) in [
            ("{docs,src}/**", ""),
            ("{docs,scr}/**", "scr/**"),
            ("{docs,src}/*.{md,py}", ""),
            ("{docs,src}/*.{md,py,rs}", ""),
            ("{docs,lib}/*.{md,rs}", "lib/*.{md,rs}"),
            ("ci/*.{yml,yaml}", ""),
            ("src/*.{py,jsno}", "src/*.jsno"),
            ("src/*.{rs,go}", "src/*.{rs,go}"),
            ("src/**/*.py src/**/*.pyi", ""),
            ("src/*.py src/*.{c,h}", ""),
            ("src/*.py src/*.jsno", "src/*.jsno"),
            ("src/*.py lib/*.pyi", "lib/*.pyi"),
            (".env .github", ".github"),
            ("{docs/*,s{rc,cr}/*}", "scr/*"),
            ("{top,src}", "src"),
            ("{a,b}/**", "{a,b}/**"),
            ("[{,s]rc/**", ""),
            ("{{name}}/x", ""),
        ] {
            let scope = Scope(written.split(' ').map(|it| it.parse().unwrap()).collect());
            let parts = scope.idle_parts(&files.map(RepoPath::from));
            assert_eq!(String::from_iter(parts.iter().map(Pattern::as_str)), idle, "{written}");
        }
    }
}
