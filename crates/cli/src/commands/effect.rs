//! `effect`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;
use std::process::{Child, Command, ExitStatus, Stdio};

use clap::{Args, Subcommand};
use sameworld_core::collections::Gather;
use sameworld_core::names::Label;
use sameworld_core::proposal::Proposal;
use sameworld_core::secrets::Secrets;
use sameworld_core::state::effects::EffectStatus;
use sameworld_core::value::Value;
use sameworld_core::{Error, Result};
use sameworld_sandbox::mask_dotenv;
use sameworld_sandbox::process::secrets;
use sameworld_service::operations::effects::{Claim, Claimed, Complete, Release, Show};

use super::{Lease, add_spends};
use crate::context::{Context, parse_flag};
use crate::screen::{Screen, warn};
use crate::{Exit, show};

/// Even with every byte escaped, this fits in one value.
const STORED_OUTPUT_BYTES: usize = 128 << 10;

/// Run an outside action at most once for each key
#[derive(Subcommand)]
#[command(
    defer = true,
    after_help = "\
Examples:
  sameworld effect run invoice-88 --agent billing --spend money=120 -- ./pay.sh 88
  sameworld effect claim invoice-88 --agent billing && pay && \\
      sameworld effect complete invoice-88 --agent billing --result '{\"receipt\":\"r-1\"}'"
)]
pub enum Effect {
    /// Claim the key, run a command, and store its output for any retry
    Run {
        #[command(flatten)]
        request: Request,
        /// The program and its arguments
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    /// Claim a key through the gate; exit 0 means that you alone may act
    Claim(Request),
    /// Store the result of a claimed effect
    Complete {
        /// Names the action
        key: String,
        /// What a retry gets instead of acting again
        #[arg(long, value_name = "JSON")]
        result: Option<String>,
    },
    /// Say that a claimed effect did not happen, so that it can be claimed again
    Release {
        /// Names the action
        key: String,
    },
    /// Show an effect's status and result
    Show {
        /// Names the action
        key: String,
    },
}

#[derive(Args)]
pub struct Request {
    /// Names the action
    key: String,
    /// Spend from a budget with the claim
    #[arg(long, value_name = "BUDGET=AMOUNT")]
    spend: Vec<String>,
    #[command(flatten)]
    lease: Lease,
}

fn is(answer: &Claimed, status: EffectStatus) -> bool {
    answer.effect.as_ref().is_some_and(|effect| effect.status == status)
}

fn exit(answer: &Claimed, is_success: bool) -> Exit {
    match &answer.verdict {
        _ if is_success => Exit::Clean,
        _ if is(answer, EffectStatus::Unknown) => Exit::NeedsReview,
        Some(verdict) => verdict.verdict.into(),
        None => Exit::Refused,
    }
}

fn describe(screen: &mut Screen, answer: &Claimed) {
    answer.verdict.iter().for_each(|verdict| show::verdict::describe(screen, verdict));
    answer.effect.iter().for_each(|effect| show::effect::describe(screen, effect));
}

impl Effect {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let effect = match self {
            Self::Run { request, command } => return run_once(context, screen, &request, &command),
            Self::Claim(request) => {
                let answer = request.claim(context)?;
                screen.answer(&answer, describe);
                return Ok(exit(&answer, answer.is_claimed()));
            }
            Self::Complete { key, result } => {
                // A server does not know this machine's secrets.
                mask_dotenv(&context.folder);
                let result =
                    secrets().mask_value(parse_flag(result.as_deref(), "--result")?.unwrap_or_default());
                context.ask(complete(key.parse()?, result, false))?
            }
            Self::Release { key } => context.ask(Release { key: key.parse()? })?,
            Self::Show { key } => context.ask(Show { key: key.parse()? })?,
        };
        screen.answer(&effect, show::effect::describe);
        Ok(Exit::Clean)
    }
}

impl Request {
    fn claim(&self, context: &Context) -> Result<Claimed> {
        let (key, ttl, mut proposal) = (self.key.parse()?, self.lease.duration()?, Proposal::default());
        add_spends(&mut proposal, &self.spend)?;
        context.ask(Claim { key, spend: proposal.spends, ttl, view: context.view()?, hold_notices: false })
    }
}

/// Standard output belongs to the command, so what sameworld has to say goes to standard error.
fn run_once(context: &Context, screen: &mut Screen, request: &Request, command: &[OsString]) -> Result<Exit> {
    let mut answer = request.claim(context)?;
    if answer.is_claimed() {
        // The policy was met with the claim, and no change to its file since may lose the outcome.
        let (key, open) = (answer.key.clone(), || context.history());
        mask_dotenv(&context.folder);
        let (status, output) = match spawn(command) {
            Ok(child) => finish(child, secrets(), screen)?,
            Err(error) => return context.ask_in(Release { key }, open).and(Err(error)),
        };
        // A failure proves nothing: a payment that timed out may well have gone through.
        let report = complete(key, result(status, &output.masked)?, !status.success());
        let mut effect = context.ask_in(report, open)?;
        // This caller's own output is no secret from it.
        if screen.is_json {
            effect.result = result(status, &output.real)?;
        }
        answer.effect = Some(effect);
    } else if let Some(Value::Object(result)) = answer.effect.as_ref().map(|effect| &effect.result)
        && let Some(Value::String(stdout)) = result.get("stdout")
        && is(&answer, EffectStatus::Done)
        && !screen.is_json
    {
        screen.raw(stdout);
        if result.get("truncated") == Some(&Value::Bool(true)) {
            warn(format!("only the first {} KiB of its output were stored", STORED_OUTPUT_BYTES >> 10));
        }
    }
    let mut stderr = Screen::stderr();
    stderr.flags.clone_from(&screen.flags);
    screen.answer(&answer, |_, answer| describe(&mut stderr, answer));
    Ok(exit(&answer, is(&answer, EffectStatus::Done)))
}

fn complete(key: Label, result: Value, unknown: bool) -> Complete {
    Complete { key, result, unknown, variables: BTreeMap::new() }
}

fn spawn(command: &[OsString]) -> Result<Child> {
    let (program, arguments) =
        command.split_first().ok_or_else(|| Error::input("there is no command after `--`"))?;
    Command::new(program).args(arguments).stdout(Stdio::piped()).spawn().map_err(|cause| {
        Error::system(format!("start {}", program.display()), cause)
            .hint("nothing ran, so the key is free again; a spend that came with it stands")
    })
}

/// The start of a command's output, with one byte more than is stored.
#[derive(Default)]
struct Output {
    real: Vec<u8>,
    masked: Vec<u8>,
}

fn finish(mut child: Child, secrets: &Secrets, screen: &mut Screen) -> Result<(ExitStatus, Output)> {
    let failed = |cause| Error::system("follow the command", cause);
    let keep =
        |kept: &mut Vec<u8>, more: &[u8]| kept.extend(more.iter().take(STORED_OUTPUT_BYTES + 1 - kept.len()));
    let (mut output, mut buffer, mut stream) = (Output::default(), [0; 8192], secrets.stream());
    while let Some(length @ 1..) =
        child.stdout.as_mut().map(|out| out.read(&mut buffer)).transpose().map_err(failed)?
    {
        keep(&mut output.real, &buffer[..length]);
        if output.masked.len() <= STORED_OUTPUT_BYTES {
            keep(&mut output.masked, &stream.push(&buffer[..length]));
        }
        if !screen.is_json {
            screen.raw(&buffer[..length]);
            screen.flush();
        }
    }
    keep(&mut output.masked, &stream.finish());
    Ok((child.wait().map_err(failed)?, output))
}

fn result(status: ExitStatus, output: &[u8]) -> Result<Value> {
    let stored = &output[..output.len().min(STORED_OUTPUT_BYTES)];
    let result = [
        ("exit", status.code().map_or(Ok(Value::Null), |code| code.to_string().parse())?),
        ("stdout", Value::String(String::from_utf8_lossy(stored).into_owned())),
        ("truncated", Value::Bool(stored.len() < output.len())),
    ];
    Ok(Value::Object(result.into_iter().map(|(name, value)| (name.to_owned(), value)).gather()))
}
