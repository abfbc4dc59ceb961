//! Versioned files, only for a caller on this machine.

use sameworld_core::names::Label;
use sameworld_core::verdict::Verdict;
use sameworld_core::{ErrorCode, Result};
use sameworld_workspace::file_tools::{self, Change};
use schemars::JsonSchema;
use serde::Serialize;

use crate::operation::operations;
use crate::{Operation, Session};

operations! {
    /// Read a text file. It enters the agent's view, also if it does not exist.
    Read("file/read", Work) -> Content {
        /// From the top of the project.
        path: String,
        /// If it does not exist, the text files that are named nearly so enter the view too.
        or_near: bool,
        /// A private view, instead of the agent's standing one.
        view: Option<Label>,
    }
    /// Write a whole text file, if the gate accepts.
    Write("file/write", Work) -> Verdict {
        /// From the top of the project.
        path: String,
        /// All that it is to hold.
        text: String,
        /// A private view, instead of the agent's standing one.
        view: Option<Label>,
    }
    /// Replace one piece of a text file, if the gate accepts.
    Replace("file/edit", Work) -> Verdict {
        /// From the top of the project.
        path: String,
        /// Text that occurs in it exactly once.
        old: String,
        /// What takes its place.
        new: String,
        /// A private view, instead of the agent's standing one.
        view: Option<Label>,
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Content {
    /// Null if there is no such file.
    pub text: Option<String>,
}

impl Operation for Read {
    fn run(self, session: &mut Session) -> Result<Content> {
        let target = file_tools::target(session.world, session.site, session.folder()?, &self.path)?;
        let viewer = session.viewer(self.view);
        let text = file_tools::read_file(session.world, &viewer, &target)?;
        let near = if self.or_near && text.is_none() { target.near_paths() } else { Vec::new() };
        for path in near {
            let target = file_tools::target(session.world, session.site, session.folder()?, &path);
            // What is no text file of the project cannot have been meant.
            if let Err(error) =
                target.and_then(|target| file_tools::read_file(session.world, &viewer, &target))
                && !matches!(error.code, ErrorCode::BadInput | ErrorCode::NotPermitted)
            {
                return Err(error);
            }
        }
        Ok(Content { text })
    }
}

fn change(session: &mut Session, path: &str, view: Option<Label>, change: &Change) -> Result<Verdict> {
    let target = file_tools::target(session.world, session.site, session.folder()?, path)?;
    let verdict = file_tools::change_file(session.world, &session.viewer(view), &target, change)?;
    Ok(session.decided(verdict))
}

impl Operation for Write {
    fn run(self, session: &mut Session) -> Result<Verdict> {
        change(session, &self.path, self.view, &Change::Whole(self.text))
    }
}

impl Operation for Replace {
    fn run(self, session: &mut Session) -> Result<Verdict> {
        change(session, &self.path, self.view, &Change::Replace { old: self.old, new: self.new })
    }
}
