//! Misspelt roles, agents, quotas and facts, and patterns in another tool's syntax.

use super::error;
use crate::support::{Project, codes};

const NETWORK: &str = "[coherence.units]\nkind = 'translations'\nprefix = 'unti.'";

#[test]
fn a_name_that_is_nearly_right_still_guards() {
    let role = |name: &str, agents: &str| format!("[roles.{name}]\n{agents}\nwrite = ['fact:tests.*']");
    let quota = |holder: &str| format!("[budgets.calls]\nlimit = 20\nquotas = {{ {holder} = 4 }}");
    let rule = |require: &str| format!("[[rules]]\nname = 'r'\nrequire = '{require}'");
    let cap = |pattern: &str| rule(&format!("sum(facts(\"{pattern}\")) <= 9"));
    let (contact, intern) =
        (rule("fact(\"contact\") > 0"), rule("agent != \"intren\" || fact(\"price\") < 10"));
    let wide_default =
        format!("[gate]\ndefault_role = 'all'\n[roles.all]\nwrite = 'fact:*'\n{}", role("tester", ""));
    let narrow_default =
        format!("[gate]\ndefault_role = 'all'\n[roles.all]\nwrite = []\n{}", role("tester", ""));
    let required = format!("[gate]\nrequire = 'scope'\n{}", role("tester", ""));
    for (policy, call, refusal) in [
        (role("Tester", ""), "tester --set price=0", "SCOPE_VIOLATION"),
        (role("testers", ""), "tester/session --set price=0", "SCOPE_VIOLATION"),
        (role("qa", "agents = ['testr*']"), "tester-1 --set price=0", "SCOPE_VIOLATION"),
        (role("tester", ""), "tetser --set price=0", "SCOPE_VIOLATION"),
        (wide_default, "tetser --set price=0", "SCOPE_VIOLATION"),
        (narrow_default, "tetser --set tests.a=0", "SCOPE_VIOLATION"),
        (required, "tetser --set tests.a=0", "LAYER_REQUIRED"),
        (role("tester", ""), "tetser --set tests.a=0", ""),
        (role("coder", ""), "codex --set price=0", ""),
        (role("tester", "") + "\n[roles.testers]", "testers --set price=0", ""),
        (quota("planer"), "planner --spend calls=5", "QUOTA_EXCEEDED"),
        (quota("planner"), "Planner --spend calls=5", "QUOTA_EXCEEDED"),
        (quota("worker1"), "worker2 --spend calls=5", ""),
        (rule("fact(\"stok\") >= 0"), "a --set stock=-1", "RULE_ERROR"),
        (rule("fact(\"stock\") >= 0"), "a --set Stock=-1", "RULE_ERROR"),
        (rule("sum(facts(\"aloc.*\")) <= 9"), "a --set alloc.a=10", "RULE_ERROR"),
        (rule("sum(facts(\"alloc.*\")) <= 9"), "a --set alloc_total=10", ""),
        (rule("fact(\"stock\") >= 0"), "a --set stocks=-1", ""),
        (rule("fact(\"form\") >= 0"), "a --set form=1 --set from=-1", ""),
        (cap("alloc_*"), "a --set alloc.a=10", "RULE_ERROR"),
        (cap("alloc/*"), "a --set alloc.a=10", "RULE_ERROR"),
        (cap("alloc"), "a --set alloc.a=10", "RULE_ERROR"),
        (cap("alloc."), "a --set alloc.a=10", "RULE_ERROR"),
        (cap("allocs.*"), "a --set alloc.a=10", "RULE_ERROR"),
        (cap("allocs.*"), "a --set alloc.a=9", ""),
        (rule("fact(\"order.totall\") <= 9"), "a --set order.total=10", "RULE_ERROR"),
        (rule("fact(\"order.tota\") <= 9"), "a --set order.total=10", "RULE_ERROR"),
        (rule("fact(\"test.failed\") == 0"), "a --set tests.failed=3", "RULE_ERROR"),
        (rule("fact(\"ci.tests.failed\") == 0"), "a --set ci.test.failed=3", "RULE_ERROR"),
        (rule("fact(\"test.failed\") == 0"), "a --set tests.failed=0", ""),
        (rule("fact(\"test.failed\") == 0"), "a --set tests.passed=3", ""),
        (rule("fact(\"llm.mode\") == \"chat\""), "a --set llm.model=true", ""),
        (
            contact.clone() + "\n[[rules]]\nname = 's'\nrequire = 'has(\"contract\")'",
            "a --set contract=0",
            "",
        ),
        (
            contact.clone() + "\n[[rules]]\nname = 's'\nrequire = 'size(keys(\"*\")) < 9'",
            "a --set contract=0",
            "RULE_ERROR",
        ),
        (contact.clone() + "\n[roles.a]\nwrite = 'fact:contract'", "a --set contract=1", ""),
        (cap("aloc.*") + "\n[roles.a]\nwrite = 'fact:alloc.*'", "a --set alloc.a=10", "RULE_ERROR"),
        (intern.clone(), "intern --set price=10", "RULE_ERROR"),
        (intern.clone(), "intern --set price=9", ""),
        (intern.clone(), "senior --set price=10", ""),
        (intern + "\n[roles.intren]", "intern --set price=10", ""),
        (NETWORK.to_owned(), "a --set unit.m=1", "RULE_ERROR"),
        (
            "[quantities.q]\nfacts = { lenght_m = 1, length_mm = 0.001 }".to_owned(),
            "a --set length_m=1",
            "RULE_ERROR",
        ),
    ] {
        let exit = i32::from(!refusal.is_empty());
        let reply = Project::with_policy(&policy).call(&format!("--json propose --agent {call}"));
        assert_eq!(
            (reply.exit, codes(&reply.json()).concat().as_str()),
            (exit, refusal),
            "{call} under {policy}"
        );
    }
}

#[test]
fn a_pattern_that_would_be_misread_is_an_error_at_its_line() {
    for (table, setting, hint) in [
        ("[roles.a]", "write = ['**', '!secrets/**']", "cannot leave anything out"),
        ("[checks.t]", "protect = ['tests/**', '**.py']\nrun = ['true']", "`**/*.py`"),
        ("[roles.a]", "agents = 'alice, bob'", "write a list"),
        ("[roles.a]", "agents = ['alice ']", "remove the space"),
        ("[budgets.b]", "counts = 'Bash,Edit'\nlimit = 1", "write a list"),
        ("[budgets.b]", "counts = ['Bash(git:*)']\nlimit = 1", "every call"),
        ("[checks.c]", "protect = ['tests/**, docs/**']\nrun = ['true']", "write a list"),
    ] {
        let error = error(&Project::with_policy(&format!("{table}\n{setting}")), "policy check");
        assert!(error.contains(hint) && error.contains("\"line\":2"), "{error}");
    }
    Project::with_policy("[roles.a]\nwrite = ['{a,b}/**', 'a,b.csv']\nagents = '{a,b}'").ok("policy check");
}
