"""Gated tools: plain functions whose calls go through the gate."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import inspect
import pprint
import re
import string
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ._async import in_thread
from ._errors import HAS_RUN, BadInput, EffectUnsettled, Error, NotFound, Refused, accepted
from ._reads import read
from ._transaction import Transaction, quietly
from ._values import amounts, duration, json_copy, new_id
from ._world import Agent, World

if TYPE_CHECKING:
    from ._values import Amount, Duration

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

# How Python shows an object that has no text of its own.
ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+>")


@dataclass
class Turn:
    """Whom a framework is running a tool or a node for."""

    agent: Agent
    # The tool's name, if the budgets that count it have been charged.
    paid_for: str | None = None
    # What a gated tool raised last, for a framework that keeps exceptions from the model.
    error: Error | None = None


TURN: ContextVar[Turn | None] = ContextVar("sameworld_turn", default=None)
TRANSACTION: ContextVar[Transaction | None] = ContextVar("sameworld_transaction", default=None)


@contextlib.contextmanager
def holding(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def admit(
    agent: Agent,
    tool: str | None,
    spend: dict[str, str] | None = None,
    fresh: bool = False,
    paid_as: str | None = None,
) -> None:
    accepted(agent._ask_in_view("call/admit", tool=tool, paid_as=paid_as, spend=spend, fresh=fresh))


def _is_generator(function: object) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


class ToolDecorator:
    """What `world.tool` and `agent.tool` are."""

    def __init__(self, world: World, agent: Agent | None) -> None:
        self._world = world
        self._agent = agent

    @overload
    def __call__(self, function: F, /) -> F: ...

    @overload
    def __call__(
        self,
        /,
        *,
        reads: str | Sequence[str] = (),
        spend: Mapping[str, Amount] | Callable[..., Mapping[str, Amount]] | None = None,
        fresh: bool = False,
        once: str | Callable[..., str] | None = None,
        ttl: Duration | None = None,
        release_on: type[BaseException] | tuple[type[BaseException], ...] = (),
    ) -> Callable[[F], F]: ...

    def __call__(self, function: Any = None, /, **options: Any) -> Any:
        """Makes a function a gated tool. Inside it, `Transaction.current()` reads and writes facts.

        reads: facts, or `file:PATH`, that it reads by its own means. `{name}` stands for an argument.
        spend: its price by budget, or a function of its arguments that gives that. It is paid beforehand.
        fresh: it runs only while all that the agent has read still holds.
        once: the key of its effect, with `{name}` or as a function. A later call gets the first result.
        ttl: how long the effect may take before its outcome is unknown.
        release_on: exceptions which prove that the effect did not happen, so that it may run again.
        """
        if function is None:
            return functools.partial(self, **options)
        return Tool(self._world, self._agent, function, **options).wrapper()


@dataclass
class Tool:
    world: World
    agent: Agent | None
    function: Callable[..., Any]
    reads: str | Sequence[str] = ()
    spend: Mapping[str, Amount] | Callable[..., Mapping[str, Amount]] | None = None
    fresh: bool = False
    once: str | Callable[..., str] | None = None
    ttl: Duration | None = None
    release_on: type[BaseException] | tuple[type[BaseException], ...] = ()
    name: str = field(init=False)
    signature: inspect.Signature = field(init=False)
    # Those of `reads` that have named something, and so are no slips.
    met_reads: set[str] = field(init=False, default_factory=set)

    def __post_init__(self) -> None:
        function = self.function
        if not inspect.isroutine(function):
            hint = "put this decorator right above the function, below any of a framework"
            raise BadInput(f"a gated tool is a function, not a {type(function).__name__}", hint)
        if _is_generator(function):
            raise BadInput(f"{function.__name__} is a generator, whose body would run outside the gate")
        self.name, self.signature = function.__name__, inspect.signature(function)
        self.reads = [self.reads] if isinstance(self.reads, str) else list(self.reads)
        self.ttl = duration(self.ttl)
        if not callable(self.spend):
            self.spend = amounts(self.spend)
        if not (self.once is None or isinstance(self.once, str) or callable(self.once)):
            raise BadInput(
                f"`once` is the key of an effect, not {self.once!r}", 'write it as "pay-{invoice}"'
            )
        if isinstance(self.once, str) and self.once in self.signature.parameters:
            problem = f"with once={self.once!r}, every call of {self.name} would count as the same"
            raise BadInput(problem, f'write it as "{self.name}-{{{self.once}}}"')
        for template in [*self.reads, *([self.once] if isinstance(self.once, str) else [])]:
            self._check_template(template)

    def _check_template(self, template: str) -> None:
        parts = [*string.Formatter().parse(template)]
        named = {name.replace("[", ".").partition(".")[0] for _, name, _, _ in parts if name is not None}
        if unknown := named - self.signature.parameters.keys():
            raise BadInput(f"{template!r} names `{min(unknown)}`, which is no parameter of {self.name}")
        text = "".join(text for text, _, _, _ in parts)
        for argument in self.signature.parameters:
            # As in {{name}}, $name, %(name)s and <name>, or a bare %s.
            other_syntax = rf"(\{{ *|\$|%\(|<){argument}\b" + ("" if named else r"|%[sd]\b")
            if argument not in named and re.search(other_syntax, text):
                problem = f"{template!r} is the same for every `{argument}` of {self.name}"
                raise BadInput(problem, f"write {{{argument}}} for that argument")

    def wrapper(self) -> Callable[..., Any]:
        def run(*arguments: Any, **named: Any) -> Any:
            call = Call(self, arguments, named)
            with call.as_current():
                if not call.begin():
                    return call.earlier_result
                try:
                    result = self.function(*arguments, **named)
                except BaseException as error:
                    call.fail(error)
                    raise
                if inspect.iscoroutine(result) and not call.claimed:
                    return call.finish_later(result)
                return call.finish(result)

        async def run_async(*arguments: Any, **named: Any) -> Any:
            call = Call(self, arguments, named)
            with call.as_current():
                if not await in_thread(call.begin, lambda _: call.withdraw()):
                    return call.earlier_result
                return await call.finish_async(lambda: self.function(*arguments, **named))

        return functools.wraps(self.function)(
            run_async if inspect.iscoroutinefunction(self.function) else run
        )


class Call:
    """Its reads join the agent's view only when it returns. Until then the model has not seen them."""

    def __init__(self, tool: Tool, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
        bound = tool.signature.bind(*arguments, **named)
        bound.apply_defaults()
        self.tool, self.bound, self.turn = tool, bound, TURN.get()
        caller = self.turn.agent if self.turn else tool.world.agent()
        self.agent = tool.agent or caller._in(tool.world)
        self.transaction = Transaction(self.agent, None, derived=False, is_tool_call=True)
        self.claimed: str | None = None
        self.earlier_result: Any = None
        self.digest = self._arguments_of_constant_key()

    @contextlib.contextmanager
    def as_current(self) -> Iterator[None]:
        inner = replace(self.turn, agent=self.agent) if self.turn else Turn(self.agent)
        try:
            with holding(TURN, inner), holding(TRANSACTION, self.transaction):
                yield
        except Error as error:
            if self.turn:
                self.turn.error = error
            raise

    def _fill(self, template: str | Callable[..., str]) -> str:
        if isinstance(template, str):
            key = template.format_map(self.bound.arguments)
        else:
            key = template(*self.bound.args, **self.bound.kwargs)
        if ADDRESS.search(str(key)):
            problem = (
                f"the key {key!r} of {self.tool.name} holds an object's address, which a retry will not have"
            )
            raise BadInput(problem, "name what identifies the object, as in {order.id}")
        for name in self.bound.arguments if callable(template) else ():
            if f"{{{name}}}" in str(key) and f"{{{name}}}" not in repr(self.bound.arguments):
                problem = f"the key {key!r} is the same for every `{name}` of {self.tool.name}"
                raise BadInput(problem, "put an `f` before that string")
        return key

    def _arguments_of_constant_key(self) -> str | None:
        """Their digest, if `once` names none. It is kept as the result of the effect `KEY#arguments`."""
        once, arguments = self.tool.once, dict(self.bound.arguments)
        if not (arguments and isinstance(once, str)) or any(it[1] for it in string.Formatter().parse(once)):
            return None
        return hashlib.sha256(ADDRESS.sub(">", pprint.pformat(arguments, width=1)).encode()).hexdigest()

    def begin(self) -> bool:
        """False if it has run before."""
        tool, agent, transaction = self.tool, self.agent, self.transaction.__enter__()
        price = amounts(
            tool.spend(*self.bound.args, **self.bound.kwargs) if callable(tool.spend) else tool.spend
        )
        # A framework may know it by another name, or have called another tool that calls this one.
        paid_as = self.turn.paid_for if self.turn else None
        counted = None if paid_as == tool.name else tool.name
        try:
            for template in tool.reads:
                if read(transaction._read(), self._fill(template), or_near=template not in tool.met_reads):
                    tool.met_reads.add(template)
            if tool.once is None:
                if counted or price or tool.fresh:
                    admit(agent, counted, price, tool.fresh, paid_as)
                return True
            key = self._fill(tool.once)
            if counted:
                admit(agent, counted, paid_as=paid_as)
            if self._claim(key, price):
                return True
        except BaseException:
            transaction.__exit__(Error)
            raise
        transaction.__exit__(Error)
        return False

    def _claim(self, key: str, price: dict[str, str]) -> bool:
        claim = self.agent._ask_in_view(
            "effect/claim", key=key, spend=price, ttl=self.tool.ttl, hold_notices=True
        )
        if "verdict" in claim:
            self.agent._committed(claim)
            self.claimed = key
            return True
        if claim["status"] != "done":
            raise EffectUnsettled(key, claim["status"], claim["agent"])
        if self.digest:
            self._require_same_arguments(key)
        self.earlier_result = claim["result"]
        return False

    def _require_same_arguments(self, key: str) -> None:
        with contextlib.suppress(NotFound):
            if self.agent._ask("effect/show", {"key": f"{key}#arguments"})["result"] not in (
                None,
                self.digest,
            ):
                problem = f"{self.tool.name} did not run: {key!r} is done already, with other arguments"
                example = f"{key}-{{{next(iter(self.bound.arguments))}}}"
                hint = f"write `once` as {example!r}, or as a function if one run is meant for all calls"
                raise BadInput(problem, hint, "ID_REUSED")

    def _keep_arguments(self) -> None:
        agent, key = Agent(self.agent._world, self.agent.name, new_id("tx")), f"{self.claimed}#arguments"
        if agent._ask_in_view("effect/claim", key=key, hold_notices=True)["claimed"]:
            agent._ask("effect/complete", {"key": key, "result": self.digest})

    def withdraw(self) -> None:
        """The function has had no effect."""
        self.transaction.__exit__(Error)
        if self.claimed:
            quietly(lambda: self.agent._ask("effect/release", {"key": self.claimed}))

    def fail(self, error: BaseException) -> None:
        if isinstance(error, self.tool.release_on):
            return self.withdraw()
        self.transaction.__exit__(Error)
        if self.claimed:
            quietly(lambda: self.agent._ask("effect/complete", {"key": self.claimed, "unknown": True}))

    async def finish_async(self, work: Callable[[], Awaitable[T]]) -> T:
        try:
            result = await work()
        except BaseException as error:
            await in_thread(functools.partial(self.fail, error))
            raise
        return await in_thread(lambda: self.finish(result))

    async def finish_later(self, coroutine: Awaitable[T]) -> T:
        """For an `async` function under a plain decorator."""
        with self.as_current():
            return await self.finish_async(lambda: coroutine)

    def _require_finished(self, result: object) -> None:
        """Awaiting it here would not do: a retry runs nothing, so it cannot tell that it must be awaited."""
        is_lazy = inspect.iscoroutine(result) or inspect.isgenerator(result) or inspect.isasyncgen(result)
        if not (is_lazy or inspect.isawaitable(result)):
            return
        if inspect.iscoroutine(result):
            result.close()
        error = BadInput(
            f"{self.tool.name} has `once`, but returned a {type(result).__name__} before its work was done",
            "finish the work inside it; put this decorator right above an `async def`, below any other",
        )
        body = inspect.unwrap(self.tool.function)
        # Any other function may have had its effect before it returned.
        if is_lazy and (inspect.iscoroutinefunction(body) or _is_generator(body)):
            self.withdraw()
        else:
            self.fail(error)
        raise error

    def finish(self, result: T) -> T:
        if not self.claimed:
            self.transaction.__exit__(None)
            return result
        self._require_finished(result)
        try:
            unstored = self._complete(result)
        except BaseException:
            self.transaction.__exit__(Error)
            raise
        try:
            self.transaction.__exit__(None)
        except Refused as refusal:
            raise type(refusal)(refusal.verdict, HAS_RUN) from None
        if unstored:
            raise type(unstored)(f"{self.claimed} is done, but a later call will get None: {unstored}")
        return result

    def _complete(self, result: object) -> BadInput | None:
        """The effect has happened, whether or not its result can be stored."""
        if self.digest:
            quietly(self._keep_arguments)
        try:
            self.agent._ask(
                "effect/complete", {"key": self.claimed, "result": json_copy(result, "its result")}
            )
        except BadInput as error:
            self.agent._ask("effect/complete", {"key": self.claimed})
            return error
        return None
