//! SARIF 2.1.0.

use std::cell::Cell;
use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use sameworld_core::collections::Gather;
use sameworld_core::state::receipts::{Format, Tool};
use sameworld_core::text::shorten;
use sameworld_core::{Error, Result};
use schema::{Artifact, Component, Log, Message, Notification, Reference, Rule, Run, SarifResult};

use crate::anchor::is_absolute;
use crate::limits;
use crate::report::{Claim, Counts, Level, Place, Report, cwe_in};

mod schema;

const BASE_DEPTH: usize = 8;

pub fn read(file: &str, text: &str) -> Result<Report> {
    let log: Log = serde_json::from_str(text).map_err(|cause| super::broken(file, text, "SARIF", &cause))?;
    if !log.version.starts_with("2.1") {
        return Err(Error::input(format!("{file} is SARIF {}", shorten(&log.version, 20)))
            .hint("have the tool write version 2.1.0"));
    }
    let (mut report, mut results) = (Report::new(Format::Sarif), 0);
    let runs = log.runs.unwrap_or_default();
    if runs.is_empty() {
        report.gaps.push("it holds no run".to_owned());
    }
    let allowed = limits::SHARED_BYTES + limits::SHARED_GROWTH * text.len();
    let allowance = Cell::new(Some(allowed));
    for mut run in runs {
        let listed = run.results.take();
        let reader = Reader::new(&run, &allowance);
        report.gaps.extend(reader.gaps(listed.is_some()));
        let revision = run.version_control_provenance.iter().find_map(|source| source.revision_id.clone());
        report.label = report.label.or(revision);
        for component in reader.components() {
            let version = component.semantic_version.clone().or_else(|| component.version.clone());
            report.tools.push(Tool { name: component.name.clone(), version });
        }
        let listed = listed.unwrap_or_default();
        results += listed.len();
        let active = listed.into_iter().filter(is_active).take_while(|_| reader.may_copy());
        report.claims.extend(active.map(|result| reader.claim(result)));
    }
    if allowance.get().is_none() {
        let message = format!("the results in {file} expand to more than {} MiB", allowed >> 20);
        return Err(Error::input(message).hint("shorten the rules, messages and paths that they share"));
    }
    report.counts = Counts::Results { results, inactive: results - report.claims.len() };
    Ok(report)
}

fn is_active(result: &SarifResult) -> bool {
    let is_one_of = |word: &Option<String>, words: &[&str]| {
        word.as_ref().is_some_and(|word| words.iter().any(|known| known.eq_ignore_ascii_case(word)))
    };
    let is_suppressed = (result.suppressions.iter().flatten())
        .any(|suppression| suppression.status.is_none() || is_one_of(&suppression.status, &["accepted"]));
    !is_suppressed
        && !is_one_of(&result.baseline_state, &["absent"])
        && !is_one_of(&result.kind, &["pass", "notApplicable", "informational"])
}

struct Reader<'a> {
    run: &'a Run,
    rules: BTreeMap<&'a str, &'a Rule>,
    /// How many more bytes may be copied into results. `None` once too many were.
    allowance: &'a Cell<Option<usize>>,
}

impl<'a> Reader<'a> {
    fn new(run: &'a Run, allowance: &'a Cell<Option<usize>>) -> Self {
        let mut reader = Self { run, rules: BTreeMap::new(), allowance };
        let rules = reader.components().flat_map(|component| &component.rules);
        reader.rules = rules.map(|rule| (rule.id.as_str(), rule)).gather();
        reader
    }

    fn count_copy(&self, bytes: usize) {
        self.allowance.update(|left| left?.checked_sub(bytes));
    }

    fn may_copy(&self) -> bool {
        self.allowance.get().is_some()
    }

    fn components(&self) -> impl Iterator<Item = &'a Component> + use<'a> {
        std::iter::once(&self.run.tool.driver).chain(&self.run.tool.extensions)
    }

    /// A tool that could not read a file may still exit with 0 and call its run successful.
    fn gaps(&self, has_results: bool) -> Vec<String> {
        let tool = shorten(&self.run.tool.driver.name, 200);
        let describe = |notice: &Notification| {
            let place = notice.locations.first().and_then(|location| self.place(location));
            let at = place.map(|place| format!(" at {place}")).unwrap_or_default();
            format!("{tool} reported an error{at}: {}", shorten(&self.text(&notice.message, None), 200))
        };
        let is_error = |notice: &&Notification| {
            notice.level.as_ref().is_some_and(|it| it.trim().eq_ignore_ascii_case("error"))
        };
        let mut gaps = Vec::new();
        for invocation in &self.run.invocations {
            let notices = invocation
                .tool_execution_notifications
                .iter()
                .chain(&invocation.tool_configuration_notifications);
            gaps.extend(notices.filter(is_error).take_while(|_| self.may_copy()).map(describe));
            if invocation.execution_successful == Some(false) {
                gaps.push(format!("{tool} says that its run failed"));
            }
        }
        if !has_results {
            gaps.push(format!("{tool} wrote no `results`, so its scan did not run"));
        }
        // bandit on a path that does not exist.
        if self.run.properties.pointer("/metrics/_totals/loc").is_some_and(|lines| lines == 0) {
            gaps.push(format!("{tool} read no line of code"));
        }
        gaps
    }

    fn claim(&self, mut result: SarifResult) -> Claim {
        let id = result.rule_id.as_deref().or_else(|| result.rule.as_ref()?.id.as_deref());
        let rule = id.and_then(|id| self.rules.get(id).copied()).or_else(|| self.rule_by_index(&result));
        let mut claim = Claim::saying(&self.text(&result.message, rule))
            .with_rule(id.or(rule.map(|rule| rule.id.as_str())));

        let level = result.level.as_ref().or_else(|| rule?.default_configuration.as_ref()?.level.as_ref());
        claim.level = match level.map(|level| level.trim().to_lowercase()).as_deref() {
            Some("error") => Level::Error,
            Some("note" | "none") => Level::Note,
            _ => Level::Warning,
        };
        let tags = rule.iter().flat_map(|rule| &rule.properties.tags).chain(&result.properties.tags);
        let taxa =
            rule.iter().flat_map(|rule| &rule.relationships).map(|link| &link.target).chain(&result.taxa);
        claim.cwes.extend(tags.filter_map(|tag| cwe_in(tag)).chain(taxa.filter_map(cwe_of)));
        let shared = |rule: &Rule| rule.id.len() + rule.properties.tags.len() + rule.relationships.len();
        self.count_copy(rule.map_or(0, shared));
        claim.cwes.sort_unstable();
        claim.cwes.dedup();

        if let Some(location) = result.locations.first_mut() {
            claim.place = self.place(location);
            claim.quote = (|| location.physical_location.take()?.region?.snippet?.text)();
        }
        claim
    }

    fn rule_by_index(&self, result: &SarifResult) -> Option<&'a Rule> {
        let index = result.rule_index.or_else(|| result.rule.as_ref()?.index)?;
        let component = match result.rule.as_ref().and_then(|rule| rule.tool_component.as_ref()?.index) {
            Some(extension) => item(&self.run.tool.extensions, extension)?,
            None => &self.run.tool.driver,
        };
        item(&component.rules, index)
    }

    fn text(&self, message: &Message, rule: Option<&Rule>) -> String {
        let by_id = || {
            let (id, global) = (message.id.as_ref()?, &self.run.tool.driver.global_message_strings);
            rule.and_then(|rule| rule.message_strings.get(id)).or_else(|| global.get(id))?.text.clone()
        };
        let template = message.text.clone().or_else(by_id).or_else(|| message.id.clone()).unwrap_or_default();
        self.count_copy(template.len());
        if message.arguments.is_empty() {
            return template;
        }
        let mut pieces = template.split('{');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let filled = piece.split_once('}').and_then(|(number, rest)| {
                Some(format!("{}{rest}", shorten(message.arguments.get(number.parse::<usize>().ok()?)?, 200)))
            });
            text += &filled.unwrap_or_else(|| format!("{{{piece}"));
        }
        text
    }

    fn place(&self, location: &schema::Location) -> Option<Place> {
        let physical = location.physical_location.as_ref()?;
        let (first, last) =
            physical.region.as_ref().map(|region| (region.start_line, region.end_line)).unzip();
        Some(Place::new(self.path(physical.artifact_location.as_ref()?)?, first.flatten(), last.flatten()))
    }

    /// A base that the log does not define is the top of the tree.
    fn path(&self, artifact: &Artifact) -> Option<String> {
        let artifact = match artifact.uri {
            Some(_) => artifact,
            None => item(&self.run.artifacts, artifact.index?)?.location.as_ref()?,
        };
        let (mut uri, mut base) = (artifact.uri.clone()?, &artifact.uri_base_id);
        let bases = &self.run.original_uri_base_ids;
        for _ in 0..BASE_DEPTH {
            let Some(above) = base.as_ref().and_then(|id| bases.get(id)) else { break };
            let is_relative = !is_absolute(&uri) && !uri.starts_with("file:");
            if is_relative && let Some(start) = &above.uri {
                uri = format!("{}/{uri}", start.strip_suffix('/').unwrap_or(start));
            }
            base = &above.uri_base_id;
        }
        self.count_copy(uri.len());
        Some(percent_decode_str(&uri).decode_utf8_lossy().into_owned())
    }
}

fn cwe_of(taxon: &Reference) -> Option<u32> {
    let id = taxon.id.as_ref()?;
    let is_cwe = || Some(taxon.tool_component.as_ref()?.name.as_ref()?.eq_ignore_ascii_case("cwe"));
    cwe_in(id).or_else(|| id.parse().ok().filter(|_| is_cwe() == Some(true)))
}

/// SARIF writes -1 for no index.
fn item<T>(items: &[T], index: i64) -> Option<&T> {
    items.get(usize::try_from(index).ok()?)
}
