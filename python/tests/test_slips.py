"""A slip never switches a guard off."""

import asyncio
import contextlib
import functools
import subprocess
import sys

import pytest
from support import peek, put

from sameworld import BadInput, EffectUnsettled, OverBudget, Stale, Transaction, World
from sameworld._reads import MOST_FILES_OF_FOLDER
from sameworld._tools import TURN, Turn, holding

PAYS = """
import asyncio, os, sameworld
{opening}
world.agent("a").tool(once="invoice")(lambda: print("paid"))()
"""
OPENINGS = [
    "world = sameworld.World.open()",
    "world = asyncio.run(sameworld.AsyncWorld.open()).sync",
    "world = sameworld.World.open('state')",
]


def start(program, folder):
    folder.mkdir(exist_ok=True)
    return subprocess.run([sys.executable, "-B", program], cwd=folder, capture_output=True, text=True)


def program_in(folder, opening=OPENINGS[0]):
    folder.mkdir(exist_ok=True)
    (program := folder / "pay.py").write_text(PAYS.format(opening=opening))
    return program


@pytest.mark.parametrize("opening", OPENINGS)
def test_a_program_finds_its_policy_and_store_from_any_folder(project, tmp_path, opening):
    program = program_in(project / "bin", opening + "; world.budget('usd')")
    runs = [start(program, folder) for folder in (tmp_path / "cron", project, tmp_path)]
    assert [(run.stdout, run.stderr) for run in runs] == [("paid\n", ""), ("", ""), ("", "")]
    assert not [*(tmp_path / "cron").iterdir()]


def test_the_current_folder_counts_where_the_program_has_none_or_chose_it(project, tmp_path):
    start(program_in(tmp_path / "tools"), project)
    assert (project / ".sameworld").is_dir() and not (tmp_path / "tools/.sameworld").exists()
    for name, opening in [
        ("moved", f"os.chdir('..'); {OPENINGS[0]}"),
        ("named", "world = sameworld.World.open(folder='..')"),
    ]:
        (tmp_path / name).mkdir()
        assert start(program_in(project, opening), tmp_path / name / "inner").stdout == "paid\n"
        assert (tmp_path / name / ".sameworld").is_dir()


@pytest.mark.parametrize(
    ("rival", "has_run", "pays"),
    [
        ("other/.sameworld", False, False),
        ("sameworld.toml", False, False),
        ("other/sameworld.toml", True, False),
        ("other/sameworld.toml", False, True),
    ],
)
def test_two_candidates_are_never_resolved_in_silence(project, tmp_path, rival, has_run, pays):
    program = program_in(project)
    if has_run:
        start(program, project)
    (tmp_path / "other").mkdir()
    (tmp_path / rival).touch()
    run = start(program, tmp_path / "other")
    assert (run.stdout == "paid\n") == pays and "World.open(folder=" in run.stderr


def test_a_program_keeps_its_store_inside_a_submodule(project, tmp_path):
    program = program_in(project)
    script = """
        git() { command git -c user.name=t -c user.email=t@localhost -c protocol.file.allow=always "$@"; }
        git init -q ../lib; git -C ../lib commit -qm start --allow-empty
        git init -q; git submodule add -q "$PWD/../lib" vendor/lib; git add .; git commit -qm start
        git clone -q ../lib cloned; git worktree add -q inner
    """
    subprocess.run(["sh", "-ec", script], cwd=project, check=True)
    runs = [start(program, project / folder) for folder in ("vendor/lib", ".", "inner")]
    assert [(run.stdout, run.stderr) for run in runs] == [("paid\n", ""), ("", ""), ("", "")]
    (project / "vendor/lib/sameworld.toml").touch()
    for folder in ("cloned", "vendor/lib"):
        assert "World.open(folder=" in start(program, project / folder).stderr
    assert start(program_in(project / "vendor/lib"), project / "vendor/lib").stdout == "paid\n"


def test_an_agent_gets_the_committed_policy_and_a_person_the_file(project, monkeypatch):
    git = "git init -q; git add .; git -c user.name=t -c user.email=t@localhost commit -qm start"
    subprocess.run(git, shell=True, check=True)
    (project / "sameworld.toml").write_text("[budgets.commands]\nlimit = 99\n")
    for agent, limit in [("coder", 3), ("", 99)]:
        monkeypatch.setenv("SAMEWORLD_AGENT", agent)
        with World.open() as world:
            assert world.budget("commands")["limit"] == limit


@pytest.mark.parametrize(
    ("name", "spent"), [("Search", 1), ("serach", 1), ("research", 0), ("search_web", 0)]
)
def test_a_tool_counts_under_a_name_that_is_nearly_its_own(world, name, spent):
    def function():
        pass

    function.__name__ = name
    world.agent("a").tool(function)()
    assert world.budget("commands")["spent"] == spent


def test_a_gated_tool_counts_where_a_framework_paid_under_another_name(world, amend):
    amend(world, "[budgets.all]\nlimit = 9\ncounts = ['*']\n")

    @world.tool
    def search():
        pass

    with holding(TURN, Turn(world.agent("a"), "look_around")):
        for _ in range(3):
            search()
        with pytest.raises(OverBudget):
            search()
    assert world.budget("all")["spent"] == 0


def test_a_file_that_is_declared_as_a_fact_is_read_as_a_file(local, project):
    agent = local.agent("a")
    (project / "app.py").write_text("one")
    agent.tool(reads="{path}")(lambda path: None)("app.py")
    (project / "app.py").write_text("two")
    with pytest.raises(Stale):
        agent.set("review", "fine")

    put(local, "app.py", 1)
    other = local.agent("b")
    other.tool(reads="{path}")(lambda path: None)("app.py")
    (project / "app.py").write_text("three")
    other.set("review", "fine")


@pytest.mark.parametrize(
    ("reads", "is_stale"),
    [
        *[(slip, True) for slip in ("beam.lenght", "beam_length", "Beam.length", "src")],
        *[(slip, True) for slip in ("file:scr/a.py", "file:src/A.py", "File:src/a.py", "file: src/a.py")],
        *[(other, False) for other in ("beam.width", "beam.length2", "file:src/b.py")],
    ],
)
def test_a_read_that_names_nothing_stands_for_what_it_nearly_names(local, project, reads, is_stale):
    (project / "src").mkdir()
    (project / "src/a.py").write_text("one")
    (project / "src/a.pyc").write_bytes(b"\xff")
    put(local, "beam.length", 1)
    agent = local.agent("a")
    agent.tool(reads=reads)(lambda: None)()
    put(local, "beam.length", 2)
    (project / "src/a.py").write_text("two")
    with pytest.raises(Stale) if is_stale else contextlib.nullcontext():
        agent.set("review", "fine")


def test_a_folder_that_is_too_large_to_read_is_an_error(local, project):
    (project / "data").mkdir()
    for number in range(MOST_FILES_OF_FOLDER):
        (project / f"data/{number}").touch()
    tool = local.agent("a").tool(reads="data")(lambda: "ran")
    assert tool() == "ran"
    (project / "data/more").touch()
    with pytest.raises(BadInput, match="over 200 files"):
        tool()


def test_a_placeholder_in_another_syntax_is_an_error(local):
    for key in ("pay-{{invoice}}", "{{ invoice }}", "pay-$invoice", "%(invoice)s", "pay-<invoice>", "pay-%s"):
        with pytest.raises(BadInput, match="write {invoice}"):
            local.tool(once=key)(lambda invoice: None)
    for key in ("pay-invoice", "${invoice}", "$invoices", "{{{invoice}}}"):
        assert local.agent("a").tool(once=key)(lambda invoice: invoice)(1) == 1


class Order:
    id = 7


@pytest.mark.parametrize(
    "options", [{"once": "pay-{order}"}, {"once": lambda order: f"pay-{[order]}"}, {"reads": "{order}"}]
)
def test_a_key_with_an_objects_address_is_an_error(local, options):
    paid = []

    def search(order):
        paid.append(order)

    with pytest.raises(BadInput, match="address"):
        local.agent("a").tool(**options)(search)(Order())
    assert not paid and local.budget("commands")["spent"] == 0
    pay = local.agent("a").tool(once="pay at 0x1f-{order.id}")(search)
    pay(Order())
    pay(Order())
    assert len(paid) == 1


def logged(function, run=lambda result: result):
    return functools.wraps(function)(lambda: run(function()))


def test_an_effect_that_a_plain_decorator_has_not_run_is_not_done(local):
    once, paid = local.agent("a").tool(once="invoice"), []

    async def pay():
        paid.append(1)

    def pay_each():
        yield paid.append(1)

    for function in (pay, pay_each):
        with pytest.raises(BadInput, match="before its work was done"):
            once(logged(function))()
    assert not paid
    for _ in range(2):
        once(logged(pay, asyncio.run))()
    assert paid == [1]


def test_an_effect_that_returns_unfinished_work_may_have_happened(local):
    pay = local.agent("a").tool(once="invoice")(lambda: asyncio.sleep(0))
    with pytest.raises(BadInput, match="before its work was done"):
        pay()
    with pytest.raises(EffectUnsettled):
        pay()


def test_a_coroutine_under_a_plain_decorator_runs_inside_its_call(local):
    @local.agent("a").tool
    @logged
    async def note():
        Transaction.current().set("note", 1)
        return "noted"

    assert asyncio.run(note()) == "noted" and peek(local, "note") == 1


@pytest.mark.parametrize("key", ["pay", "pay-$invoce", "pay-{{invoce}}"])
def test_a_key_that_names_no_argument_does_not_answer_for_other_arguments(world, key):
    paid = []

    def pay(invoice, order):
        paid.append(invoice)
        return f"paid {invoice}"

    gated = world.agent("a").tool(once=key)(pay)
    assert [gated(7, Order()), gated(order=Order(), invoice=7)] == ["paid 7"] * 2
    with pytest.raises(BadInput, match="other arguments.*{invoice}"):
        gated(8, Order())
    # A function says that one key is meant for all calls.
    assert world.agent("a").tool(once=lambda *_: key.format())(pay)(8, Order()) == "paid 7"
    with pytest.raises(BadInput, match="an `f`"):
        world.agent("a").tool(once=lambda invoice, order: "pay-{invoice}")(pay)(8, Order())
    assert paid == [7]
