//! Checks, reports and their arbitration. They are about the files where the service runs.

use std::collections::BTreeMap;

use sameworld_core::ids::TreeId;
use sameworld_core::names::{Label, Name};
use sameworld_core::pattern::{ResourcePattern, Scope};
use sameworld_core::state::receipts::{Format, Receipt};
use sameworld_core::state::rulings::{Dispute, Judged, Ruling};
use sameworld_core::{Error, Result, read_flattened};
use sameworld_engine::{World, require_person};
use sameworld_git::Snapshot;
use sameworld_reports::arbitration::Arbitration;
use sameworld_reports::render::render;
use sameworld_sandbox::process::cancel_token;
use sameworld_verify::checks::{self, CheckRequest, Examination, Reuse};
use sameworld_verify::evidence::{self, Added, CheckedSource, Decision, Declaration, Output};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::operation::{AnyObject, operations};
use crate::{Operation, Report, Session};

operations! {
    /// Run the policy's checks on the files as they are now, and record receipts.
    Check("check", Work) -> Examination as AnyObject {
        /// By default, all.
        names: Vec<Name>,
        /// Run even where there is a receipt for these files.
        fresh: bool,
        /// Run nothing: only receipts count.
        no_run: bool,
        /// What protected files and test counts are compared with; by default the fork from the main line.
        base: Option<String>,
        /// The tree of your own files. It is an error if the server's differ.
        tree: Option<TreeId>,
    }
    /// Take a report made elsewhere, as declared and not measured.
    Add("evidence/add", Work) -> Added as AnyObject {
        /// A SARIF, JUnit, rdjson or findings file.
        report: Report,
        /// The commit or tree that it was made from.
        snapshot: Option<String>,
        /// It replaces your earlier report of this name; by default the file's name.
        name: Option<Label>,
        /// Refuse any other format.
        format: Option<Format>,
        /// Patterns of the files that it depends on; by default all.
        inputs: Vec<String>,
        /// The folder that its absolute paths start from; by default worked out from the tree.
        root: Option<String>,
    }
    /// Take back a report that was added.
    Withdraw("evidence/withdraw", Amend) -> Withdrawn {
        /// As `evidence/list` names it.
        source: String,
    }
    /// Show the newest receipt of each source.
    List("evidence/list", History) -> Receipts as AnyObject {}
    /// Give measured receipts as in-toto statements.
    Export("evidence/export", History) -> Statements as AnyObject {
        /// By default, the newest of each source.
        receipts: Vec<u64>,
    }
    /// Merge the reports about one version, and settle their conflicts.
    Arbitrate("arbitrate", Examine) -> Arbitrated as AnyObject {
        /// The commit or tree in question; by default the files as they are now, or a run's branch.
        snapshot: Option<String>,
        /// Also give it in these formats, under `rendered`.
        render: Vec<Output>,
        /// The tree of your own files, for when there is no `snapshot`. It is an error if the server lacks it.
        tree: Option<TreeId>,
    }
    /// Object to a finding. It is then not settled until a person rules.
    Object("dispute", Work) -> Dispute as AnyObject {
        /// Its id, as `arbitrate` gives it.
        finding: String,
        /// Why it is wrong.
        reason: Option<String>,
        /// A report about this version, which is added as by `evidence/add`.
        evidence: Option<Report>,
        /// The commit or tree in question.
        snapshot: Option<String>,
    }
    /// Take your dispute back.
    Retract("dispute/withdraw", Decide) -> Dispute as AnyObject {
        /// The finding's id.
        finding: String,
    }
    /// Rule on a finding, or record one that was missed. A person's decision.
    Resolve("resolve", Work) -> Ruling as AnyObject {
        /// A finding's id; for `missed`, a place.
        finding: String,
        /// What it is.
        ruling: Judged,
        /// Why.
        reason: Option<String>,
        /// The commit or tree in question.
        snapshot: Option<String>,
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Withdrawn {
    pub withdrawn: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Receipts {
    pub receipts: Vec<Receipt>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Statements {
    pub statements: Vec<serde_json::Value>,
}

#[derive(Debug, Serialize)]
pub struct Arbitrated {
    #[serde(flatten)]
    pub arbitration: Arbitration,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rendered: Option<BTreeMap<Output, String>>,
}

read_flattened!(Arbitrated { arbitration, rendered: Option<BTreeMap<Output, String>> });

impl Operation for Check {
    fn run(self, session: &mut Session) -> Result<Examination> {
        let reuse = match (self.fresh, self.no_run) {
            (true, true) => return Err(Error::input("`fresh` and `no_run` exclude each other")),
            (true, _) => Reuse::Never,
            (_, true) => Reuse::Only,
            _ => Reuse::Any,
        };
        let policy = checks::policy_with_checks(session.world, &self.names)?;
        let source = CheckedSource::around(session.folder()?, session.site, &policy)?;
        let snapshot = &source.snapshot_like(&policy, self.tree.as_ref())?;
        let base = match &self.base {
            Some(revision) => Some(source.repository.snapshot(revision)?),
            None => source.usual_base(&policy, snapshot)?,
        };
        // The checks also run on the base, with the server's rights, so it must not be just any code that was pushed.
        if let Some(Snapshot { commit, .. }) = base.as_ref().filter(|_| session.caller.is_confined())
            && self.base.is_some()
            && !source.repository.merge_base("HEAD", commit).is_ok_and(|fork| fork == *commit)
        {
            let error = Error::not_permitted(
                "with an agent's token, `base` must be in the history of the server's HEAD",
            );
            return Err(error.hint("leave it out, or ask a person"));
        }
        let agent = session.agent();
        let request = CheckRequest { agent, names: &self.names, snapshot, base: base.as_ref(), reuse };
        let (_handle, never) = cancel_token();
        let examination =
            checks::check(session.world, &source, &request, session.cancel_token.unwrap_or(&never))?;
        session.note(&examination.verdict);
        Ok(examination)
    }
}

impl Operation for Add {
    fn load_files(&mut self) -> Result<()> {
        self.report.load()
    }

    fn run(self, session: &mut Session) -> Result<Added> {
        let Self { report, snapshot, name, format, inputs, root } = self;
        let patterns =
            inputs.iter().map(|pattern| ResourcePattern::as_written(pattern)).collect::<Result<Vec<_>>>()?;
        let inputs = (!patterns.is_empty()).then_some(Scope(patterns));
        let (agent, (file, content), snapshot) = (session.agent(), report.parts(), snapshot.as_deref());
        let source = evidence::checked_source(session.world, session.folder()?, session.site)?;
        let declaration = Declaration { agent, file, content, snapshot, name, format, inputs, root };
        evidence::add_evidence(session.world, &source, declaration)
    }
}

impl Operation for Withdraw {
    fn run(self, session: &mut Session) -> Result<Withdrawn> {
        evidence::withdraw_evidence(session.world, session.agent(), &self.source)?;
        Ok(Withdrawn { withdrawn: self.source })
    }
}

impl Operation for List {
    fn run(self, session: &mut Session) -> Result<Receipts> {
        Ok(Receipts { receipts: session.world.latest_receipts()? })
    }
}

impl Operation for Export {
    fn run(self, session: &mut Session) -> Result<Statements> {
        Ok(Statements { statements: evidence::statements(session.world, &self.receipts)? })
    }
}

fn arbitrate(session: &mut Session, snapshot: Option<&str>) -> Result<(CheckedSource, Arbitration)> {
    let source = evidence::checked_source_if(session.world, session.folder(), session.site)?;
    let tree = evidence::tree_at(session.world, &source, snapshot)?;
    evidence::arbitrate(session.world, &source, &tree).map(|arbitration| (source, arbitration))
}

impl Operation for Arbitrate {
    fn run(self, session: &mut Session) -> Result<Arbitrated> {
        let source = evidence::checked_source_if(session.world, session.folder(), session.site)?;
        let tree = match (self.snapshot.as_deref(), self.tree.as_ref()) {
            (None, Some(own)) => {
                match source.snapshot_like(&session.world.policy_in_force()?, Some(own)) {
                    Ok(same) => same.tree,
                    // Nothing runs, so files that were only pushed will do.
                    Err(other) => source.repository.tree(own).map_err(|_| {
                        other.hint("push your work there, or name a version that it has with --snapshot")
                    })?,
                }
            }
            (snapshot, _) => evidence::tree_at(session.world, &source, snapshot)?,
        };
        let arbitration = evidence::arbitrate(session.world, &source, &tree)?;
        let mut rendered = None::<BTreeMap<_, _>>;
        for &output in Output::ALL.iter().filter(|output| self.render.contains(output)) {
            rendered.get_or_insert_default().insert(output, render(&arbitration, output)?);
        }
        Ok(Arbitrated { arbitration, rendered })
    }
}

impl Operation for Object {
    fn load_files(&mut self) -> Result<()> {
        self.evidence.as_mut().map_or(Ok(()), Report::load)
    }

    fn run(self, session: &mut Session) -> Result<Dispute> {
        let (source, arbitration) = arbitrate(session, self.snapshot.as_deref())?;
        let (agent, finding) = (session.agent(), arbitration.find(&self.finding)?);
        let add_evidence = |world: &mut World| {
            let Some((file, content)) = self.evidence.as_ref().map(Report::parts) else { return Ok(None) };
            let (snapshot, name) =
                (Some(arbitration.tree.as_str()), Some(format!("against-{}", finding.id).parse()?));
            let declaration =
                Declaration { agent, file, content, snapshot, name, format: None, inputs: None, root: None };
            Ok(Some(evidence::add_evidence(world, &source, declaration)?.receipt.source))
        };
        evidence::dispute(session.world, agent, finding, self.reason.as_deref(), add_evidence)
    }
}

impl Operation for Retract {
    fn run(self, session: &mut Session) -> Result<Dispute> {
        evidence::retract_dispute(session.world, session.agent(), &self.finding)
    }
}

impl Operation for Resolve {
    fn run(self, session: &mut Session) -> Result<Ruling> {
        let (agent, subject, reason) = (session.agent(), &self.finding, self.reason.as_deref());
        require_person(agent, "resolve")?;
        let (source, arbitration) = arbitrate(session, self.snapshot.as_deref())?;
        let decision = Decision { agent, subject, ruling: self.ruling, reason };
        evidence::rule(session.world, &source, &arbitration, &decision)
    }
}
