"""The same API for asyncio. Each call waits in a thread."""

from __future__ import annotations

from ._folder import program_folder
from ._transaction import Reservation, Transaction, quietly
from ._world import Agent, World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine
    from typing import Any, Concatenate, ParamSpec, TypeVar

    from ._tools import ToolDecorator
    from ._values import Amount, Duration
    from ._verdict import Verdict
    from ._world import Path

    P = ParamSpec("P")
    R = TypeVar("R")


async def in_thread(work: Callable[[], R], undo: Callable[[R], object] | None = None) -> R:
    """When this is cancelled, it stops a check, lets any other call end, and takes back what it began.

    So no call is still under way once the cancellation is raised.
    """
    import asyncio
    from contextvars import copy_context

    from ._pool import CANCELLATION, Cancellation

    cancellation, context = Cancellation(), copy_context()
    context.run(CANCELLATION.set, cancellation)
    future = asyncio.get_running_loop().run_in_executor(None, context.run, work)
    try:
        await asyncio.wait([future])
    except asyncio.CancelledError:
        cancellation.ask()
        while not future.done():
            try:  # noqa: SIM105, since contextlib is slow to import
                await asyncio.wait([future])
            except asyncio.CancelledError:
                pass
        if future.exception() is None and undo:
            await in_thread(lambda: quietly(lambda: undo(future.result())))
        raise
    return future.result()


def _threaded(
    method: Callable[Concatenate[Any, P], R],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]:
    async def call(self: Any, /, *arguments: P.args, **named: P.kwargs) -> R:
        return await in_thread(lambda: method(self.sync, *arguments, **named))

    return _like(method, call)


def _direct(method: Callable[Concatenate[Any, P], R]) -> Callable[Concatenate[Any, P], R]:
    def call(self: Any, /, *arguments: P.args, **named: P.kwargs) -> R:
        return method(self.sync, *arguments, **named)

    return _like(method, call)


def _like(method: object, call: R) -> R:
    """What `functools.wraps` does, which is slow to import."""
    for name in ("__name__", "__qualname__", "__doc__"):
        setattr(call, name, getattr(method, name))
    vars(call)["__wrapped__"] = method
    return call


async def _reserve(
    owner: Agent | Transaction, budget: str, amount: Amount, ttl: Duration | None
) -> AsyncReservation:
    return AsyncReservation(
        await in_thread(lambda: owner.reserve(budget, amount, ttl=ttl), Reservation.release)
    )


class AsyncReservation:
    """`Reservation`, for `async with await agent.reserve(…)`."""

    def __init__(self, sync: Reservation) -> None:
        self.sync = sync
        self.id = sync.id

    settle = _threaded(Reservation.settle)
    release = _threaded(Reservation.release)

    async def __aenter__(self) -> AsyncReservation:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await in_thread(lambda: self.sync.__exit__(kind))


class AsyncTransaction:
    """`Transaction`, for `async with`. Only reads and `reserve` are awaited."""

    def __init__(self, sync: Transaction) -> None:
        self.sync = sync
        self.agent = AsyncAgent(sync.agent)

    @staticmethod
    def current() -> AsyncTransaction:
        """That of the gated tool or the node which is running."""
        return AsyncTransaction(Transaction.current())

    @property
    def verdict(self) -> Verdict | None:
        return self.sync.verdict

    get = _threaded(Transaction.get)
    list = _threaded(Transaction.list)
    read_file = _threaded(Transaction.read_file)
    set = _direct(Transaction.set)
    delete = _direct(Transaction.delete)
    keep = _direct(Transaction.keep)
    spend = _direct(Transaction.spend)

    async def reserve(self, budget: str, amount: Amount, *, ttl: Duration | None = None) -> AsyncReservation:
        return await _reserve(self.sync, budget, amount, ttl)

    async def __aenter__(self) -> AsyncTransaction:
        self.sync.__enter__()
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await in_thread(lambda: self.sync.__exit__(kind))


class AsyncAgent:
    """`Agent`, with every call awaited."""

    def __init__(self, sync: Agent) -> None:
        self.sync = sync
        self.name = sync.name

    call = _threaded(Agent.call)
    get = _threaded(Agent.get)
    list = _threaded(Agent.list)
    propose = _threaded(Agent.propose)
    set = _threaded(Agent.set)
    spend = _threaded(Agent.spend)
    brief = _threaded(Agent.brief)
    forget = _threaded(Agent.forget)
    read_file = _threaded(Agent.read_file)
    write_file = _threaded(Agent.write_file)
    edit_file = _threaded(Agent.edit_file)
    check = _threaded(Agent.check)
    done = _threaded(Agent.done)
    add_evidence = _threaded(Agent.add_evidence)
    arbitrate = _threaded(Agent.arbitrate)
    draft_handoff = _threaded(Agent.draft_handoff)
    accept_handoff = _threaded(Agent.accept_handoff)

    async def reserve(self, budget: str, amount: Amount, *, ttl: Duration | None = None) -> AsyncReservation:
        return await _reserve(self.sync, budget, amount, ttl)

    def transaction(self, *, id: str | None = None, derived: bool = False) -> AsyncTransaction:
        return AsyncTransaction(self.sync.transaction(id=id, derived=derived))

    @property
    def tool(self) -> ToolDecorator:
        return self.sync.tool


class AsyncWorld:
    """`World` for asyncio. `AsyncWorld(world)` and `sync` give one form of the other."""

    def __init__(self, sync: World) -> None:
        self.sync = sync
        self.name = sync.name

    @classmethod
    async def open(
        cls,
        store: Path | None = None,
        *,
        world: str | None = None,
        token: str | None = None,
        folder: Path | None = None,
    ) -> AsyncWorld:
        program = program_folder()
        return cls(await in_thread(lambda: World._open(store, world, token, folder, program), World.close))

    def agent(self, name: str | None = None, *, view: str | None = None) -> AsyncAgent:
        return AsyncAgent(self.sync.agent(name, view=view))

    def transaction(
        self, agent: str | None = None, *, id: str | None = None, derived: bool = False
    ) -> AsyncTransaction:
        return AsyncTransaction(self.sync.transaction(agent, id=id, derived=derived))

    @property
    def tool(self) -> ToolDecorator:
        return self.sync.tool

    budget = _threaded(World.budget)
    call = _threaded(World.call)
    close = _threaded(World.close)

    async def __aenter__(self) -> AsyncWorld:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
