//! A staged repository, and what its landing undoes.

use std::process::Command;

use sameworld_base::ids::TreeId;
use sameworld_reverts::{Review, corrected_tree, review_landing};

const STEPS: &str = include_str!("../steps.sh");

/// A repository in which the branch `work` is to land on `main`.
pub struct Landing {
    pub folder: tempfile::TempDir,
}

impl Landing {
    #[track_caller]
    pub fn after(script: &str) -> Self {
        let landing = Self { folder: tempfile::tempdir().unwrap() };
        landing.shell(&format!("start; {script}"));
        landing
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.current_dir(self.folder.path()).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        let output = shell
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .args(["-ec", &format!("{STEPS}{script}")])
            .output()
            .unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{script}\n{stdout}{}", String::from_utf8_lossy(&output.stderr));
        stdout.trim().to_owned()
    }

    pub fn merged_tree(&self) -> String {
        self.shell("git merge-tree --write-tree main work")
    }

    pub fn review(&self) -> Review {
        let (target, branch) = (self.shell("git rev-parse main"), self.shell("git rev-parse work"));
        review_landing(&self.folder.path().join(".git"), &target, &branch, &self.merged_tree()).unwrap()
    }

    pub fn corrected(&self) -> Option<TreeId> {
        corrected_tree(&self.folder.path().join(".git"), &self.merged_tree().into(), &self.review().reverts)
            .unwrap()
    }

    /// `commit kind undone...` for each revert, by the names of tags.
    pub fn reverts(&self) -> Vec<String> {
        let tag = |commit: &str| self.shell(&format!("git tag --points-at {commit}"));
        let review = self.review();
        assert_eq!(review.not_established, None);
        let lines = review.reverts.iter().map(|revert| {
            let undone: Vec<String> = revert.undone.iter().map(|undone| tag(&undone.commit)).collect();
            format!("{} {} {}", tag(&revert.commit), revert.kind, undone.join(" "))
        });
        lines.collect()
    }

    /// The correction must be what `script` makes of `main`.
    #[track_caller]
    pub fn assert_corrected_to(&self, script: &str) {
        let corrected = self.corrected();
        let expected =
            self.shell(&format!("git checkout -q --detach main; {script}; git add -A; git write-tree"));
        assert_eq!(corrected, Some(expected.into()));
    }
}

pub const CLEAN: [&str; 0] = [];
