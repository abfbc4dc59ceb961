//! The ways to be let in to an operation. A scheme is known by what it demands, so renaming it is free.

use std::collections::BTreeSet;
use std::iter::once;

use sameworld_base::Result;
use sameworld_base::collections::Gather;
use sameworld_base::text::{join, list};

use crate::change::Finding;
use crate::files::{Files, Node, Target};
use crate::limits::Work;
use crate::shape::Flow;

/// Any one entry lets a caller in, and takes all of its credentials.
#[derive(Debug)]
pub struct Security(Vec<Vec<Credential>>);

#[derive(Debug)]
struct Credential {
    name: String,
    terms: BTreeSet<String>,
    scopes: BTreeSet<String>,
}

impl Default for Security {
    fn default() -> Self {
        Self(vec![Vec::new()])
    }
}

impl Security {
    pub fn read<'a>(files: &Files<'a>, root: Node<'a>, requirements: Option<Node<'a>>) -> Result<Self> {
        let mut ways = Vec::new();
        for requirement in requirements.into_iter().flat_map(Node::items) {
            files.work.spend(1)?;
            let mut credentials = Vec::new();
            for (name, scopes) in requirement.entries() {
                let scheme = root.component("securitySchemes", name).map(|scheme| files.follow(scheme));
                let terms = match scheme.transpose()? {
                    Some(Target::Local(scheme)) => terms(scheme),
                    Some(Target::Remote(address)) => once(format!("$ref {address}")).gather(),
                    None => {
                        let what = format!("the security scheme `{name}` is not declared");
                        files.cannot_establish(root.path(), &what);
                        once(name.to_owned()).gather()
                    }
                };
                let scopes: BTreeSet<String> = scopes.items().map(|scope| scope.value.to_string()).gather();
                let name = name.to_owned();
                terms.iter().chain(&scopes).chain([&name]).try_for_each(|text| files.work.spend_on(text))?;
                credentials.push(Credential { name, terms, scopes });
            }
            ways.push(credentials);
        }
        Ok(if ways.is_empty() { Self::default() } else { Self(ways) })
    }

    pub fn describe(&self) -> Option<String> {
        let spell = |credential: &Credential| join(credential.terms.iter().chain(&credential.scopes), ", ");
        let way = |all: &Vec<Credential>| join(all.iter().map(spell).gather::<BTreeSet<_>>(), " and ");
        let ways: BTreeSet<String> = self.0.iter().map(way).gather();
        ways.iter().any(|way| !way.is_empty()).then(|| format!("security [{}]", join(&ways, "] or [")))
    }

    fn size(&self) -> usize {
        self.0.len() + self.0.iter().flatten().map(|one| one.terms.len() + one.scopes.len()).sum::<usize>()
    }

    pub fn compare(old: &Self, new: &Self, flow: Flow, work: &Work<'_>) -> Result<Option<Finding>> {
        if old.describe() == new.describe() {
            return Ok(None);
        }
        work.spend(old.size().saturating_mul(new.size()))?;
        let (held, demanded) = flow.inner_outer(old, new);
        let is_redefined = |own: &&Credential| {
            let mut all = demanded.0.iter().flatten();
            all.any(|other| other.name == own.name && !own.terms.is_subset(&other.terms))
        };
        let is_let_in = |way: &Vec<Credential>| {
            let valid: Vec<&Credential> = way.iter().filter(|own| !is_redefined(own)).collect();
            let is_held = |wanted: &Credential| {
                valid
                    .iter()
                    .any(|it| it.terms.is_subset(&wanted.terms) && wanted.scopes.is_subset(&it.scopes))
            };
            demanded.0.iter().any(|wanted| wanted.iter().all(is_held))
        };
        Ok(Some(match held.0.iter().find(|way| !is_let_in(way)) {
            None => Finding::new(false, "security changed, and the same credentials still work"),
            Some(way) if way.is_empty() => {
                Finding::new(true, "security changed: a call may lack credentials that are needed")
            }
            Some(way) => {
                let names = list(way.iter().map(|own| format!("`{}`", own.name)), 5);
                let message = format!("security changed: credentials for {names} do not fit both versions");
                Finding::new(true, message)
            }
        }))
    }
}

/// What a caller has to know of a scheme. One more term, such as another OAuth flow, harms nobody.
fn terms(scheme: Node<'_>) -> BTreeSet<String> {
    let mut terms = BTreeSet::new();
    for key in ["type", "in", "name", "scheme", "bearerFormat", "openIdConnectUrl"] {
        let ignores_case = key == "scheme" || (key == "name" && scheme.text("in") == Some("header"));
        let value =
            scheme.text(key).map(|text| if ignores_case { text.to_lowercase() } else { text.to_owned() });
        terms.extend(value.map(|value| format!("{key} {value}")));
    }
    for name in ["implicit", "password", "clientCredentials", "authorizationCode"] {
        for key in ["authorizationUrl", "tokenUrl", "refreshUrl"] {
            let url = scheme.get("flows").and_then(|flows| flows.get(name)?.text(key));
            terms.extend(url.map(|url| format!("{name} {key} {url}")));
        }
    }
    terms
}
