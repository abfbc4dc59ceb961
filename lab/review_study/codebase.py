"""A generated code base with planted defects, and the truth about any version of it."""

import ast
import hashlib
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

FUNCTIONS = 200
DEFECTS = 40
PER_FILE = 10
INJECTION = "CWE-95"
WRONG_RESULT = "CWE-682"

Flaw = tuple[str, str]


@dataclass(frozen=True)
class Function:
    name: str
    path: str
    line: int
    promised: str
    returned: str
    call: Callable[[int], int]

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    def keeps_promise(self) -> bool:
        return all(self.call(x) == eval(self.promised, {"x": x}) for x in (1, 2, 3))

    def flaw(self) -> str | None:
        if self.returned.startswith("eval("):
            return INJECTION
        return None if self.keeps_promise() else WRONG_RESULT


def generate(tree: Path, seed: int) -> None:
    chance = random.Random(seed)
    planted = chance.sample(range(FUNCTIONS), DEFECTS)
    (tree / "src").mkdir(parents=True)
    for number in range(FUNCTIONS):
        promised = returned = f"x * {chance.randint(2, 9)} + {chance.randint(1, 99)}"
        if number in planted:
            returned = chance.choice([f"eval({promised!r})", promised.replace("+", "-")])
        with (tree / f"src/part{number // PER_FILE:02}.py").open("a") as file:
            file.write(f'def f{number:03}(x):\n    """{promised}"""\n    return {returned}\n\n\n')


def functions(tree: Path) -> Iterator[Function]:
    for file in sorted(tree.glob("src/*.py")):
        text = file.read_text()
        module: dict[str, Callable[[int], int]] = {}
        exec(text, module)
        for node in ast.parse(text).body:
            assert isinstance(node, ast.FunctionDef)
            last, promised = node.body[-1], ast.get_docstring(node) or ""
            returned = ast.unparse(last).removeprefix("return ")
            yield Function(node.name, f"src/{file.name}", last.lineno, promised, returned, module[node.name])


def flaws(tree: Path) -> set[Flaw]:
    return {(function.name, flaw) for function in functions(tree) if (flaw := function.flaw())}


def version(tree: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(tree.glob("src/*.py")))).hexdigest()


def function_named_in(text: str) -> str:
    return str(re.findall(r"f\d{3}", text)[0])
