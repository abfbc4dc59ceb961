//! A `read` or a `target` that would have no effect.

use super::error;
use crate::support::{Project, nodes};

fn project() -> Project {
    let project = Project::new();
    project.write("source/src/app.py", "old\n");
    project.write("source/README.md", "");
    project.write("source/reports/.gitkeep", "");
    project
}

fn scanner(name: &str, read: &str) -> (String, String) {
    (
        format!("cp src/app.py reports/{name}"),
        format!("derived = true\nwrite = 'reports/{name}'\nread = {read}"),
    )
}

#[test]
fn a_slip_in_read_leaves_no_stale_result() {
    for (read, seen) in [
        ("'scr/**'", "new"),
        ("'*.py'", "new"),
        ("'source/src'", "new"),
        ("['lib/**', 'README.md']", "new"),
        ("['setup.cfg', 'README.md']", "old"),
        ("'{reports/.git*,scr/**}'", "new"),
        ("['src/app.pyy', 'README.md']", "new"),
        ("'{README.md,setup.cfg}'", "old"),
        ("'src/*.{py,pyi}'", "new"),
        ("'{reports/.git*,src/web_*}'", "new"),
        ("'*.{md,rst}'", "old"),
        ("['*.md', '*.rst']", "old"),
        ("['**/*.md', '**/*.pyy']", "new"),
        ("'README.md'", "old"),
    ] {
        let (project, a, b) = (project(), scanner("a", read), scanner("b", read));
        let fix = "await_landings a; await_landings b; echo new > src/app.py";
        project.plan("", &[("a", &a.0, &a.1), ("b", &b.0, &b.1), ("fix", fix, "")]);
        project.run(0);
        assert_eq!(project.shell("cat out/tree/reports/[ab]"), format!("{seen}\n{seen}"), "{read}");
    }
}

#[test]
fn a_read_of_what_an_earlier_node_makes_is_held_against_what_it_made() {
    for (made, exit) in [("made", 0), ("built", 1)] {
        let (project, (script, settings)) = (project(), scanner("a", "'made/**'"));
        let (maker, settings) =
            (format!("mkdir {made}; touch {made}/it"), format!("{settings}\nafter = 'maker'"));
        let fix = "await_landings a; echo new > src/app.py";
        project.plan("", &[("maker", &maker, ""), ("a", &script, &settings), ("fix", fix, "")]);
        let reply = project.call("run plan.toml --out out");
        assert_eq!(
            (reply.exit, reply.stdout.contains("`read` names made/**")),
            (exit, exit == 1),
            "{}",
            reply.stdout
        );
        assert_eq!(project.read("out/tree/reports/a"), "old\n");
    }
}

#[test]
fn an_extension_that_the_project_does_not_use_leaves_a_run_complete() {
    for (other, exit) in [("src/**/*.pyi", 0), ("src/stubs/*.pyi", 1)] {
        let (project, (script, settings)) = (project(), scanner("a", &format!("['src/**/*.py', '{other}']")));
        let fix = "await_landings a; echo new > src/app.py";
        project.plan("", &[("a", &script, &settings), ("fix", fix, "write = 'src/**'")]);
        project.run(exit);
        assert_eq!(project.read("out/tree/reports/a"), "new\n");
    }
}

#[test]
fn two_stars_inside_a_name_are_an_error_in_a_plan() {
    for key in ["read", "write"] {
        let project = project();
        project.plan("", &[("a", "true", &format!("{key} = 'src/**.py'"))]);
        let error = error(&project, "run plan.toml");
        assert!(error.contains("`src/**/*.py`") && error.contains("\"line\":7"), "{error}");
    }
}

#[test]
fn a_node_takes_the_role_of_its_name_or_else_the_default_role() {
    let project = project();
    project.write(
        "source/sameworld.toml",
        "[gate]\ndefault_role = 'guest'\n[roles.guest]\nwrite = []\n[roles.coder]\nwrite = 'src/**'",
    );
    let settings = "write = 'src/**'\nthresholds = { laps = 1 }";
    project.plan("", &[("coder", "touch src/a", settings), ("other", "touch src/b", settings)]);
    let summary = project.run(1);
    assert!(summary.to_string().contains("the role guest allows nothing"), "{summary}");
    assert_eq!(project.shell("ls out/tree/src"), "a\napp.py");
}

#[test]
fn a_target_needs_no_tick() {
    let project = project();
    let script = "checkpoint 1 0.7; checkpoint 2 0.7; checkpoint 3 0.7";
    project.plan("metric = { target = 0.9 }", &[("a", script, "metrics = 'm.jsonl'")]);
    assert_eq!(nodes(&project.run(0)), ["a negative 1"]);
    project.ok("replay out/events.jsonl");
}

#[test]
fn a_target_with_no_metrics_is_an_error() {
    let target = "metric = { target = 0.9 }";
    for (head, settings, line) in [(target, "", 3), ("", target, 7)] {
        let project = project();
        project.plan(head, &[("a", "true", settings)]);
        let error = error(&project, "run plan.toml");
        assert!(error.contains("no effect") && error.contains(&format!("\"line\":{line}")), "{error}");
    }
}

#[test]
fn a_budget_that_nearly_replaces_the_policys_is_an_error() {
    let project = project();
    project.write("source/sameworld.toml", "[budgets.calls]\nlimit = 100");
    project.plan("[budgets.Calls]\nlimit = 1", &[("a", "true", "")]);
    assert!(error(&project, "run plan.toml").contains("write `calls`"));
}

#[test]
fn a_target_that_was_never_judged_ends_the_lap() {
    let line = |figures: &str| format!(r#"echo '{{"step": 1, {figures}}}' >$SAMEWORLD_METRICS"#);
    for (script, why) in [
        ("true".to_owned(), "it wrote no step"),
        (line(r#""scroe": 0.95"#), "had `score`"),
        (line(r#""score": 0.1, "ckpt": "c""#), "no line named a `checkpoint`"),
        ("exit 7".to_owned(), "7"),
        (line(r#""score": 0.95"#), ""),
        ("checkpoint 1 0.1".to_owned(), ""),
    ] {
        let project = project();
        let settings = "metrics = 'm.jsonl'\nthresholds = { laps = 1 }";
        project.plan("metric = { target = 0.9 }", &[("a", &script, settings)]);
        let summary = project.run(i32::from(!why.is_empty()));
        assert!(summary["incidents"][0]["message"].as_str().unwrap_or_default().contains(why), "{summary}");
        project.ok("replay out/events.jsonl");
    }
}
