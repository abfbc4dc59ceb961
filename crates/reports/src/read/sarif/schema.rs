//! The parts of a SARIF log that are read. The rest is skipped without being kept in memory.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

/// Tools write `null` where the standard wants a list left out.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(source: D) -> Result<T, D::Error> {
    Option::deserialize(source).map(Option::unwrap_or_default)
}

#[derive(Default, Deserialize)]
pub struct Log {
    pub version: String,
    pub runs: Option<Vec<Run>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub tool: ToolSet,
    pub results: Option<Vec<SarifResult>>,
    #[serde(default, deserialize_with = "or_empty")]
    pub invocations: Vec<Invocation>,
    #[serde(default, deserialize_with = "or_empty")]
    pub artifacts: Vec<ListedArtifact>,
    #[serde(default, deserialize_with = "or_empty")]
    pub original_uri_base_ids: BTreeMap<String, Artifact>,
    #[serde(default, deserialize_with = "or_empty")]
    pub version_control_provenance: Vec<Provenance>,
    #[serde(default)]
    pub properties: serde_json::Value,
}

#[derive(Default, Deserialize)]
pub struct ToolSet {
    pub driver: Component,
    #[serde(default, deserialize_with = "or_empty")]
    pub extensions: Vec<Component>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Component {
    pub name: String,
    pub version: Option<String>,
    pub semantic_version: Option<String>,
    #[serde(default, deserialize_with = "or_empty")]
    pub rules: Vec<Rule>,
    #[serde(default, deserialize_with = "or_empty")]
    pub global_message_strings: BTreeMap<String, Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    pub id: String,
    pub default_configuration: Option<Configuration>,
    #[serde(default, deserialize_with = "or_empty")]
    pub message_strings: BTreeMap<String, Text>,
    #[serde(default, deserialize_with = "or_empty")]
    pub relationships: Vec<Relationship>,
    #[serde(default, deserialize_with = "or_empty")]
    pub properties: Properties,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Configuration {
    pub level: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Relationship {
    pub target: Reference,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    pub id: Option<String>,
    pub name: Option<String>,
    pub index: Option<i64>,
    pub tool_component: Option<Box<Reference>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Properties {
    #[serde(default, deserialize_with = "or_empty")]
    pub tags: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Provenance {
    pub revision_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Invocation {
    pub execution_successful: Option<bool>,
    #[serde(default, deserialize_with = "or_empty")]
    pub tool_execution_notifications: Vec<Notification>,
    #[serde(default, deserialize_with = "or_empty")]
    pub tool_configuration_notifications: Vec<Notification>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Notification {
    pub level: Option<String>,
    pub message: Message,
    #[serde(default, deserialize_with = "or_empty")]
    pub locations: Vec<Location>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SarifResult {
    pub message: Message,
    pub rule_id: Option<String>,
    pub rule_index: Option<i64>,
    pub rule: Option<Box<Reference>>,
    pub level: Option<String>,
    pub kind: Option<String>,
    pub baseline_state: Option<String>,
    pub suppressions: Option<Vec<Suppression>>,
    #[serde(default, deserialize_with = "or_empty")]
    pub locations: Vec<Location>,
    #[serde(default, deserialize_with = "or_empty")]
    pub taxa: Vec<Reference>,
    #[serde(default, deserialize_with = "or_empty")]
    pub properties: Properties,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Suppression {
    pub status: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub text: Option<String>,
    pub id: Option<String>,
    #[serde(default, deserialize_with = "or_empty")]
    pub arguments: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Text {
    pub text: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Location {
    pub physical_location: Option<Box<Physical>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Physical {
    pub artifact_location: Option<Artifact>,
    pub region: Option<Region>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Region {
    pub start_line: Option<u32>,
    pub end_line: Option<u32>,
    pub snippet: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ListedArtifact {
    pub location: Option<Artifact>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Artifact {
    pub uri: Option<String>,
    pub uri_base_id: Option<String>,
    pub index: Option<i64>,
}
