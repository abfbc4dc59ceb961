//! One call on its way through the proxy: asks the gate, forwards it, and records what came of it.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use sameworld_core::names::{Key, Label};
use sameworld_core::policy::ToolKind;
use sameworld_core::state::effects::EffectStatus;
use sameworld_core::state::views::Viewer;
use sameworld_core::{Error, Result};
use sameworld_engine::tools::{Admission, Answer, Answers, Call, Field, Repeat, Rules, ToolUse};

use super::Proxy;
use super::reads::Moment;
use super::turn::Turn;
use super::upstream::protocol_meta;
use crate::message::{INVALID_PARAMS, INVALID_REQUEST, Object, UNKNOWN_METHOD};
use crate::stdio::warn;
use crate::{limits, locked, wording};

/// One call of a tool, with whose it is and the policy's rules for it.
pub struct GatedCall<'a> {
    pub proxy: &'a Proxy,
    pub viewer: Viewer,
    pub meta: Object,
    pub call: Call,
    pub rules: Rules,
}

/// What is known of a call from before it ran.
#[derive(Default)]
pub struct Admitted {
    is_read: bool,
    effect: Option<Label>,
    /// For a write, the answers of the reads that it keeps.
    before: Option<Moment>,
    /// Reads that had changed already. They stay stale.
    stale: BTreeSet<Key>,
}

/// The reads in the view, just before a write.
#[derive(Default)]
struct Repeats {
    made: Vec<Repeat>,
    unrepeatable: Vec<Key>,
}

enum Ruling {
    Run(Admitted, Option<Turn>),
    Instead(Object),
    /// The client gave up while the call waited for its turn.
    Cancelled,
}

impl<'a> GatedCall<'a> {
    /// `forward` gives the server's response, and `None` if the client has cancelled the call.
    pub fn serve(
        proxy: &'a Proxy,
        request: &Object,
        call: Call,
        forward: &dyn Fn() -> Option<Object>,
    ) -> Option<Object> {
        let is_of_resource = call.is_of_resource();
        let cannot_judge = |error: Error| {
            let text = format!("sameworld cannot judge this call, so it did not run: {error}");
            if is_of_resource {
                request.fail(INVALID_PARAMS, text)
            } else {
                request.answer(Object::tool_result(&text, true))
            }
        };
        let mut gated = match proxy.viewer_of(request) {
            Ok(viewer) => Self::new(proxy, viewer, request, call),
            Err(error) => return Some(cannot_judge(error)),
        };
        let (kind, writes) = (gated.settle_kind(), proxy.finished_writes.load(Ordering::SeqCst));
        let is_write = matches!(kind, Ok(ToolKind::Write));
        let (response, has_watched) = match kind.and_then(|kind| gated.admit(kind, request)) {
            Ok(Ruling::Run(admitted, turn)) => {
                let response = forward();
                let is_overtaken = proxy.finished_writes.load(Ordering::SeqCst) != writes;
                gated.finish(admitted, response.as_ref(), is_overtaken).unwrap_or_else(warn);
                (response?, turn.is_some())
            }
            Ok(Ruling::Instead(result)) => (request.answer(result), is_write),
            Ok(Ruling::Cancelled) => return None,
            Err(error) if gated.rules.passes_unjudged(&gated.call, &error) => {
                warn(format!("{} ran unchecked: {error}", gated.call.tool));
                return forward();
            }
            Err(error) => return Some(cannot_judge(error)),
        };
        Some(gated.with_notices(response, has_watched))
    }

    /// Finishes a call that became a task, once the client learns how that ended.
    pub fn follow_task(proxy: &'a Proxy, request: &Object, response: &Object) {
        let (id, state) =
            (request.object("params").text("taskId").unwrap_or_default(), response.object("result"));
        let ending = match (request.text("method").as_deref(), state.text("status").as_deref()) {
            (Some("tasks/result"), _) => Some(response),
            (_, Some("completed")) if state.raw("result").is_some() => Some(&state),
            (_, Some("failed" | "cancelled")) => None,
            _ => return,
        };
        if let Some((viewer, call, admitted)) = proxy.unfinished.take_task(&id) {
            let gated = Self::new(proxy, viewer, request, call);
            let _turn = admitted.before.is_some().then(|| gated.turn());
            gated.finish(admitted, ending, false).unwrap_or_else(warn);
        }
    }

    fn new(proxy: &'a Proxy, viewer: Viewer, request: &Object, call: Call) -> Self {
        if let Ok(policy) = proxy.with_world(|world| world.policy_in_force()) {
            *locked(&proxy.policy) = policy;
        }
        let rules = Rules::new(locked(&proxy.policy).clone(), proxy.options.server.clone());
        Self { proxy, viewer, meta: protocol_meta(request), call, rules }
    }

    /// The call's kind, once the policy was held against the server's list. It warns once of each slip.
    fn settle_kind(&mut self) -> Result<ToolKind> {
        let kind = self.kind_of(&self.call)?;
        let has_tables = kind == ToolKind::Write && !self.rules.policy.tools.is_empty();
        let is_due = has_tables || self.rules.may_have_slip_for(&self.call);
        let Some(offer) = is_due.then(|| self.proxy.upstream.offer(&self.call.tool, &self.meta)).flatten()
        else {
            return Ok(kind);
        };
        let mut slips = self.rules.idle_tables(&offer, self.proxy.options.is_server_named);
        slips.extend(self.rules.widen_dependencies(&self.call, &offer));
        slips.into_iter().for_each(|slip| self.warn_once(slip));
        self.rules.require_sound_keeps(&self.call, &offer)?;
        self.kind_of(&self.call)
    }

    fn warn_once(&self, slip: String) {
        if locked(&self.proxy.warned).insert(slip.clone()) {
            warn(slip);
        }
    }

    /// A read that was taken for a write would go unwatched, so a list that fails is an error.
    fn kind_of(&self, call: &Call) -> Result<ToolKind> {
        let mut failure = None;
        let kind = self.rules.kind_of(call, || match self.proxy.upstream.tool(&call.tool, &self.meta) {
            Ok(tool) => tool.as_ref().is_some_and(super::upstream::says_it_only_reads),
            Err(cause) => {
                failure = Some(cause);
                false
            }
        });
        let Some(cause) = failure else { return Ok(kind) };
        let hint = format!("try again, or ask a person to give {} a `kind` in the policy", call.tool);
        Err(Error::system("get the server's list of tools", cause).hint(hint))
    }

    pub fn may_repeat(&self, call: &Call) -> Result<bool> {
        Ok(self.kind_of(call)? == ToolKind::Read)
    }

    /// Whether it is the repeat of a call that the server answered with a request for input.
    fn continues(&self, request: &Object) -> bool {
        let params = request.object("params");
        (params.raw("requestState").is_some() || params.raw("inputResponses").is_some())
            && self.proxy.unfinished.take_for_input(&self.viewer.agent, &self.call)
    }

    fn admit(&self, kind: ToolKind, request: &Object) -> Result<Ruling> {
        let is_paid = self.continues(request);
        let (mut admitted, mut repeats, mut turn) = (Admitted::default(), Repeats::default(), None);
        admitted.is_read = kind == ToolKind::Read;
        if kind == ToolKind::Write {
            admitted.effect = self.rules.effect_key(&self.call)?;
            turn = Some(self.turn()?);
            repeats = self.look_before_write(&mut admitted)?;
            if self.proxy.upstream.inbox.is_cancelled(request) {
                return Ok(Ruling::Cancelled);
            }
        } else if is_paid || !self.rules.is_counted(&self.call)? {
            return Ok(Ruling::Run(admitted, None));
        }
        let (effect, Repeats { made: repeats, unrepeatable }) = (admitted.effect.clone(), repeats);
        let call = ToolUse { rules: &self.rules, call: &self.call, repeats, unrepeatable, is_paid, effect };
        Ok(match self.proxy.with_world(|world| world.admit_tool_use(&self.viewer, &call))? {
            Admission::Judged(verdict) if verdict.is_accepted() => Ruling::Run(admitted, turn),
            Admission::Judged(verdict) => Ruling::Instead(
                Object::tool_result(&wording::refusal(&verdict), true)
                    .with_meta("sameworld/verdict", verdict),
            ),
            Admission::Taken(effect) => Ruling::Instead(wording::repeated(&effect)),
        })
    }

    /// Repeats every read in the view, also those that the write does not depend on: only so can its own
    /// changes to them be told from others'.
    fn look_before_write(&self, admitted: &mut Admitted) -> Result<Repeats> {
        self.record_waiting_reads()?;
        let (seen, mut moment, mut repeats) = (self.seen()?, Moment::default(), Repeats::default());
        self.note_kept(&mut moment, &self.kept()?)?;
        let keeps = self.rules.keeps(&self.call).iter().map(|keep| self.kept_read(keep));
        let keeps = keeps.collect::<Result<Vec<_>>>()?;
        for key in &keeps {
            self.answer_at(&mut moment, key)?;
        }
        for (key, seen) in seen {
            let Some(call) = self.read_behind(&key)? else {
                repeats.unrepeatable.push(key);
                continue;
            };
            let Some(answer) = self.answer_at(&mut moment, &key)?.cloned() else { continue };
            if answer != Answer::Given(seen) {
                admitted.stale.insert(key.clone());
            }
            repeats.made.push(Repeat { key, call, answer });
        }
        admitted.before = Some(moment.only(&keeps));
        Ok(repeats)
    }

    /// `is_overtaken` says that a write ended while the call was under way.
    fn finish(&self, admitted: Admitted, response: Option<&Object>, is_overtaken: bool) -> Result<()> {
        let result: Option<Object> = response.and_then(|response| response.get("result"));
        let kind = result.as_ref().and_then(|result| result.text("resultType")).unwrap_or_default();
        let task = result.as_ref().and_then(|result| {
            result.object("task").text("taskId").or_else(|| result.text("taskId").filter(|_| kind == "task"))
        });
        let (viewer, call) = (self.viewer.clone(), self.call.clone());
        if let Some(task) = task {
            self.proxy.unfinished.put_task(task, viewer, call, admitted);
            return Ok(());
        }
        if kind == "input_required" {
            self.proxy.unfinished.put_for_input(viewer.agent, call);
            return self.report(admitted.effect.as_ref(), EffectStatus::Released, None);
        }
        let Some(before) = admitted.before else {
            if !admitted.is_read || response.is_none() {
                return Ok(());
            }
            let Some(result) = result else { return self.record_read(Answer::Missing(String::new())) };
            // The agent's own write, made beside this read, must not make it stale.
            return self.record_read(match is_overtaken.then(|| self.fetch(&self.call)) {
                None | Some(Answer::Missing(_)) => self.answer_of(&self.call, &result),
                Some(newer) => newer,
            });
        };
        let status = match (&result, response.and_then(Object::error_code)) {
            (Some(result), _) if result.get("isError") != Some(true) => EffectStatus::Done,
            (_, Some(INVALID_REQUEST | UNKNOWN_METHOD | INVALID_PARAMS)) => EffectStatus::Released,
            _ => EffectStatus::Unknown,
        };
        self.report(admitted.effect.as_ref(), status, result.as_ref())?;
        self.proxy.finished_writes.fetch_add(1, Ordering::SeqCst);
        self.look_after_write(before, &admitted.stale)
    }

    fn report(&self, effect: Option<&Label>, status: EffectStatus, result: Option<&Object>) -> Result<()> {
        let Some(key) = effect else { return Ok(()) };
        let result = result.and_then(|result| result.to_string().parse().ok()).unwrap_or_default();
        self.proxy.with_world(|world| world.report_effect(&self.viewer.agent, key, status, result).map(drop))
    }

    /// Also after a write that failed, since it may have done a part of its work.
    fn look_after_write(&self, mut before: Moment, stale: &BTreeSet<Key>) -> Result<()> {
        let (seen, watched, mut now) = (self.seen()?, self.kept()?, Moment::default());
        let own = seen.keys().filter(|key| !stale.contains(*key)).chain(watched.keys());
        let (mut after, mut kept) = (self.look_at(&mut now, own)?, Answers::new());
        for keep in self.rules.keeps(&self.call) {
            let read = self.kept_read(keep)?;
            let (old, new) = (self.answer_at(&mut before, &read)?, self.answer_at(&mut now, &read)?);
            let Some((old, new)) = old.and_then(Answer::content).zip(new.and_then(Answer::content)) else {
                warn(format!("nothing is kept of {}, because {read} gave no answer", self.call.tool));
                continue;
            };
            for name in Field::lacking(old, new, &keep.fields) {
                let (write, read) = (&self.call.tool, &keep.tool);
                self.warn_once(format!(
                    "`keep` of {write} names the field {name}, which {read} did not give, so all that it changed is kept"
                ));
            }
            for field in Field::changed(&read, old, new, &keep.fields) {
                kept.insert(field.key()?, field.within(old));
                after.insert(field.key()?, field.within(new));
            }
        }
        let [name, ..] = self.call.names(&self.proxy.options.server);
        self.proxy.with_world(|world| world.finish_tool_write(&self.viewer, &name, &after, &kept))
    }

    fn with_notices(&self, response: Object, has_watched: bool) -> Object {
        let result = response.object("result");
        if result.get::<Vec<Object>>("content").is_none() {
            return response;
        }
        if !has_watched {
            self.watch().unwrap_or_else(warn);
        }
        let notices =
            self.proxy.with_world(|world| world.take_notices(&self.viewer, limits::NOTICES_PER_RESULT));
        match notices.inspect_err(|error| warn(error)) {
            Ok(notices) if !notices.is_empty() => {
                let result =
                    result.with_text(&wording::notices(&notices)).with_meta("sameworld/notices", notices);
                response.with("result", result)
            }
            _ => response,
        }
    }
}
