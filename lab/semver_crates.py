#!/usr/bin/env python3
"""Measures `contract diff` on the test crates of cargo-semver-checks, and names those where the two differ.

usage: semver_crates.py SAMEWORLD CHECKOUT

CHECKOUT is a clone of github.com/obi1kenobi/cargo-semver-checks. Each of its test crates has an old and a new
version. A crate has a major break if the project's stored output of a major lint names it.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path


def major_lints(checkout: Path) -> dict[str, list[str]]:
    """By crate."""
    lints: defaultdict[str, list[str]] = defaultdict(list)
    for lint in sorted((checkout / "src/lints").glob("*.ron")):
        if "required_update: Major" in lint.read_text():
            output = (checkout / f"test_outputs/query_execution/{lint.stem}.snap").read_text()
            for crate in re.findall(r'"\./test_crates/([^/]+)/"', output):
                lints[crate].append(lint.stem)
    return lints


def breaks(program: str, clone: str, crate: str) -> list[str]:
    def commit(version: str) -> str:
        who = ["-c", "user.name=lab", "-c", "user.email=lab@example.com"]
        command = [
            "git",
            "-C",
            clone,
            *who,
            "commit-tree",
            "-m",
            version,
            f"HEAD:test_crates/{crate}/{version}",
        ]
        return subprocess.check_output(command, text=True).strip()

    command = [program, "-C", clone, "contract", "diff", commit("old"), commit("new"), "--json"]
    answer = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    if "error" in answer:
        sys.exit(f"{crate}: {answer['error']['message']}")
    return [f"{change['name']}: {change['message']}" for change in answer["changes"] if change["breaking"]]


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    program, checkout = str(Path(sys.argv[1]).resolve()), Path(sys.argv[2])
    lints = major_lints(checkout)
    crates = sorted(
        old.parent.name for old in checkout.glob("test_crates/*/old") if old.with_name("new").is_dir()
    )
    with tempfile.TemporaryDirectory() as clone:
        subprocess.run(["git", "clone", "--quiet", "--bare", "--shared", checkout, clone], check=True)
        found = {crate: breaks(program, clone, crate) for crate in crates}
    for crate in crates:
        if crate in lints and not found[crate]:
            print(f"missed  {crate}: {', '.join(lints[crate])}")
        if crate not in lints and found[crate]:
            print(f"alarm   {crate}: {found[crate][0]}")
    others = [crate for crate in crates if crate not in lints]
    print(f"{sum(bool(found[crate]) for crate in lints)} of {len(lints)} crates with a major break are found")
    print(f"{sum(bool(found[crate]) for crate in others)} of {len(others)} with none are called breaking")


if __name__ == "__main__":
    main()
