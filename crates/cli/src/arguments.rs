//! The command line. Values stay text here, so that bad ones get the same errors as everywhere else.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use sameworld_core::text::shell_word;

use crate::commands::{
    analyze, arbitrate, audit, budget, check, contract, effect, evidence, facts, handoff, history, land, mcp,
    policy, replay, run, serve, setup, steer, storage, token, work,
};

/// Keeps a team of AI agents consistent: agents propose, sameworld decides what commits
#[derive(Parser)]
#[command(
    name = "sameworld",
    version,
    arg_required_else_help = true,
    after_help = "\
Examples:
  sameworld init
  sameworld run plan.toml --out result
  sameworld get beam.length --agent cost
  sameworld propose --agent cost --set order.total=600 --spend commands=1

Exit codes: 0 accepted or clean, 1 refused or a finding, 2 could not decide, 3 needs a person"
)]
pub struct Arguments {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Who is acting; with none, a person [env: SAMEWORLD_AGENT]
    #[arg(long, global = true, value_name = "NAME")]
    pub agent: Option<String>,
    /// Use a private view instead of the agent's standing one
    #[arg(long, global = true, value_name = "ID")]
    pub view: Option<String>,
    /// The world to use [env: SAMEWORLD_WORLD] [default: default]
    #[arg(long, global = true, value_name = "NAME")]
    pub world: Option<String>,
    /// The store's folder or URL [env: SAMEWORLD_STORE]
    #[arg(long, global = true, value_name = "DIR|URL")]
    pub store: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// Act as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub folders: Vec<PathBuf>,
}

// Building every command's arguments takes longer than some commands do, so each is built when it is named.
// Its description must then be here, on the variant.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    #[command(flatten)]
    Setup(setup::Setup),
    /// Answer one event of a host, read from standard input. `init` installs the calls
    Hook(work::Hook),
    /// Let any agent commit or discard the uncommitted work in some files
    Release(work::Release),
    /// As an agent: say why you stop with a failing check, such as a test written first
    Unfinished(work::Unfinished),
    /// Run a team of commands on a code base, and let only coherent work land
    Run(run::Run),
    #[command(flatten)]
    Steer(steer::Steer),
    /// Take a run's decisions again from its log, and fail if one differs; no node runs
    Replay(replay::Replay),
    /// Merge a branch into its target, if contracts, history and checks allow it
    Land(land::Land),
    #[command(subcommand)]
    Contract(contract::Contract),
    /// Find commits that undid earlier ones without saying so
    Audit(audit::Audit),
    /// Run the policy's checks on the files as they are now, and record receipts
    Check(check::Check),
    /// Let a change to protected files, or a loss of tests, through (a person's decision)
    Approve(check::Approve),
    #[command(subcommand)]
    Evidence(evidence::Evidence),
    /// Merge the reports about one version, and settle their conflicts
    Arbitrate(arbitrate::Arbitrate),
    /// Object to a finding; it is then not settled until a person rules
    Dispute(arbitrate::Dispute),
    /// Rule on a finding, or record one that was missed (a person's decision)
    Resolve(arbitrate::Resolve),
    #[command(subcommand)]
    Handoff(handoff::Handoff),
    #[command(subcommand)]
    Analyze(analyze::Analyze),
    /// Read facts; they enter the agent's view
    Get(facts::Get),
    /// Read every fact that matches; a new match makes the agent stale
    List(facts::List),
    /// Ask the gate to commit writes, spends and obligations, all or none
    Propose(facts::Propose),
    /// Show what changed since the agent looked, and refresh its view
    #[command(after_help = "Example:\n  sameworld brief --agent cost")]
    Brief,
    /// Clear the agent's view, or drop some facts from it
    Forget(facts::Forget),
    #[command(subcommand)]
    Budget(budget::Budget),
    #[command(subcommand)]
    Effect(effect::Effect),
    #[command(subcommand)]
    Policy(policy::Policy),
    /// Show who is stale, the budgets, and what needs attention
    #[command(after_help = "Examples:\n  sameworld status\n  sameworld status --world run-1")]
    Status,
    /// List a world's events, oldest first; here --agent is a filter
    Log(history::Log),
    /// Show who changed a resource, or explain the incidents of a run
    Blame(history::Blame),
    /// Put back the facts or files that an event changed
    Undo(history::Undo),
    #[command(subcommand)]
    Store(storage::Store),
    /// Offer the store's worlds over HTTP, with a dashboard; the first line printed is the URL
    Serve(serve::Serve),
    #[command(subcommand)]
    Token(token::Token),
    /// Offer facts, budgets, checks and handoffs as MCP tools, on stdio
    #[command(after_help = "Example:\n  sameworld mcp --agent planner")]
    Mcp,
    /// Put the gate in front of an MCP server; the client speaks to this command on stdio
    Proxy(mcp::Proxy),
    /// Answer the Python package on stdio
    #[command(hide = true)]
    Pipe(crate::commands::pipe::Pipe),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(sameworld completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Global {
    /// As words for a shell. A store that may hold a password is left out.
    pub fn to_repeat(&self) -> String {
        let store = self.store.as_ref().map(|store| store.to_string_lossy().into_owned());
        let store = store.filter(|store| !store.contains(['@', '=']));
        let flags = [("agent", &self.agent), ("world", &self.world), ("store", &store)].into_iter();
        flags.filter_map(|(flag, value)| Some(format!(" --{flag}={}", shell_word(value.as_ref()?)))).collect()
    }
}
