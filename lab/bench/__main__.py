"""Runs benchmarks in turn, and ends with a table of their targets. It exits with 1 if one is missed."""

import argparse
import subprocess
import sys
from pathlib import Path

NAMES = [
    "propose",
    "hooks",
    "runs",
    "audit",
    "arbitration",
    "handoff",
    "analysis",
    "server",
    "client",
    "growth",
]


def run(name: str, program: Path) -> list[str]:
    """In a process of its own, because a child's peak memory starts at its parent's."""
    print(f"\n== {name}", flush=True)
    start = f"import sys; from {__package__}.{name} import main; main(sys.argv[1])"
    rows = []
    with subprocess.Popen(
        [sys.executable, "-Buc", start, program], stdout=subprocess.PIPE, text=True
    ) as child:
        for line in child.stdout or []:
            if line.startswith("target | "):
                rows.append(f"| {name} {line.removeprefix('target ').strip()} |")
            else:
                print(line, end="", flush=True)
    return (
        rows if rows and child.returncode == 0 else [*rows, f"| {name} | It runs to its end | | | MISSED |"]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sameworld", type=Path, help="a release build, beside the programs of dev/bench")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(NAMES)}")
    options = parser.parse_args()
    for unknown in sorted(set(options.names) - set(NAMES)):
        parser.error(f"there is no benchmark named {unknown}")
    rows = [row for name in options.names or NAMES for row in run(name, options.sameworld.resolve())]
    print("\n| Benchmark | Figure | Measured | Target | |\n|---|---|--:|---|---|", *rows, sep="\n")
    return int(any(row.endswith("MISSED |") for row in rows))


sys.exit(main())
