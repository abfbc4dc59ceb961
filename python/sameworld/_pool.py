"""Connections that carry one request at a time. Threads share them, and forks never do."""

from __future__ import annotations

import itertools
import json
import os
import threading
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Protocol

from ._errors import BadInput, NotJSON, Unavailable
from ._secrets import with_variables

# They run checks or read a whole checkout, so they never take the place of a quick call.
SLOW = frozenset(
    ["check", "done", "arbitrate", "evidence/add", "dispute", "resolve", "log/verify"]
    + ["handoff/draft", "handoff/verify", "handoff/accept"]
)
_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


class Connection(Protocol):
    def ask(self, operation: str, agent: str | None, request: dict[str, Any]) -> Any: ...

    def is_ready(self) -> bool:
        """Whether the last request has had its whole answer."""

    def interrupt(self) -> None:
        """From another thread: makes `ask` return soon."""

    def close(self) -> None: ...

    def abandon(self) -> None:
        """In a fork: lets go of it, and leaves it working for the parent."""


class Cancellation:
    """Lets asyncio stop a slow call that runs in a thread."""

    def __init__(self) -> None:
        self.connection: Connection | None = None
        self.is_asked = False

    def ask(self) -> None:
        self.is_asked = True
        if connection := self.connection:
            connection.interrupt()


CANCELLATION: ContextVar[Cancellation | None] = ContextVar("sameworld_cancellation", default=None)


def encode(request: object) -> bytes:
    try:
        return _encode(request).encode()
    except (TypeError, ValueError, RecursionError) as cause:
        raise NotJSON(f"the request is not JSON: {cause}") from None


class Pool:
    def __init__(self, first: Connection, connect: Callable[[], Connection], size: int) -> None:
        self._connect = connect
        self._size = size
        # Not a Semaphore, which is written in Python: Ctrl-C inside it would lose a place for ever.
        self._places = [threading.Lock() for _ in range(size)]
        self._turns = itertools.count()
        # Lists and sets change in one step, so these need no lock, which a fork could inherit held.
        self._idle = [first]
        self._all = {first}
        self._is_closed = False
        _POOLS.add(self)

    def ask(self, operation: str, agent: str | None, request: dict[str, Any]) -> Any:
        if self._is_closed:
            raise BadInput("this world is closed")
        if operation == "effect/complete":
            request = with_variables(request, "result")
        elif operation == "evidence/add" and isinstance(request.get("report"), dict):
            request = request | {"report": with_variables(request["report"], "text")}
        if operation in SLOW:
            return self._use(operation, agent, request, CANCELLATION.get())
        for place in self._places:
            if not place.locked():
                break
        else:
            place = self._places[next(self._turns) % self._size]
        with place:
            return self._use(operation, agent, request, None)

    def _use(
        self, operation: str, agent: str | None, request: dict[str, Any], cancellation: Cancellation | None
    ) -> Any:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect()
            self._all.add(connection)
        try:
            if cancellation:
                cancellation.connection = connection
                if cancellation.is_asked:
                    raise Unavailable("the call was cancelled")
            return connection.ask(operation, agent, request)
        except Unavailable:
            # What ended this one may have ended the others, and each would fail a later call.
            if not (cancellation and cancellation.is_asked):
                self.drain()
            raise
        finally:
            if cancellation:
                cancellation.connection = None
            # After Ctrl-C, an answer that is still to come would be taken for that of the next request.
            is_sound = connection.is_ready() and not (cancellation and cancellation.is_asked)
            if is_sound and len(self._idle) < self._size:
                self._idle.append(connection)
            else:
                self._drop(connection)
            if self._is_closed:
                self.drain()

    def _drop(self, connection: Connection) -> None:
        self._all.discard(connection)
        connection.close()

    def drain(self) -> None:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return
            self._drop(connection)

    def close(self) -> None:
        """A call that is under way still gets its answer."""
        self._is_closed = True
        self.drain()

    def start_afresh(self) -> None:
        for connection in self._all:
            connection.abandon()
        self._idle, self._all, self._places = [], set(), [threading.Lock() for _ in self._places]


_POOLS: weakref.WeakSet[Pool] = weakref.WeakSet()


def _after_fork() -> None:
    for pool in list(_POOLS):
        pool.start_afresh()


os.register_at_fork(after_in_child=_after_fork)
