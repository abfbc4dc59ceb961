"""Counts the commits of a real history that `protect` would hand to a person.

    python3 lab/replay_protection.py SAMEWORLD REPOSITORY PATTERN [COMMITS]

It takes the newest commits, without merges, that change or delete a file under PATTERN.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def main(program: str, repository: str, pattern: str, most: str = "100") -> None:
    program = os.path.abspath(program)
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch, "clone")
        environment = {"PATH": os.environ["PATH"], "HOME": scratch}

        def run(*words: str) -> str:
            return subprocess.run(words, cwd=clone, env=environment, capture_output=True, text=True).stdout

        subprocess.run(["git", "clone", "--quiet", "--shared", repository, clone], check=True)
        (clone / ".git/info/exclude").write_text("sameworld.toml\n")
        (clone / "sameworld.toml").write_text(f"[checks.tests]\nrun = ['true']\nprotect = ['{pattern}']\n")
        search = ["--no-merges", "--no-renames", "--diff-filter=MD", f"-{most}", "--format=%h"]
        commits = run("git", "log", *search, "--", f":(glob){pattern}").split()
        waiting = 0
        for commit in commits:
            run("git", "checkout", "--quiet", "--force", commit)
            verdict = json.loads(run(program, "check", "--json", "--base", f"{commit}^"))
            findings = [finding for layer in verdict["layers"] for finding in layer["findings"]]
            waiting += bool(findings)
            print(commit, " | ".join(finding["message"] for finding in findings) or "free")
        print(f"{waiting} of {len(commits)} commits need a person")


if __name__ == "__main__":
    main(*sys.argv[1:])
