//! Calls that would switch the guard off. A host may call no hook after one, so it is refused beforehand.

use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::proposal::{HookCall, Proposal};
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer};
use sameworld_engine::PrecomputedLayers;
use sameworld_git::real_path;
use sameworld_ownership::select::Operand;
use sameworld_shell::{Action, Git, GitCommand, How, Step};

use crate::{Answer, FileEdit, Guard, Tool, ToolCall, versions};

impl Guard<'_> {
    /// Refuses a call that would leave one of the hosts' settings `files` with a text that `switches_off` the hooks.
    pub fn keep_hooks_on(
        &mut self,
        call: &ToolCall,
        files: &[PathBuf],
        switches_off: impl Fn(&Path, &[u8]) -> bool,
    ) -> Result<Answer> {
        let is_off =
            |file: &&PathBuf| self.foreseen(call, file).is_some_and(|text| switches_off(file, &text));
        let finding = if let Some(file) = files.iter().find(is_off) {
            let message = format!("this would switch off the hooks of sameworld, through {}", file.display());
            let fix = "leave those hooks on, and that file valid; you may change the rest. If they are to go, ask a person \
                       to run `sameworld uninstall`";
            Finding::new(Code::ScopeViolation, "layer:history", message, fix)
        } else if matches!(&call.tool, Tool::Shell { line, .. } if line.steps().iter().any(commits_without_hooks))
        {
            let message =
                "with `-c core.hooksPath`, git would skip the hook of sameworld for this commit".to_owned();
            let fix = "leave that out; `--no-verify` skips the project's own hooks";
            Finding::new(Code::ScopeViolation, "layer:history", message, fix)
        } else {
            return Ok(Answer::default());
        };
        let history = Judgement::checked(Layer::History, vec![finding], Decision::Repair);
        let precomputed = PrecomputedLayers { history, ..PrecomputedLayers::default() };
        let act = HookCall { name: call.name(), ..HookCall::default() };
        self.at(&self.home.clone(), |txn| txn.submit(act.clone(), &Proposal::default(), &precomputed))
            .map(Answer::of)
    }

    /// What `call` would leave of `file`, if that can be told. Of a file that it deletes, nothing.
    fn foreseen(&self, call: &ToolCall, file: &Path) -> Option<Vec<u8>> {
        match &call.tool {
            Tool::Edit(edits) => {
                let real = real_path(file);
                let FileEdit { edit, move_to, .. } =
                    edits.iter().find(|it| real_path(&self.folder.join(&it.path)) == real)?;
                let after = edit.apply(&versions::read(&real))?;
                Some(after.bytes().filter(|_| move_to.is_none()).unwrap_or_default().to_vec())
            }
            Tool::Shell { line, .. } => {
                line.steps().iter().any(|step| self.removes(step, file)).then(Vec::new)
            }
            _ => None,
        }
    }

    /// A checkout that goes as a whole needs no hooks.
    fn removes(&self, step: &Step, file: &Path) -> bool {
        let Action::Files(changes) = &step.action else { return false };
        let (home, text) = (std::env::home_dir(), |path: &Path| (*path.to_string_lossy()).into());
        changes.iter().any(|change| {
            let is_deep = matches!(change.how, How::Remove { recursive: true } | How::MoveAway);
            let Some(path) = step.folder.locate(&change.path, &self.folder, home.as_deref()) else {
                return false;
            };
            let Some((folder, name)) = path.parent().map(real_path).zip(path.file_name()) else {
                return false;
            };
            let operand = Operand::pattern(text(&folder.join(name)), is_deep, true);
            // A shell's `*` leaves out a name that starts with a dot.
            let is_hidden =
                file.strip_prefix(&folder).is_ok_and(|rest| rest.to_string_lossy().starts_with('.'))
                    && !name.to_string_lossy().starts_with('.');
            (is_deep || matches!(change.how, How::Remove { .. }))
                && operand.covers(&text(file))
                && !is_hidden
                && file.ancestors().nth(2).is_some_and(|top| !operand.covers(&text(top)))
        })
    }
}

fn commits_without_hooks(step: &Step) -> bool {
    matches!(step.action, Action::Git(Git { command: GitCommand::Commit(_), .. }))
        && step.arguments().windows(2).any(|pair| {
            pair[0].text == "-c" && pair[1].text.to_ascii_lowercase().starts_with("core.hookspath=")
        })
}
