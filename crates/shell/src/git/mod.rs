mod command;

pub use command::{Clean, Commit, Git, GitCommand, GitOverrides, Integration, Phase, ResetMode, Stash};
