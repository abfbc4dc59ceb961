//! The second encoder: it joins flat relations, and streams their sorted rows into the hash.
//!
//! A relation has no order of its own, and a name with two targets joins to both. So wherever the walk's
//! answer rests on the order of the document, this one differs.

use sha2::{Digest as _, Sha256};

use super::TAG;
use crate::Handoff;
use crate::json::{Digest, Json, write_string};
use crate::model::Pair;

pub fn digest(handoff: &Handoff) -> Digest {
    let mut aliases = handoff.aliases.clone();
    aliases.sort_unstable();
    let (mut objects, mut edges) = (Vec::with_capacity(handoff.objects.len()), Vec::new());
    for it in &handoff.objects {
        let joined = join(&aliases, (it.id, it.provenance));
        objects.extend(joined.map(|(id, source)| (id, it.kind, &it.commitment, it.is_required, source)));
    }
    handoff.edges.iter().for_each(|edge| edges.extend(join(&aliases, *edge)));
    let commit = |text: &str| Json::from(text).digest();
    let constraints = handoff.constraints.iter().map(|it| (it.id, it.binding, commit(it.statement)));
    let decisions = handoff.decisions.iter().map(|it| {
        let replaced = it.supersedes.is_given().then(|| (it.supersedes.text(), it.supersedes.canonical()));
        (it.id, commit(it.choice), replaced)
    });

    let mut out = Stream { hasher: Digest::hasher(TAG), pending: String::new() };
    out.raw(r#"{"artifacts":"#).table(handoff.artifacts.clone(), Stream::pair);
    out.raw(r#","authority_root":"#).text(handoff.root).raw(r#","checkpoint_id":"#).text(handoff.checkpoint);
    out.raw(r#","constraints":"#).table(constraints.collect(), |out, (id, binding, commitment)| {
        out.raw(r#"{"binding":"#).text(binding).raw(r#","constraint_id":"#).text(id);
        out.raw(r#","statement_commitment":"#).text(commitment.as_str()).raw("}");
    });
    out.raw(r#","decisions":"#).table(decisions.collect(), |out, (id, commitment, replaced)| {
        out.raw(r#"{"choice_commitment":"#).text(commitment.as_str()).raw(r#","decision_id":"#).text(id);
        out.raw(r#","supersedes":"#).raw(replaced.as_ref().map_or("null", |(_, json)| json)).raw("}");
    });
    out.raw(r#","objects":"#).table(objects, |out, (id, kind, commitment, is_required, source)| {
        out.raw(r#"{"kind":"#).text(kind).raw(r#","object_id":"#).text(id);
        out.raw(r#","provenance":"#).text(source);
        out.raw(r#","required":"#).raw(if is_required { "true" } else { "false" });
        out.raw(r#","value_commitment":"#).text(commitment.as_str()).raw("}");
    });
    out.raw(r#","provenance_edges":"#).table(edges, Stream::pair);
    out.raw(r#","schema":"#).text(TAG);
    out.raw(r#","task_family":"#).raw(&handoff.document.at("task").at("family").canonical());
    out.raw(r#","task_id":"#).text(handoff.task).raw(r#","unresolved":"#);
    out.table(handoff.unresolved.iter().map(|issue| issue.id).collect(), |out, id| _ = out.text(id));
    out.raw("}");
    Digest::finish(out.hasher.chain_update(out.pending))
}

/// A left join of both columns with the sorted `aliases`.
fn join<'t, 'a>(aliases: &'t [Pair<'a>], (left, right): Pair<'a>) -> impl Iterator<Item = Pair<'a>> + 't {
    let matches = move |name: &'a str| {
        let from = &aliases[aliases.partition_point(|(alias, _)| *alias < name)..];
        // Two rows already show that a name is ambiguous, and more would let a small file multiply.
        let targets =
            from.iter().take(2).take_while(move |(alias, _)| *alias == name).map(|(_, target)| *target);
        let unmatched = targets.clone().next().is_none().then_some(name);
        targets.chain(unmatched)
    };
    matches(left).flat_map(move |left| matches(right).map(move |right| (left, right)))
}

struct Stream {
    hasher: Sha256,
    pending: String,
}

impl Stream {
    fn raw(&mut self, json: &str) -> &mut Self {
        self.pending.push_str(json);
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        write_string(&mut self.pending, text, false);
        self
    }

    fn pair(&mut self, (left, right): Pair) {
        self.raw("[").text(left).raw(",").text(right).raw("]");
    }

    fn table<Row: Ord>(&mut self, mut rows: Vec<Row>, write: impl Fn(&mut Self, Row)) {
        rows.sort_unstable();
        self.raw("[");
        for (index, row) in rows.into_iter().enumerate() {
            write(self.raw(if index == 0 { "" } else { "," }), row);
            self.hasher.update(&self.pending);
            self.pending.clear();
        }
        self.raw("]");
    }
}
