//! What each analysis draws.

use sameworld_core::text::list;

use super::{Edge, Figure, Panel};
use crate::{coherence, context, glue, identity, limits, topology, translations};

/// Closes a chain whose ends ought to differ.
fn mark_ends(panel: &mut Panel, chain: &[String]) {
    if let [first, .., last] = chain
        && first != last
    {
        let edge = Edge { label: "different".into(), is_marked: true, is_dashed: true, ..Edge::default() };
        panel.link(last, first, edge);
        panel.nodes.iter_mut().for_each(|node| node.is_marked = [first, last].contains(&&node.lines[0]));
    }
}

impl From<&translations::TranslationReport> for Figure {
    fn from(report: &translations::TranslationReport) -> Self {
        let panel = |found: &translations::Loop| {
            let mut panel = Panel::titled(&found.message);
            for (step, ends) in found.steps.iter().zip(found.path.windows(2)).take(limits::FIGURE_NODES) {
                let is_own = |row: &translations::Row| {
                    (&row.at, &row.from, &row.to) == (&step.row.at, &step.row.from, &step.row.to)
                };
                let is_marked = report.suspects.iter().any(is_own);
                let edge = Edge { label: step.operation(), is_arrow: true, is_marked, ..Edge::default() };
                panel.link(&ends[0], &ends[1], edge);
            }
            mark_ends(&mut panel, &found.path);
            panel
        };
        let otherwise = if report.consistent { "Every loop closes" } else { "A loop is open" };
        Self::new(report.loops.iter().map(panel), otherwise)
    }
}

impl From<&identity::IdentityReport> for Figure {
    fn from(report: &identity::IdentityReport) -> Self {
        let panel = |witness: &identity::Witness| {
            let kind = if witness.hidden { "; no pairwise check sees it" } else { "" };
            let mut panel = Panel::titled(format!("{} become one{kind}", witness.pair()));
            for (link, ends) in witness.links.iter().zip(witness.chain.windows(2)) {
                let label = link.by.rsplit('/').next().unwrap_or_default().to_owned();
                panel.link(&ends[0], &ends[1], Edge { label, ..Edge::default() });
            }
            mark_ends(&mut panel, &witness.chain);
            panel
        };
        Self::new(report.witnesses.iter().map(panel), &format!("{} collisions", report.collision_pairs))
    }
}

impl From<&glue::GlueReport> for Figure {
    fn from(report: &glue::GlueReport) -> Self {
        let mut panel = Panel::titled(match (report.glues, report.pairwise) {
            (None, _) => "Not decided within the work limit",
            (Some(true), _) => "One state fits every view",
            (Some(false), Some(true)) => "Every two of these views fit, but no state fits them all",
            (Some(false), _) => "No state fits these views",
        });
        for stated in &report.witness {
            if panel.is_full() {
                break;
            }
            let view = panel.node(&stated.view, false);
            panel.nodes[view].lines.push(stated.constraint.clone());
            panel.nodes[view].is_marked = true;
            for variable in &stated.variables {
                let ends = [view, panel.node(variable, true)];
                if panel.edges.iter().all(|edge| edge.ends != ends) {
                    panel.edges.push(Edge { ends, ..Edge::default() });
                }
            }
        }
        if let Some(state) = &report.state {
            let node = panel.node("state", false);
            let lines = state.iter().map(|(name, value)| format!("{name} = {value}"));
            panel.nodes[node].lines.extend(lines.take(limits::FIGURE_NODES));
        }
        Self::new([panel], "")
    }
}

impl From<&topology::TopologyReport> for Figure {
    fn from(report: &topology::TopologyReport) -> Self {
        let panel = |title: String, overlaps: &[topology::Overlap], is_marked: bool| {
            let mut panel = Panel::titled(title);
            for topology::Overlap { parties: [a, b], resources } in overlaps {
                panel.link(a, b, Edge { label: list(resources, 1), is_marked, ..Edge::default() });
            }
            (!overlaps.is_empty()).then_some(panel)
        };
        let cycles =
            report.cycles.iter().map(|it| panel(format!("A cycle of width {}", it.width), &it.ring, true));
        let races = panel("The result can depend on which lands first".into(), &report.order_dependent, true);
        let tree = panel("Overlaps that form a tree".into(), &report.tree, false);
        Self::new(cycles.chain([races, tree]).flatten(), "Nothing is shared")
    }
}

impl From<&coherence::BlindSpots> for Figure {
    fn from(report: &coherence::BlindSpots) -> Self {
        let mut panel =
            Panel::titled(format!("Facts that {} has not seen, and what they decide", report.agent));
        for fact in report.unseen.iter().take(limits::FIGURE_NODES) {
            panel.fan_out(fact.key.as_str(), &fact.decides);
        }
        Self::new((!report.sufficient).then_some(panel), "Every deciding fact has been seen")
    }
}

impl From<&context::ContextReport> for Figure {
    fn from(report: &context::ContextReport) -> Self {
        let panel = |class: &context::Class| {
            let mut panel =
                Panel::titled(format!("These worlds look alike and share no action: {}", class.appearance()));
            for world in class.worlds.iter().take(limits::FIGURE_NODES) {
                panel.fan_out(&world.title(), world.actions.iter().take(limits::FIGURE_NODES));
            }
            panel
        };
        Self::new(report.aliased.iter().map(panel), &format!("{} aliased worlds", report.aliased_worlds))
    }
}
