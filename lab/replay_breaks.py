#!/usr/bin/env python3
"""Makes clean merges out of real history, lets the language's own tool judge them, and scores `land`.

For commits A and B, where A is a near ancestor of B, the base is B's parent. One side is the base with a
declared revert of A, and the other is B. A pair is a case if the revert and the merge are clean and both
sides are sound. The merge is broken if the judge has a complaint about it that it has about neither side.

Broken merges are rare, so a pair is tried only if B adds or removes a rare word, and A was the last commit to
change a line with that word. Pairs are tried in a fixed random order, so a collection that stopped early is
a fair sample. Repositories are only read.
"""

import argparse
import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple, Optional

NEAR = 60  # A is at most this many commits before B.
RARE = 20  # A rare word is in the changed lines of at most this many commits.
WORD = re.compile(r"[A-Za-z_]\w{2,}")
PROSE = re.compile(r'"[^"]*"|//.*|# .*|^\s*/?\* .*')  # Roughly, texts and comments.
POSITION = re.compile(r":\d+(:\d+)?|\(\d+,\d+\)")


def git(clone: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", clone, *arguments], text=True, errors="replace").strip()


def clone_into(clone: Path, repository: str, *options: str) -> None:
    subprocess.run(["git", "clone", "--quiet", "--shared", *options, repository, clone], check=True)


def merged_tree(clone: Path, base: str, ours: str, theirs: str) -> Optional[str]:
    """None if there is a conflict."""
    command = ["git", "-C", str(clone), "merge-tree", "--write-tree", f"--merge-base={base}", ours, theirs]
    done = subprocess.run(command, stdout=subprocess.PIPE)
    if done.returncode > 1:
        done.check_returncode()
    return None if done.returncode else done.stdout.decode().strip()


def revert(clone: Path, a: str, b: str) -> Optional[str]:
    """The commit that `git revert A` makes on B's parent, at B's time. None if there is a conflict."""
    tree = merged_tree(clone, a, f"{b}^", f"{a}^")
    if tree is None:
        return None
    message = f'Revert "{git(clone, "log", "-1", "--format=%s", a)}"\n\nThis reverts commit {a}.'
    who = {
        "NAME": "Reverter",
        "EMAIL": "reverter@example.com",
        "DATE": git(clone, "log", "-1", "--format=%cI", b),
    }
    identity = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in who.items()}
    command = ["git", "-C", str(clone), "commit-tree", "--no-gpg-sign", tree, "-p", f"{b}^", "-m", message]
    return subprocess.check_output(command, env={**os.environ, **identity}, text=True).strip()


def candidates(clone: Path, head: str, sources: list[str]) -> list[tuple[str, str]]:
    parents = {
        commit: rest
        for commit, *rest in map(str.split, git(clone, "rev-list", "--parents", head).split("\n"))
    }
    added: dict[str, set[str]] = defaultdict(set)
    removed: dict[str, set[str]] = defaultdict(set)
    log = ["log", "--full-history", "--min-parents=1", "--max-parents=1", "-U0", "--format=commit %H"]
    for line in git(clone, *log, head, "--", *sources).split("\n"):
        if line.startswith("commit "):
            commit = line.removeprefix("commit ")
        elif line.startswith(("+", "-")) and not line.startswith(("+++ ", "--- ")):
            (added if line[0] == "+" else removed)[commit].update(WORD.findall(PROSE.sub(" ", line[1:])))
    changed = {commit: added[commit] | removed[commit] for commit in sorted({*added, *removed})}
    commits_with = Counter(word for words in changed.values() for word in words)
    pairs = []
    for b in random.Random(0).sample(list(changed), len(changed)):
        rare = {word for word in added[b] ^ removed[b] if commits_with[word] <= RARE}
        a = b
        for _ in range(NEAR):
            if not parents.get(a):
                break
            a = parents[a][0]
            if shared := rare & changed.get(a, set()):
                pairs.append((a, b))
                rare -= shared
    return pairs


class NoCase(Exception):
    """Why a pair is left out."""


class Judge:
    """Runs the judge's command on a checkout, once for each tree."""

    def __init__(self, clone: Path, memory: sqlite3.Connection, options: argparse.Namespace) -> None:
        self.clone, self.memory, self.options = clone, memory, options

    def complaints(self, revision: str) -> dict[str, str]:
        """Each complaint as it was printed, by its text without line numbers."""
        tree = git(self.clone, "rev-parse", f"{revision}^{{tree}}")
        row = self.memory.execute("SELECT complaints FROM trees WHERE tree = ?", [tree]).fetchone()
        packed = row[0] if row else zlib.compress(json.dumps(self.run(tree)).encode())
        self.memory.execute("INSERT OR IGNORE INTO trees VALUES (?, ?)", [tree, packed])
        lines = json.loads(zlib.decompress(packed))
        if lines is None:
            raise NoCase("the judge failed")
        return {POSITION.sub("", line): line for line in lines}

    def of_real_commit(self, revision: str) -> dict[str, str]:
        complaints = self.complaints(revision)
        tolerated = self.options.tolerate
        if not all(tolerated and re.search(tolerated, line) for line in complaints):
            raise NoCase("a real commit is not sound")
        return complaints

    def run(self, tree: str) -> Optional[list[str]]:
        git(self.clone, "read-tree", "--reset", "-u", tree)
        git(self.clone, "clean", "-ffdq")
        done = subprocess.run(
            self.options.judge, shell=True, cwd=self.clone, capture_output=True, text=True, errors="replace"
        )
        lines = [
            line
            for line in (done.stdout + done.stderr).split("\n")
            if re.search(self.options.complaint, line)
        ]
        return lines if lines or done.returncode == 0 else None


@dataclass
class Case:
    repository: str
    language: str
    tuned: bool
    a: str
    b: str
    complaints: list[str]  # Those about the merge alone.

    @property
    def kind(self) -> str:
        return "broken" if self.complaints else "sound"

    @property
    def name(self) -> str:
        return f"{self.a[:8]}-{self.b[:8]}"


def read_cases(path: Path) -> list[Case]:
    return [Case(**json.loads(line)) for line in path.read_text().splitlines()]


def complaints_of_merge(judge: Judge, a: str, b: str, wants_sound: bool) -> list[str]:
    side = revert(judge.clone, a, b)
    merge = side and merged_tree(judge.clone, f"{b}^", side, b)
    if not side or not merge:
        raise NoCase("conflict")
    if merge in git(judge.clone, "rev-parse", f"{side}^{{tree}}", f"{b}^{{tree}}").split():
        raise NoCase("one side adds nothing")
    of_b = judge.of_real_commit(b)
    if not wants_sound and judge.complaints(merge).keys() <= of_b.keys():
        raise NoCase("enough sound ones")
    of_base, of_side = judge.of_real_commit(f"{b}^"), judge.complaints(side)
    if not of_side.keys() <= of_base.keys():
        raise NoCase("the revert is not sound")
    return [
        line for text, line in judge.complaints(merge).items() if text not in of_b and text not in of_side
    ]


def collect(options: argparse.Namespace) -> None:
    deadline = time.monotonic() + options.seconds
    repository, clone = str(options.repository.resolve()), options.work / "checkout"
    if not clone.exists():
        clone_into(clone, repository, "--no-checkout")
    memory = sqlite3.connect(options.work / "memory.sqlite")
    memory.execute("CREATE TABLE IF NOT EXISTS trees (tree PRIMARY KEY, complaints)")
    memory.execute("CREATE TABLE IF NOT EXISTS pairs (a, b, outcome, PRIMARY KEY (a, b))")
    if not memory.execute("SELECT 1 FROM pairs").fetchone():
        with memory:
            memory.executemany(
                "INSERT INTO pairs VALUES (?, ?, 'to do')", candidates(clone, options.head, options.sources)
            )
    options.cases.touch()
    kinds = {(case.a, case.b): case.kind for case in read_cases(options.cases)}
    judge = Judge(clone, memory, options)
    for a, b in memory.execute("SELECT a, b FROM pairs WHERE outcome = 'to do' ORDER BY rowid").fetchall():
        if time.monotonic() > deadline:
            break
        try:
            if (a, b) not in kinds:
                complaints = complaints_of_merge(
                    judge, a, b, Counter(kinds.values())["sound"] < options.sound
                )
                case = Case(repository, options.language, not options.held_out, a, b, complaints)
                with options.cases.open("a") as file:
                    print(json.dumps(asdict(case)), file=file)
                kinds[a, b] = case.kind
            outcome = kinds[a, b]
        except NoCase as reason:
            outcome = str(reason)
        except subprocess.CalledProcessError:
            outcome = "git failed"  # As where a mirror lacks a large file.
        with memory:
            memory.execute("UPDATE pairs SET outcome = ? WHERE a = ? AND b = ?", [outcome, a, b])
    print(json.dumps(dict(memory.execute("SELECT outcome, count(*) FROM pairs GROUP BY outcome"))))


class Landing(NamedTuple):
    branch: str
    target: str


def landing(clone: Path, number: int, case: Case) -> Landing:
    """The cases of a file take turns in which side is the target."""
    side = revert(clone, case.a, case.b) or sys.exit(f"{case.name}: the revert is no longer clean")
    return Landing(side, case.b) if number % 2 else Landing(case.b, side)


def refusals(
    program: str, cases: list[Case], only: Optional[str]
) -> Iterator[tuple[Case, Optional[list[str]]]]:
    """Each case of one repository with the reasons for its refusal, or None if it would land."""
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder)
        clone_into(clone, cases[0].repository, "--bare")
        (clone / "sameworld").mkdir()  # With a store folder, each file is parsed only once.
        for number, case in enumerate(cases):
            if only not in (None, case.kind):
                continue
            branch, target = landing(clone, number, case)
            command = [program, "-C", folder, "land", branch, "--into", target, "--dry-run", "--json"]
            verdict = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout or "{}")
            if "verdict" not in verdict:
                sys.exit(f"{case.name}: no verdict: {verdict}")
            findings = [finding for layer in verdict["layers"] for finding in layer["findings"]]
            reasons = [f"{finding['code']}: {finding['message']}" for finding in findings]
            yield case, None if verdict["verdict"] == "accept" else reasons


def score(options: argparse.Namespace) -> None:
    rows: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for path in options.cases:
        cases = read_cases(path)
        for case, reasons in refusals(options.sameworld, cases, options.only) if cases else ():
            refused = reasons is not None
            for language in (case.language, "in all"):
                row = rows["tuned" if case.tuned else "not tuned", language]
                row.update({case.kind: 1, f"{case.kind} refused": int(refused)})
            if refused != bool(case.complaints):
                lines = reasons or case.complaints
                print(
                    "falsely refused" if refused else "missed",
                    path,
                    case.name,
                    *lines[:5],
                    sep="\n    ",
                    flush=True,
                )
    print(f"{'':24}{'broken refused':>24}{'sound refused':>24}")
    for group, language in sorted(rows, key=lambda key: (key[0], key[1] == "in all", key[1])):
        row = rows[group, language]
        shares = [(row[f"{kind} refused"], row[kind]) for kind in ("broken", "sound")]
        cells = [f"{part} of {whole} ({part / whole:.1%})" if whole else "-" for part, whole in shares]
        print(f"{group:11}{language:13}{cells[0]:>24}{cells[1]:>24}")


def show(options: argparse.Namespace) -> None:
    for path in options.cases:
        for number, case in enumerate(read_cases(path)):
            if case.name == options.name:
                clone_into(options.folder, case.repository, "--no-checkout")
                branch, target = landing(options.folder, number, case)
                git(options.folder, "branch", "case-branch", branch)
                git(options.folder, "branch", "case-target", target)
                git(options.folder, "checkout", "--quiet", "--detach", target)
                merge = merged_tree(options.folder, f"{case.b}^", target, branch)
                git(options.folder, "read-tree", "--reset", "-u", str(merge))
                print(*case.complaints, f"The files in {options.folder} are the merge. To land it:", sep="\n")
                print(f"sameworld -C {options.folder} land case-branch --into case-target --dry-run")
                return
    sys.exit(f"no case is named {options.name}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    steps = parser.add_subparsers(required=True)

    step = steps.add_parser("collect", help="add judged cases to a file; run it again to go on")
    step.set_defaults(run=collect)
    step.add_argument("repository", type=Path)
    step.add_argument("cases", type=Path, help="JSON lines, one file for each repository")
    step.add_argument("--work", type=Path, required=True, help="a folder for this repository and judge alone")
    step.add_argument("--language", required=True)
    step.add_argument("--sources", nargs="+", required=True, help="pathspecs of the files whose words count")
    step.add_argument("--judge", required=True, help="a shell command, run in a checkout")
    step.add_argument("--complaint", required=True, help="a regex for the judge's lines that are complaints")
    step.add_argument("--tolerate", help="a regex for the complaints that a real commit may have")
    step.add_argument("--held-out", action="store_true", help="nobody tunes on this repository")
    step.add_argument("--head", default="HEAD", help="the end of the history")
    step.add_argument("--sound", type=int, default=100, help="keep at most this many sound cases")
    step.add_argument("--seconds", type=float, default=float("inf"), help="start no pair after this time")

    step = steps.add_parser(
        "score", help="run `land` with no check on each case, and print what it got wrong"
    )
    step.set_defaults(run=score)
    step.add_argument("sameworld")
    step.add_argument("cases", type=Path, nargs="+")
    step.add_argument("--only", choices=["broken", "sound"])

    step = steps.add_parser("show", help="rebuild one case in a new folder")
    step.set_defaults(run=show)
    step.add_argument("name", help="as `score` prints it")
    step.add_argument("folder", type=Path)
    step.add_argument("cases", type=Path, nargs="+")

    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
