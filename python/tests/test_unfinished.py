"""Stopping with a failing check, for a reason."""

import pytest

from sameworld import BadInput, CheckFailed, Stale

CHECK = "[checks.answer]\nrun = ['grep', 'yes', 'answer.txt']\n"


def test_a_reason_is_logged_holds_once_and_is_not_done(world, project, amend):
    amend(world, CHECK)
    (project / "answer.txt").write_text("no")
    agent = world.agent("a")
    with pytest.raises(BadInput, match="reason"):
        agent.done(unfinished="")
    verdict = agent.done(unfinished="the test comes first")
    assert (verdict.decision, verdict.codes) == ("repair", ["CHECK_FAILED"])
    with pytest.raises(CheckFailed):
        agent.done()
    agent.done(checks=[])
    assert [it["reason"] for it in world.call("status")["unfinished"]] == ["the test comes first"]

    agent.get("spec")
    world.agent("b").set("spec", 2)
    with pytest.raises(Stale):
        agent.done(unfinished="the test comes first")
    agent.get("spec")
    (project / "answer.txt").write_text("yes")
    assert agent.done(unfinished="not needed").decision == "accept"
    assert world.call("status")["unfinished"] == []
