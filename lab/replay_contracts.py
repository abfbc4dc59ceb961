#!/usr/bin/env python3
"""Replays real history through the contracts layer, and prints every refusal for reading.

usage: replay_contracts.py SAMEWORLD COUNT REPOSITORY...

Each repository gives COUNT landings that change source code: up to half are its newest merges in which both
sides did so, and the rest its newest single commits. The repositories themselves are only read.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

SOURCE_ENDINGS = (".py", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".rs", ".go")


def git(clone: str, *arguments: str) -> list[str]:
    done = subprocess.run(["git", "-C", clone, *arguments], capture_output=True, text=True, errors="replace")
    return done.stdout.splitlines()


def changes_source(clone: str, old: str, new: str) -> bool:
    paths = git(clone, "diff", "--name-only", "--no-renames", f"{old}...{new}")
    return any(path.endswith(SOURCE_ENDINGS) for path in paths)


def landings(clone: str, parents: int) -> Iterator[tuple[str, str, str, str]]:
    """The kind, the real commit, and the target and branch that it joined."""
    for line in git(
        clone, "rev-list", "--parents", f"--min-parents={parents}", f"--max-parents={parents}", "HEAD"
    ):
        commit, target, *other = line.split()
        branch = other[0] if other else commit
        if changes_source(clone, target, branch) and (not other or changes_source(clone, branch, target)):
            yield ("merges" if other else "commits"), commit, target, branch


def replay(program: str, count: int, repository: str) -> Counter[str]:
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as clone:
        subprocess.run(["git", "clone", "--quiet", "--bare", "--shared", repository, clone], check=True)
        (Path(clone) / "sameworld").mkdir()  # With a store folder, each file is parsed only once.
        merges = islice(landings(clone, 2), count // 2)
        for kind, commit, target, branch in islice(chain(merges, landings(clone, 1)), count):
            command = [program, "-C", clone, "land", branch, "--into", target, "--dry-run", "--json"]
            verdict = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
            if "error" in verdict:
                sys.exit(f"{commit}: {verdict['error']['message']}")
            layers = {layer["layer"]: layer for layer in verdict["layers"]}
            if any(finding["code"] == "MERGE_CONFLICT" for finding in layers["history"]["findings"]):
                tally["text conflicts, left out"] += 1
                continue
            tally.update([kind, layers["contracts"]["status"]])
            for finding in layers["contracts"]["findings"]:
                print(f"  {commit[:10]} {finding['code']}: {finding['message']}", flush=True)
    return tally


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    total: Counter[str] = Counter()
    for repository in sys.argv[3:]:
        tally = replay(sys.argv[1], int(sys.argv[2]), repository)
        print(repository, dict(sorted(tally.items())), flush=True)
        total += tally
    print("in all", dict(sorted(total.items())))


if __name__ == "__main__":
    main()
