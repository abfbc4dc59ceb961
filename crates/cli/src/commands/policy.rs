//! `policy`.

use std::path::PathBuf;

use clap::Subcommand;
use sameworld_core::policy::FILE_NAME;
use sameworld_core::{Error, Result};
use sameworld_engine::policy::{FileStanding, load};
use serde::Serialize;

use crate::context::Context;
use crate::screen::Screen;
use crate::{Exit, show};

/// Show, check or adopt the policy in sameworld.toml
#[derive(Subcommand)]
#[command(after_help = "\
Examples:
  sameworld policy check
  sameworld policy adopt")]
pub enum Policy {
    /// Show the policy in force
    Show,
    /// Check a policy file, and change nothing
    Check { file: Option<PathBuf> },
    /// Put the file's policy in force (a person's decision)
    Adopt { file: Option<PathBuf> },
}

#[derive(Serialize)]
struct InForce {
    /// Where it came from; null when the world has no policy.
    file: Option<String>,
    /// Whether the file in sight says something else, or is gone or broken.
    differs: bool,
    #[serde(flatten)]
    policy: sameworld_core::policy::Policy,
}

#[derive(Serialize)]
struct Checked {
    file: String,
    valid: bool,
}

#[derive(Serialize)]
struct Adopted {
    file: String,
    /// False when it was already in force.
    adopted: bool,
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
            Self::Show => screen.answer(&in_force(context)?, |screen, answer| {
                show::policy::describe(screen, answer.file.as_deref(), &answer.policy);
            }),
            Self::Check { file } => {
                let checked = Checked { file: load(&chosen(file)?)?.file, valid: true };
                screen.answer(&checked, |screen, checked| screen.line(format!("{} is valid.", checked.file)));
            }
            Self::Adopt { file } => {
                let adoption = load(&chosen(file)?)?;
                let mut world = context.site.open(context.world_name()?)?;
                let file = adoption.file.clone();
                let adopted = world.adopt_policy(&context.viewer()?.agent, adoption)?;
                screen.answer(&Adopted { file, adopted }, |screen, Adopted { file, adopted }| {
                    screen.line(format!(
                        "The policy in {file} is {} in force.",
                        if *adopted { "now" } else { "already" }
                    ));
                });
            }
        }
        Ok(Exit::Clean)
    }
}

fn in_force(context: &Context) -> Result<InForce> {
    let mut world = context.look()?;
    let standing = world.meet_policy_file(context.site.policy_file.as_deref(), &context.viewer()?.agent)?;
    let (file, policy) = world.policy()?.map(|adoption| (adoption.file, adoption.policy)).unzip();
    Ok(InForce {
        file,
        differs: !matches!(standing, FileStanding::InForce),
        policy: policy.unwrap_or_default(),
    })
}
