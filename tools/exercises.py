"""Reading a chapter's exercises, for the tests that run their answers."""

import ast
import io
import re
from contextlib import redirect_stdout
from typing import Any, NamedTuple

TAG = "exercise"
HEADING = re.compile(r"^\*\*(\d+)\. (.+?)\.\*\* ", re.M)
BLOCK = re.compile(r"^ *```(?:python|py|python3)\n(.*?)^ *```", re.M | re.S)
CHECK = re.compile(r"""\bcheck\(\s*["']([^"']+)["']""")


class Exercise(NamedTuple):
    number: int
    kind: str
    cell: str  # the code that the student changes, if any
    hint: str
    answer: str

    @property
    def blocks(self) -> list[str]:
        """The answer's Python."""
        return BLOCK.findall(self.answer)


def fold(title: str, text: str) -> str:
    pattern = rf"<details>\s*<summary>{title}</summary>(.*?)</details>"
    return "\n".join(re.findall(pattern, text, re.S)).strip()


def exercises(notebook: Any) -> list[Exercise]:
    """Everything between the headings "Exercises" and "Further reading"."""
    text = "\n".join(
        cell.source if cell.cell_type == "markdown" else f"<cell>{cell.source}</cell>"
        for cell in notebook.cells
    )
    section = text.partition("## Exercises\n")[2].partition("## Further reading")[0]
    parts = HEADING.split(section)[1:]
    return [
        Exercise(
            int(number),
            kind,
            "\n".join(re.findall(r"<cell>(.*?)</cell>", body, re.S)),
            fold("Hint", body),
            fold("Answer", body),
        )
        for number, kind, body in zip(parts[0::3], parts[1::3], parts[2::3], strict=True)
    ]


def definitions(notebook: Any) -> dict[str, ast.stmt]:
    """The imports and functions of the chapter itself, by the name that each binds."""
    found: dict[str, ast.stmt] = {}
    for cell in notebook.cells:
        if cell.cell_type == "code" and not CHECK.search(cell.source):
            for node in ast.parse(cell.source).body:
                if isinstance(node, ast.Import | ast.ImportFrom):
                    found |= {(a.asname or a.name).split(".")[0]: node for a in node.names}
                elif isinstance(node, ast.FunctionDef):
                    found[node.name] = node
    return found


def run_alone(notebook: Any, code: str) -> str:
    """What some code prints, given only those imports and functions of the chapter that it uses."""
    known, body = definitions(notebook), ast.parse(code).body

    def bring(node: ast.AST) -> None:
        for name in ast.walk(node):
            if isinstance(name, ast.Name) and (definition := known.pop(name.id, None)):
                body.insert(0, definition)
                bring(definition)

    bring(ast.parse(code))
    body.sort(key=lambda node: not isinstance(node, ast.Import | ast.ImportFrom))
    with redirect_stdout(io.StringIO()) as printed:
        exec(compile(ast.Module(body, []), "<exercise>", "exec"), {})
    return printed.getvalue()
