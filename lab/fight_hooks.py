#!/usr/bin/env python3
"""Agents fight over a few files, and every update is counted afterwards.

usage: fight_hooks.py SAMEWORLD [AGENTS [FILES [ROUNDS]]]

In each round an agent reads a file, raises the counter in its first line, adds a line of its own and writes
the whole file. A refused agent starts that round again. The same fight then runs with `init --observe`.
"""

import random
import re
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hook_host import Agent, Scratch

# An agent that needs more tries than this for one round has starved.
MOST_TRIES = 1000
PAUSE_SECONDS = 0.1


def play(agent: Agent, files: int, rounds: int) -> list[int]:
    """How many tries each round took."""
    chance, tries = random.Random(agent.session), []
    for number in range(rounds):
        name = f"{chance.randrange(files)}.txt"
        for attempt in range(1, MOST_TRIES + 1):
            counter, _, rest = agent.read(name).partition("\n")
            if agent.write(name, f"{int(counter or 0) + 1}\n{rest}{agent.session} {number}\n"):
                tries.append(attempt)
                break
            if "wait a moment" in agent.refusals[-1]:
                time.sleep(PAUSE_SECONDS)
    return tries


def fight(program: str, flags: str, agents: int, files: int, rounds: int) -> bool:
    with tempfile.TemporaryDirectory() as home:
        scratch = Scratch(program, Path(home), flags)
        paths = [scratch.top / f"{number}.txt" for number in range(files)]
        for path in paths:
            path.write_text("0\n")
        scratch.install()
        scratch.person("git add -A; git commit -qm start")
        team, start = [Agent(scratch, f"agent-{number}") for number in range(agents)], time.monotonic()
        with ThreadPoolExecutor(agents) as pool:
            tries = sorted(
                count for own in pool.map(lambda it: play(it, files, rounds), team) for count in own
            )
        seconds = time.monotonic() - start
        scratch.person("sameworld log verify")
        texts = [path.read_text().splitlines() for path in paths]
        counted, kept = (
            sum(int(lines[0]) for lines in texts),
            len({line for lines in texts for line in lines[1:]}),
        )
        codes = Counter(
            code for agent in team for text in agent.refusals for code in re.findall(r"\n([A-Z_]+):", text)
        )
        print(
            f"{flags or 'enforcing'}: {len(tries)} of {agents * rounds} rounds finished in {seconds:.0f} s; "
            f"{len(tries) - kept} lines and {len(tries) - counted} increments lost; tries for a round: "
            f"median {tries[len(tries) // 2]}, p99 {tries[len(tries) * 99 // 100]}, most {tries[-1]}; "
            f"{dict(codes)}",
            flush=True,
        )
        return kept == counted == agents * rounds


def main() -> int:
    if len(sys.argv) < 2:
        print(__doc__, file=sys.stderr)
        return 2
    given = [int(word) for word in sys.argv[2:5]]
    sizes = given + [16, 4, 200][len(given) :]
    is_sound = fight(sys.argv[1], "", *sizes)
    fight(sys.argv[1], "--observe", *sizes)
    return int(not is_sound)


if __name__ == "__main__":
    sys.exit(main())
