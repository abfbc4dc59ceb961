//! Rules and constraints: parsed, evaluated and solved.

use sameworld_analysis::glue::{self, Constraint, View};
use sameworld_analysis::read;
use sameworld_core::Result;
use sameworld_core::domain::{Domain, Variables};
use sameworld_core::names::{AgentId, Key};
use sameworld_core::pattern::Pattern;
use sameworld_core::rules::{Fault, Lookup, Outcome, Program, When};
use sameworld_core::value::Value;

use crate::check::{outcome, prints};

const SOLVER_STEPS: u64 = 5000;
const FACTS: [(&str, &str); 4] =
    [("a", "1.5"), ("b", r#"{"list":[1,"é",null],"big":1e400}"#), ("n.1", "-7"), ("n.2", "0")];

struct Facts(Vec<(Key, Value)>);

impl Lookup for Facts {
    fn fact(&self, _: When, key: &Key) -> Result<Option<Value>> {
        Ok(self.0.iter().find(|(own, _)| own == key).map(|(_, value)| value.clone()))
    }

    fn facts(&self, _: When, pattern: &Pattern) -> Result<Vec<(Key, Value)>> {
        Ok(self.0.iter().filter(|(key, _)| pattern.matches(key.as_str())).cloned().collect())
    }
}

pub fn run(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let file = outcome(text, read::views("input", text));
    file.iter().for_each(|(variables, views)| solve(text, variables, views));
    rule(text) | constraint(text) | file.is_some()
}

#[track_caller]
fn lies_in(source: &str, fault: &Fault) {
    let is_too_long = source.len() > sameworld_core::limits::RULE_BYTES;
    assert!(is_too_long || source.get(fault.span.clone()).is_some(), "{fault:?}");
}

fn rule(source: &str) -> bool {
    let Ok(program) = Program::parse(source).inspect_err(|fault| lies_in(source, fault)) else {
        return false;
    };
    let facts =
        Facts(FACTS.map(|(key, value)| (key.parse().expect("a key"), value.parse().expect("JSON"))).into());
    let changed = Vec::from_iter(facts.0.iter().map(|(key, _)| key));
    let judged = program.judge(&facts, &AgentId::person(), &changed).expect("only a store can fail");
    if let Outcome::Violated(fault) | Outcome::Broken(fault) = judged {
        lies_in(source, &fault);
    }
    true
}

fn constraint(source: &str) -> bool {
    let variables = Variables::from([
        ("x".to_owned(), Domain::Range { min: -9, max: 9 }),
        ("y".to_owned(), Domain::Range { min: i64::MIN, max: i64::MAX }),
        ("c".to_owned(), Domain::Choices(vec![Value::String("a".into()), Value::String("é".into())])),
    ]);
    let Ok(constraint) = Constraint::new(source, &variables).inspect_err(|fault| lies_in(source, fault))
    else {
        return false;
    };
    solve(source, &variables, &[View { name: "view".to_owned(), constraints: vec![constraint] }]);
    true
}

fn solve(text: &str, variables: &Variables, views: &[View]) {
    if let Some(report) = outcome(text, glue::check(variables, views, SOLVER_STEPS)) {
        assert_eq!(report.glues == Some(true), report.state.is_some());
        prints(&report);
    }
}
