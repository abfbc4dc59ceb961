//! The words for a check that gave no pass: what failed, whose fault that is, and the next step.

use std::collections::BTreeSet;

use sameworld_core::collections::Gather;
use sameworld_core::names::Name;
use sameworld_core::state::receipts::Receipt;
use sameworld_core::text::list;
use sameworld_core::verdict::{Code, Finding, Status};
use sameworld_git::Snapshot;
use sameworld_sandbox::{Origin, SETUP_FAILED, installs_for_itself};

use super::NAMED_FAILURES;
use super::measure::Measured;
use super::tries::EDITS_ITS_TREE;

const NOT_STARTED: &str = "could not start: ";
/// The next step where neither the tools nor the base are at fault.
pub(crate) const CHANGE_THE_WORK: &str = "change the work, so that the check passes";
const WITHOUT_THE_WORK: &str = "without this work";
const FAILS_ON_BASE: &str = "It already fails on the base";

/// Why a check gave no pass.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    SetupFailed,
    NotStarted,
    EditsItsTree,
    Failed,
}

pub(super) fn failure(name: &str, problem: &str, output: &str) -> Finding {
    let fix = match Cause::of(problem) {
        Cause::SetupFailed => "make the dependencies install: the output says what is amiss",
        Cause::NotStarted if name == "accept" => {
            "install its program, or give the plan a `setup` or a `link` under [run]"
        }
        Cause::NotStarted => "install its program, or give the check a `setup` or a `link` that provides it",
        Cause::EditsItsTree => "run its command yourself and commit what it changes, or have it only report",
        Cause::Failed => CHANGE_THE_WORK,
    };
    let finding = Finding::new(
        Code::CheckFailed,
        format!("check:{name}"),
        format!("the check `{name}` {problem}"),
        fix,
    );
    Finding { detail: Some(without_colours(output)).filter(|output| !output.is_empty()), ..finding }
}

/// Some tools colour their output also when it goes to no terminal.
fn without_colours(output: &str) -> String {
    let mut parts = output.split("\u{1b}[");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        match part.trim_start_matches(|it: char| it.is_ascii_digit() || it == ';').strip_prefix('m') {
            Some(rest) => text + rest,
            None => text + "\u{1b}[" + part,
        }
    })
}

/// Times and counts always differ, and a tail may begin inside a line.
fn has_new_lines(output: &str, earlier: &str) -> bool {
    let is_wording = |word: &&str| word.chars().all(char::is_alphabetic) && !["", "s", "ms"].contains(word);
    let words =
        |line: &str| String::from_iter(line.split(|it: char| !it.is_alphanumeric()).filter(is_wording));
    let known = earlier.lines().chain([""]).map(words).gather::<BTreeSet<_>>();
    let is_cut = |line: &str| output.starts_with(line) && earlier.contains(line);
    output.lines().any(|line| !known.contains(&words(line)) && !is_cut(line))
}

/// `base` is what the same check gave there.
pub(super) fn finding_of(
    name: &Name,
    measured: &Measured,
    base: Option<(&Snapshot, &Measured)>,
) -> Option<Finding> {
    let Receipt { status, problem, output, .. } = &measured.receipt;
    let problem = problem.as_ref()?;
    let mut finding = failure(name.as_str(), problem, output);
    if *status == Status::NotEstablished {
        finding.code = Code::EvidenceMissing;
        if Cause::of(problem) != Cause::EditsItsTree {
            finding.fix = "make its tool really run and write a whole report; nothing else counts".to_owned();
        }
    } else {
        let red = base.filter(|(_, before)| before.receipt.status == Status::Failed);
        compare_with_base(&mut finding, measured, red);
        name_origins(&mut finding, &measured.origins, red.is_some());
    }
    if measured.is_reused {
        finding.fix += &format!("; if the cause was outside the tree, `sameworld check --fresh {name}`");
    }
    Some(finding)
}

/// A pass with other versions than the lock file has is none.
pub(super) fn outdated_link(name: &Name, command: &[String], measured: &Measured) -> Option<Finding> {
    measured.origins.iter().filter(|_| !installs_for_itself(command)).find_map(|origin| {
        let (package, lock) = origin.outdated_package.as_ref().zip(origin.newer_manifest.as_ref())?;
        let message = format!(
            "the check `{name}` ran with {package} from `{}`, and {lock} has another version",
            origin.link
        );
        let fix = format!("install in {}, or give the check a `setup`", origin.home.display());
        Some(Finding::new(Code::EvidenceMissing, Receipt::source_of_check(name), message, fix))
    })
}

/// Whether the base fails in just the same way.
pub fn is_failure_of_base(finding: &Finding) -> bool {
    finding.message.ends_with(WITHOUT_THE_WORK)
}

/// Names what has failed. `red` is the base, if the check fails there too.
fn compare_with_base(finding: &mut Finding, measured: &Measured, red: Option<(&Snapshot, &Measured)>) {
    let (all, new) = (measured.flaws(None), measured.flaws(red.map(|(_, before)| before)));
    let named = if new.is_empty() { &all } else { &new };
    if !named.is_empty() {
        finding.message += &format!(": {}", list(named, NAMED_FAILURES));
    }
    let Some((Snapshot { commit, .. }, before)) = red else { return };
    let Receipt { problem, output, .. } = &measured.receipt;
    // With no report, only the way in which it ended can tell one failure from another.
    let is_same = new.is_empty() && all.is_empty() == before.flaws(None).is_empty();
    if !is_same || before.receipt.problem != *problem {
        finding.message += &format!(". The base, commit {commit:.7}, fails it too, but in another way");
        return;
    }
    finding.message += &format!(". {FAILS_ON_BASE}, commit {commit:.7}, {WITHOUT_THE_WORK}");
    if all.is_empty() && has_new_lines(output, &before.receipt.output) {
        finding.message += ", though with other output";
        finding.fix =
            "have it mended on the base; if the output also shows a fault of this work, mend that".to_owned();
    } else if matches!(problem.as_deref().map(Cause::of), Some(Cause::Failed | Cause::EditsItsTree)) {
        finding.fix =
            "have it mended on the base and try again, unless mending it is the task of this work".to_owned();
    }
}

/// Says where the dependencies came from, if they may be the cause.
fn name_origins(finding: &mut Finding, origins: &[Origin], is_base_red: bool) {
    let Some(origin) = origins.first() else { return };
    let describe = |it: &Origin| format!("`{}` is linked from {}", it.link, it.home.display());
    let (from, fix, remedy) = (describe(origin), &finding.fix, "give the check a `setup`");
    finding.fix = match (origin.other_manifests.first(), &origin.newer_manifest) {
        (Some(manifest), _) => {
            format!(
                "{fix}; {from}, which has another {manifest}, so install in a worktree that has this one, or {remedy}"
            )
        }
        (None, Some(manifest)) => {
            format!(
                "{from}, where it is older than {manifest}: install there or {remedy}. If that is not it, {fix}"
            )
        }
        (None, None) if is_base_red => {
            let all = list(origins.iter().map(describe), NAMED_FAILURES);
            format!("{all}: if it is out of date or not whole, renew it there or {remedy}. If not, {fix}")
        }
        (None, None) if !origin.is_installation || origin.link.ends_with("node_modules") => return,
        (None, None) => {
            format!("{fix}; {from}, so if the work must be installed first, use a worktree that has it")
        }
    };
}

impl Cause {
    /// A receipt stores it as words.
    fn of(problem: &str) -> Self {
        match problem.strip_prefix(NOT_STARTED) {
            Some(cause) if cause.starts_with(SETUP_FAILED) => Self::SetupFailed,
            Some(_) => Self::NotStarted,
            None if problem.starts_with(EDITS_ITS_TREE) => Self::EditsItsTree,
            None => Self::Failed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_order_and_a_cut_line_are_no_other_output() {
        let earlier = "FAIL a.test.js\n  parses (3 ms)\n  formats\nTime: 1.2 s\n";
        assert!(!has_new_lines("est.js\n  formats (12 ms)\n  parses\nTime: 0.9 s\n", earlier));
        assert!(has_new_lines("FAIL b.test.js\n  parses\n", earlier));
    }
}
