"""Stands in for a test-writing model: it calls each pricing function and pins the result."""

import inspect
import runpy
from collections.abc import Callable
from pathlib import Path

from turns import wait_for_turn

SAMPLES = {"price": 200, "percent": 25, "formula": "price - 50"}
HEADER = "import unittest\n\nfrom shop import pricing\n\n\nclass GeneratedTest(unittest.TestCase):"


def test_for(name: str, function: Callable[..., object]) -> str:
    arguments = {parameter: SAMPLES[parameter] for parameter in inspect.signature(function).parameters}
    call = ", ".join(f"{parameter}={value!r}" for parameter, value in arguments.items())
    return (
        f"\n    def test_{name}(self):\n"
        f"        self.assertEqual(pricing.{name}({call}), {function(**arguments)!r})\n"
    )


if __name__ == "__main__":
    module = runpy.run_path("shop/pricing.py")
    functions = {name: item for name, item in module.items() if inspect.isfunction(item)}
    tests = "".join(test_for(name, function) for name, function in functions.items())
    Path("tests/test_generated.py").write_text(HEADER + tests)
    wait_for_turn()
    calls = [f"{name}({', '.join(inspect.signature(item).parameters)})" for name, item in functions.items()]
    print("wrote tests for", " and ".join(calls))
