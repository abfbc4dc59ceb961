use super::*;

/// Each fact with its value before and after.
const FACTS: &[(&str, Option<&str>, Option<&str>)] = &[
    ("alloc.a", Some("0.1"), Some("0.1")),
    ("alloc.b", None, Some("0.2")),
    ("cap", Some("0.3"), Some("0.3")),
    ("order", None, Some(r#"{"items":[3,4],"paid":false}"#)),
    ("owner.ann", None, Some("1")),
    ("status", Some(r#""draft""#), Some(r#""done""#)),
];

struct Table;

impl Lookup for Table {
    fn fact(&self, when: When, key: &Key) -> Result<Option<Value>> {
        Ok(self.facts(when, &key.as_str().parse()?)?.pop().map(|(_, value)| value))
    }

    fn facts(&self, when: When, pattern: &Pattern) -> Result<Vec<(Key, Value)>> {
        let rows = FACTS.iter().filter(|row| pattern.matches(row.0));
        let values = rows.filter_map(|&(key, before, after)| {
            Some((key, if when == When::Before { before } else { after }?))
        });
        values.map(|(key, value)| Ok((key.parse()?, value.parse()?))).collect()
    }
}

fn judge_change(source: &str, changed: &str) -> Outcome {
    let program = Program::parse(source).unwrap();
    program.judge(&Table, &"ann".parse().unwrap(), &[&changed.parse().unwrap()]).unwrap()
}

fn judge(source: &str) -> (String, Outcome) {
    let source = format!("has('cap') && ({source})");
    let outcome = judge_change(&source, "cap");
    (source, outcome)
}

#[test]
fn true_rules_hold_and_their_negations_do_not() {
    for source in [
        "sum(facts('alloc.*')) == fact('cap') && sum(old_facts('alloc.*')) == 0.1",
        "1 / 3 * 3 == 1 && 7 % 4 == 3 && 2 + 3 * 4 == 14 && 10 - 2 - 3 == 5 && -2 < 1e-3",
        "fact('status') in {'draft': ['review', 'done']}[old('status')]",
        "has('alloc.b') && !had('alloc.b') && old('alloc.b') == null",
        "keys('alloc.*') == ['alloc.a', 'alloc.b'] && keys('alloc.*').all(k, fact(k) > 0)",
        "fact('order').items.map(n, n * 2).filter(n, n > 6) == [8]",
        "fact('order').items.exists_one(n, n == 3) && fact('order').exists(name, name == 'paid')",
        "has(fact('order').paid) && !has(fact('order').sent) && !has(fact('none').sent)",
        "min(fact('order').items) == 3 && max(1, 5, 2) == 5 && abs(-2) == 2 && size('né') == 2",
        "agent.startsWith('a') && agent.endsWith('n') && agent.contains('nn') && 'a' < 'b'",
        "(fact('order').paid ? 1 : 2) == 2 // a comment\n",
        "fact('none') > 1 || true",
    ] {
        assert!(matches!(judge(source).1, Outcome::Holds), "{source}");
        assert!(matches!(judge(&format!("!({source})")).1, Outcome::Violated(_)), "{source}");
    }
}

#[test]
fn a_violation_points_at_the_false_part_with_its_values() {
    for (rule, place, message) in [
        ("true && sum(facts('alloc.*')) < 0.25", "sum(facts('alloc.*')) < 0.25", "0.3 < 0.25 is false"),
        (
            "keys('alloc.*').all(k, fact(k) < 1 / 6)",
            "fact(k) < 1 / 6",
            "for k = \"alloc.b\", 0.2 < 1/6 is false",
        ),
    ] {
        let (source, Outcome::Violated(fault)) = judge(rule) else { panic!("{rule} was not violated") };
        assert_eq!((&source[fault.span], fault.message.as_str()), (place, message));
    }
}

#[test]
fn a_rule_that_cannot_be_evaluated_points_at_the_cause() {
    let digits = "[0,1,2,3,4,5,6,7,8,9]";
    let endless = format!("{digits}.all(a, ").repeat(8) + "true" + &")".repeat(8) + " || true";
    for (rule, place, cause) in [
        ("1 < fact('none')", Some("fact('none')"), "expected a number, found null"),
        ("1 / (2 - 2) > 0", Some("2 - 2"), "division by zero"),
        ("fact('order').sent", Some("fact('order').sent"), "has no \"sent\""),
        ("sum(facts('status')) > 0", Some("facts('status')"), "expected a number"),
        ("fact('cap')", Some("fact('cap')"), "expected true or false"),
        ("1e400 * 1e400 * 1e400 * 1e400 > 0", None, "overflows"),
        (&endless, None, "steps"),
    ] {
        let (source, Outcome::Broken(fault)) = judge(rule) else { panic!("{rule} was evaluated") };
        assert!(fault.message.contains(cause), "{rule}: {}", fault.message);
        assert!(place.is_none_or(|place| place == &source[fault.span]), "{rule}");
    }
}

#[test]
fn syntax_errors_point_at_their_place() {
    for (source, place, cause) in [
        ("fact('a') = 1", "=", "unexpected"),
        ("summ([1]) > 0", "summ", "unknown function"),
        ("cap > 1", "cap", "unknown name"),
        ("fact('a.*') > 1", "'a.*'", "one key"),
        ("fact('a', 1)", "fact('a', 1)", "arguments"),
        ("fact('a') >", "", "end of the rule"),
        ("fact('é) > 1", "'é) > 1", "closing quote"),
    ] {
        let fault = Program::parse(source).unwrap_err();
        assert!(fault.message.contains(cause), "{source}: {}", fault.message);
        assert_eq!(&source[fault.span], place);
    }
    for source in ["(".repeat(2000), "!".repeat(2000), "1+".repeat(2000) + "1", "[".repeat(2000)] {
        assert!(Program::parse(&source).unwrap_err().message.contains("nested"));
    }
}

#[test]
fn a_rule_runs_only_for_facts_that_it_mentions() {
    let runs = |source, changed| !matches!(judge_change(source, changed), Outcome::Unaffected);
    assert!(runs("size(facts('alloc.*')) > 9", "alloc.c"));
    assert!(!runs("size(facts('alloc.*')) > 9", "cap"));
    assert!(runs("fact('owner.' + agent) > 9", "owner.ann"));
    assert!(!runs("fact('owner.' + agent) > 9", "owner.bob"));
    assert!(!runs("keys('alloc.*').all(k, fact(k) > 9)", "cap"));
}
