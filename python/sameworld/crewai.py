"""CrewAI: tool hooks and a task guardrail. Install `sameworld[crewai]`."""

# No postponed annotations here: CrewAI compares those of a guardrail with real types.
import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from crewai import Crew, Task, TaskOutput, hooks
from crewai.agents.agent_builder.base_agent import BaseAgent
from crewai.context import get_current_task_id
from crewai.tools import BaseTool, tool
from crewai.tools.structured_tool import CrewStructuredTool

from ._async import AsyncWorld
from ._errors import BadInput, Error, Refused
from ._model_tools import FILE_TOOLS, agent_name, catch_up, pay_for
from ._tools import TURN, Turn, admit
from ._transaction import quietly
from ._world import Agent, World, check_names, plain_world

__all__ = ["file_tools", "protect"]

# The guardrail carries the world, because that alone survives `Crew.copy`, which `kickoff_for_each` uses.
_WORLD = "sameworld_world"
_CHECKS = "sameworld_checks_by_role"
_IS_WATCHED = "sameworld_is_watched"


def protect(
    crew: Crew,
    world: World | AsyncWorld,
    *,
    checks: Iterable[str] | Mapping[str, Iterable[str]] | None = None,
) -> Crew:
    """Takes the crew's tool calls through the gate, and holds each task until it is done.

    An agent is named by its role, and has one view for each task. `checks` is as for `Agent.done`, or
    gives each role its own, and the roles that it leaves out none. A coworker must pass only its role's own.
    """
    world, by_role = plain_world(world), _checks_by_role(crew, checks) if isinstance(checks, Mapping) else {}
    common = [] if isinstance(checks, Mapping) else check_names(checks)
    if crew.cache or any(agent.tools_handler and agent.tools_handler.cache for agent in crew.agents):
        raise BadInput("CrewAI's cache would answer tool calls with old reads", "turn `cache` off")
    if _done_check_of(crew.tasks):
        raise BadInput("this crew is protected already")
    way_out = tool(catch_up)
    for task in crew.tasks:
        own = task.guardrails or task.guardrail or []
        task.guardrails = [*(own if isinstance(own, list | tuple) else [own])]
        task.ensure_guardrails_is_list_of_callables()  # type: ignore[operator]
        names = by_role.get(agent_name(task.agent.role) if task.agent else "", common)
        done_check = _done_check(world, names, task._guardrails)
        vars(done_check).update({_WORLD: world, _CHECKS: by_role})
        task.guardrails.append(done_check)
        task.ensure_guardrails_is_list_of_callables()  # type: ignore[operator]
    owners: list[BaseAgent | Task] = [*crew.agents, *crew.tasks]
    for owner in owners:
        if owner.tools:
            owner.tools = [*owner.tools, way_out]
    if _before not in hooks.get_before_tool_call_hooks():
        hooks.register_before_tool_call_hook(_before)
    if _after not in hooks.get_after_tool_call_hooks():
        hooks.register_after_tool_call_hook(_after)
    return crew


def file_tools() -> list[BaseTool]:
    """`read_file`, `write_file` and `edit_file`, for the agents of a protected crew."""
    return [tool(function) for function in FILE_TOOLS]


def _agent(world: World, role: str, task_id: object) -> Agent:
    return world.agent(agent_name(role), view=f"task-{task_id}")


def _checks_by_role(crew: Crew, checks: Mapping[str, Iterable[str]]) -> dict[str, list[str] | None]:
    by_role = {agent_name(role): check_names(names) for role, names in checks.items()}
    roles = {agent_name(task.agent.role) for task in crew.tasks if task.agent}
    if strange := by_role.keys() - roles - {agent_name(agent.role) for agent in crew.agents}:
        known = ", ".join(sorted(roles)) or "none"
        raise BadInput(f"no task is for the role {min(strange)}", f"the tasks' roles are: {known}")
    return by_role


def _done_check(
    world: World, checks: Iterable[str] | None, own: list[Callable[[Any], tuple[bool, Any]]]
) -> Callable[[Any], tuple[bool, Any]]:
    sent_back: set[object] = set()

    def sameworld_done(output: TaskOutput) -> tuple[bool, Any]:
        task = get_current_task_id()
        agent, result = _agent(world, output.agent, task), output
        # CrewAI gives a new answer only to the guardrail that asked for it.
        for guardrail in own if task in sent_back else ():
            is_good, result = guardrail(output)
            if not is_good:
                return False, result
            output = result if isinstance(result, TaskOutput) else output.model_copy(update={"raw": result})
        try:
            agent.done(checks)
        except Refused as refusal:
            sent_back.add(task)
            return False, str(refusal)
        sent_back.discard(task)
        agent.forget()
        return True, result

    return sameworld_done


def _done_check_of(tasks: Iterable[Task]) -> object:
    guardrails = [it for task in tasks if isinstance(task.guardrails, list) for it in task.guardrails]
    return next((guardrail for guardrail in guardrails if hasattr(guardrail, _WORLD)), None)


@dataclass
class _Call:
    """From the hook before a call to the one after it. A delegation nests them."""

    arguments: dict[str, Any]
    outer_call: "_Call | None"
    outer_turn: Turn | None
    tool: CrewStructuredTool | None
    checks_by_role: dict[str | None, list[str] | None]
    turn: Turn | None = None
    has_run: bool = False
    refusal: str | None = None
    coworkers: dict[str | None, Agent] = field(default_factory=dict)


_CALL: ContextVar[_Call | None] = ContextVar("sameworld_crewai_call", default=None)


def _before(context: hooks.ToolCallHookContext) -> bool | None:
    crew = context.crew or getattr(context.agent, "crew", None)
    done_check = _done_check_of(crew.tasks) if isinstance(crew, Crew) else None
    if done_check is None or context.agent is None:
        return None
    world = getattr(done_check, _WORLD)
    call = _Call(context.tool_input, _CALL.get(), TURN.get(), context.tool, getattr(done_check, _CHECKS))
    _CALL.set(call)
    # CrewAI would swallow any exception, and run the tool.
    try:
        agent = _agent(world, context.agent.role, context.task.id if context.task else get_current_task_id())
        if call.tool:
            _watch(call.tool)
        _pay_for(agent, context.tool_name, call.tool)
    except Exception as error:
        lead = "" if isinstance(error, Refused) else "sameworld cannot judge this call, so it did not run: "
        call.refusal = f"{lead}{error}"
        return False
    if call.outer_call and call.outer_turn and call.outer_turn.agent._view != agent._view:
        call.outer_call.coworkers[agent._view] = agent
    call.turn = Turn(agent, context.tool_name)
    TURN.set(call.turn)
    return None


def _pay_for(agent: Agent, name: str, called: CrewStructuredTool | None) -> None:
    """CrewAI's spelling of a name lacks its accents and its end, so the tool's own counts too."""
    pay_for(agent, name)
    if called and called.name != name:
        admit(agent, agent_name(called.name), paid_as=name)


def _watch(watched: CrewStructuredTool) -> None:
    """For a model without native tool calls, CrewAI runs a tool that raises six times, between two hooks."""
    if hasattr(function := watched.func, _IS_WATCHED):
        return

    def run(*arguments: Any, **named: Any) -> Any:
        _before_each_run(watched)
        return function(*arguments, **named)

    async def run_async(*arguments: Any, **named: Any) -> Any:
        _before_each_run(watched)
        return await function(*arguments, **named)

    wrapper = functools.wraps(function)(run_async if inspect.iscoroutinefunction(function) else run)
    setattr(wrapper, _IS_WATCHED, True)
    watched.func = wrapper


def _before_each_run(watched: CrewStructuredTool) -> None:
    """A run that was refused is not repeated, and any other repeat is paid for."""
    call = _CALL.get()
    if call is None or call.turn is None or call.tool is not watched:
        return
    has_run, call.has_run, turn = call.has_run, True, call.turn
    if has_run and not turn.error:
        try:
            _pay_for(turn.agent, turn.paid_for or watched.name, watched)
        except Error as error:
            turn.error = error
    if turn.error:
        call.refusal = str(turn.error)
        raise turn.error


def _after(context: hooks.ToolCallHookContext) -> str | None:
    """CrewAI drops the reason for a block, but this hook can replace its fixed text."""
    call = _CALL.get()
    if call is None or call.arguments is not context.tool_input:
        return None
    _CALL.set(call.outer_call)
    TURN.set(call.outer_turn)
    # A delegated task has no guardrail to judge it and to clear its view.
    for coworker in call.coworkers.values():
        try:
            coworker.done(call.checks_by_role.get(coworker.name, []))
        except Error as error:
            call.refusal = (
                f"The answer of {coworker.name} does not hold, so ask again and pass this on.\n{error}"
            )
        quietly(coworker.forget)
    # CrewAI would not let the model repeat its last read, which a refusal asks for.
    if call.refusal and (handler := getattr(context.agent, "tools_handler", None)):
        handler.last_used_tool = None
    return call.refusal
