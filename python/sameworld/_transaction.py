"""Transactions, and the holds on budgets."""

from __future__ import annotations

import os

from ._errors import BadInput, Error, accepted
from ._values import amount_text, checked_key, json_copy, new_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    import builtins
    from collections.abc import Callable
    from typing import Any

    from ._values import Amount, Duration
    from ._verdict import Verdict
    from ._world import Agent


def quietly(clean_up: Callable[[], object]) -> None:
    """For tidying up after an exception, which a second failure must not hide."""
    try:  # noqa: SIM105, since contextlib is slow to import
        clean_up()
    except Error:
        pass


class Reservation:
    """A hold on a budget. A `with` block settles all of it at its end, and an exception releases it."""

    def __init__(self, agent: Agent, hold: str) -> None:
        self.id = hold
        self._agent = agent
        self._is_open = True
        self._process = os.getpid()

    def settle(self, amount: Amount | None = None) -> None:
        """Records what the work really cost, by default all of the hold, and frees the rest."""
        self._agent._ask(
            "budget/settle", {"hold": self.id, "amount": None if amount is None else amount_text(amount)}
        )
        self._is_open = False

    def release(self) -> None:
        """Frees it: the work cost nothing."""
        self._agent._ask("budget/release", {"hold": self.id})
        self._is_open = False

    def __enter__(self) -> Reservation:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if not self._is_open or self._process != os.getpid():
            return
        if kind is None:
            self.settle()
        else:
            quietly(self.release)


class Transaction:
    """A fresh view, and changes that commit together when its `with` block ends, or not at all.

    What its `agent` does happens at once. That has this view, or in a gated tool the caller's.
    """

    def __init__(self, agent: Agent, id: str | None, derived: bool, is_tool_call: bool = False) -> None:
        self._reader = type(agent)(agent._world, agent.name, new_id("tx"))
        self.agent = agent if is_tool_call else self._reader
        self.verdict: Verdict | None = None
        self._id = id
        self._derived = derived
        self._is_tool_call = is_tool_call
        self._sets: dict[str, Any] = {}
        self._deletes: set[str] = set()
        self._keeps: set[str] = set()
        self._spends: dict[str, str] = {}
        self._holds: builtins.list[Reservation] = []
        self._process = os.getpid()
        self._state = "new"

    @staticmethod
    def current() -> Transaction:
        """That of the gated tool or the node which is running."""
        from ._tools import TRANSACTION

        if transaction := TRANSACTION.get():
            return transaction
        raise BadInput("no transaction is current", "call this in a function under `@world.tool` or `@node`")

    def get(self, key: str, default: Any = None) -> Any:
        """A fact's value, or what this transaction has set it to."""
        self._require_open()
        key = checked_key(key)
        if key in self._sets:
            return json_copy(self._sets[key], key)
        return default if key in self._deletes else self._read().get(key, default)

    def list(self, pattern: str = "*") -> dict[str, Any]:
        """The facts that match, by key. A match that somebody adds later is a change too."""
        listing = self._read()._read("list", pattern=pattern, pending=[*self._sets])
        facts = {fact["key"]: fact["value"] for fact in listing["facts"]}
        facts.update((key, self.get(key)) for key in listing.get("pending", ()))
        return {key: facts[key] for key in sorted(facts.keys() - self._deletes)}

    def read_file(self, path: str | os.PathLike[str]) -> str | None:
        """A text file, on which the changes then depend; None if there is none."""
        return self._read().read_file(path)

    def set(self, key: str, value: Any) -> None:
        self._require_open()
        key = checked_key(key)
        self._sets[key] = json_copy(value, key)
        self._deletes.discard(key)

    def delete(self, key: str) -> None:
        self._require_open()
        key = checked_key(key)
        self._sets.pop(key, None)
        self._deletes.add(key)

    def keep(self, key: str) -> None:
        """Asks for one notice when somebody else changes this fact."""
        self._require_open()
        self._keeps.add(checked_key(key))

    def spend(self, budget: str, amount: Amount) -> None:
        self._require_open()
        earlier, text = self._spends.get(budget), amount_text(amount)
        self._spends[budget] = text if earlier is None else _add(earlier, text)

    def reserve(self, budget: str, amount: Amount, *, ttl: Duration | None = None) -> Reservation:
        """Holds an amount now. If it is left open, a commit settles it, and any other end releases it."""
        self._require_open()
        self._holds.append(hold := self._reader.reserve(budget, amount, ttl=ttl))
        return hold

    def _read(self) -> Agent:
        self._require_open()
        return self._reader

    def _require_open(self) -> None:
        if self._state == "new":
            raise BadInput("this transaction has not begun", "use it in a `with` statement")
        if self._state == "over":
            raise BadInput("this transaction is over", "open a new one")
        if self._process != os.getpid():
            raise BadInput("this transaction belongs to the process that was forked", "open a new one")

    def __enter__(self) -> Transaction:
        if self._state != "new":
            raise BadInput("a transaction runs once", "open a new one")
        self._state, self._process = "open", os.getpid()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._state != "open" or self._process != os.getpid():
            return
        self._state = "over"
        if kind is not None:
            return self._roll_back()
        try:
            self._commit()
        except BaseException:
            self._roll_back()
            raise
        for hold in self._holds:
            hold.__exit__(None)

    def _commit(self) -> None:
        changes = {
            "set": self._sets,
            "spend": self._spends,
            "delete": [*self._deletes],
            "keep": [*self._keeps],
        }
        request: dict[str, Any] = {name: change for name, change in changes.items() if change}
        if self._is_tool_call:
            return self._commit_call(request)
        reader = self._reader
        if request:
            if self._derived:
                request["derived"] = True
            if self._id is not None:
                request["id"] = self._id
            self.verdict = accepted(reader._ask("propose", request | {"view": reader._view, "forget": True}))
        elif reader._reads_since_commit > 1:
            # Reads that were made at different moments may describe no one state.
            self.verdict = accepted(reader._ask_in_view("call/admit", fresh=True))
        # The proposal has cleared the view, unless its id was accepted before.
        if reader._has_view and (not request or self._id is not None):
            quietly(reader.forget)

    def _commit_call(self, request: dict[str, Any]) -> None:
        caller, reader = self.agent, self._reader
        if request:
            self.verdict = caller._committed(
                caller._ask_in_view("propose", **request, call_view=reader._view, hold_notices=True)
            )
        else:
            caller._reads_since_commit += reader._reads_since_commit
        if reader._has_view:
            caller._ask_in_view("call/merge", call_view=reader._view)

    def _roll_back(self) -> None:
        for hold in self._holds:
            hold.__exit__(Error)
        if self._reader._has_view:
            quietly(self._reader.forget)


def _add(first: str, second: str) -> str:
    from decimal import Context, Decimal, DecimalException

    try:
        terms = Decimal(first), Decimal(second)
        if min(terms) >= 0:
            return f"{Context(prec=60).add(*terms):f}"
    except DecimalException:
        pass
    raise BadInput(f"cannot add the amounts {first} and {second}", "an amount is a decimal from 0")
