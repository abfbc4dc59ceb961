"""Stages the race. Real agents finish in any order; these finish in FINISH_ORDER."""

import json
import os
import subprocess
import time

DEFAULT_ORDER = "test-writer,reviewer,scanner"


def wait_for_turn() -> None:
    """On a first attempt, wait until the gate has judged the agent before this one."""
    order = os.environ.get("FINISH_ORDER", DEFAULT_ORDER).split(",")
    place = order.index(os.environ["SAMEWORLD_AGENT"])
    if place == 0 or os.environ["SAMEWORLD_ATTEMPT"] != "1":
        return
    verdicts = ["sameworld", "log", "--json", "--kind=commit,abandon", f"--agent={order[place - 1]}"]
    while not json.loads(subprocess.check_output(verdicts))["events"]:
        time.sleep(0.02)
