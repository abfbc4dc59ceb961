"""Tells sameworld which variables an effect's result or a report quotes. It masks those that look secret."""

from __future__ import annotations

import json
import os
import re
from typing import Any
from urllib.parse import unquote

SHORTEST = 6
# What stands before the X of `password=X`, `Bearer X` and `Authorization: Api-Key X`.
LEAD = r"(?:[\w.-]+[=:] ?)?(?:bearer|basic|token)(?: |%20)|authorization[=:] ?[a-z-]+(?: |%20)|[\w.-]+[=:] ?"
# A setting and its X. One may lie inside another.
SETTING = rf"""(?i)(?<![\w.-])(?=((?:{LEAD})([^\s,;&'"]+)))"""
# The password of `user:X@tcp(host)/db`, and a word such as `ghp_X`, which may be a service's key.
DSN = r"(:(\S+)@(?:\w*\(|/))"
KEY = r"(?<![\w-])(((?:[a-z]{2,6}[_-]|A[KSI][Iz][Aa])[\w-]{12,}))"


def with_variables(request: dict[str, Any], member: str) -> dict[str, Any]:
    """A server does not know this environment, nor a child process what was set after it started."""
    if request.get(member) is None:
        return request
    try:
        text = json.dumps(request[member])
    except (TypeError, ValueError, RecursionError):
        # Sending it will say what is wrong.
        return request
    quoted = {name: _quoted_part(value, text) for name, value in os.environ.items() if _is_plain(name)}
    return {"variables": {name: part for name, part in quoted.items() if part}} | request


def _is_plain(name: str) -> bool:
    return name.isascii() and name.isidentifier() and len(name) <= 100


def _quoted_part(value: str, text: str) -> str:
    """No more of a value is sent than `text` holds anyway."""

    def is_quoted(part: str) -> bool:
        return len(part) >= SHORTEST and part.isprintable() and json.dumps(part)[1:-1] in text

    password = value.partition("://")[2].rpartition("@")[0].partition(":")[2]
    parts = [line for line in value.strip().splitlines() if is_quoted(line)]
    if not parts:
        pieces = [(f"url://:{password}@", password)]
        pieces += [piece for form in (SETTING, DSN, KEY) for piece in re.findall(form, value)]
        parts = [piece for piece, secret in pieces if is_quoted(secret) or is_quoted(unquote(secret))]
    return "\n".join(parts)
