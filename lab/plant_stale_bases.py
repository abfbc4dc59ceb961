#!/usr/bin/env python3
"""Plants stale bases in real history, and counts how many `audit` finds.

usage: plant_stale_bases.py SAMEWORLD COUNT REPOSITORY...

Each plant redoes a real commit on a tree that is 1 to 5 commits older, and puts the result on the
real parent with the real message. Commits whose work does not apply to the older tree are passed over.
The repositories themselves are only read.
"""

import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice

LAGS = (1, 1, 2, 3, 5)


def git(clone: str, *arguments: str, text: str = "") -> str:
    command = ["git", "-C", clone, "-c", "user.name=plant", "-c", "user.email=plant@localhost", *arguments]
    done = subprocess.run(command, input=text, capture_output=True, text=True, errors="replace")
    return "" if done.returncode else done.stdout.strip()


def plants(clone: str) -> Iterator[tuple[str, int, str]]:
    """The real commit, the lag, and the stale commit."""
    commits = git(clone, "rev-list", "--first-parent", "HEAD").split()[: -max(LAGS) - 1]
    chance = random.Random(0)
    chance.shuffle(commits)
    for commit in commits:
        lag = chance.choice(LAGS)
        own, parent, old = (git(clone, "rev-parse", f"{commit}~{age}^{{tree}}") for age in (0, 1, 1 + lag))
        rolled_back = git(clone, "commit-tree", "-p", f"{commit}^", old)
        tree = git(clone, "merge-tree", "--write-tree", rolled_back, commit)
        # A stale base needs both work of its own and work that is lost.
        if tree not in ("", own, parent, old):
            message = git(clone, "log", "-1", "--format=%B", commit)
            yield commit, lag, git(clone, "commit-tree", "-p", f"{commit}^", tree, text=message)


def measure(program: str, count: int, repository: str) -> Counter[str]:
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as clone:
        subprocess.run(["git", "clone", "--quiet", "--bare", "--shared", repository, clone], check=True)
        for commit, lag, stale in islice(plants(clone), count):
            command = [program, "-C", clone, "audit", f"{stale}^!", "--json"]
            findings = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)["findings"]
            kind = findings[0]["kind"] if findings else "nothing"
            tally[kind] += 1
            if kind != "stale_base":
                print(f"  {commit[:10]} with a lag of {lag}: {kind}", flush=True)
    return tally


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    for repository in sys.argv[3:]:
        print(repository, dict(measure(sys.argv[1], int(sys.argv[2]), repository)), flush=True)


if __name__ == "__main__":
    main()
