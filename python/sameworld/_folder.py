"""The folder whose policy and store a program means, wherever it is started from."""

from __future__ import annotations

import os
import sys

from ._errors import BadInput

POLICY = "sameworld.toml"
STORE = ".sameworld"
STORE_IN_GIT = ".git/sameworld"
SAY_WHICH = 'say which is meant: World.open(folder=os.path.dirname(__file__)), or World.open(folder=".")'
_PACKAGE = os.path.dirname(os.path.realpath(__file__))


def _current_folder() -> str | None:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return None


_FOLDER_AT_IMPORT = _current_folder()


def usual_folder(program: str | None, is_store_named: bool) -> str:
    """The current folder, unless only that of the `program` has a policy or a store."""
    here = os.getcwd()
    # A program that has changed its folder means that one. A node or a check works in its checkout.
    if program is None or here != _FOLDER_AT_IMPORT or "SAMEWORLD_SNAPSHOT" in os.environ:
        return here
    own, current = _above(program, POLICY), _above(here, POLICY)
    inner = _above(here, ".git")
    if inner and not is_store_named and not _is_within(program, inner):
        has_own_policy = current is not None and _is_within(current, inner)
        if _is_submodule_of(inner, _above(program, ".git")) and (own or not has_own_policy):
            # A store that is there already may hold this program's effects.
            if has_own_policy or _has_git_store(inner):
                raise BadInput(
                    f"this program's submodule {inner} has a policy or a store of its own", SAY_WHICH
                )
            return program
        # Another repository inside the project would begin a second store under the same policy.
        if (
            own
            and own == current
            and _is_within(inner, own)
            and _store_home(own)
            and not _has_git_store(inner)
        ):
            raise BadInput(
                f"this program has a store, and the repository {inner} would get another", SAY_WHICH
            )
    if own is None:
        has_own_store = not is_store_named and os.path.isdir(os.path.join(program, STORE))
        return program if has_own_store and current is None and _store_home(here) is None else here
    if current is None:
        home = None if is_store_named else _store_home(here)
        # A store above both, as in their repository, is no rival.
        if home and os.path.commonpath([home, own]) != home:
            raise BadInput(f"this program has {own}/{POLICY}, and {home} has another store", SAY_WHICH)
        return own
    if own == program != current and _policy_in(own) != _policy_in(current):
        problem = f"{POLICY} in {own}, beside this program, differs from that in {current}"
        # Its budgets and effects would be lost, or a project around it would stand in for it.
        if _store_home(own) == own or os.path.commonpath([current, own]) == current:
            raise BadInput(problem, SAY_WHICH)
        import warnings

        warnings.warn(f"sameworld: {problem}, which is used; {SAY_WHICH}", stacklevel=4)
    return here


def program_folder() -> str | None:
    """That of the nearest caller that is no installed library. A prompt or a notebook has none."""
    frame = sys._getframe()
    libraries = (_PACKAGE + os.sep, os.path.dirname(os.path.realpath(os.__file__)) + os.sep)
    while caller := frame.f_back:
        frame = caller
        file = frame.f_globals.get("__file__")
        if not isinstance(file, str) or not os.path.isfile(file):
            return None
        file = os.path.realpath(file)
        if not file.startswith(libraries) and not {"site-packages", "dist-packages"} & {*file.split(os.sep)}:
            return os.path.dirname(file)
    return None


def _above(folder: str, name: str) -> str | None:
    """The nearest folder that holds `name`."""
    while not os.path.exists(os.path.join(folder, name)):
        if folder == (above := os.path.dirname(folder)):
            return None
        folder = above
    return folder


def _store_home(folder: str) -> str | None:
    """The folder that the store which is in use there belongs to."""
    return _above(folder, STORE_IN_GIT if _above(folder, ".git") else STORE)


def _is_within(folder: str, outer: str) -> bool:
    return os.path.commonpath([folder, outer]) == outer


def _is_submodule_of(top: str, project: str | None) -> bool:
    """At any depth."""
    outer = _above(os.path.dirname(top), ".git")
    if outer is None or outer == top:
        return False
    settings = (line.partition("=") for line in _text_of(outer, ".gitmodules").splitlines())
    paths = {value.strip().strip('"') for name, _, value in settings if name.strip() == "path"}
    return os.path.relpath(top, outer) in paths and (outer == project or _is_submodule_of(outer, project))


def _has_git_store(top: str) -> bool:
    git = os.path.join(top, _text_of(top, ".git").removeprefix("gitdir: ").strip() or ".git")
    return os.path.isdir(os.path.join(git, _text_of(git, "commondir").strip(), "sameworld"))


def _text_of(folder: str, name: str) -> str:
    """Empty if it is no file."""
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _policy_in(folder: str) -> bytes:
    with open(os.path.join(folder, POLICY), "rb") as file:
        return file.read()
