import asyncio
import threading
from typing import Any, TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt
from support import added_lines, assert_surface_is_kept, peek, put, run_example, run_snippets, viewed_rows

import sameworld
from sameworld import AsyncTransaction, BadInput, RuleViolated, Transaction
from sameworld.langchain import SameworldMiddleware, file_tools
from sameworld.langgraph import WorldStore, node

MODES = ["sync", "async"]


class ScriptedModel(BaseChatModel):
    script: Any
    steps: int = 0
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *arguments, **options):
        step = self.script.send(messages[-1].content if self.steps else None)
        self.steps += 1
        calls = [] if isinstance(step, str) else [{"name": step[0], "args": step[1], "id": str(self.steps)}]
        return ChatResult(
            generations=[ChatGeneration(message=AIMessage("" if calls else step, tool_calls=calls))]
        )


def callable_either_way(function):
    made = tool(function)
    made.func = made.func or (lambda **arguments: asyncio.run(function(**arguments)))
    return made


def run_agent(mode, name, script, tools, world, **options):
    tools = file_tools() if isinstance(tools, str) else [callable_either_way(function) for function in tools]
    middleware = [SameworldMiddleware(world, name, **options)] if world else []
    agent, task = (
        create_agent(ScriptedModel(script=script), tools, middleware=middleware),
        {"messages": ["Work."]},
    )
    result = asyncio.run(agent.ainvoke(task)) if mode == "async" else agent.invoke(task)
    assert result.keys() == {"messages"}
    return result["messages"][-1].content


def test_each_thread_keeps_its_own_view_of_the_store_across_turns(local):
    @tool
    def recall() -> str:
        """Recall the note."""
        return str(get_store().get(("notes",), "n"))

    @tool
    def remember(text: str) -> str:
        """Replace the note."""
        get_store().put(("notes",), "n", {"text": text})
        return "stored"

    def script():
        for _ in ("thread 1", "thread 2"):
            yield "recall", {}
            yield "finished"
        assert (yield "remember", {"text": "first"}) == "stored"
        yield "finished"
        assert "STALE_READ" in (yield "remember", {"text": "second"})
        assert "not done yet" in (yield "too early")
        yield "recall", {}
        yield "finished"

    options = {"store": WorldStore(local), "checkpointer": InMemorySaver()}
    middleware = [SameworldMiddleware(local, "ada")]
    agent = create_agent(ScriptedModel(script=script()), [recall, remember], middleware=middleware, **options)
    for thread in "1212":
        result = agent.invoke({"messages": ["Work."]}, {"configurable": {"thread_id": thread}})
        assert result["messages"][-1].content == "finished"
    assert peek(local, "store/notes/n") == {"text": "first"}


def test_the_store_answers_as_langgraphs_own_does(world):
    def answers(store):
        for place, key, age in [("u a", "1", 3), ("u a", "x/*=é", 40), ("u b[1] c", "2", 7), ("ua", "3", 9)]:
            store.put(tuple(place.split()), key, {"age": 0})
            store.put(tuple(place.split()), key, {"age": age, "more": {"tag": key}})
        store.delete(("u", "a"), "1")
        filters = [None, {"age": {"$gt": 7}}, {"age": 7}, {"more": {"tag": "2"}}, {"age": {"$ne": 7}}]
        found = [store.search(("u",), filter=it) for it in filters] + [store.search((), limit=1, offset=2)]
        found += [store.search(("u", "b[1]")), [asyncio.run(store.aget(("u", "a"), "x/*=é"))]]
        wishes = [{}, {"prefix": ("u", "*")}, {"suffix": ("c",)}, {"max_depth": 1}, {"offset": 1, "limit": 1}]
        items = [sorted((item.namespace, item.key, item.value) for item in each) for each in found]
        return items, [store.list_namespaces(**it) for it in wishes], store.get(("u", "a"), "1")

    assert answers(WorldStore(world)) == answers(InMemoryStore())
    assert viewed_rows() == 0


class State(TypedDict):
    stock: int


def graph_of(function, **options):
    return StateGraph(State).add_node("work", function).add_edge(START, "work").compile(**options)


@pytest.mark.parametrize("mode", ["sync", "async", "outside"])
def test_a_plain_node_does_not_overwrite_what_changed_after_it_read(local, mode):
    def final_count(store, rival_writes):
        def interfere():
            rival = threading.Thread(target=store.put, args=(("n",), rival_writes, {"count": 1}))
            rival.start()
            rival.join()

        def count(state: State):
            seen = store.get(("n",), "visits").value["count"]
            interfere()
            for more in (1, 2):
                store.put(("n",), "visits", {"count": seen + more * 10.0})

        async def count_async(state: State):
            [[item]] = await asyncio.gather(store.asearch(("n",), filter={"count": 0}))
            interfere()
            await store.aput(("n",), "visits", {"count": item.value["count"] + 20})

        store.get(("n",), "visits")
        store.put(("n",), "visits", {"count": 0})
        if mode == "async":
            asyncio.run(graph_of(count_async).ainvoke({"stock": 0}))
        else:
            (graph_of(count).invoke if mode == "sync" else count)({"stock": 0})
        return store.get(("n",), "visits").value["count"]

    assert final_count(InMemoryStore(), "visits") == 20, "the rival's visit is lost"
    with pytest.raises(sameworld.Error, match="store/n/visits changed after you read it"):
        final_count(WorldStore(local), "visits")
    assert peek(local, "store/n/visits") == {"count": 1}
    assert (final_count(WorldStore(local), "other"), viewed_rows()) == (20, 0)


def test_an_async_node_runs_again_on_repair_and_not_on_reject(local):
    seen = []

    @node(local)
    async def seller(state: State):
        transaction = AsyncTransaction.current()
        seen.append(stock := await transaction.get("stock"))
        if len(seen) == 1:
            put(local, "stock", 6)
        transaction.set("stock", stock - 4)
        return {"stock": stock - 4}

    put(local, "stock", 10)
    assert asyncio.run(graph_of(seller).ainvoke({"stock": 0})) == {"stock": 2}
    with pytest.raises(RuleViolated):
        asyncio.run(graph_of(seller).ainvoke({"stock": 0}))
    assert (seen, viewed_rows()) == ([10, 6, 2], 0)


def test_an_interrupted_node_commits_only_when_it_is_resumed(local):
    @node(local, "buyer")
    def buy(state: State):
        Transaction.current().spend("usd", 5)
        return {"stock": interrupt("How many?")}

    graph, config = graph_of(buy, checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
    graph.invoke({"stock": 0}, config)
    assert local.budget("usd")["spent"] == 0
    assert graph.invoke(Command(resume=2), config) == {"stock": 2}
    assert local.budget("usd")["spent"] == 5


def test_a_node_reads_and_writes_files_in_one_view(local, project):
    texts = []

    @node(local)
    def scanner(state: State):
        transaction = Transaction.current()
        texts.append(transaction.read_file("code"))
        (project / "code").write_text("new")
        transaction.agent.write_file("report", f"{transaction.read_file('report')} {texts[-1]}")
        transaction.agent.done()

    (project / "code").write_text("old")
    (project / "report").write_text("on")
    graph_of(scanner).invoke({"stock": 0})
    assert (texts, (project / "report").read_text(), viewed_rows()) == (["old", "new"], "on new", 0)
    for misuse in (lambda: node(scanner), lambda: node(local)(ToolNode([]))):
        with pytest.raises(BadInput):
            misuse()


@pytest.mark.parametrize("config", [{}, {"configurable": {"thread_id": 7}}])
def test_a_tool_node_of_a_graph_that_was_built_by_hand(local, project, config):
    def script():
        yield "read_file", {"path": "notes"}
        (project / "notes").write_text("two")
        assert "STALE_READ" in (yield "write_file", {"path": "notes", "text": "one more"})
        yield "I give up."
        # Another conversation has not read it.
        assert (yield "write_file", {"path": "other", "text": "x"}) == "Wrote other."
        yield "finished"

    def think(state):
        answer = model.invoke(state["messages"])
        if not answer.tool_calls:
            stale.append(gate.agent(state).brief()["still_stale"])
        return {"messages": [answer]}

    (project / "notes").write_text("one")
    model, gate, stale = ScriptedModel(script=script()), SameworldMiddleware(local, "ada"), []
    tools = ToolNode(file_tools(), wrap_tool_call=gate.wrap_tool_call, awrap_tool_call=gate.awrap_tool_call)
    graph = StateGraph(MessagesState).add_node(think).add_node(tools).add_edge(START, "think")
    graph = graph.add_conditional_edges("think", tools_condition).add_edge("tools", "think").compile()
    graph.invoke({"messages": ["Work."]}, config)
    assert asyncio.run(graph.ainvoke({"messages": ["Work."]}))["messages"][-1].content == "finished"
    assert stale == [["outside:file:notes"], []]


def test_the_example():
    assert run_example("langgraph-stock/unprotected.py").split()[-3] in ("6", "7")
    assert run_example("langgraph-stock/protected.py") == "Of 10 chairs, 7 are sold and 3 are left.\n"
    assert added_lines("langgraph-stock") <= 10


def test_the_public_names():
    assert_surface_is_kept(sameworld.langchain)
    assert_surface_is_kept(sameworld.langgraph)


def test_the_manual():
    def script():
        yield "search", {"words": "x"}
        yield "finished"

    names = run_snippets("frameworks.md", "LangChain", "LangGraph", model=ScriptedModel(script=script()))
    assert names["world"].budget("commands")["spent"] == 1
    assert peek(names["world"], "store/counts/visits") == {"count": 1}
