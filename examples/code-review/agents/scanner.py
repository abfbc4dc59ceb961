"""Stands in for a security scanner: it reports risky calls in shop/."""

import ast
import json
from pathlib import Path

from turns import wait_for_turn

CWE_OF_CALL = {"eval": "CWE-95", "exec": "CWE-95", "hashlib.md5": "CWE-327"}
REPORT = Path("reports/scan.json")


def scan(tree: Path) -> list[dict[str, str]]:
    return [
        {"place": f"{file.relative_to(tree)}:{node.lineno}", "claim": f"{call}()", "cwe": CWE_OF_CALL[call]}
        for file in sorted(tree.glob("shop/*.py"))
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Call) and (call := ast.unparse(node.func)) in CWE_OF_CALL
    ]


def described(findings: list[dict[str, str]]) -> list[str]:
    return [f"{finding['claim']} at {finding['place']}" for finding in findings]


if __name__ == "__main__":
    findings = scan(Path())
    REPORT.write_text(json.dumps({"findings": findings}, indent=2) + "\n")
    wait_for_turn()
    print("found", ", ".join(described(findings)) or "nothing")
