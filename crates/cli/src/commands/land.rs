//! `land`.

use std::path::Path;

use clap::Args;
use sameworld_core::Result;
use sameworld_core::policy::FILE_NAME;
use sameworld_core::text::{list, shell_word};
use sameworld_engine::Site;
use sameworld_engine::policy::{load, require_no_misnamed_policy};
use sameworld_git::Behind;
use sameworld_sandbox::process::cancel_token;
use sameworld_supervisor::runner::runs_behind;
use sameworld_verify::landing::{self, Outcome, Recovered, Request, Step};

use super::on_interrupt;
use crate::context::Context;
use crate::screen::{Screen, Tone, warn};
use crate::{Exit, show};

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld land fix-login
  sameworld land HEAD --into origin/main --dry-run     # the same check for a pull request")]
pub struct Land {
    /// A branch, or any commit
    branch: String,
    /// The branch to move [default: the main line]
    #[arg(long, value_name = "TARGET")]
    into: Option<String>,
    /// Give the verdict, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Land {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let agent = context.viewer()?.agent;
        sameworld_git::Repository::around(&context.folder)?;
        if context.site.policy_file.is_none() {
            require_no_misnamed_policy(&context.folder)?;
        }
        let mut world =
            if self.dry_run { context.history()? } else { context.site.open(context.world_name()?)? };
        let executable = super::run::options(None)?.executable;
        let request = Request {
            folder: &context.folder,
            site: &context.site,
            agent: &agent,
            branch: &self.branch,
            into: self.into.as_deref(),
            is_dry_run: self.dry_run,
            find_runs: &|arrival| runs_behind(arrival, &executable),
        };
        let (handle, cancel_token) = cancel_token();
        let mut handle = Some(handle);
        let mut has_checked = false;
        let outcome = landing::land_branch(&mut world, &request, &cancel_token, &mut |step| {
            // Until there is a check to stop or a move to finish, Ctrl-C simply ends this process.
            if matches!(step, Step::RunsChecks | Step::MovesTarget) && handle.is_some() {
                let mut handle = handle.take();
                on_interrupt(move || drop(handle.take())).unwrap_or_else(warn);
            }
            // A run's checks follow the policy's under the same line.
            if !(matches!(step, Step::RunsChecks) && std::mem::replace(&mut has_checked, true)) {
                tell(&step);
            }
        })?;
        if outcome.landed
            && let Some(mut guard) = context.guard(&mut world, &agent)
        {
            // Otherwise the next hook logs those changes, with no author.
            let _ = guard.after_landing(&outcome.target, &outcome.changes);
        }
        let is_unchecked = !has_checked && outcome.verdict.is_accepted() && !outcome.is_empty;
        let has_checks = |file: &Path| load(file).is_ok_and(|it| !it.policy.checks.is_empty());
        if is_unchecked && context.site.policy_file.as_deref().is_some_and(has_checks) {
            let target = &outcome.target;
            warn(format!("no check ran: only those of a {FILE_NAME} committed at the top of {target} do"));
        }
        screen.answer(&outcome, describe);
        Ok(outcome.verdict.verdict.into())
    }
}

/// Every command first finishes with a landing that was interrupted. Returns what there is to say of that.
pub fn recover(site: &Site, folder: &Path) -> Vec<String> {
    match landing::recover_landing(site, folder) {
        Ok(recovered) => recovered.iter().map(describe_recovery).collect(),
        Err(error) => vec![format!("a landing was interrupted, and is not finished with: {error}")],
    }
}

fn describe_recovery(recovered: &Recovered) -> String {
    match recovered {
        Recovered::TakenBack { reference } => {
            let target = reference.trim_start_matches("refs/heads/");
            format!("a landing on {target} was interrupted, and is taken back: land that branch again")
        }
        Recovered::Recorded { target, commit } => {
            format!(
                "a landing that moved {target} to {} was interrupted, and is now in the log",
                show::short(commit)
            )
        }
    }
}

fn tell(step: &Step) {
    match step {
        Step::Omits(worktree, files) => warn(format!(
            "uncommitted work in {} is no part of this landing: {}",
            worktree.display(),
            list(files, 5)
        )),
        Step::WaitsForTurn => Screen::stderr().line("Waiting for another landing to finish."),
        Step::Recovered(recovered) => warn(describe_recovery(recovered)),
        Step::RunsChecks => Screen::stderr().line("Running the checks on the merged tree."),
        Step::MovesTarget => {}
        Step::StartsAgain => Screen::stderr().line("The target moved; starting again."),
        Step::Leaves(Behind { worktree, submodule }) => {
            let [worktree, submodule] = [worktree, submodule].map(|path| path.to_string_lossy());
            warn(format!(
                "the submodule {submodule} is still on its old commit, which `git commit -a` would put back; run: \
                 git -C {} submodule update -- {}",
                shell_word(&worktree),
                shell_word(&submodule)
            ));
        }
        Step::RecordsLater(error) => {
            warn(format!("the log gets this landing with the next command: {error}"))
        }
    }
}

fn describe(screen: &mut Screen, outcome: &Outcome) {
    let Outcome { verdict, branch, target, landed, is_empty, commit, .. } = outcome;
    let (tone, word, rest) = match (verdict.is_accepted(), landed) {
        (false, _) => (Tone::Bad, "refused", format!(" ({}): {target} is unchanged", verdict.verdict)),
        (true, true) => (Tone::Good, "landed", format!(": {target} is now at {}", show::short(commit))),
        (true, false) if !is_empty => (Tone::Good, "accepted", format!(": {branch} can land on {target}")),
        (true, false) => (Tone::Good, "nothing to land", format!(": {target} already has {branch}")),
    };
    let observed =
        verdict.would_be.map(|decision| format!("; enforcing would answer `{decision}`")).unwrap_or_default();
    screen.spans(&[(tone, &word), (Tone::Plain, &rest), (Tone::Warning, &observed)]);
    show::verdict::details(screen, verdict);
}
