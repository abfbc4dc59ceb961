use fastrand::Rng;
use sameworld_analysis::glue::{self, GlueReport};
use sameworld_analysis::{limits, read};
use sameworld_core::Result;
use sameworld_core::names::{AgentId, Key};
use sameworld_core::pattern::Pattern;
use sameworld_core::rules::{Lookup, Outcome, Program, When};
use sameworld_core::value::Value;

use crate::for_seeds;

fn check(text: &str, steps: u64) -> GlueReport {
    let (variables, views) = read::views("g.toml", text).unwrap();
    glue::check(&variables, &views, steps).unwrap()
}

const VARIABLES: &str = "[variables]\nX = { min = -2, max = 2 }\nY = [0.5, 1, 3]\nZ = [true, false]\nC = ['red', 'rose', 'tan']\n";

/// One state, as the facts of a rule: the rule evaluator is the judge of what a constraint means.
struct State([String; 4]);

impl Lookup for State {
    fn fact(&self, _: When, key: &Key) -> Result<Option<Value>> {
        self.0["XYZC".find(key.as_str()).unwrap()].parse().map(Some)
    }

    fn facts(&self, _: When, _: &Pattern) -> Result<Vec<(Key, Value)>> {
        Ok(Vec::new())
    }
}

fn states() -> Vec<State> {
    let state = |n: usize| {
        let x = ["-2", "-1", "0", "1", "2"][n % 5];
        State(
            [
                x,
                ["0.5", "1", "3"][n / 5 % 3],
                ["true", "false"][n / 15 % 2],
                ["\"red\"", "\"rose\"", "\"tan\""][n / 30],
            ]
            .map(String::from),
        )
    };
    (0..90).map(state).collect()
}

/// The states in which a constraint holds, as bits.
fn holds_in(constraint: &str) -> u128 {
    let rule = "XYZC"
        .chars()
        .fold(constraint.to_owned(), |rule, name| rule.replace(name, &format!("fact('{name}')")));
    let (program, key) = (Program::parse(&format!("has('X') && ({rule})")).unwrap(), "X".parse().unwrap());
    let holds = |state: &State| match program.judge(state, &AgentId::person(), &[&key]).unwrap() {
        Outcome::Holds => 1,
        Outcome::Violated(_) => 0,
        other => panic!("{constraint}: {other:?}"),
    };
    states().iter().rev().fold(0, |bits, state| bits << 1 | holds(state))
}

fn number(rng: &mut Rng, depth: u8) -> String {
    if depth == 0 {
        return rng.choice(["X", "X", "X", "Y", "Y", "1", "2", "0.5"]).unwrap().to_owned();
    }
    let (a, b) = (number(rng, depth - 1), number(rng, depth - 1));
    match rng.u8(..14) {
        0 => format!("({a} + {b})"),
        1 => format!("({a} - {b})"),
        2 => format!("({a} * {b})"),
        3 => format!("({a} / {})", rng.choice(["2", "-3", "0.5"]).unwrap()),
        4 => format!("({a} % {})", rng.choice(["2", "-3", "1.5"]).unwrap()),
        5 => format!("abs({a})"),
        6 => format!("min({a}, {b})"),
        7 => format!("max([{a}, {b}, 1])"),
        8 => format!("sum([{a}, {b}].map(v, -v))"),
        9 => format!("({} ? {a} : {b})", truth(rng, depth - 1)),
        _ => a,
    }
}

fn truth(rng: &mut Rng, depth: u8) -> String {
    let comparison = rng.choice(["<", "<=", "==", "!=", ">", ">="]).unwrap();
    match rng.u8(..if depth == 0 { 8 } else { 13 }) {
        0 => rng
            .choice(["Z", "!Z", "C.startsWith('r')", "C in ['tan', 'red']", "(Z ? C : 'tan') == 'rose'"])
            .unwrap()
            .to_owned(),
        1 => format!("C {comparison} 'rose'"),
        8 => format!("({} || {})", truth(rng, depth - 1), truth(rng, depth - 1)),
        9 => format!("!({} && {})", truth(rng, depth - 1), truth(rng, depth - 1)),
        10 => format!(
            "[X, Y, 1].{}(v, v {comparison} {})",
            rng.choice(["all", "exists", "exists_one"]).unwrap(),
            number(rng, 0)
        ),
        11 => format!("{} in [{}, 1]", number(rng, 1), number(rng, 1)),
        12 => format!("Z == ({})", truth(rng, depth - 1)),
        _ => format!("{} {comparison} {}", number(rng, depth), number(rng, depth)),
    }
}

#[test]
fn every_answer_matches_trying_each_state_with_the_rule_evaluator() {
    for_seeds(300, |rng| {
        let views: Vec<Vec<String>> =
            (0..rng.usize(1..6)).map(|_| (0..rng.usize(1..3)).map(|_| truth(rng, 2)).collect()).collect();
        let lines: String =
            views.iter().enumerate().map(|(index, view)| format!("{index} = {view:?}\n")).collect();
        let report = check(&format!("{VARIABLES}[views]\n{lines}"), limits::GLUE_STEPS);
        let fits: Vec<u128> = views
            .iter()
            .map(|view| view.iter().fold(!0, |bits, constraint| bits & holds_in(constraint)))
            .collect();
        let together =
            |views: &mut dyn Iterator<Item = usize>| views.fold(!0, |bits, view| bits & fits[view]);
        let all = together(&mut (0..views.len()));
        assert_eq!(report.glues, Some(all != 0), "{lines}");
        assert_eq!(report.pairwise, Some(fits.iter().all(|a| fits.iter().all(|b| a & b != 0))), "{lines}");
        assert_eq!(report.unique, (all != 0).then_some(all.count_ones() == 1), "{lines}");
        for state in report.state.iter().chain(&report.other_state) {
            let values = ["X", "Y", "Z", "C"].map(|name| state[name].to_string());
            assert_eq!(all >> states().iter().position(|state| state.0 == values).unwrap() & 1, 1, "{lines}");
        }
        if all != 0 {
            assert_ne!(report.state, report.other_state);
            return false;
        }
        let conflict: Vec<usize> = report.conflict.iter().map(|name| name.parse().unwrap()).collect();
        assert_eq!(
            report.witness.iter().fold(!0, |bits, stated| bits & holds_in(&stated.constraint)),
            0,
            "{lines}"
        );
        assert_eq!(together(&mut conflict.iter().copied()), 0, "{lines}");
        assert!(
            conflict
                .iter()
                .all(|&spared| together(&mut conflict.iter().copied().filter(|&view| view != spared)) != 0),
            "{lines}"
        );
        true
    });
}

#[test]
fn wide_ranges_are_solved_and_not_enumerated() {
    let ring = |last: &str| {
        let variables: String = "xyz"
            .chars()
            .map(|name| format!("beam.{name} = {{ min = 0, max = 1_000_000_000_000 }}\n"))
            .collect();
        check(
            &format!(
                "[variables]\n{variables}[views]\na = 'beam.x < beam.y'\nb = 'beam.y < beam.z'\nc = '{last}'"
            ),
            limits::GLUE_STEPS,
        )
    };
    let report = ring("beam.z < beam.x");
    assert_eq!((report.glues, report.pairwise, report.conflict.len()), (Some(false), Some(true), 3));
    let report = ring("beam.z <= 2");
    assert_eq!((report.unique, report.state.unwrap()["beam.y"].to_string()), (Some(true), "1".to_owned()));
}

#[test]
fn at_the_work_limit_the_answer_is_open_and_never_wrong() {
    let variables: String = (0..6).map(|pigeon| format!("p{pigeon} = {{ min = 1, max = 5 }}\n")).collect();
    let views: String =
        (0..6).flat_map(|a| (0..a).map(move |b| format!("v{a}{b} = 'p{a} != p{b}'\n"))).collect();
    let text = format!("[variables]\n{variables}[views]\n{views}");
    let answers: Vec<_> = (0..24).map(|power| check(&text, 1 << power)).collect();
    assert!(answers.iter().all(|report| report.glues != Some(true) && report.pairwise != Some(false)));
    assert_eq!((answers[10].glues, answers[23].glues, answers[23].conflict.len()), (None, Some(false), 15));
    assert_eq!(answers[23].steps, check(&text, 1 << 23).steps);
}

#[test]
fn a_text_that_its_variable_does_not_list_is_an_error() {
    let file = |constraint: &str| format!("{VARIABLES}[views]\na = \"{constraint}\"");
    for constraint in ["C == 'rde'", "'rde' != C", "C in ['tan', 'rde']", "Z || [1].all(n, C == 'rde')"] {
        let error = read::views("g.toml", &file(constraint)).unwrap_err().to_string();
        let column = "a = \"".len() + constraint.find("'rde'").unwrap() + 1;
        let cause = "the variable `C` has no value `rde`; did you mean `red`?";
        assert_eq!(error, format!("g.toml:7:{column}: {cause}"));
    }
    for constraint in ["C < 'rde' || C == 'red'", "['blue'].all(C, C == 'blue')", "X != 7 && Y != 7"] {
        assert_eq!(check(&file(constraint), limits::GLUE_STEPS).glues, Some(true), "{constraint}");
    }
}
