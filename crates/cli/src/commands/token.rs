//! `token`.

use clap::Subcommand;
use sameworld_core::Result;
use sameworld_core::text::list;
use sameworld_core::time::parse_duration;
use sameworld_engine::tokens;
use serde::Serialize;
use serde_json::json;

use super::parse_all;
use crate::Exit;
use crate::context::Context;
use crate::screen::Screen;

/// Create, list and revoke the tokens of a store's servers (a person's decision)
#[derive(Subcommand)]
#[command(
    defer = true,
    after_help = "\
Examples:
  export SAMEWORLD_TOKEN=$(sameworld token create reviewer)
  sameworld token create ada --role person --worlds '*' --ttl 30d
  sameworld token revoke 5d41402abc4b"
)]
pub enum Token {
    /// Print a new token; only its hash is kept
    Create {
        /// The agent that it acts as; for another role, whose it is
        name: String,
        /// agent; person, who may also act as any agent; or viewer, who only looks
        #[arg(long, default_value = "agent")]
        role: String,
        /// Where it holds; `*` matches any characters [default: the current world]
        #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
        worlds: Vec<String>,
        /// How long it lasts, up to 30d [default: until it is revoked]
        #[arg(long, value_name = "DURATION")]
        ttl: Option<String>,
    },
    /// Show every token, without its secret
    List,
    /// End a token, on every server within a second
    Revoke {
        /// As `token list` shows it
        id: String,
    },
}

#[derive(Serialize)]
struct Created {
    token: String,
    #[serde(flatten)]
    grant: tokens::Token,
}

impl Token {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let agent = context.viewer()?.agent;
        match self {
            Self::Create { name, role, worlds, ttl } => {
                let (name, role, world) = (name.parse()?, role.parse()?, context.world_name()?);
                let worlds = parse_all(&if worlds.is_empty() { vec![world.to_string()] } else { worlds })?;
                let ttl =
                    ttl.as_deref().map(parse_duration).transpose().map_err(|error| error.about("--ttl"))?;
                let (grant, token) =
                    context.site.open(world)?.create_token(&agent, name, role, worlds, ttl)?;
                screen.answer(&Created { token, grant }, |screen, Created { token, grant }| {
                    screen.line(token);
                    let (id, worlds) = (&grant.id, list(&grant.worlds, 10));
                    Screen::stderr()
                        .line(format!("Token {id} is {}'s, in {worlds}. It is not shown again.", grant.name));
                });
            }
            Self::List => {
                let all = context.history()?.tokens()?.into_list();
                screen.answer(&json!({"tokens": all}), |screen, _| table(screen, &all));
            }
            Self::Revoke { id } => {
                screen.answer(&context.history()?.revoke_token(&agent, &id)?, |screen, token| {
                    screen.line(format!("{}'s token {id} is revoked.", token.name));
                })
            }
        }
        Ok(Exit::Clean)
    }
}

fn table(screen: &mut Screen, all: &[tokens::Token]) {
    if all.is_empty() {
        return screen.line("There is no token; `sameworld token create NAME` makes one.");
    }
    let row = |token: &tokens::Token| {
        let state = match (token.revoked, token.expires) {
            (Some(time), _) => format!("revoked {time}"),
            (None, Some(time)) => format!("{} {time}", if token.is_live() { "until" } else { "expired" }),
            (None, None) => "live".to_owned(),
        };
        [token.id.clone(), token.name.to_string(), token.role.to_string(), list(&token.worlds, 10), state]
    };
    screen.table(["id", "name", "role", "worlds", "state"], all.iter().map(row));
}
