"""Stands in for a security scanner: it reports risky calls in shop/."""

import ast
import json
from pathlib import Path

from turns import wait_for_turn

RISKY_CALLS = {"eval", "exec", "hashlib.md5"}
REPORT = Path("reports/scan.json")


def scan(tree: Path) -> list[str]:
    return [
        f"{ast.unparse(node.func)}() at {file.relative_to(tree)}:{node.lineno}"
        for file in sorted(tree.glob("shop/*.py"))
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in RISKY_CALLS
    ]


if __name__ == "__main__":
    findings = scan(Path())
    REPORT.parent.mkdir(exist_ok=True)
    REPORT.write_text(json.dumps({"findings": findings}, indent=2) + "\n")
    wait_for_turn()
    print("found", ", ".join(findings) or "nothing")
