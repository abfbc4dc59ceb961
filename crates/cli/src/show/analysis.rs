//! The analyses and their witnesses.

use std::path::Path;

use sameworld_analysis::identity::Repair;
use sameworld_analysis::topology::{Overlap, Shared, Spanning};
use sameworld_analysis::{coherence, context, glue, identity, topology, translations};
use sameworld_core::text::{count, list, shell_word};

use crate::screen::{Screen, Tone};

/// Of each list. `--json` has more.
const SHOWN: usize = 20;
const NAMES: usize = 8;

fn headline(screen: &mut Screen, is_good: bool, word: &str, rest: impl AsRef<str>) {
    screen.labelled(if is_good { Tone::Good } else { Tone::Bad }, word, format!(": {}", rest.as_ref()));
}

/// A title and lines under it, each with a faint remark; nothing if there are no lines.
fn section(screen: &mut Screen, title: &str, lines: impl IntoIterator<Item = (String, String)>) {
    let mut lines = lines.into_iter();
    let shown: Vec<_> = lines.by_ref().take(SHOWN).collect();
    let Some(width) = shown.iter().map(|(text, _)| text.chars().count().min(70)).max() else { return };
    screen.line("");
    screen.spans(&[(Tone::Strong, &title)]);
    for (text, remark) in shown {
        screen.spans(&[(Tone::Plain, &format!("  {text:width$}  ")), (Tone::Faint, &remark)]);
    }
    match lines.count() {
        0 => {}
        more => screen.line(format!("  and {more} more; see --json")),
    }
}

pub fn translations(screen: &mut Screen, report: &translations::TranslationReport) {
    let size = format!(
        "{}, {}",
        count(report.translations, "translation"),
        count(report.independent_loops, "independent loop")
    );
    if report.consistent {
        let worst = match report.worst_error {
            0.0 => String::new(),
            error => format!("; the worst is off by {error:.1e}, within {:e}", report.tolerance),
        };
        return headline(screen, true, "consistent", size + &worst);
    }
    headline(screen, false, "inconsistent", size);
    for found in &report.loops {
        section(screen, &found.message, found.lines().map(|(step, at)| (step, at.to_string())));
    }
    let (rows, all) = (count(report.fewest_wrong, "row"), report.suspects.len() + report.suspects_omitted);
    let title = match (report.exact, report.singled_out) {
        (false, _) => {
            format!("The search reached its limit. Removing {rows} from these is enough, and fewer may be:")
        }
        (true, true) => format!("The loops single out {rows}:"),
        (true, false) => {
            format!("The loops cannot single one out. Suspect {} of these {all}:", report.fewest_wrong)
        }
    };
    let line = |row: &translations::Row| {
        let operation = translations::Step { row: row.clone(), reversed: false }.operation();
        (format!("{} → {} {operation}", row.from, row.to), row.at.to_string())
    };
    section(screen, &title, report.suspects.iter().map(line));
}

fn whose(link: &identity::Link) -> String {
    if link.by == *link.at.name { link.at.to_string() } else { format!("{}, by {}", link.at, link.by) }
}

pub fn identity(screen: &mut Screen, report: &identity::IdentityReport) {
    let identity::IdentityReport { entities, collision_pairs, pairwise_pairs, hidden_pairs, .. } = report;
    match collision_pairs {
        0 => headline(screen, true, "no collision", "no two entities of one source are merged"),
        pairs => {
            let rest = format!(
                "{hidden_pairs} that no pairwise check sees, and {pairwise_pairs} within the links of two sources"
            );
            headline(screen, false, &count(*pairs, "collision"), rest);
        }
    }
    let skipped = match report.skipped {
        0 => String::new(),
        rows => format!(" Not counted: {} with another relation.", count(rows, "row")),
    };
    screen.line(format!(
        "{} between {entities} entities of {}.{skipped}",
        count(report.links, "link"),
        count(report.sources, "source")
    ));
    for witness in &report.witnesses {
        let title =
            format!("{} become one ({})", witness.pair(), if witness.hidden { "hidden" } else { "pairwise" });
        section(screen, &title, witness.lines().map(|(text, link)| (text, whose(link))));
    }
    if *collision_pairs > report.witnesses.len() as u64 {
        screen.line("");
        screen.line(format!(
            "{} of {collision_pairs} are shown; --witnesses shows more.",
            report.witnesses.len()
        ));
    }
}

pub fn repair(screen: &mut Screen, repair: &Repair, path: &Path) {
    let line = |removed: &identity::Removed| {
        let (link, how) = (&removed.link, if removed.exact { "" } else { ", greedy" });
        (format!("{} = {}", link.from, link.to), format!("{}; cost {}{how}", whose(link), removed.cost))
    };
    let lines = repair.removed.iter().map(line);
    section(screen, &format!("Removed {}:", count(repair.removed.len(), "link")), lines);
    let quality = match repair.greedy_classes {
        0 => "The repair is exact: none costs less.".to_owned(),
        greedy => {
            format!("The repair is exact in {} of the classes, and greedy in {greedy}.", repair.exact_classes)
        }
    };
    screen.line(format!("Wrote {} to {}. {quality}", count(repair.kept, "link"), path.display()));
}

pub fn glue(screen: &mut Screen, report: &glue::GlueReport) {
    let state = |screen: &mut Screen, title: &str, state: &Option<glue::State>| {
        let lines = state.iter().flatten().map(|(name, value)| (format!("{name} = {value}"), String::new()));
        section(screen, title, lines);
    };
    match report.glues {
        None => {
            let rest = format!("the solver reached its limit of {} steps; raise --steps", report.step_limit);
            headline(screen, false, "not decided", rest);
        }
        Some(true) => {
            let rest = match report.unique {
                Some(true) => "exactly one state fits every view",
                Some(false) => "more than one state fits every view",
                None => "a state fits every view; the limit came before it was known whether others do",
            };
            headline(screen, true, "glues", rest);
            state(screen, "A state:", &report.state);
            state(screen, "Another:", &report.other_state);
        }
        Some(false) => {
            let pairs = if report.pairwise == Some(true) { ", though every two views fit" } else { "" };
            let rest = format!("no state fits {}{pairs}", list(&report.conflict, SHOWN));
            headline(screen, false, "no global state", rest);
            let title = match report.minimal {
                Some(true) => "These conflict, and no fewer of these views do:",
                _ => "These conflict; the limit came before they were narrowed down:",
            };
            let lines = report.witness.iter().map(|stated| (stated.constraint.clone(), stated.view.clone()));
            section(screen, title, lines);
        }
    }
}

pub fn topology(screen: &mut Screen, report: &topology::TopologyReport) {
    if report.acyclic {
        headline(screen, true, "a tree", "the overlaps form no cycle, so pairwise checks suffice");
    } else {
        let rest = format!("pairwise checks do not suffice; the width is at most {}", report.width);
        headline(screen, false, "not a tree", rest);
    }
    if !report.undeclared.is_empty() {
        screen.line(format!(
            "Taken to read or write everything, for lack of a list: {}.",
            list(&report.undeclared, NAMES)
        ));
    }
    let overlap = |overlap: &Overlap| (overlap.parties.join(" and "), list(&overlap.resources, 3));
    let shared = |shared: &Shared| {
        let users = [("written", &shared.writers), ("read", &shared.readers)]
            .into_iter()
            .filter(|(_, names)| !names.is_empty());
        let users: Vec<_> = users.map(|(verb, names)| format!("{verb} by {}", list(names, NAMES))).collect();
        (shared.resource.clone(), users.join("; "))
    };
    let spanning = |spanning: &Spanning| (spanning.name.clone(), list(&spanning.parties, NAMES));
    for cycle in &report.cycles {
        let title = format!("A cycle of width {} among {}:", cycle.width, list(&cycle.parties, NAMES));
        section(screen, &title, cycle.ring.iter().map(overlap));
    }
    let lines = report.order_dependent.iter().map(overlap);
    section(screen, "The result can depend on which lands first:", lines);
    section(screen, "Several writers and no rule:", report.unguarded.iter().map(shared));
    let lines = report.spanning_rules.iter().chain(&report.spanning_budgets).map(spanning);
    section(screen, "Rules and budgets that span several:", lines);
    let lines = report.parallel.iter().map(|pair| (pair.join(" and "), String::new()));
    section(screen, "Safe in parallel:", lines);
    let lines = report.rerun.iter().map(overlap);
    section(screen, "Safe in parallel, though a derived node may run again:", lines);
    section(screen, "Shared:", report.shared.iter().map(shared));
}

fn chance(chance: f64) -> String {
    match context::as_fraction(chance) {
        Some((whole, 1)) => whole.to_string(),
        Some((above, below)) => format!("{above}/{below}"),
        None => format!("{chance:.6}"),
    }
}

pub fn context(screen: &mut Screen, report: &context::ContextReport) {
    let hint = match report.hint_bits {
        0 => String::new(),
        bits => format!(" with a hint of {}", count(bits, "bit")),
    };
    if report.sufficient {
        let rest = format!("a valid action is certain in each of {}{hint}", count(report.worlds, "world"));
        headline(screen, true, "sufficient", rest);
    } else {
        let policy =
            if report.success_exact { "the best policy" } else { "the best policy found within the limit" };
        let rest = format!(
            "{} of {} worlds are aliased, and {policy}{hint} guarantees {}",
            report.aliased_worlds,
            report.worlds,
            chance(report.guaranteed_success)
        );
        headline(screen, false, "not sufficient", rest);
    }
    let greedy = if report.fields_exact { "" } else { " (greedy: a cheaper set may exist)" };
    match &report.minimal_fields {
        None => screen.line("No set of fields is sufficient: some worlds differ only in their actions."),
        Some(fields) if fields.is_empty() => screen.line("No field is needed."),
        Some(fields) => {
            screen.line(format!("The cheapest sufficient fields: {}{greedy}", list(fields, usize::MAX)))
        }
    }
    if let Some(missing) = report.missing_fields.as_ref().filter(|fields| !fields.is_empty()) {
        screen.line(format!("The cheapest to add: {}{greedy}", list(missing, usize::MAX)));
    }
    for class in &report.aliased {
        let title =
            format!("{} worlds look alike ({}), and these share no action:", class.size, class.appearance());
        let lines = class.worlds.iter().map(|world| (world.title(), list(&world.actions, NAMES)));
        section(screen, &title, lines);
        if !class.policy.is_empty() {
            let shares = class.policy.iter().map(|(action, &share)| format!("{action} {}", chance(share)));
            screen.line(format!("  choosing {} guarantees {}", list(shares, NAMES), chance(class.success)));
        }
    }
}

pub fn blind_spots(screen: &mut Screen, report: &coherence::BlindSpots) {
    let agent = &report.agent;
    if report.sufficient {
        let rest = format!("{agent} has seen every fact that decides whether its writes are legal");
        return headline(screen, true, "sufficient", rest);
    }
    let facts = count(report.unseen.len() + report.omitted, "fact");
    let rest = format!("whether the writes of {agent} are legal depends on {facts} that it has not seen");
    headline(screen, false, "not sufficient", rest);
    let line = |fact: &coherence::Unseen| {
        let remark = if fact.stale { "; changed since it was read" } else { "" };
        (fact.key.to_string(), list(&fact.decides, NAMES) + remark)
    };
    section(screen, "Unseen:", report.unseen.iter().map(line));
    let keys: Vec<_> = report.unseen.iter().take(SHOWN).map(|fact| shell_word(fact.key.as_str())).collect();
    let command = format!("sameworld get --agent {} -- {}", shell_word(agent.as_str()), keys.join(" "));
    screen.labelled(Tone::Strong, "next: ", command);
}
