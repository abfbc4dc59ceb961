//! The reads that an agent rests on: records them, repeats them, and watches its obligations.

use std::collections::BTreeMap;

use sameworld_core::names::Key;
use sameworld_core::policy::ToolRead;
use sameworld_core::state::views::Viewer;
use sameworld_core::text::shorten;
use sameworld_core::value::Value;
use sameworld_core::{Error, Result};
use sameworld_engine::tools::{Answer, Answers, Call, Field, prefix};

use super::gate::GatedCall;
use super::turn::Turn;
use super::wire::{answer_in, arguments_of, request_for};
use crate::locked;
use crate::message::Object;

/// The answers of one moment, each fetched once.
#[derive(Default)]
pub struct Moment(BTreeMap<Key, Answer>);

impl Moment {
    pub fn only(mut self, keys: &[Key]) -> Self {
        self.0.retain(|key, _| keys.contains(key));
        self
    }
}

impl GatedCall<'_> {
    pub fn seen(&self) -> Result<BTreeMap<Key, Value>> {
        self.proxy
            .with_world(|world| world.seen_tool_answers(&self.viewer, &prefix(&self.proxy.options.server)))
    }

    pub fn kept(&self) -> Result<Answers> {
        let prefix = prefix(&self.proxy.options.server);
        self.proxy.with_world(|world| world.kept_tool_answers(&self.viewer.agent, &prefix))
    }

    pub fn turn(&self) -> Result<Turn> {
        let world = locked(&self.proxy.world).name().clone();
        Turn::take(&self.proxy.options.site, &world, &self.proxy.options.server)
    }

    /// `None` if an earlier process made it, and did not store its long arguments.
    pub fn read_behind(&self, key: &Key) -> Result<Option<Call>> {
        let server = &self.proxy.options.server;
        let known = Call::from_key(server, key).or_else(|| locked(&self.proxy.long_reads).get(key).cloned());
        match known {
            Some(read) => Ok(Some(read)),
            None => self.proxy.with_world(|world| world.stored_tool_call(server, key)),
        }
    }

    /// The key of `read`, from which any process can find the call again.
    fn remember(&self, read: &Call) -> Result<Key> {
        let key = read.key(&self.proxy.options.server)?;
        if Call::from_key(&self.proxy.options.server, &key).is_none() {
            locked(&self.proxy.long_reads).insert(key.clone(), read.clone());
            self.proxy.with_world(|world| world.store_tool_call(&self.viewer.agent, &key, read))?;
        }
        Ok(key)
    }

    pub fn answer_of(&self, read: &Call, result: &Object) -> Answer {
        if result.get("isError") == Some(true) {
            let text = answer_in(result).to_string();
            return Answer::Refused(shorten(&text, 300).into_owned());
        }
        if result.text("resultType").is_some_and(|kind| kind != "complete") || result.raw("task").is_some() {
            return Answer::Missing("it asks for more input".to_owned());
        }
        Answer::Given(self.rules.compared(read, answer_in(result)))
    }

    pub fn fetch(&self, read: &Call) -> Answer {
        let result = self.proxy.upstream.ask(request_for(read, &self.meta));
        result.map_or_else(Answer::Missing, |result| self.answer_of(read, &result))
    }

    /// `None` for a read that is not known, and for what is no longer a read.
    pub fn answer_at<'m>(&self, moment: &'m mut Moment, key: &Key) -> Result<Option<&'m Answer>> {
        if !moment.0.contains_key(key)
            && let Some(read) = self.read_behind(key)?
            && self.may_repeat(&read)?
        {
            moment.0.insert(key.clone(), self.fetch(&read));
        }
        Ok(moment.0.get(key))
    }

    /// What each of these reads or fields holds. Those that gave no answer are left out.
    pub fn look_at<'k>(
        &self,
        moment: &mut Moment,
        keys: impl IntoIterator<Item = &'k Key>,
    ) -> Result<Answers> {
        let mut answers = Answers::new();
        for key in keys {
            if let Some(field) = Field::from_key(key)
                && let Some(content) = self.answer_at(moment, &field.read)?.and_then(Answer::content)
            {
                answers.insert(key.clone(), field.within(content));
            }
        }
        Ok(answers)
    }

    pub fn record_read(&self, answer: Answer) -> Result<()> {
        locked(&self.proxy.unrecorded).push_back((self.viewer.clone(), self.call.clone(), answer));
        self.record_waiting_reads()
    }

    /// What the store fails to take waits for the next try.
    pub fn record_waiting_reads(&self) -> Result<()> {
        let mut waiting = locked(&self.proxy.unrecorded);
        while let Some((viewer, read, answer)) = waiting.front() {
            self.record(viewer, read, answer)?;
            waiting.pop_front();
        }
        Ok(())
    }

    /// A read that gave no answer leaves the view, or nothing could make the agent fresh again.
    fn record(&self, viewer: &Viewer, read: &Call, answer: &Answer) -> Result<()> {
        let key = self.remember(read)?;
        self.proxy.with_world(|world| match answer {
            Answer::Given(value) => world.see_tool_answer(viewer, key, value.clone()),
            Answer::Refused(_) | Answer::Missing(_) => world.forget(viewer, [key].into()).map(drop),
        })
    }

    /// Looks whether what the agent keeps still holds. A difference counts only once it is seen in a turn,
    /// because it may be a write under way.
    pub fn watch(&self) -> Result<()> {
        let kept = self.kept()?;
        let now = self.look_at(&mut Moment::default(), kept.keys())?;
        if now.iter().all(|(key, now)| kept.get(key) == Some(now)) {
            return Ok(());
        }
        let _turn = self.turn()?;
        self.note_kept(&mut Moment::default(), &self.kept()?)
    }

    pub fn note_kept(&self, moment: &mut Moment, kept: &Answers) -> Result<()> {
        let now = self.look_at(moment, kept.keys())?;
        self.proxy.with_world(|world| world.note_tool_answers(&self.viewer.agent, &now))
    }

    pub fn kept_read(&self, keep: &ToolRead) -> Result<Key> {
        let read = self.call.kept_read(keep, || {
            let described = self.proxy.upstream.tool(keep.tool.as_str(), &self.meta);
            arguments_of(&described.ok().flatten().unwrap_or_default())
        });
        if !self.may_repeat(&read)? {
            let error = Error::input(format!(
                "`keep` of {} names {}, which is no read of this server",
                self.call.tool, read.tool
            ));
            return Err(
                error.hint("ask a person to mend its name in the policy, or to give it `kind = \"read\"`")
            );
        }
        self.remember(&read)
    }
}
