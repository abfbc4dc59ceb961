//! Reads operations out of an OpenAPI document.

use std::collections::BTreeMap;

use sameworld_base::{Error, Result};

use super::{Api, Kind, Operation, Part, Security};
use crate::files::{Files, Node, Target};
use crate::limits::{self, check_name};
use crate::shape::{ANY, Builder, Flow};

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
/// What keeping one part costs, beyond its name.
const STEPS_PER_PART: usize = 8;

pub fn read<'a>(files: &Files<'a>, root: Node<'a>) -> Result<Api> {
    let version = root.get("openapi").map(|version| version.value.to_string()).unwrap_or_default();
    match version.trim_matches('"').split('.').collect::<Vec<_>>()[..] {
        ["3"] | ["3", "0" | "1", ..] => {}
        ["3", ..] => files.cannot_establish(root.path(), &format!("OpenAPI {version} is read as 3.1")),
        _ => {
            let error = Error::input("this is not OpenAPI 3.0 or 3.1").hint("start with `openapi: 3.1.0`");
            return Err(root.blame("openapi", error));
        }
    }
    let (operations, parts, open_callbacks) = Default::default();
    let mut reader = Reader { files, root, shapes: Builder::new(files), operations, parts, open_callbacks };
    for (path, item) in reader.map(root, "paths")? {
        let (route, variables) = erase_variables(path);
        reader.path_item(&Address { name: path.to_owned(), route, variables, flow: Flow::Accepted }, item)?;
    }
    for (name, item) in reader.map(root, "webhooks")? {
        let name = format!("webhook {name}");
        let at = Address { route: name.clone(), name, variables: Vec::new(), flow: Flow::Emitted };
        reader.path_item(&at, item)?;
    }
    // A schema that no operation uses is no contract, but a dangling `$ref` in it is still a mistake.
    let used = files.referenced();
    let schemas = root.get("components").into_iter().flat_map(|all| all.entries_of("schemas"));
    for (_, schema) in schemas.filter(|(_, schema)| !used.contains(&schema.identity())) {
        reader.shapes.add(schema, Flow::Standalone)?;
    }
    Ok(Api { graph: reader.shapes.finish()?, operations: reader.operations })
}

/// `/pets/{id}` gives `/pets/{}` and `id`.
fn erase_variables(path: &str) -> (String, Vec<&str>) {
    let mut pieces = path.split('{');
    let (mut route, mut variables) = (pieces.next().unwrap_or_default().to_owned(), Vec::new());
    for piece in pieces {
        let (variable, rest) = piece.split_once('}').unwrap_or(("", piece));
        variables.push(variable);
        route.extend(["{}", rest]);
    }
    (route, variables)
}

fn below(way: &[String], step: impl Into<String>) -> Vec<String> {
    way.iter().cloned().chain([step.into()]).collect()
}

/// Where the operations of one path item are.
struct Address<'a> {
    name: String,
    route: String,
    variables: Vec<&'a str>,
    flow: Flow,
}

struct Reader<'a, 'f> {
    files: &'f Files<'a>,
    root: Node<'a>,
    shapes: Builder<'a, 'f>,
    operations: BTreeMap<String, Operation>,
    /// Of the operation that is being read.
    parts: BTreeMap<Vec<String>, Part>,
    open_callbacks: Vec<usize>,
}

impl<'a> Reader<'a, '_> {
    /// The entries under `key`, less extensions. Anything but a map would read as if all were removed.
    fn map(&self, node: Node<'a>, key: &str) -> Result<Vec<(&'a str, Node<'a>)>> {
        let map = match node.get(key).map(|map| self.files.follow(map)).transpose()? {
            None => return Ok(Vec::new()),
            Some(Target::Local(map)) if map.value.is_object() || map.value.is_null() => map,
            Some(_) => return Err(node.blame(key, Error::input(format!("`{key}` must be a map")))),
        };
        self.files.work.spend(map.entries().count())?;
        let is_extensible = matches!(key, "paths" | "responses");
        Ok(map.entries().filter(|(name, _)| !(is_extensible && name.starts_with("x-"))).collect())
    }

    fn add(&mut self, way: Vec<String>, kind: Kind, flow: Flow) -> Result<&mut Part> {
        let name = way.join(" ");
        check_name(self.root.path(), &name)?;
        self.files.work.spend(STEPS_PER_PART)?;
        self.files.work.spend_on(&name)?;
        Ok(self.parts.entry(way).or_insert(Part { kind, flow, required: false, shape: None }))
    }

    /// What `node` stands for. A remote `$ref` becomes a part below `way` instead.
    fn local(&mut self, node: Node<'a>, way: &[String], flow: Flow) -> Result<Option<Node<'a>>> {
        match self.files.follow(node)? {
            Target::Local(node) => Ok(Some(node)),
            Target::Remote(address) => {
                self.add(below(way, format!("$ref {address}")), Kind::Unseen, flow).map(|_| None)
            }
        }
    }

    fn finish(&mut self, method: &str, at: &Address<'a>, security: Security) -> Result<()> {
        let (name, route) = (format!("{method} {}", at.name), format!("{method} {}", at.route));
        check_name(self.root.path(), &name)?;
        self.files.work.spend(STEPS_PER_PART + name.len() / 8)?;
        let parts = std::mem::take(&mut self.parts);
        self.operations.insert(name, Operation { route, flow: at.flow, parts, security });
        Ok(())
    }

    fn path_item(&mut self, at: &Address<'a>, written: Node<'a>) -> Result<()> {
        check_name(self.root.path(), &at.name)?;
        let target = self.local(written, &[], at.flow)?;
        if target.is_none() {
            self.finish("*", at, Security::default())?;
        }
        let field = |key| written.get(key).or_else(|| target?.get(key));
        for (method, operation) in METHODS.into_iter().filter_map(|method| Some((method, field(method)?))) {
            let method = method.to_uppercase();
            let Some(operation) = self.local(operation, &[], at.flow)? else {
                self.finish(&method, at, Security::default())?;
                continue;
            };
            // An operation's own parameters come first, since they replace those of the path.
            let shared = field("parameters").into_iter().flat_map(Node::items);
            for parameter in operation.items_of("parameters").chain(shared) {
                self.parameter(at, parameter)?;
            }
            self.operation(at.flow, operation)?;
            let inherited = self.root.get("security").filter(|_| at.flow == Flow::Accepted);
            let security = Security::read(self.files, self.root, operation.get("security").or(inherited))?;
            self.finish(&method, at, security)?;
            for (_, callback) in self.map(operation, "callbacks")? {
                self.callback(&method, at, callback)?;
            }
        }
        Ok(())
    }

    fn callback(&mut self, method: &str, of: &Address<'a>, callback: Node<'a>) -> Result<()> {
        let address = |url: &str| Address {
            name: format!("callback {url} of {method} {}", of.name),
            route: format!("callback {url} of {method} {}", of.route),
            variables: Vec::new(),
            flow: of.flow.reversed(),
        };
        let callback = match self.files.follow(callback)? {
            Target::Local(callback) if self.open_callbacks.contains(&callback.identity()) => return Ok(()),
            Target::Local(callback) => callback,
            Target::Remote(url) => return self.path_item(&address(url), callback),
        };
        if self.open_callbacks.len() >= limits::CALLBACK_DEPTH {
            let message = format!("callbacks are nested more than {} deep", limits::CALLBACK_DEPTH);
            return Err(callback.blame("callbacks", Error::input(message)));
        }
        self.open_callbacks.push(callback.identity());
        for (url, item) in callback.entries() {
            self.files.work.spend(STEPS_PER_PART)?;
            if !url.starts_with("x-") {
                self.path_item(&address(url), item)?;
            }
        }
        self.open_callbacks.pop();
        Ok(())
    }

    fn operation(&mut self, flow: Flow, operation: Node<'a>) -> Result<()> {
        if let Some(id) = operation.text("operationId") {
            self.add(vec![format!("operationId {id}")], Kind::Remark, flow)?;
        }
        self.deprecation(&[], operation, flow)?;
        if let Some(body) = operation.get("requestBody") {
            let way = vec!["request body".to_owned()];
            let body = self.local(body, &way, flow)?;
            // A body that is out of sight may be a required one.
            self.add(way.clone(), Kind::Relied, flow)?.required =
                body.is_none_or(|body| body.is_set("required"));
            body.into_iter().try_for_each(|body| self.content(&way, body, flow))?;
        }
        let flow = flow.reversed();
        for (status, response) in self.map(operation, "responses")? {
            let way = vec![format!("response {}", status.replace('x', "X"))];
            let is_failure = status.starts_with(['4', '5']) && flow == Flow::Emitted;
            self.add(way.clone(), if is_failure { Kind::Failure } else { Kind::Relied }, flow)?;
            let Some(response) = self.local(response, &way, flow)? else { continue };
            self.content(&way, response, flow)?;
            for (name, header) in self.map(response, "headers")? {
                let way = below(&way, format!("header `{}`", name.to_lowercase()));
                match self.local(header, &way, flow)? {
                    Some(header) => self.value(&way, header, "header", flow)?,
                    None => drop(self.add(way, Kind::Relied, flow)?),
                }
            }
        }
        Ok(())
    }

    fn parameter(&mut self, at: &Address<'a>, parameter: Node<'a>) -> Result<()> {
        let Some(parameter) = self.local(parameter, &[], at.flow)? else { return Ok(()) };
        let (Some(name), Some(location)) = (parameter.text("name"), parameter.text("in")) else {
            let error = Error::input(format!("a parameter of {} has no `name` or no `in`", at.name));
            return Err(parameter.blame(&at.name, error));
        };
        self.files.work.spend_on(name)?;
        let way = vec![match (location, at.variables.iter().position(|variable| *variable == name)) {
            ("path", Some(index)) => format!("path parameter {}", index + 1),
            ("header", _) => format!("header `{}`", name.to_lowercase()),
            _ => format!("{location} parameter `{name}`"),
        }];
        if self.parts.contains_key(&way) { Ok(()) } else { self.value(&way, parameter, location, at.flow) }
    }

    /// A parameter or a header.
    fn value(&mut self, way: &[String], node: Node<'a>, location: &str, flow: Flow) -> Result<()> {
        let shape = node.get("schema").map_or(Ok(ANY), |schema| self.shapes.add(schema, flow))?;
        let part = self.add(way.to_vec(), Kind::Relied, flow)?;
        // The path demands its variables whether or not they are declared.
        part.required = location != "path" && node.is_set("required");
        part.shape = Some(shape);
        self.deprecation(way, node, flow)?;
        self.style(way, node, if matches!(location, "query" | "cookie") { "form" } else { "simple" }, flow)?;
        self.content(way, node, flow)
    }

    fn style(&mut self, way: &[String], node: Node<'a>, usual: &str, flow: Flow) -> Result<()> {
        let style = node.text("style").unwrap_or(usual);
        if style != usual {
            self.add(below(way, format!("style {style}")), Kind::Encoding, flow)?;
        }
        if let Some(explode) = node.value["explode"].as_bool().filter(|&explode| explode != (style == "form"))
        {
            self.add(below(way, format!("explode {explode}")), Kind::Encoding, flow)?;
        }
        for allowance in ["allowEmptyValue", "allowReserved"].into_iter().filter(|key| node.is_set(key)) {
            self.add(below(way, allowance), Kind::Allowance, flow)?;
        }
        Ok(())
    }

    fn deprecation(&mut self, way: &[String], node: Node<'a>, flow: Flow) -> Result<()> {
        if node.is_set("deprecated") {
            self.add(below(way, "deprecation"), Kind::Remark, flow)?;
        }
        Ok(())
    }

    fn content(&mut self, way: &[String], node: Node<'a>, flow: Flow) -> Result<()> {
        for (media_type, media) in self.map(node, "content")? {
            let way = below(way, media_type.to_lowercase().replace(' ', ""));
            let shape = media.get("schema").map_or(Ok(ANY), |schema| self.shapes.add(schema, flow))?;
            self.add(way.clone(), Kind::Relied, flow)?.shape = Some(shape);
            for (field, encoding) in self.map(media, "encoding")? {
                let way = below(&way, format!("field `{field}`"));
                self.style(&way, encoding, "form", flow)?;
                if let Some(media_type) = encoding.text("contentType") {
                    self.add(below(&way, format!("contentType {media_type}")), Kind::Encoding, flow)?;
                }
            }
        }
        Ok(())
    }
}
