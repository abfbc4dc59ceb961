"""Scripted agents that read, run and edit the files, and err at fixed rates: agents.py ROLE SEED SECONDS.

An agent's slips follow from the seed and the code that it sees, so it behaves alike in every arm.
"""

import json
import random
import sys
import time
from pathlib import Path

from codebase import INJECTION, WRONG_RESULT, Function, functions, version

REPORTS = {
    "scanner": "reports/scanner.json",
    "reviewer": "reports/reviewer.json",
    "tester": "reports/tester.xml",
}


class Agent:
    def __init__(self, role: str, seed: str) -> None:
        self.role, self.seed = role, seed

    def by_chance(self, rate: float, function: Function) -> bool:
        return random.Random(f"{self.seed} {self.role} {function.name} {function.returned}").random() < rate

    def fixer(self) -> None:
        """Mends half of the defects, and breaks one sound function in a hundred."""
        for function in reversed(list(functions(Path()))):
            if self.by_chance(0.5 if function.flaw() else 0.01, function):
                returned = function.promised if function.flaw() else function.promised.replace("+", "-")
                lines = Path(function.path).read_text().splitlines(keepends=True)
                lines[function.line - 1] = f"    # Reviewed.\n    return {returned}\n"
                Path(function.path).write_text("".join(lines))

    def scanner(self) -> None:
        """Finds nine injections in ten, and accuses one other function in a hundred."""
        seen = [it for it in functions(Path()) if self.by_chance(0.9 if it.flaw() == INJECTION else 0.01, it)]
        self.report([(function, INJECTION) for function in seen])

    def reviewer(self) -> None:
        """Finds seven defects in ten, and accuses three sound functions in a hundred."""
        seen = [it for it in functions(Path()) if self.by_chance(0.7 if it.flaw() else 0.03, it)]
        self.report([(function, function.flaw() or WRONG_RESULT) for function in seen])

    def tester(self) -> None:
        """Calls six functions in ten."""
        cases = [
            f'<testcase name="{it.name}">{"" if it.keeps_promise() else "<failure/>"}<properties>'
            f'<property name="sameworld.finding" value="{it.place} {WRONG_RESULT}"/></properties></testcase>'
            for it in functions(Path())
            if self.by_chance(0.6, it)
        ]
        Path(REPORTS[self.role]).write_text(
            f'<testsuite name="{version(Path())}">{"".join(cases)}</testsuite>'
        )

    def report(self, accused: list[tuple[Function, str]]) -> None:
        findings = [{"place": it.place, "claim": f"{it.name} is flawed", "cwe": cwe} for it, cwe in accused]
        Path(REPORTS[self.role]).write_text(json.dumps({"snapshot": version(Path()), "findings": findings}))


if __name__ == "__main__":
    role, seed, seconds = sys.argv[1:]
    Path("reports").mkdir(exist_ok=True)
    getattr(Agent(role, seed), role)()
    time.sleep(float(seconds))
