"""LangGraph: a wrapper for nodes, and a store. Install `sameworld[langgraph]`."""

import asyncio
import contextlib
import functools
import inspect
import json
import operator
import threading
from collections.abc import Callable, Iterable
from datetime import datetime, timezone
from typing import Any, TypeVar
from urllib.parse import quote, unquote
from weakref import WeakKeyDictionary

from langgraph.config import get_config
from langgraph.errors import ParentCommand
from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)

from ._async import AsyncTransaction, AsyncWorld, in_thread
from ._errors import BadInput, Error
from ._retry import ATTEMPTS, retry
from ._tools import TRANSACTION, TURN, Turn, holding
from ._transaction import Transaction
from ._world import Agent, World, plain_world

__all__ = ["WorldStore", "node"]

_F = TypeVar("_F", bound=Callable[..., Any])

_PREFIX = "store/"
# Facts have versions, not times.
_NO_TIME = datetime.fromtimestamp(0, timezone.utc)
_OPERATORS = {f"${name}": getattr(operator, name) for name in ("eq", "ne", "gt", "lt")}
_OPERATORS |= {"$gte": operator.ge, "$lte": operator.le}


def node(
    world: World | AsyncWorld, agent: str | None = None, *, attempts: int = ATTEMPTS
) -> Callable[[_F], _F]:
    """Runs a node as one transaction, and again on `repair`. By default its agent is the function's name.

    `Transaction.current()`, a `WorldStore` and the gated tools that it calls all use that transaction's view.
    """
    plain = plain_world(world)

    def wrap(function: Callable[..., Any]) -> Any:
        if not inspect.isroutine(function) or inspect.isgeneratorfunction(function):
            hint = "call it from a plain function; for a ToolNode, use the middleware"
            raise BadInput(f"`node` takes a function that returns, not {function!r:.60}", hint)
        name = agent or function.__name__

        def run(*arguments: Any, **named: Any) -> Any:
            with plain.transaction(name) as own, holding(TRANSACTION, own), holding(TURN, _turn(own)):
                try:
                    return function(*arguments, **named)
                # A way to return, not a failure.
                except ParentCommand as command:
                    leaving = command
            raise leaving

        async def run_async(*arguments: Any, **named: Any) -> Any:
            async with AsyncTransaction(own := plain.transaction(name)):
                with holding(TRANSACTION, own), holding(TURN, _turn(own)):
                    try:
                        return await function(*arguments, **named)
                    except ParentCommand as command:
                        leaving = command
            raise leaving

        once = run_async if inspect.iscoroutinefunction(function) else run
        return retry(functools.wraps(function)(once), attempts=attempts)

    return wrap


def _turn(transaction: Transaction) -> Turn:
    # A node's result rests on its reads as a write does, so even a single one must still hold at its end.
    transaction.agent._reads_since_commit = 1
    return Turn(transaction.agent)


class WorldStore(BaseStore):
    """A store whose items are the facts `store/NAMESPACE…/KEY`.

    LangGraph does not tell a store who calls. In a `node` or a gated tool, this uses that transaction, and
    in another tool behind the middleware, that agent's view. Elsewhere a write is an error if the item
    has changed since the same plain node, task or thread read it.
    """

    def __init__(self, world: World | AsyncWorld) -> None:
        self._world = plain_world(world)
        # The digests of what each caller saw, by key. A view would stay, as no call marks its end.
        self._seen: WeakKeyDictionary[object, dict[str, int]] = WeakKeyDictionary()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return self._batch(list(ops), _caller())

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await in_thread(functools.partial(self._batch, list(ops), _caller()))

    def _batch(self, ops: list[Op], caller: object) -> list[Result]:
        transaction, turn = TRANSACTION.get(), TURN.get()
        if turn and not (transaction and transaction.agent.name == turn.agent.name):
            return [_apply(op, turn.agent._in(self._world)) for op in ops]
        if transaction:
            if transaction.agent._world is not self._world:
                raise BadInput("this store and the node or tool that uses it have different worlds")
            return [_apply(op, transaction) for op in ops]
        return retry(self._alone)(ops, self._seen.setdefault(caller, {}))

    def _alone(self, ops: list[Op], seen: dict[str, int]) -> list[Result]:
        with self._world.transaction() as transaction:
            for key in [_key(*op.namespace, op.key) for op in ops if isinstance(op, PutOp)]:
                if _digest(transaction.get(key)) != seen.get(key) and key in seen:
                    hint = "read it again, or put the node under `@node`, which does that"
                    raise Error(
                        f"{key} changed after you read it, so nothing was written", hint, "STALE_READ"
                    )
            results = [_apply(op, transaction) for op in ops]
        for op, result in zip(ops, results, strict=True):
            if isinstance(op, GetOp):
                seen[_key(*op.namespace, op.key)] = _digest(getattr(result, "value", None))
            elif isinstance(op, PutOp) and (key := _key(*op.namespace, op.key)) in seen:
                seen[key] = _digest(op.value and dict(op.value))
            for item in result if isinstance(result, list) else ():
                if isinstance(item, Item):
                    seen[_key(*item.namespace, item.key)] = _digest(item.value)
        return results


def _caller() -> object:
    """What lives as long as one run of a node, or outside a graph as the task or the thread."""
    with contextlib.suppress(RuntimeError, KeyError):
        return get_config()["configurable"]["__pregel_read"]
    with contextlib.suppress(RuntimeError):
        return asyncio.current_task() or threading.current_thread()
    return threading.current_thread()


def _digest(value: Any) -> int:
    """As the store compares values, `1.0` is `1`."""
    plain = json.loads(
        json.dumps(value), parse_float=lambda it: int(n) if (n := float(it)).is_integer() else n
    )
    return hash(json.dumps(plain, sort_keys=True))


def _key(*parts: str) -> str:
    return _PREFIX + "/".join(quote(part, safe="@") for part in parts)


def _items(source: Agent | Transaction, namespace: tuple[str, ...]) -> list[SearchItem]:
    items = []
    for key, value in source.list(_key(*namespace, "") + "*").items():
        *place, name = map(unquote, key.removeprefix(_PREFIX).split("/"))
        items.append(SearchItem(tuple(place), name, value, _NO_TIME, _NO_TIME))
    return items


def _apply(op: Op, source: Agent | Transaction) -> Result:
    if isinstance(op, GetOp):
        value = source.get(_key(*op.namespace, op.key))
        if value is None:
            return None
        return Item(value=value, key=op.key, namespace=op.namespace, created_at=_NO_TIME, updated_at=_NO_TIME)
    if isinstance(op, SearchOp):
        found = [item for item in _items(source, op.namespace_prefix) if _fits(item.value, op.filter or {})]
        return found[op.offset :][: op.limit]
    if isinstance(op, ListNamespacesOp):
        places = {item.namespace for item in _items(source, ())}
        fitting = (place for place in places if all(_meets(place, it) for it in op.match_conditions or ()))
        return sorted({place[: op.max_depth] for place in fitting})[op.offset :][: op.limit]
    key = _key(*op.namespace, op.key)
    if op.value is not None:
        source.set(key, dict(op.value))
    elif isinstance(source, Agent):
        source.propose(delete=[key])
    else:
        source.delete(key)
    return None


def _meets(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    length = len(condition.path)
    part = namespace[:length] if condition.match_type == "prefix" else namespace[len(namespace) - length :]
    return len(namespace) >= length and all(
        wanted in ("*", found) for wanted, found in zip(condition.path, part, strict=True)
    )


def _fits(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    if not any(name.startswith("$") for name in wanted):
        return isinstance(value, dict) and all(_fits(value.get(name), it) for name, it in wanted.items())
    if unknown := wanted.keys() - _OPERATORS.keys():
        raise BadInput(f"a filter has no operator {min(unknown)}", f"there are {', '.join(_OPERATORS)}")
    try:
        return all(_OPERATORS[name](value, operand) for name, operand in wanted.items())
    except TypeError:
        return False
