"""A world, and an agent in it."""

from __future__ import annotations

import os

from ._errors import BadInput, accepted
from ._folder import program_folder, usual_folder
from ._transaction import Reservation, Transaction
from ._values import amount_text, amounts, checked_key, duration, json_copy
from ._verdict import Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from decimal import Decimal
    from typing import Any

    from ._pool import Pool
    from ._tools import ToolDecorator
    from ._values import Amount, Duration

    Path = str | os.PathLike[str]

NOT_DONE = "sameworld: this work is not done yet."


class World:
    """One shared state. Threads and forks may share this object."""

    def __init__(self, pool: Pool, name: str) -> None:
        """Use `World.open`."""
        import weakref

        self.name = name
        self._pool = pool
        self._own_agent = os.environ.get("SAMEWORLD_AGENT") or None
        weakref.finalize(self, pool.drain)

    @classmethod
    def open(
        cls,
        store: Path | None = None,
        *,
        world: str | None = None,
        token: str | None = None,
        folder: Path | None = None,
    ) -> World:
        """Opens the store that the command line would find from `folder`.

        That is by default the current one, or the calling program's if only that has a sameworld.toml.
        `store` is another folder, a `postgres://` URL or a server's URL. What is left out comes from
        SAMEWORLD_STORE, SAMEWORLD_WORLD and SAMEWORLD_TOKEN.
        """
        return cls._open(store, world, token, folder, program_folder())

    @classmethod
    def _open(
        cls,
        store: Path | None,
        world: str | None,
        token: str | None,
        folder: Path | None,
        program: str | None,
    ) -> World:
        place = os.environ.get("SAMEWORLD_STORE") if store is None else os.fspath(store)
        name = (os.environ.get("SAMEWORLD_WORLD") or "default") if world is None else world
        if place and place.startswith(("http://", "https://")):
            from ._http import open_server

            secret = os.environ.get("SAMEWORLD_TOKEN", "") if token is None else token
            return cls(open_server(place, name, secret.strip()), name)
        if token is not None:
            raise BadInput("a token is for a server", "give its URL, with http:// or https://, as the store")
        if place and ":" in place and "/" not in place and place.rpartition(":")[2].isdigit():
            raise BadInput("the store looks like a server's address", "put http:// or https:// before it")
        from ._child import open_children

        if not folder:
            folder = usual_folder(program, is_store_named=bool(place))
            # A store that is there already stays the one that is meant.
            place = os.path.abspath(place) if place and os.path.isdir(place) else place
        return cls(open_children(place, name, os.path.abspath(folder)), name)

    def agent(self, name: str | None = None, *, view: str | None = None) -> Agent:
        """An agent with its standing view, which outlasts this process, or with a private one of that name.

        With no name it is the token's agent or SAMEWORLD_AGENT, and else a person.
        """
        return Agent(self, name, view)

    def transaction(
        self, agent: str | None = None, *, id: str | None = None, derived: bool = False
    ) -> Transaction:
        """An `id` that has committed once commits nothing again. `derived` writes go stale with the reads."""
        return Transaction(Agent(self, agent, None), id, derived)

    @property
    def tool(self) -> ToolDecorator:
        """Like `Agent.tool`, for whichever agent a framework calls the tool for."""
        from ._tools import ToolDecorator

        return ToolDecorator(self, None)

    def budget(self, name: str) -> dict[str, Decimal]:
        """Its `limit`, and what is `spent`, `held`, `remaining` and `overspent`."""
        from decimal import Decimal

        statement = self.call("budget/show", name=name)
        return {
            part: Decimal(statement[part]) for part in ("limit", "spent", "held", "remaining", "overspent")
        }

    def call(self, operation: str, /, **members: Any) -> Any:
        """`Agent.call` with no name."""
        return self.agent().call(operation, **members)

    def close(self) -> None:
        """Ends its child processes or connections, as the end of the program does too."""
        self._pool.close()

    def __enter__(self) -> World:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<World {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a World cannot be pickled or copied: call World.open() in the other process")


class Agent:
    """It keeps a view across calls, as a model's context does. A change needs all of it to hold."""

    def __init__(self, world: World, name: str | None, view: str | None) -> None:
        """Use `World.agent`."""
        if not isinstance(name, str | None):
            raise BadInput(f"an agent's name is a string, not {name!r}")
        self.name = world._own_agent if name is None else name
        self._world = world
        self._view = view
        # For a transaction, which checks its view and clears it only where that is needed.
        self._has_view = False
        self._reads_since_commit = 0

    def _in(self, world: World) -> Agent:
        return self if world is self._world else Agent(world, self.name, self._view)

    def _ask(self, operation: str, request: dict[str, Any]) -> Any:
        return self._world._pool.ask(operation, self.name, request)

    def _ask_in_view(self, operation: str, **request: Any) -> Any:
        request["view"] = self._view
        self._has_view = True
        return self._ask(operation, request)

    def _read(self, operation: str, **request: Any) -> Any:
        self._reads_since_commit += 1
        return self._ask_in_view(operation, **request)

    def _committed(self, answer: dict[str, Any]) -> Verdict:
        verdict = accepted(answer)
        self._reads_since_commit = 0
        return verdict

    def call(self, operation: str, /, **members: Any) -> Any:
        """Any operation of the server's API, by its name there. A refusal is returned, not raised."""
        return self._ask(operation, {name: json_copy(value, name) for name, value in members.items()})

    def get(self, key: str, default: Any = None) -> Any:
        """A fact's value. That a fact is absent enters the view too."""
        fact = self._read("get", keys=[checked_key(key)])["facts"][0]
        return fact["value"] if fact["exists"] else default

    def list(self, pattern: str = "*") -> dict[str, Any]:
        """The facts that match, by key. A match that somebody adds later is a change too."""
        return {fact["key"]: fact["value"] for fact in self._read("list", pattern=pattern)["facts"]}

    def propose(
        self,
        *,
        set: Mapping[str, Any] | None = None,
        delete: Iterable[str] = (),
        spend: Mapping[str, Amount] | None = None,
        keep: Iterable[str] = (),
        derived: bool = False,
        id: str | None = None,
    ) -> Verdict:
        """Commits all of this, or raises `Refused`."""
        values = {checked_key(key): json_copy(value, key) for key, value in (set or {}).items()}
        changes = {"set": values, "delete": _several(delete), "spend": amounts(spend), "keep": _several(keep)}
        return self._committed(self._ask_in_view("propose", **changes, derived=derived, id=id))

    def set(self, key: str, value: Any) -> Verdict:
        return self.propose(set={key: value})

    def spend(self, budget: str, amount: Amount) -> Verdict:
        return self.propose(spend={budget: amount})

    def reserve(self, budget: str, amount: Amount, *, ttl: Duration | None = None) -> Reservation:
        """Holds an amount for work whose cost is not known yet, for `ttl` seconds or 10 minutes."""
        answer = self._ask_in_view(
            "budget/reserve", name=budget, amount=amount_text(amount), ttl=duration(ttl), hold_notices=True
        )
        accepted(answer)
        return Reservation(self, answer["hold"]["id"])

    def transaction(self, *, id: str | None = None, derived: bool = False) -> Transaction:
        """As this agent, with a fresh view."""
        return Transaction(self, id, derived)

    @property
    def tool(self) -> ToolDecorator:
        """The decorator that makes a function a gated tool of this agent."""
        from ._tools import ToolDecorator

        return ToolDecorator(self._world, self)

    def brief(self) -> dict[str, Any]:
        """What has `changed` since it was read, which is then fresh again. Files stay `still_stale`."""
        return dict(self._ask_in_view("brief", skip_files=True))

    def forget(self, *keys: str) -> None:
        """Drops these facts from the view, or with none everything."""
        self._ask_in_view("forget", keys=keys)

    def read_file(self, path: Path) -> str | None:
        """A text file of the project, which enters the view; None if there is none."""
        return self._read_file(os.fspath(path), or_near=False)

    def _read_file(self, name: str, or_near: bool) -> str | None:
        text: str | None = self._read("file/read", path=name, or_near=or_near)["text"]
        return text

    def write_file(self, path: Path, text: str) -> Verdict:
        """Replaces or creates a file. One that exists must have been read."""
        return self._committed(self._ask_in_view("file/write", path=os.fspath(path), text=text))

    def edit_file(self, path: Path, old: str, new: str) -> Verdict:
        """Replaces the one occurrence of `old`."""
        return self._committed(self._ask_in_view("file/edit", path=os.fspath(path), old=old, new=new))

    def check(self, *names: str) -> Verdict:
        """Runs these checks of the policy, or all, on the files as they are. A required one must pass."""
        return accepted(self._ask("check", {"names": names}), "sameworld: the checks do not pass.")

    def done(self, checks: Iterable[str] | None = None, *, unfinished: str | None = None) -> Verdict:
        """Raises unless the view still holds and `checks` pass, by default the policy's required ones.

        With a reason in `unfinished`, a refusal for failing checks alone is logged with it, and returned.
        """
        answer = self._ask_in_view("done", checks=check_names(checks), unfinished=unfinished)
        return Verdict(answer) if "unfinished" in answer else accepted(answer, NOT_DONE)

    def add_evidence(self, /, report: Path, *, snapshot: str | None = None, **options: Any) -> dict[str, Any]:
        """Hands in a SARIF, JUnit, rdjson or findings file, with the commit that it is about."""
        try:
            with open(report, "rb") as file:
                content = file.read()
            is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
            text = content.decode("utf-16" if is_wide else "utf-8-sig")
        except (OSError, UnicodeError) as cause:
            raise BadInput(f"cannot read {os.fspath(report)}: {cause}") from cause
        sent = {"file": os.fspath(report), "text": text}
        return dict(self.call("evidence/add", report=sent, snapshot=snapshot, **options))

    def arbitrate(self, *, snapshot: str | None = None) -> dict[str, Any]:
        """Merges the reports about one version, by default the files as they are."""
        return dict(self.call("arbitrate", snapshot=snapshot))

    def draft_handoff(self, /, summary: str | None = None, **options: Any) -> dict[str, Any]:
        """A sealed handoff for the agent that continues this one's work."""
        drafted = self.call("handoff/draft", summary=summary, view=self._view, **options)
        for warning in drafted["warnings"]:
            import warnings

            warnings.warn(f"sameworld: {warning}", stacklevel=2)
        return dict(drafted["handoff"])

    def accept_handoff(self, handoff: Mapping[str, Any]) -> Verdict:
        """Takes over from a handoff, if it is true, new and loses nothing."""
        return accepted(self._ask_in_view("handoff/accept", handoff=handoff))

    def __repr__(self) -> str:
        return f"<Agent {self.name or 'person'} in {self._world.name}>"


def plain_world(world: object) -> World:
    """For the frameworks' adapters, which take either form."""
    if not isinstance(plain := getattr(world, "sync", world), World):
        raise BadInput(
            f"a world is needed here, not a {type(world).__name__}", "give what `World.open()` returns"
        )
    return plain


def check_names(checks: Iterable[str] | None) -> list[str] | None:
    return None if checks is None else _several(checks)


def _several(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else [*names]
