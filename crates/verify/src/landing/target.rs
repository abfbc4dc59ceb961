//! The branch that `land` moves when none is named.

use sameworld_core::ids::CommitId;
use sameworld_core::text::shell_word;
use sameworld_core::{Error, Result};
use sameworld_git::Repository;

const USUAL_TARGETS: [&str; 2] = ["main", "master"];
const NAME_IT: &str = "name the target with --into";

/// For landing `source`, which is at `commit`. It may be a branch that only a remote has.
pub fn usual_target(repository: &Repository, source: &str, commit: &CommitId) -> Result<String> {
    let (target, own) = (main_line(repository)?, repository.full_name_of(source)?);
    if own == Some(format!("refs/heads/{target}")) {
        let others: &[&str] = if USUAL_TARGETS.contains(&target.as_str()) { &[] } else { &USUAL_TARGETS };
        return Err(Error::input(format!("{target} would land on itself"))
            .hint(how_to_get_target(repository, others)?));
    }
    if let Some(line) = repository.line_under(commit, own.as_deref(), &target)? {
        let message =
            format!("{source} has commits of {line} that are not on {target}").replacen("refs/heads/", "", 1);
        return Err(Error::input(message).hint(choice(&line, &target)));
    }
    Ok(target)
}

fn main_line(repository: &Repository) -> Result<String> {
    for name in USUAL_TARGETS {
        if repository.has_branch(name)? {
            return Ok(name.to_owned());
        }
    }
    if let Some(trunk) = repository.trunk_name()? {
        return Ok(trunk);
    }
    match (repository.main_branch(), repository.first_branch_name()?) {
        (Some(current), Some(first)) if current != first => {
            Err(Error::input("cannot tell which branch is the main line").hint(choice(&first, &current)))
        }
        (Some(current), _) if repository.has_branch(&current)? => Ok(current),
        _ => Err(Error::not_found("there is no branch main or master to land on").hint(NAME_IT)),
    }
}

fn choice(one: &str, other: &str) -> String {
    format!("say which is meant: `--into {}` or `--into {}`", shell_word(one), shell_word(other))
}

/// For when none of `names` is a local branch.
pub fn how_to_get_target(repository: &Repository, names: &[&str]) -> Result<String> {
    for name in names {
        if let Some(remote) = repository.remote_branch(name)? {
            return Ok(format!(
                "make the target with `git branch {} {}`",
                shell_word(name),
                shell_word(&remote)
            ));
        }
    }
    Ok(NAME_IT.to_owned())
}
