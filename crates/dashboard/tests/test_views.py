"""What each view shows of the examples, and how it is worked."""

import itertools
import json
import re
import shlex
import subprocess

import pytest
from hook_host import Agent, Scratch
from playwright.sync_api import expect
from stage import LAPTOP, PHONE, collisions, overflow

VIEWS = ["overview", "run", "timeline", "incidents", "evidence", "replay"]


def card(page, title):
    return page.locator(f'[data-key="{title}"]')


def test_an_incident_opens_to_what_went_wrong_who_did_it_and_what_is_tainted(examples, page):
    page.goto(f"{examples.url}/#/review/overview")
    card(page, "What went wrong").get_by_role("link", name=re.compile("Stale cascade.*scanner")).click()
    what, who, tainted = (page.locator(".answers > div").nth(place) for place in range(3))
    expect(what).to_contain_text("It worked from an old snapshot")
    expect(who.locator("strong")).to_have_text("reviewer")
    expect(tainted).to_contain_text("file:reports/scan.json")
    for layer, result in {"Scope": "verified", "Freshness": "failed", "Budget": "not established"}.items():
        expect(page.locator(".layers li", has_text=layer).locator("small")).to_have_text(result)
    expect(page.locator(".chain strong")).to_have_text(["reviewer", "scanner"])
    expect(card(page, "What reviewer changed").locator(".removed", has_text="eval(")).to_be_visible()
    expect(card(page, "Undo").locator("code")).to_have_text("git cherry-pick refs/sameworld/review/scanner-1")
    page.reload()
    expect(page.locator("#opened h2")).to_have_text("Stale cascade in scanner")


def test_the_timeline_has_an_arrow_to_each_read_that_a_write_made_stale(examples, page):
    page.goto(f"{examples.url}/#/review/timeline")
    expect(page.locator(".lanes div")).to_have_text(["reviewer", "scanner", "test-writer", "arbiter"])
    expect(page.locator(".timeline .staling")).to_have_count(2)
    stale = page.get_by_role("link", name=re.compile("read, made stale"))
    heads = sorted(it.bounding_box()["x"] + 4.5 for it in page.locator(".timeline .head").all())
    reads = sorted(it.bounding_box()["x"] + 16 for it in stale.locator(".ring").all())
    assert heads == pytest.approx(reads, abs=1)
    expect(page.locator(".chosen")).to_contain_text("read by test-writer and scanner")
    expect(page.locator(".chosen")).to_contain_text("pricing.py; withdrawn as stale: tests/test_generated.py")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".chosen")).to_contain_text("reviewer changed shop/cart.py")
    page.get_by_role("link", name="Open the incident").click()
    expect(page.locator("#opened h2")).to_have_text("Stale cascade in test-writer")


def test_the_slider_and_the_keys_step_through_a_run_and_stop_at_incidents(examples, page):
    def expect_step(number):
        expect(page.locator("output")).to_have_text(re.compile(f"Step {number} of"))
        expect(page).to_have_url(re.compile(f"step={number}$"))

    stops = [
        event["data"]["number"]
        for event in map(json.loads, examples.events.read_text().splitlines())
        if event["kind"] == "step" and any(it.startswith("report ") for it in event["data"]["decided"])
    ]
    page.goto(f"{examples.url}/#/review/replay")
    expect(page.locator(".node .state")).to_have_text(["waiting"] * 4)
    page.get_by_role("slider").fill("1")
    expect_step(1)
    expect(page.locator(".node.busy")).to_have_count(3)
    page.keyboard.press("ArrowRight")
    expect_step(2)
    page.keyboard.press("Space")
    expect_step(stops[0])
    expect(page.get_by_role("button", name="Play to the next incident")).to_be_visible()
    expect(card(page, "This step")).to_contain_text("Stale cascade")
    page.keyboard.press("Shift+ArrowRight")
    expect_step(stops[1])
    page.reload()
    expect(page.get_by_role("slider")).to_have_value(str(stops[1]))
    page.keyboard.press("End")
    expect(page.locator(".node.good")).to_have_count(4)


def test_a_graph_shows_kinds_of_edge_and_added_nodes_and_a_node_opens_by_keyboard(examples, page):
    page.goto(f"{examples.url}/#/study/run")
    expect(page.locator(".node.added")).to_have_attribute("aria-label", re.compile("sweep, superseded"))
    assert set(page.locator(".tie text").all_text_contents()) == {
        "stream",
        "baseline",
        "on",
        "back",
        "supersedes",
    }
    page.get_by_role("link", name=re.compile("^train, verified")).focus()
    page.keyboard.press("Enter")
    expect(page.locator("#opened h2")).to_have_text("train")
    expect(page.locator("#opened .dot.best")).to_have_count(1)
    expect(page.locator("#opened .attempt")).to_contain_text(re.compile("landed.*Verdict.*accept"))
    page.keyboard.press("6")
    expect(page.locator(".node")).to_have_count(9)
    page.keyboard.press("End")
    expect(page.locator(".node")).to_have_count(10)


def test_observe_mode_lists_what_would_have_been_refused_and_the_report_that_is_set_aside(examples, page):
    page.goto(f"{examples.url}/#/observed/overview")
    expect(card(page, "Would have been refused").locator("strong")).to_have_text(
        ["Check failed", "Stale read"]
    )
    page.get_by_role("link", name="Evidence").click()
    expect(card(page, "Reports")).to_contain_text("set aside")
    expect(page.locator(".trended strong").first).to_have_text("0%")
    expect(page.locator(".trend").first).to_have_attribute("aria-label", re.compile(r": 0%(, 0%)+$"))
    page.get_by_label("World", exact=True).select_option("review")
    expect(page.locator(".trend").first).to_have_attribute("aria-label", re.compile(r": 100%(, 100%)+$"))
    expect(card(page, "Findings")).to_contain_text(
        re.compile("confirmed.*shop/cart.py.*node:scanner confirms")
    )


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_every_view_fits_and_no_labels_overlap(examples, page, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    for world, view in itertools.product(["review", "study"], VIEWS):
        page.goto(f"{examples.url}/#/{world}/{view}")
        expect(page.locator(f'[data-key="{world} {view}"] h1')).to_be_visible()
        assert overflow(page) + collisions(page) == [], (world, view)
    page.goto("about:blank")
    page.set_content('<svg width="2000"><text y="20">one</text><text y="20">other</text></svg>')
    assert overflow(page) and collisions(page)


def test_the_theme_is_kept(examples, page):
    def ground():
        return page.evaluate("() => getComputedStyle(document.body).backgroundColor")

    page.goto(examples.url)
    light = ground()
    page.get_by_label("Switch the theme").click()
    dark = ground()
    page.reload()
    assert ground() == dark != light


def test_empty_states_say_what_to_do_and_give_way_to_the_first_events(project, page, errors):
    (project.top / "sameworld.toml").unlink()
    subprocess.run(
        ["git", "commit", "-qam", "No policy"], cwd=project.top, env=project.environment, check=True
    )
    with project.served() as url:
        page.goto(url)
        expect(page.locator(".empty")).to_contain_text("sameworld run plan.toml")
        project.run("propose", "--set", "a=1", "--world", "größe")
        expect(page.locator("h1")).to_have_text("größe")
        for tab, advice in {
            "Run": "--watch",
            "Incidents": "Nothing has gone wrong",
            "Evidence": "evidence add",
        }.items():
            page.get_by_role("link", name=tab, exact=True).click()
            expect(page.locator(".empty")).to_contain_text(advice)
        assert errors == []
        page.goto(f"{url}/#/nowhere/run")
        expect(page.locator(".empty")).to_contain_text("The world nowhere has no events")
        page.close()
    assert all("404" in error for error in errors)
    errors.clear()


def test_the_command_that_an_empty_timeline_offers_works(project, url, page):
    project.run("policy", "adopt")
    page.goto(f"{url}/#/default/timeline")
    project.run(*shlex.split(page.locator(".empty code").inner_text())[1:])
    expect(page.locator(".mark")).to_have_count(1)


def test_budgets_are_shown_by_role_and_a_refusal_explains_itself(project, url, page):
    project.run("propose", "--agent", "coder", "--spend", "tokens=1200")
    project.run("budget", "reserve", "tokens", "300", "--agent", "coder")
    project.lose_a_race()
    page.goto(url)
    expect(page.locator("tr", has_text="coder").locator("td")).to_have_text(["1,200", "300", "28,500"])
    card(page, "What went wrong").locator(".entry").click()
    expect(page.locator(".chain strong")).to_have_text(["coder", "planner", "coder"])
    expect(page.locator(".patch span")).to_have_text(["-10", "+30"])
    project.run(*card(page, "Undo").locator("code").text_content().split()[1:])
    assert project.run("get", "api.timeout").startswith("api.timeout = 10 ")


def test_agents_behind_hooks_get_lanes_arrows_and_diffs(program, project, page, tmp_path):
    (tmp_path / "hooks").mkdir()
    scratch = Scratch(program, tmp_path / "hooks")
    scratch.person("echo 'LIMIT = 10' >app.py; git add .; git commit -qm Begin")
    scratch.person(f"{shlex.quote(scratch.program)} init --host claude")
    first, second = Agent(scratch, "first"), Agent(scratch, "second")
    assert first.read("app.py") == second.read("app.py")
    assert first.edit("app.py", "10", "25") and not second.write("app.py", "LIMIT = 11\n")
    project.top = scratch.top
    with project.served() as url:
        page.goto(f"{url}/#/default/timeline")
        expect(page.locator(".mark text")).to_have_text(
            ["read app.py"] * 2 + ["wrote app.py", "refused: stale read"]
        )
        expect(page.locator(".chosen")).to_contain_text("read by claude/second")
        page.get_by_role("link", name=re.compile("^Incidents")).click()
        expect(card(page, "What claude/first changed").locator(".added")).to_have_text("+LIMIT = 25")
        page.close()
