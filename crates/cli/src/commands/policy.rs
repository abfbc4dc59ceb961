//! `policy`.

use std::path::PathBuf;

use clap::Subcommand;
use sameworld_core::policy::FILE_NAME;
use sameworld_core::{Error, Result};
use sameworld_engine::policy::{load, parse};
use sameworld_engine::read_document;
use sameworld_service::operations::policy::{Adopt, Adopted, Show};
use sameworld_verify::checks::idle_patterns;
use serde::Serialize;

use crate::context::Context;
use crate::screen::{Screen, warn};
use crate::{Exit, show};

/// Show, check or adopt the policy in sameworld.toml
#[derive(Subcommand)]
#[command(
    defer = true,
    after_help = "\
Examples:
  sameworld policy check
  sameworld policy adopt"
)]
pub enum Policy {
    /// Show the policy in force
    Show,
    /// Check a policy file, and change nothing
    Check {
        /// [default: the nearest sameworld.toml]
        file: Option<PathBuf>,
    },
    /// Put the file's policy in force (a person's decision)
    Adopt {
        /// [default: the nearest sameworld.toml]
        file: Option<PathBuf>,
    },
}

#[derive(Serialize)]
struct Checked {
    file: String,
    valid: bool,
}

impl Policy {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let chosen = |file: Option<PathBuf>| {
            file.or_else(|| context.site.policy_file.clone()).ok_or_else(|| {
                Error::not_found(format!("there is no {FILE_NAME} here or above"))
                    .hint("write one, or name a file")
            })
        };
        match self {
            Self::Show => {
                let answer = context.ask(Show {})?;
                if answer.differs && context.server()?.is_some() {
                    warn(format!("the server's {FILE_NAME} differs from the policy in force, or is gone"));
                }
                screen.answer(&answer, |screen, answer| {
                    show::policy::describe(screen, answer.file.as_deref(), &answer.policy);
                });
            }
            Self::Check { file } => {
                let adoption = load(&chosen(file)?)?;
                idle_patterns(&adoption.policy, &context.folder)?.into_iter().for_each(warn);
                let checked = Checked { file: adoption.file, valid: true };
                screen.answer(&checked, |screen, checked| screen.line(format!("{} is valid.", checked.file)));
            }
            Self::Adopt { file } => {
                let file = chosen(file)?;
                let (text, name) = (read_document(&file)?, Some(file.to_string_lossy().into_owned()));
                // Checked first, so that a broken file leaves no store behind.
                let adoption = parse(&file, &text)?;
                idle_patterns(&adoption.policy, &context.folder)?.into_iter().for_each(warn);
                let adopted = if context.server()?.is_some() {
                    context.ask(Adopt { text, file: name })?
                } else {
                    let (agent, mut world) =
                        (context.viewer()?.agent, context.site.open(context.world_name()?)?);
                    Adopted { file: adoption.file.clone(), adopted: world.adopt_policy(&agent, adoption)? }
                };
                screen.answer(&adopted, |screen, Adopted { file, adopted }| {
                    let when = if *adopted { "now" } else { "already" };
                    screen.line(format!("The policy in {file} is {when} in force."));
                });
            }
        }
        Ok(Exit::Clean)
    }
}
