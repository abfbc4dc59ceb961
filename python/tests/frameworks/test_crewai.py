import asyncio
import http.server
import json
import os
import sys
import threading

import pytest
from crewai import Agent, Crew, Task
from crewai.tools import tool
from support import (
    ROOT,
    SAYS_YES,
    added_lines,
    assert_surface_is_kept,
    run_example,
    run_snippets,
    viewed_rows,
)

import sameworld
from sameworld import BadInput
from sameworld.crewai import file_tools, protect

sys.path.append(str(ROOT / "examples/crewai-review"))
from scripted import ScriptedModel  # noqa: E402

MODES = ["native", "text", "async"]


def observations(script):
    """In text mode, a tool's result comes after the model's own words, and at times before the tools."""
    heard = None
    while True:
        heard = (yield script.send(heard)).partition("\n\n\nYou ONLY have access")[0]
        heard = heard.rpartition("Observation: ")[2]


def crew_of(name, script, tools, mode="native", guardrail=None, **options):
    model = ScriptedModel(model="scripted", script=observations(script), calls_natively=mode != "text")
    tools = file_tools() if isinstance(tools, str) else [tool(function) for function in tools]
    agent = Agent(role=name, goal="Work.", backstory="None.", tools=tools, llm=model, max_retry_limit=0)
    task = Task(description="Work.", expected_output="A word.", agent=agent, guardrail=guardrail)
    return Crew(agents=[agent], tasks=[task], **options)


def run_agent(mode, name, script, tools, world, **options):
    crew = crew_of(name, script, tools, mode)
    if world:
        protect(crew, world, **options)
    return (asyncio.run(crew.akickoff()) if mode == "async" else crew.kickoff()).raw


def search(words: str) -> str:
    """Search the web."""
    return "found"


def searching():
    yield "search", {"words": "x"}
    yield "finished"


def test_a_copy_of_a_crew_is_protected_and_keeps_its_own_guardrail(local):
    crew = crew_of("A long\nrole/name\n", searching(), [search], guardrail=lambda it: (True, it.raw.upper()))
    assert protect(crew, local).copy().kickoff().raw == "FINISHED"
    assert [event["agent"] for event in local.call("log", kind=["commit"])["events"]] == [
        "A long role-name"
    ] * 2
    assert local.budget("commands")["spent"] == 1


def test_a_cache_and_a_second_protection_are_errors(local):
    with pytest.raises(BadInput, match="cache"):
        protect(crew_of("ada", searching(), [search], cache=True), local)
    with pytest.raises(BadInput, match="already"):
        protect(protect(crew_of("ada", searching(), [search]), local), local)


def test_each_run_of_a_tool_that_crewai_repeats_is_paid_for(local):
    def runs_of_one_call(world):
        runs = []

        def search(words: str) -> str:
            """Search the web."""
            runs.append(words)
            raise TimeoutError

        run_agent("text", "ada", searching(), [search], world)
        return len(runs)

    assert (runs_of_one_call(None), runs_of_one_call(local), local.budget("commands")["spent"]) == (6, 3, 3)


def test_each_role_can_have_its_own_checks(local, project, amend):
    def crew():
        def coding():
            yield "too early"
            yield "edit_file", {"path": "answer.txt", "old": "no", "new": "yes"}
            yield "finished"

        parts = [crew_of("planner", ("a plan" for _ in range(4)), []), crew_of("coder", coding(), "files")]
        return Crew(agents=[it.agents[0] for it in parts], tasks=[it.tasks[0] for it in parts])

    amend(local, SAYS_YES)
    (project / "answer.txt").write_text("no")
    with pytest.raises(Exception, match="CHECK_FAILED"):
        protect(crew(), local).kickoff()
    with pytest.raises(BadInput, match="role codre; the tasks' roles are: coder, planner"):
        protect(crew(), local, checks={"codre": ["answer"]})
    assert protect(crew(), local, checks={"coder": ["answer"]}).kickoff().raw == "finished"


def test_a_coworker_works_in_its_own_role_and_leaves_no_view(local):
    heard = []

    def leading():
        yield "delegate_work_to_coworker", {"task": "Write.", "context": "None.", "coworker": "tester"}
        heard.append((yield "write_file", {"path": "notes", "text": "x"}))
        yield "finished"

    def helping():
        yield "read_file", {"path": "notes"}
        heard.append((yield "write_file", {"path": "notes", "text": "x"}))
        yield "I may not."

    lead, helper = crew_of("lead", leading(), "files"), crew_of("tester", helping(), "files")
    lead.agents[0].allow_delegation = True
    protect(Crew(agents=lead.agents + helper.agents, tasks=lead.tasks), local).kickoff()
    assert "SCOPE_VIOLATION" in heard[0]
    assert (heard[1], viewed_rows()) == ("Wrote notes.", 0)


@pytest.mark.parametrize(
    ("change", "checks", "code"),
    [("notes", [], "STALE_READ"), ("other", {"reader": ["answer"]}, "CHECK_FAILED"), ("other", [], None)],
)
def test_a_coworkers_answer_reaches_the_lead_only_if_it_is_done(local, project, amend, change, checks, code):
    def heard_by_lead(world):
        heard = []

        def leading():
            task = {"task": "Read.", "context": "None.", "coworker": "reader"}
            heard.append((yield "delegate_work_to_coworker", task))
            yield "finished"

        def helping():
            yield "look", {}
            (project / change).write_text("two")
            yield "It says one."

        def look() -> str:
            """Read the notes."""
            return (project / "notes").read_text()

        (project / "notes").write_text("one")
        lead = crew_of("lead", leading(), [search])
        helper = crew_of("reader", helping(), [world.tool(reads="file:notes")(look) if world else look])
        lead.agents[0].allow_delegation = True
        crew = Crew(agents=lead.agents + helper.agents, tasks=lead.tasks)
        (protect(crew, world, checks=checks) if world else crew).kickoff()
        return heard[0]

    amend(local, SAYS_YES)
    (project / "answer.txt").write_text("no")
    assert heard_by_lead(None) == "It says one."
    heard = heard_by_lead(local)
    assert (code in heard and "It says" not in heard) if code else heard == "It says one."
    assert viewed_rows() == 0


def test_an_answer_that_was_sent_back_passes_the_tasks_own_guardrail_again(local, project, amend):
    def script():
        yield "polite"
        yield "edit_file", {"path": "answer.txt", "old": "no", "new": "yes"}
        yield "rude"
        yield "polite again"

    amend(local, SAYS_YES)
    (project / "answer.txt").write_text("no")
    crew = crew_of("ada", script(), "files", guardrail=lambda it: ("polite" in it.raw, it.raw.upper()))
    assert protect(crew, local).kickoff().raw == "POLITE AGAIN"


def test_the_example():
    unprotected, protected = run_example("crewai-review/demo.py").split("=== protected.py ===")
    assert "WRONG  the report lists eval" in unprotected and "WRONG  the tests fail" in unprotected
    assert protected.count("is told") == 2 and "RIGHT" in protected
    assert added_lines("crewai-review") <= 10


def test_the_example_takes_a_model_by_one_setting(monkeypatch):
    asked = []

    class Api(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            choice = {
                "index": 0,
                "finish_reason": "stop",
                "message": {"role": "assistant", "content": "Fine."},
            }
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n")
            self.wfile.write(json.dumps({"id": "1", "model": "gpt-4o", "choices": [choice]}).encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Api) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        settings = {"MODEL": "openai/gpt-4o", "OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none"}
        monkeypatch.setattr(os, "environ", os.environ | settings)
        assert "Fine." in run_example("crewai-review/protected.py")
        server.shutdown()
    assert [request["model"] for request in asked] == ["gpt-4o"] * 4
    assert "edit_file" in json.dumps(asked[0]["tools"])


def test_the_public_names():
    assert_surface_is_kept(sameworld.crewai)


def test_the_manual():
    agent = crew_of("ada", searching(), [search]).agents[0]
    names = run_snippets("frameworks.md", "CrewAI", model=agent.llm)
    assert names["world"].budget("commands")["spent"] == 1


@pytest.mark.parametrize(
    ("name", "called"), [("Web Search", "web_search"), ("Búsqueda Rápida", "busqueda_rapida")]
)
def test_a_budget_counts_a_tool_once_by_its_own_name_or_by_crewais(local, amend, name, called):
    budgets = {"own": [name], "both": [called, name]}
    amend(local, "".join(f"[budgets.{it}]\nlimit = 9\ncounts = {tools}\n" for it, tools in budgets.items()))

    def script():
        yield called, {"words": "x"}
        yield "finished"

    crew = crew_of("ada", script(), [])
    crew.agents[0].tools = crew.tasks[0].tools = [tool(name)(search)]
    protect(crew, local).kickoff()
    assert [local.budget(budget)["spent"] for budget in budgets] == [1, 1]
