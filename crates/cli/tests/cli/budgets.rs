//! Limits, quotas, transfers and holds.

use crate::support::Project;

const ESCROW: &str = r#"
[roles.executor]
agents = ["exec*"]
[budgets.commands]
limit = 20
quotas = { planner = 4, executor = 12 }
"#;

pub fn figures(project: &Project, budget: &str) -> [String; 4] {
    let statement = project.ok(&format!("budget show {budget}"));
    ["limit", "spent", "held", "remaining"].map(|field| statement[field].as_str().unwrap().to_owned())
}

#[test]
fn amounts_add_up_exactly() {
    let project = Project::with_policy("[budgets.money]\nlimit = '0.30'");
    project.ok("propose --agent a --spend money=0.1");
    project.refused("propose --agent b --spend money=0.200000000001", "reject", &["BUDGET_EXCEEDED"]);
    project.ok("propose --agent b --spend money=0.1 --spend money=0.1");
    assert_eq!(figures(&project, "money"), ["0.3", "0.3", "0", "0"]);
}

#[test]
fn a_quota_is_safe_from_everybody_else() {
    let project = Project::with_policy(ESCROW);
    project.ok("propose --agent exec-1 --spend commands=7");
    project.refused("propose --agent exec-2 --spend commands=6", "reject", &["QUOTA_EXCEEDED"]);
    project.ok("propose --agent exec-2 --spend commands=5");
    project.ok("propose --agent guest-1 --spend commands=4");
    project.refused("propose --agent guest-2 --spend commands=1", "reject", &["QUOTA_EXCEEDED"]);
    project.ok("propose --agent planner/session --spend commands=4");
    assert_eq!(figures(&project, "commands"), ["20", "20", "0", "0"]);
}

#[test]
fn a_transfer_moves_only_what_its_giver_has_left() {
    let project = Project::with_policy(ESCROW);
    project.ok("propose --agent planner --spend commands=1");
    project.refused(
        "budget transfer commands 4 --to executor --agent planner",
        "reject",
        &["QUOTA_EXCEEDED"],
    );
    project.refused(
        "budget transfer commands 1 --from planner --to executor --agent exec",
        "reject",
        &["SCOPE_VIOLATION"],
    );
    project.ok("budget transfer commands 3 --to executor --agent planner");
    project.ok("budget transfer commands 1 --from unassigned --to executor");
    project.ok("propose --agent exec --spend commands=16");
    project.refused("propose --agent planner --spend commands=1", "reject", &["QUOTA_EXCEEDED"]);

    project.expect(2, "budget reset commands --agent exec");
    assert_eq!(project.ok("budget reset commands")["quotas"]["planner"]["remaining"], "4");
    project.ok("log verify");
}

#[test]
fn a_hold_is_settled_or_released_once_by_its_owner() {
    let project = Project::with_policy("[budgets.tokens]\nlimit = 100");
    let reserve = |line: &str| {
        project.ok(&format!("budget reserve tokens {line}"))["hold"]["id"].as_str().unwrap().to_owned()
    };
    let (first, second) = (reserve("60 --agent a --id call-1"), reserve("30 --agent b"));
    assert_eq!(reserve("60 --agent a --id call-1"), first);
    assert_eq!(figures(&project, "tokens"), ["100", "0", "90", "10"]);
    project.refused("propose --agent c --spend tokens=11", "repair", &["BUDGET_EXCEEDED"]);

    project.expect(2, &format!("budget release {first} --agent b"));
    project.ok(&format!("budget settle {first} 45.5 --agent a"));
    project.ok(&format!("budget settle {first} 45.5 --agent a"));
    project.expect(2, &format!("budget settle {first} 1 --agent a"));
    project.expect(2, &format!("budget release {first} --agent a"));
    project.ok(&format!("budget release {second} --agent b"));
    assert_eq!(figures(&project, "tokens"), ["100", "45.5", "0", "54.5"]);

    let third = reserve("1 --agent c --id call-2");
    project.ok(&format!("budget release {third} --agent c"));
    project.expect(2, "budget reserve tokens 1 --agent c --id call-2");
}

#[test]
fn spends_validate_the_view_and_settlements_do_not() {
    let project = Project::with_policy("[budgets.tokens]\nlimit = 100");
    project.ok("get plan --agent a");
    project.ok("propose --agent b --spend tokens=1");
    let hold = project.ok("budget reserve tokens 5 --agent a")["hold"]["id"].clone();
    project.change("b", "plan", "2");
    for line in ["propose --spend tokens=1", "budget reserve tokens 1", "effect claim send"] {
        project.refused(&format!("{line} --agent a"), "repair", &["STALE_READ"]);
    }
    project.ok(&format!("budget settle {hold} --agent a"));
    assert_eq!(figures(&project, "tokens"), ["100", "6", "0", "94"]);
}
