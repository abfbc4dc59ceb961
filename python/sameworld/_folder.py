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


def _policy_in(folder: str) -> bytes:
    with open(os.path.join(folder, POLICY), "rb") as file:
        return file.read()
