//! Each command: its arguments, and the call to the engine that it stands for.

pub mod analyze;
pub mod arbitrate;
pub mod audit;
pub mod budget;
pub mod check;
pub mod contract;
pub mod effect;
pub mod evidence;
pub mod facts;
pub mod handoff;
pub mod history;
pub mod land;
pub mod mcp;
pub mod pipe;
pub mod policy;
pub mod replay;
pub mod run;
pub mod serve;
pub mod setup;
pub mod steer;
pub mod storage;
pub mod token;
pub mod transfer;
mod watch;
pub mod work;

use std::str::FromStr;

use clap::CommandFactory;
use sameworld_core::proposal::Proposal;
use sameworld_core::text::shorten;
use sameworld_core::time::parse_duration;
use sameworld_core::{Error, Result};
use sameworld_sandbox::process::{CancelToken, cancel_token};
use sameworld_service::Ttl;
use sameworld_service::operations::history::Overview;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

pub use land::recover;

use crate::arguments::{Arguments, Command};
use crate::context::Context;
use crate::screen::Screen;
use crate::{Exit, show};

pub fn run(arguments: Arguments, screen: &mut Screen) -> Result<Exit> {
    let context = &Context::new(arguments.global)?;
    recover(&context.site, &context.folder).into_iter().for_each(crate::screen::warn);
    if matches!(
        arguments.command,
        Command::Setup(_) | Command::Release(_) | Command::Run(_) | Command::Steer(_)
    ) {
        context.site.require_folder("this command")?;
    }
    match arguments.command {
        Command::Setup(command) => command.run(context, screen),
        Command::Hook(command) => Ok(crate::hook::run(&command.arguments)),
        Command::Release(command) => command.run(context, screen),
        Command::Unfinished(command) => command.run(context, screen),
        Command::Run(command) => command.run(context, screen),
        Command::Steer(command) => command.run(context, screen),
        Command::Replay(command) => command.run(screen),
        Command::Land(command) => command.run(context, screen),
        Command::Contract(command) => command.run(context, screen),
        Command::Audit(command) => command.run(screen),
        Command::Check(command) => command.run(context, screen),
        Command::Approve(command) => command.run(context, screen),
        Command::Evidence(command) => command.run(context, screen),
        Command::Arbitrate(command) => command.run(context, screen),
        Command::Dispute(command) => command.run(context, screen),
        Command::Resolve(command) => command.run(context, screen),
        Command::Handoff(command) => command.run(context, screen),
        Command::Analyze(command) => command.run(context, screen),
        Command::Get(command) => command.run(context, screen),
        Command::List(command) => command.run(context, screen),
        Command::Propose(command) => command.run(context, screen),
        Command::Mcp => mcp::serve(context),
        Command::Proxy(command) => command.run(context),
        Command::Pipe(command) => command.run(context),
        Command::Brief => facts::brief(context, screen),
        Command::Forget(command) => command.run(context, screen),
        Command::Budget(command) => command.run(context, screen),
        Command::Effect(command) => command.run(context, screen),
        Command::Policy(command) => command.run(context, screen),
        Command::Log(command) => command.run(context, screen),
        Command::Blame(command) => command.run(context, screen),
        Command::Undo(command) => command.run(context, screen),
        Command::Store(command) => command.run(context, screen),
        Command::Serve(command) => command.run(context, screen),
        Command::Token(command) => command.run(context, screen),
        Command::Status => {
            let mut status = context.ask(Overview {})?;
            status.hooks_off = sameworld_install::doctor::gaps(&context.folder)
                .unwrap_or_else(|error| vec![format!("they may be, since {error}")]);
            screen.answer(&status, show::status::describe);
            Ok(Exit::Clean)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "sameworld", &mut script);
            screen.raw(script);
            Ok(Exit::Clean)
        }
    }
}

/// Commands run in process groups of their own, so Ctrl-C reaches them only through `stop`.
fn on_interrupt(mut stop: impl FnMut() + Send + 'static) -> Result<()> {
    let mut signals =
        Signals::new([SIGINT, SIGTERM, SIGHUP]).map_err(|cause| Error::system("catch signals", cause))?;
    std::thread::spawn(move || signals.forever().for_each(|_| stop()));
    Ok(())
}

/// A token that stops its commands when sameworld is told to end.
pub fn interruptible() -> Result<CancelToken> {
    let (handle, cancel_token) = cancel_token();
    let mut handle = Some(handle);
    on_interrupt(move || drop(handle.take())).map(|()| cancel_token)
}

fn parse_all<T: FromStr<Err = Error>, C: FromIterator<T>>(words: &[String]) -> Result<C> {
    words.iter().map(|word| word.parse()).collect()
}

/// Hands both sides of each `LEFT=RIGHT` to `take`, and names the argument in any error.
fn each_pair(
    flag: &str,
    form: &str,
    pairs: &[String],
    mut take: impl FnMut(&str, &str) -> Result<()>,
) -> Result<()> {
    pairs.iter().try_for_each(|pair| {
        let sides = pair
            .split_once('=')
            .ok_or_else(|| Error::input("there is no `=`").hint(format!("write {flag} {form}")));
        let taken = sides.and_then(|(left, right)| take(left.trim(), right));
        taken.map_err(|error| error.about(format!("{flag} {}", shorten(pair, 60))))
    })
}

fn add_spends(proposal: &mut Proposal, pairs: &[String]) -> Result<()> {
    each_pair("--spend", "BUDGET=AMOUNT", pairs, |budget, amount| {
        proposal.spend(budget.parse()?, amount.parse()?)
    })
}

// How long a hold or a claim lasts. A doc comment would replace the command's description.
#[derive(clap::Args)]
pub struct Lease {
    /// How long it lasts, such as 90s or 2h [default: 10m]
    #[arg(long, value_name = "DURATION")]
    ttl: Option<String>,
}

impl Lease {
    fn duration(&self) -> Result<Option<Ttl>> {
        let parse = |text| parse_duration(text).map(Ttl).map_err(|error| error.about("--ttl"));
        self.ttl.as_deref().map(parse).transpose()
    }
}
