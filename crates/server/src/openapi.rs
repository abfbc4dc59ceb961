//! `/openapi.json`, made from the same declarations as the routes.

use sameworld_core::collections::Gather;
use sameworld_service::Description;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::{WORLDS, events, metrics, problem};

const JSON: &str = "application/json";
const PROBLEMS: [(&str, &str); 11] = [
    ("400", "The request is malformed."),
    ("401", "The token is missing, unknown, expired or revoked."),
    ("403", "The caller may not do this, or not in this world."),
    ("404", "Something that the request names does not exist."),
    ("408", "The body took too long to arrive."),
    ("409", "The id belongs to another proposal."),
    ("410", "The events are in an archive that the server cannot find."),
    ("413", "The body is too large."),
    ("429", "The token has too many requests open. Retry after Retry-After."),
    ("500", "A probe, a check, git or the file system failed."),
    ("503", "The server is full, or its store failed. Retry after Retry-After, with the same id."),
];

fn reference(section: &str, name: &str) -> Value {
    json!({"$ref": format!("#/components/{section}/{name}")})
}

fn endpoint(id: &str, about: &str, parameters: Vec<Value>, media_type: &str, answer: Value) -> Value {
    let problems = PROBLEMS.iter().map(|(status, _)| ((*status).to_owned(), reference("responses", status)));
    let mut responses: Map<_, _> = problems.gather();
    let success =
        json!({"description": "The answer. A refusal is one.", "content": {media_type: {"schema": answer}}});
    responses.insert("200".to_owned(), success);
    json!({"operationId": id, "summary": about, "parameters": parameters, "responses": responses})
}

fn path_item(operation: &Description, answers: &mut SchemaGenerator) -> Value {
    let (request, id) = (operation.schema(), operation.name.replace('/', "_"));
    let mut parameters = vec![reference("parameters", "world"), reference("parameters", "agent")];
    if !operation.kind.records() {
        parameters.extend(operation.members.iter().map(|member| {
            let (name, is_required) = (member.name, (member.is_required)());
            json!({"name": name, "in": "query", "required": is_required, "schema": request["properties"][name]})
        }));
    }
    let answer = (operation.answer)(answers).to_value();
    let mut endpoint = endpoint(&id, operation.about, parameters, JSON, answer);
    if !operation.kind.records() {
        return json!({"get": endpoint});
    }
    let is_required = operation.members.iter().any(|member| (member.is_required)());
    endpoint["requestBody"] = json!({"required": is_required, "content": {JSON: {"schema": request}}});
    json!({"post": endpoint})
}

/// schemars lets every `Option` be null. An answer that may leave a member out never gives null for it.
fn optional_is_not_null(object: &mut Schema) {
    let required = object.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let Some(Value::Object(members)) = object.get_mut("properties") else { return };
    for (_, member) in members.iter_mut().filter(|(name, _)| !required.contains(&json!(name))) {
        for (keyword, null) in
            [("type", json!("null")), ("enum", Value::Null), ("anyOf", json!({"type": "null"}))]
        {
            let Some(Value::Array(choices)) = member.get_mut(keyword) else { continue };
            choices.retain(|choice| *choice != null);
            if let ("type", [only]) = (keyword, &choices[..]) {
                member[keyword] = only.clone();
            }
        }
    }
}

pub fn document() -> Value {
    let settings = SchemaSettings::default().with(|it| it.definitions_path = "/components/schemas".into());
    let mut answers =
        settings.for_serialize().with_transform(RecursiveTransform(optional_is_not_null)).into_generator();
    let item = |operation: &Description| {
        (format!("{WORLDS}/{{world}}/{}", operation.name), path_item(operation, &mut answers))
    };
    let mut paths: Map<_, _> = sameworld_service::all().map(item).gather();
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer", "minimum": 0}));
    let resuming = vec![
        reference("parameters", "world"),
        json!({"name": "after", "in": "query", "schema": number}),
        json!({"name": "Last-Event-ID", "in": "header", "schema": number}),
    ];
    let worlds = json!({"type": "object", "required": ["worlds"], "properties": {"worlds": {"type": "array", "items": text}}});
    let mut get = |path: &str, endpoint| paths.insert(path.to_owned(), json!({"get": endpoint}));
    let mut health =
        endpoint("health", "Whether the store answers.", vec![], JSON, json!({"type": "object"}));
    health["security"] = json!([]);
    let about = "Follow the log as server-sent events.";
    let events = endpoint("events", about, resuming, events::MEDIA_TYPE, text.clone());
    get(&format!("{WORLDS}/{{world}}/events"), events);
    get(WORLDS, endpoint("worlds", "List the caller's worlds.", vec![], JSON, worlds));
    get(
        "/metrics",
        endpoint("metrics", "Counters for Prometheus.", vec![], metrics::MEDIA_TYPE, text.clone()),
    );
    get("/healthz", health);

    let members = json!({"title": text, "status": number, "detail": text, "code": text, "hint": text, "place": {"type": "object"}});
    let problem =
        json!({"type": "object", "required": ["title", "status", "detail", "code"], "properties": members});
    let mut schemas = answers.take_definitions(true);
    schemas.insert("Problem".to_owned(), problem);
    let content = json!({problem::MEDIA_TYPE: {"schema": reference("schemas", "Problem")}});
    let responses: Map<_, _> = PROBLEMS
        .iter()
        .map(|(status, about)| ((*status).to_owned(), json!({"description": about, "content": content})))
        .gather();
    json!({
        "openapi": "3.1.0",
        "info": {"title": "sameworld", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "parameters": {
                "world": {"name": "world", "in": "path", "required": true, "schema": text, "example": "default"},
                "agent": {
                    "name": "Sameworld-Agent",
                    "in": "header",
                    "description": "Who acts, percent-encoded. By default the token's agent, else a person.",
                    "schema": text,
                },
            },
            "responses": responses,
            "schemas": schemas,
        },
    })
}
