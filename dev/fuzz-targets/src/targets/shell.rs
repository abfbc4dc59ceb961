//! Shell lines, what searches print, and patches. A line is only parsed, and never run.

use std::path::Path;

use sameworld_ownership::patch;
use sameworld_ownership::shown::Output;
use sameworld_ownership::text::Text;
use sameworld_shell::{Lines, Shown, analyze, parse_search_output};
use sameworld_workspace::Line;

use crate::check::halves;

pub fn run(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let (line, output) = halves(text);
    let (analysis, file) = (analyze(line), Text::new(output.as_bytes()));
    for shown in analysis.steps.iter().flat_map(|step| &step.shows) {
        match shown {
            Shown::File { path, lines } => {
                assert!(!path.is_unknown());
                if let Lines::Ranges(ranges) = lines {
                    assert!(ranges.iter().all(|range| *range.start() >= 1), "{ranges:?}");
                    assert!(ranges.is_sorted_by(|above, below| above.end() < below.start()), "{ranges:?}");
                }
                let flags = Output::of_command(output).lines_of(&file, lines);
                assert!(flags.is_none_or(|flags| flags.len() == file.lines().len()));
            }
            Shown::Search(search) => {
                assert!(parse_search_output(search, output).iter().all(|hit| output.contains(hit.text)));
            }
            Shown::Diff { .. } => {}
        }
    }
    assert!(Line::new(&format!("rm file\n{line}"), Path::new("/nowhere")).may_write(), "it hides a write");
    let patches = patch::parse(line);
    patches.iter().for_each(|patch| drop(patch.edit.apply(&file)));
    !patches.is_empty() || analysis.steps.iter().any(|step| !step.words.is_empty())
}
