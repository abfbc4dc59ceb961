//! One incident or refusal: what went wrong, who did it, and what is tainted.

use sameworld_core::collections::Sort;
use sameworld_core::event::{Body, Event};
use sameworld_core::incident::{Evidence, Incident, Link, Undo};
use sameworld_core::text::shell_word;
use sameworld_core::verdict::Verdict;
use sameworld_core::{Error, Result};
use serde_json::{Value, json};

use super::changes::{Change, changes_in, show};
use super::{Reader, some};
use crate::log_index::{Case, Mark};

pub(super) fn verdict_in(event: Event) -> Option<Verdict> {
    let mut verdict = event.body.verdict()?.clone();
    verdict.notices.clear();
    Some(verdict)
}

/// The parts that an incident records, and that a refusal implies.
struct Account {
    message: String,
    chain: Vec<Link>,
    evidence: Vec<Evidence>,
    tainted: Vec<String>,
    undo: Undo,
    mast: Option<String>,
}

impl Reader<'_> {
    pub(super) fn incident(&mut self, seq: Option<u64>) -> Result<Value> {
        let cases = &self.log_index.cases;
        let place = seq.and_then(|seq| cases.binary_search_by_key(&seq, |case| case.seq).ok());
        let case = cases[place.ok_or_else(|| Error::not_found("there is no such incident"))?].clone();
        let mut event = |seq: Option<u64>| {
            seq.filter(|seq| (1..=case.seq).contains(seq)).map(|seq| self.world.event(seq)).transpose()
        };
        let (verdict, cause) = (event(case.verdict)?.and_then(verdict_in), event(case.cause)?);
        let own = self.world.event(case.seq)?.body;
        let mut kept_out = changes_in(&own);
        let account = match own {
            Body::Incident(Incident { message, chain, evidence, tainted, mut undo, mast, .. }) => {
                let world = shell_word(self.world.name().as_str());
                undo.command = undo.command.map(|line| line.replace("$SAMEWORLD_WORLD", &world));
                Account { message, chain, evidence, tainted, undo, mast }
            }
            body => self.account_of_refusal(&case, &body, cause.as_ref())?,
        };

        let run = self.log_index.run_history.as_ref();
        let attempt = run.zip(case.attempt).and_then(|(run, number)| run.attempt(&case.agent, number));
        if let Some(attempt) = attempt.filter(|_| case.rung.is_some()) {
            kept_out = attempt.files.iter().map(Change::from).collect();
        }
        let patches = self.patches(run.map(|run| run.journal.setup.git_dir.clone()));
        let shown = cause.as_ref().map(|cause| &cause.body);
        let mut patches = patches.map(|patches| patches.for_event(self.world, shown)).transpose()?;
        let findings = verdict.iter().flat_map(Verdict::findings).map(|finding| &finding.subject);
        let named = Vec::from_iter(findings.chain(account.evidence.iter().map(|item| &item.subject)));
        let in_the_way = cause.map(|cause| {
            let mut changes = changes_in(&cause.body);
            if changes.iter().any(|change| named.contains(&&change.subject)) {
                changes.retain(|change| named.contains(&&change.subject));
            }
            show(changes, patches.as_mut())
        });
        let has_verdict_said = |item: &&Evidence| {
            verdict.iter().flat_map(Verdict::findings).any(|it| Evidence::from(it) == **item)
        };
        Ok(json!({
            "case": case,
            "message": account.message,
            "mast": account.mast,
            "chain": account.chain,
            "signals": some(account.evidence.iter().filter(|item| !has_verdict_said(item)), |item| json!(item)),
            "tainted": some(&account.tainted, |name| json!(name)),
            "undo": account.undo,
            "verdict": verdict,
            "output": attempt.and_then(|attempt| attempt.failure.as_ref()).map(|(_, output)| output),
            "in_the_way": in_the_way,
            "own": show(kept_out, patches.as_mut()),
        }))
    }

    fn account_of_refusal(&mut self, case: &Case, body: &Body, cause: Option<&Event>) -> Result<Account> {
        let link = |mark: &Mark, verb| Link {
            attempt: 0,
            node: mark.agent.clone(),
            step: None,
            what: format!("{verb}{}", mark.text),
        };
        let log_index = &*self.log_index;
        let read = case.cause.and_then(|write| log_index.read_overtaken_by(write, &case.agent));
        let marks = [
            (read, "read: "),
            (case.cause.and_then(|write| log_index.mark(write)), "wrote: "),
            (log_index.mark(case.seq), ""),
        ];
        let chain = marks.into_iter().filter_map(|(mark, verb)| Some(link(mark?, verb))).collect();

        let undoable = |body: &Body| match body {
            Body::Commit(commit) => {
                commit.landing.is_none() && !commit.verdict.staged && !commit.writes.is_empty()
            }
            body => matches!(body, Body::Change(_)),
        };
        let undo = |seq| format!("sameworld undo {seq} --world {}", shell_word(self.world.name().as_str()));
        let (mut tainted, command, effect) = match (body, cause.filter(|cause| undoable(&cause.body))) {
            (Body::Refusal(refusal), cause) => (
                Vec::from_iter(refusal.writes.iter().map(ToString::to_string)),
                cause.map(|cause| undo(cause.seq)),
                cause.map_or("nothing needs undoing: none of it was committed".to_owned(), |_| {
                    format!(
                        "none of it was committed; if the change by {} was wrong, this takes it back",
                        case.blamed
                    )
                }),
            ),
            (body, _) => (
                changes_in(body).into_iter().map(|change| change.subject).collect(),
                undoable(body).then(|| undo(case.seq)),
                "observe mode let it through".to_owned(),
            ),
        };
        if let Some(cause) = cause {
            tainted
                .extend(self.world.tainted_by(cause.seq)?.iter().map(|stale| format!("fact:{}", stale.key)));
        }
        tainted.sort_with(Ord::cmp);
        tainted.dedup();
        let (message, undo) = (case.message.clone(), Undo { command, effect });
        Ok(Account { message, chain, evidence: Vec::new(), tainted, undo, mast: None })
    }
}
