import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import peek, put, viewed_rows

from sameworld import BadInput, EffectUnsettled, NotJSON, OverBudget, Stale, Transaction, World, retry


def balance_tools(agent):
    @agent.tool
    def look():
        return Transaction.current().get("balance", 0)

    @agent.tool
    def replace(balance):
        old = Transaction.current().get("balance")
        Transaction.current().set("balance", balance)
        return old

    return look, replace


def test_what_one_call_read_binds_the_next_even_if_that_reads_again(world):
    look, replace = balance_tools(world.agent("a"))
    seen = look()
    put(world, "balance", 50)
    for _ in range(2):
        with pytest.raises(Stale):
            replace(seen + 10)
    replace(look() + 10)
    replace(70)
    assert (peek(world, "balance"), viewed_rows()) == (70, 1)


def test_a_read_that_was_overtaken_during_its_call_is_stale_afterwards(world):
    agent = world.agent("a")

    @agent.tool
    def slow_look(pattern):
        facts = Transaction.current().list(pattern)
        put(world, "seat.1", len(facts))
        return facts

    for _ in ("a new match", "a changed one"):
        slow_look("seat.*")
        with pytest.raises(Stale):
            agent.set("count", 0)
        agent.forget()


def test_of_two_parallel_calls_by_one_agent_one_commits(world):
    both_have_read = threading.Barrier(2)

    @world.agent("a").tool
    def add(amount):
        balance = Transaction.current().get("balance", 0)
        both_have_read.wait(60)
        Transaction.current().set("balance", balance + amount)
        return amount

    with ThreadPoolExecutor() as threads:
        calls = [threads.submit(add, amount) for amount in (1, 10)]
    winner, loser = sorted(calls, key=lambda call: call.exception() is not None)
    assert isinstance(loser.exception(), Stale)
    assert peek(world, "balance") == winner.result()


def test_a_call_is_paid_for_before_it_runs_and_a_stale_view_does_not_stop_it(world):
    agent, runs = world.agent("a"), []

    @agent.tool(spend=lambda pages=1: {"usd": pages * 10})
    def search(pages=1):
        runs.append(pages)

    agent.get("x")
    put(world, "x", 1)
    search()
    with pytest.raises(OverBudget, match="usd"):
        search(pages=10)
    search(2)
    search(3)
    with pytest.raises(OverBudget, match="commands"):
        search()
    assert (runs, world.budget("usd")["spent"]) == ([1, 2, 3], 60)


def test_declared_reads_are_recorded_and_a_fresh_tool_needs_them_to_hold(local, project):
    agent = local.agent("a")
    show = agent.tool(reads=["file:{path}", "mode"])(lambda path: (project / path).read_text())
    deploy = agent.tool(fresh=True)(lambda: "deployed")
    (project / "app.py").write_text("one")
    for change in [lambda: (project / "app.py").write_text("two"), lambda: put(local, "mode", 2)]:
        show("app.py")
        assert deploy() == "deployed"
        change()
        with pytest.raises(Stale):
            deploy()


def payment(agent, runs, outcome=None, **options):
    @agent.tool(once="invoice-{invoice}", spend={"usd": 30}, **options)
    def pay(invoice):
        runs.append(invoice)
        return outcome() if outcome else {"receipt": len(runs)}

    return pay


def time_out():
    raise TimeoutError


def test_an_effect_runs_and_is_charged_once_a_key(world):
    runs = []
    first, second = (payment(world.agent(name), runs) for name in "ab")
    assert [first(7), second(invoice=7), second(8)] == [{"receipt": 1}, {"receipt": 1}, {"receipt": 2}]
    first(9)
    with pytest.raises(OverBudget):
        first(10)
    assert (runs, first(7)) == ([7, 8, 9], {"receipt": 1})


def test_a_failed_effect_is_unknown_until_somebody_finds_out(world):
    runs = []
    pay = payment(world.agent("a"), runs, time_out)
    with pytest.raises(TimeoutError):
        pay(7)
    with pytest.raises(EffectUnsettled, match="may or may not") as error:
        pay(7)
    assert (error.value.status, runs) == ("unknown", [7])
    world.call("effect/complete", key="invoice-7", result="it went through")
    assert pay(7) == "it went through"


def test_an_exception_that_proves_nothing_happened_frees_the_key(world):
    runs = []
    with pytest.raises(TimeoutError):
        payment(world.agent("a"), runs, time_out, release_on=TimeoutError)(7)
    payment(world.agent("a"), runs)(7)
    assert runs == [7, 7]


def test_an_effect_whose_process_died_is_not_run_again(world):
    if not (pid := os.fork()):
        payment(world.agent("a"), [], lambda: os._exit(0))(7)
    os.waitpid(pid, 0)
    with pytest.raises(EffectUnsettled) as error:
        payment(world.agent("b"), [], time_out)(7)
    assert error.value.status == "in_flight"


def test_an_effect_needs_a_fresh_view(world):
    agent, runs = world.agent("a"), []
    agent.get("price")
    put(world, "price", 5)
    with pytest.raises(Stale):
        payment(agent, runs)(7)
    agent.get("price")
    payment(agent, runs)(7)
    assert runs == [7]


def test_an_effect_that_happened_is_done_whatever_follows(world):
    agent, runs = world.agent("a"), []
    with pytest.raises(NotJSON, match="invoice-1 is done"):
        payment(agent, runs, object)(1)
    put(world, "taken", 1)
    with pytest.raises(Stale, match="was carried out"):
        retry(payment(agent, runs, lambda: Transaction.current().set("taken", 2)))(2)
    assert [payment(agent, runs)(invoice) for invoice in (1, 2)] == [None, None]
    assert runs == [1, 2]


def test_a_mistake_in_the_decorator_shows_at_once(local):
    for options, function, cause in [
        ({"once": "invoice-{invoce}"}, lambda invoice: 0, "`invoce`, which is no parameter"),
        ({"reads": "file:{}"}, lambda path: 0, "no parameter"),
        ({"once": "invoice"}, lambda invoice: 0, "would count as the same"),
        ({"once": True}, lambda: 0, "the key of an effect"),
        ({"spend": 5}, lambda: 0, "an amount for each budget"),
        ({"ttl": [5]}, lambda: 0, "a number of seconds"),
        ({}, lambda: (yield), "generator"),
        ({}, object(), "right above the function"),
    ]:
        with pytest.raises(BadInput, match=cause):
            local.tool(**options)(function)
    with pytest.raises(BadInput, match="no transaction is current"):
        Transaction.current()


def test_any_number_of_notices_wait_for_the_brief(local):
    agent, keys = local.agent("a"), [f"key.{number:03}" for number in range(120)]
    for start in range(0, len(keys), 20):
        part = keys[start : start + 20]
        agent.propose(set=dict.fromkeys(part, 1), keep=part)
        agent.forget()
    for start in range(0, len(keys), 20):
        local.agent("b").list()
        local.agent("b").propose(set=dict.fromkeys(keys[start : start + 20], 2))
        agent.reserve("usd", 1)
    assert [re.search(r"key\.\d+", it["message"])[0] for it in agent.brief()["notices"]] == keys


def test_a_notice_outlasts_the_program_that_did_not_see_it():
    with World.open() as world:
        agent = world.agent("a")
        agent.propose(set={"mode": "safe"}, keep=["mode"])
        agent.forget()
        put(world, "mode", "fast")
        agent.reserve("usd", 1)
    with World.open() as world:
        assert len(world.agent("a").brief()["notices"]) == 1


def test_a_notice_that_came_with_a_verdict_that_nobody_sees_waits_for_the_brief(world):
    agent = world.agent("a")
    note = agent.tool(lambda: Transaction.current().spend("usd", 1))
    for step in (note, lambda: payment(agent, [])(7), lambda: agent.reserve("usd", 1)):
        agent.get("mode")
        agent.propose(set={"mode": "safe"}, keep=["mode"])
        agent.forget()
        put(world, "mode", "fast")
        step()
        assert [len(agent.brief()["notices"]) for _ in range(2)] == [1, 0]
