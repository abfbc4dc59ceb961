"""The `reads` of a gated tool. One that names nothing may be a slip, and stands for what it could mean."""

from __future__ import annotations

import contextlib
import os

from ._errors import BadInput, NotPermitted
from ._values import checked_key
from ._world import Agent

MOST_FILES_OF_FOLDER = 200


def read(reader: Agent, resource: str, or_near: bool) -> bool:
    """Enters it into the reader's view, and returns whether it exists."""
    kind, _, path = resource.partition(":")
    if resource.startswith("file:"):
        return reader._read_file(path, or_near) is not None
    if reader._read("get", keys=[checked_key(resource)], or_near=or_near)["facts"][0]["exists"]:
        return True
    if path and kind.lower() == "file":
        reader._read_file(path, or_near)
    elif os.path.isfile(resource):
        try:
            reader.read_file(os.path.abspath(resource))
        except (BadInput, NotPermitted) as error:
            raise _no_fact(resource, f"as a file: {error}") from error
    elif os.path.isdir(resource):
        for file in _files_in(resource):
            # Only the project's text files can be in a view.
            with contextlib.suppress(BadInput, NotPermitted):
                reader.read_file(file)
    return False


def _files_in(folder: str) -> list[str]:
    files: list[str] = []
    for above, folders, names in os.walk(os.path.abspath(folder)):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [os.path.join(above, name) for name in names]
        if len(files) > MOST_FILES_OF_FOLDER:
            raise _no_fact(folder, f"as a folder has over {MOST_FILES_OF_FOLDER} files")
    return files


def _no_fact(resource: str, why: str) -> BadInput:
    return BadInput(
        f"a tool reads {resource!r}, which is no fact, and {why}", "correct `reads`, or set that fact first"
    )
