//! A `cd` to a folder that is not there fails, and what follows a `;` or a new line then runs where the shell was.

use std::path::{Path, PathBuf};

use sameworld_shell::{Action, Analysis, Runs, Step, analyze, analyze_with_failures};

/// Each costs one more reading of the line.
const MOST_FAILURES: usize = 8;

/// For a line that starts in `start`.
pub(super) fn analyze_in(text: &str, start: &Path) -> Analysis {
    let (mut analysis, mut failing) = (analyze(text), Vec::new());
    while failing.len() < MOST_FAILURES {
        let steps = &analysis.steps;
        let fails = |&index: &usize| {
            let Some(folder) = missing_folder(steps, index, start) else { return false };
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            let may_make = |step: &Step| match step.action {
                Action::ReadOnly => false,
                Action::Unknown => true,
                _ => {
                    step.arguments().iter().any(|it| it.as_literal().is_none_or(|word| word.contains(&*name)))
                }
            };
            !steps[..index].iter().any(may_make)
        };
        let Some(index) = (failing.last().map_or(0, |last| last + 1)..steps.len()).find(fails) else { break };
        failing.push(index);
        analysis = analyze_with_failures(text, &failing);
    }
    analysis
}

/// Where the step at `index` leads, if it is a `cd` to a folder that is not there yet and the line goes on regardless.
pub(super) fn missing_folder(steps: &[Step], index: usize, start: &Path) -> Option<PathBuf> {
    let step = steps.get(index).filter(|step| matches!(step.program(), Some("cd" | "pushd")))?;
    let target = step.operands().next().filter(|word| word.as_literal().is_some())?;
    let folder = step.folder.locate(target, start, std::env::home_dir().as_deref())?;
    (!folder.is_dir() && steps[index + 1..].iter().any(|later| later.runs == Runs::Always)).then_some(folder)
}
