"""Times a warm `check` of a one-line change beside the same command in place, on clones of your projects.

python3 -m lab.bench.checks SAMEWORLD PROJECT…
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from .harness import GIT, at_most, measure

ROUNDS = 5
COMMENTS = {".py": "#", ".rs": "//", ".go": "//", ".ts": "//", ".js": "//", ".java": "//"}
ASIDES = ("test", "spec", "bench", "example", "doc", "fuzz", "config", "build")


def largest_source(top: Path) -> Path:
    names = subprocess.check_output(["git", "-C", top, "ls-files", "-z"], text=True).split("\0")
    sources = [top / name for name in names if not any(word in name.lower() for word in ASIDES)]
    found = [path for path in sources if path.suffix in COMMENTS and path.is_file()]
    return max(found, key=lambda path: path.stat().st_size) if found else sys.exit(f"{top} has no source")


def in_place(top: Path, check: dict[str, Any], key: str) -> float:
    """Under the check's own variables, and with its errors out of sight as they are in a check."""
    path = f"PATH={top / '.venv/bin'}{os.pathsep}{os.environ['PATH']}"
    variables = [f"{name}={value}" for name, value in check["env"].items()]
    words = [word.replace("{report}", str(top.parent / "report")) for word in check.get(key) or ["true"]]
    command = ["sh", "-c", 'exec env "$@" 2>&1', "sh", "-u", "VIRTUAL_ENV", path, *variables, *words]
    return measure(command, cwd=top, keep_output=True).seconds


def compare(program: str, project: Path, scratch: Path) -> None:
    top, twin = scratch / "checked", scratch / "in-place"
    for clone in (top, twin):
        measure([*GIT, "clone", "--quiet", str(project), str(clone)])
    measure([program, "init", "--host=claude", "--checks"], cwd=top)
    measure([*GIT, "add", "sameworld.toml"], cwd=top)
    measure([*GIT, "commit", "--quiet", "--allow-empty", "--message=Add checks"], cwd=top)
    policy = measure([program, "policy", "show", "--json"], cwd=top, keep_output=True).output
    checks = json.loads(policy)["checks"].values()
    for check in checks:
        in_place(twin, check, "setup")
    source = largest_source(top).relative_to(top)
    rounds = []
    for number in range(ROUNDS + 1):
        for clone in (top, twin):
            with (clone / source).open("a") as file:
                print(COMMENTS[source.suffix], number, file=file)
        own = measure([program, "check", "--base=HEAD"], cwd=top, keep_output=True).seconds
        rounds.append((own, sum(in_place(twin, check, "run") for check in checks)))
    measure([program, "store", "clean", "--older-than=1ms"], cwd=top)
    (cold, _), *warm = rounds
    own, peer = map(median, zip(*warm))
    print(
        f"{project.name}: first check {cold:.2f} s; warm {own:.2f} s; in place {peer:.2f} s; edits {source}"
    )
    at_most(f"{project.name}: seconds for a warm check", own, round(1.3 * peer + 1, 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sameworld", type=Path)
    parser.add_argument("projects", type=Path, nargs="+", metavar="PROJECT", help="a git repository")
    options = parser.parse_args()
    for project in options.projects:
        with tempfile.TemporaryDirectory() as scratch:
            compare(str(options.sameworld.resolve()), project.resolve(), Path(scratch))


if __name__ == "__main__":
    main()
