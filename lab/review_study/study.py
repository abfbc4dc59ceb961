#!/usr/bin/env python3
"""One review team in three arms: serial, parallel with no gate, and parallel with sameworld.

The first two merge their reports by the arbiter's own rule, so that only consistency differs.
See docs/arbitration.md.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from xml.etree import ElementTree

from agents import REPORTS
from codebase import FUNCTIONS, WRONG_RESULT, Flaw, flaws, function_named_in, generate, version

AGENTS = Path(__file__).resolve().with_name("agents.py")
ROLES = ["fixer", *REPORTS]


@dataclass
class Report:
    version: str
    confirmed: set[Flaw]
    refuted: set[Flaw]


@dataclass
class Result:
    consistency: float
    false_positives: int
    false_negatives: int
    seconds: float
    errors_alone: int


def read_report(tree: Path, role: str) -> Report:
    text = (tree / REPORTS[role]).read_text()
    if role != "tester":
        report = json.loads(text)
        accused = {(function_named_in(finding["claim"]), finding["cwe"]) for finding in report["findings"]}
        return Report(report["snapshot"], accused, set())
    suite = ElementTree.fromstring(text)
    failed = {(case.attrib["name"], WRONG_RESULT): case.find("failure") is not None for case in suite}
    confirmed = {flaw for flaw, has_failed in failed.items() if has_failed}
    return Report(suite.attrib["name"], confirmed, failed.keys() - confirmed)


def merged(tree: Path) -> set[Flaw]:
    reports = [read_report(tree, role) for role in REPORTS]
    return {flaw for it in reports for flaw in it.confirmed} - {flaw for it in reports for flaw in it.refuted}


@dataclass
class Trial:
    program: str
    seed: int
    think: float

    def command(self, role: str) -> list[str]:
        return [sys.executable, "-B", str(AGENTS), role, str(self.seed), str(self.think)]

    def serial(self, tree: Path) -> tuple[Path, set[Flaw]]:
        for role in ROLES:
            subprocess.run(self.command(role), cwd=tree, check=True)
        return tree, merged(tree)

    def ungated(self, tree: Path) -> tuple[Path, set[Flaw]]:
        copies = {role: shutil.copytree(tree, tree.with_name(role)) for role in ROLES}
        for process in [subprocess.Popen(self.command(role), cwd=copies[role]) for role in ROLES]:
            if process.wait() != 0:
                sys.exit("an agent failed")
        for role, report in REPORTS.items():
            shutil.copy(copies[role] / report, copies["fixer"] / report)
        return copies["fixer"], merged(copies["fixer"])

    def gated(self, tree: Path) -> tuple[Path, set[Flaw]]:
        plan = f"[run]\nsource = '{tree.name}'\n[nodes.arbiter]\narbitrate = 'reports/team.json'\n"
        for role in ROLES:
            plan += f"[nodes.{role}]\nrun = {json.dumps(self.command(role))}\nread = ['src']\n"
            plan += f"report = '{REPORTS[role]}'\n" if role in REPORTS else "write = ['src']\n"
            plan += "strength = 'static'\n" if role == "scanner" else ""
        tree.with_name("plan.toml").write_text(plan)
        run = [self.program, "run", "plan.toml", "--out", "out"]
        subprocess.run(run, cwd=tree.parent, check=True, stdout=subprocess.DEVNULL)
        final = tree.parent / "out/tree"
        findings = json.loads((final / "reports/team.json").read_text())["findings"]
        standing = [finding for finding in findings if finding["status"] != "refuted"]
        return final, {(function_named_in(it["message"]), f"CWE-{it['cwes'][0]}") for it in standing}

    def measure(self, arm: Callable[[Path], tuple[Path, set[Flaw]]]) -> Result:
        with tempfile.TemporaryDirectory() as folder:
            tree = Path(folder, "code")
            generate(tree, self.seed)
            truths, start = {version(tree): flaws(tree)}, time.perf_counter()
            final, reported = arm(tree)
            seconds = time.perf_counter() - start
            truth = truths[version(final)] = flaws(final)
            reports = [read_report(final, role) for role in REPORTS]
            return Result(
                consistency=mean(report.version == version(final) for report in reports),
                false_positives=len(reported - truth),
                false_negatives=len(truth - reported),
                seconds=seconds,
                errors_alone=sum(len(report.confirmed ^ truths[report.version]) for report in reports),
            )


def row(name: str, results: list[Result]) -> str:
    team = mean(it.false_positives + it.false_negatives for it in results) / FUNCTIONS
    alone = mean(it.errors_alone for it in results) / FUNCTIONS
    cells = [
        name,
        f"{mean(it.consistency for it in results):.0%}",
        f"{mean(it.false_positives for it in results):.1f}",
        f"{mean(it.false_negatives for it in results):.1f}",
        f"{team:.1%}",
        f"{alone:.1%}",
        f"{team / alone:.2f}",
        f"{mean(it.seconds for it in results):.2f} s",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=lambda path: str(Path(path).resolve()), help="the sameworld binary")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument(
        "--think", type=float, default=1, help="seconds that each agent waits, as for a model"
    )
    options = parser.parse_args()
    trials = [Trial(options.program, seed, options.think) for seed in range(options.seeds)]
    rounds = [[trial.measure(arm) for arm in (trial.serial, trial.ungated, trial.gated)] for trial in trials]

    print("| Arm | Consistency | False positives | False negatives ", end="")
    print("| Team's error rate | Sum of the agents' alone | Ratio | Wall time |\n|---" + "|--:" * 7 + "|")
    for index, name in enumerate(["Serial", "Parallel, no gate", "Parallel, sameworld"]):
        print(row(name, [results[index] for results in rounds]))
    holds = all(
        gated.consistency == 1
        and gated.false_positives <= serial.false_positives
        and gated.false_negatives <= serial.false_negatives
        for serial, _, gated in rounds
    )
    print(f"\nConsistent and no worse than serial on every seed: {'yes' if holds else 'NO'}")
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
