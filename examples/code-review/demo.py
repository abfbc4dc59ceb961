#!/usr/bin/env python3
"""Runs one team of agents twice, without the gate and with it, and examines both results.

It builds sameworld first, unless SAMEWORLD names the program. Results go to the folder given as
the argument, by default target/demo.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

sys.path.insert(0, str(HERE / "agents"))
from scanner import REPORT, described, scan  # noqa: E402

INTRODUCTION = """
Three scripted agents start at the same moment on a small project:
  reviewer     removes a dangerous eval(), which changes a function's signature
  scanner      writes a security report
  test-writer  generates unit tests
Each does its job correctly on the snapshot that it was given. An arbiter reports last."""


def build() -> str:
    if "SAMEWORLD" in os.environ:
        return os.environ["SAMEWORLD"]
    target = ROOT / "target"
    command = ["cargo", "build", "--release", "--locked", "-p", "sameworld", f"--target-dir={target}"]
    try:
        subprocess.run(command, cwd=ROOT, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        sys.exit(f"cannot build sameworld, which needs Rust 1.95 or later and a C compiler: {error}")
    return str(target / "release" / "sameworld")


def faults_of(tree: Path) -> list[str]:
    """What is wrong with the team's result, judged from the files alone."""
    reported = described(json.loads((tree / REPORT).read_text())["findings"])
    actual = described(scan(tree))
    faults = [f"the report lists {item}, which no longer exists" for item in reported if item not in actual]
    faults += [f"the report misses {item}" for item in actual if item not in reported]
    tests = subprocess.run([sys.executable, "-B", "-m", "unittest"], cwd=tree, capture_output=True, text=True)
    if tests.returncode != 0:
        cause = re.search(r"^\w+Error: .*", tests.stderr, re.MULTILINE)
        faults.append(f"the tests fail: {cause.group() if cause else tests.stderr}")
    return faults


def run_team(program: str, title: str, out: Path, *flags: str) -> list[str]:
    print(f"\n=== {title} ===\n", flush=True)
    plan = os.path.relpath(HERE / "plan.toml")
    if subprocess.run([program, "run", plan, "--out", os.path.relpath(out), *flags]).returncode != 0:
        sys.exit("the run did not complete")
    world = re.split("[ :]", (out / "report.md").read_text())[1]
    print(f"\nThe arbitrated report (sameworld arbitrate --world {world}):", flush=True)
    subprocess.run([program, "arbitrate", "--world", world])
    faults = faults_of(out / "tree")
    print("\nExamining the final files:")
    for fault in faults:
        print(f"  WRONG  {fault}")
    if not faults:
        print("  RIGHT  the report matches the code, and all tests pass")
    return faults


def main() -> int:
    program = build()
    out = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "target" / "demo"
    print(INTRODUCTION)
    without_gate = run_team(program, "Without the gate", out / "without-gate", "--observe")
    with_gate = run_team(program, "With the gate", out / "with-gate")
    return 0 if without_gate and not with_gate else 1


if __name__ == "__main__":
    sys.exit(main())
