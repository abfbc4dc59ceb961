//! What other users of the machine can read and call, what is masked, and what outlasts a power cut.

mod callers;
mod masking;
mod modes;
mod power_cuts;

use std::fs;

use crate::support::{PROGRAM, Project};

const IDENTITY: &str = "[user]\nname = t\nemail = t@localhost\n[init]\ndefaultBranch = main\n";

/// Runs `script` under the usual umask, with the program on its PATH. `as UID GROUP …` runs a command as another user.
#[track_caller]
fn shell(project: &Project, script: &str) -> String {
    if !project.path("bin").exists() {
        // Other users may not be able to reach the build's folder.
        let copy = project.path("bin/sameworld");
        project.write(".gitconfig", IDENTITY);
        fs::create_dir(project.path("bin")).unwrap();
        fs::hard_link(PROGRAM, &copy).or_else(|_| fs::copy(PROGRAM, &copy).map(drop)).unwrap();
        project.shell("chmod 755 . bin; chmod 644 .gitconfig");
    }
    project.shell(&format!(
        r#"umask 022; PATH=$PROJECT/bin:$PATH
        as() {{ user=$1 group=$2; shift 2; setpriv --reuid $user --regid $user --groups $group "$@"; }}
        {script}"#
    ))
}
