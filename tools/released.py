"""List the names that must keep working: `python -m tools.released > tests/released/X.json`.

They are all that the manual, a chapter or an assignment imports or documents. Each comes with its
parameters and, for a class, those of its public methods. Run it on the commit to be released.
"""

import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import nbformat

ROOT = Path(__file__).parent.parent
IMPORT = re.compile(r"from (transformer(?:\.[\w.]+)?) import (?:\(([^)]*)\)|([\w, ]+))")
DOCUMENTED = re.compile(r"\.\. auto\w+:: (transformer[\w.]*)\.(\w+)")


def texts() -> Iterator[str]:
    for path in ROOT.glob("notebooks/*.ipynb"):
        yield from (cell.source for cell in nbformat.read(path, 4).cells)
    for pattern in ("README.md", "book/*.md", "course/*.md", "tools/course/notebooks.py"):
        yield from (path.read_text(encoding="utf-8") for path in ROOT.glob(pattern))


def names() -> Iterator[str]:
    for text in texts():
        yield from (f"{module}:{name}" for module, name in DOCUMENTED.findall(text))
        for module, *lists in IMPORT.findall(text):
            yield from (f"{module}:{n.split()[0]}" for n in "".join(lists).split(",") if n.strip())


def parameters(thing: Any) -> list[str]:
    """Each as "name", with = after it if it is optional, and * before it if keyword-only."""
    if not callable(thing) or (isinstance(thing, type) and issubclass(thing, BaseException)):
        return []
    try:
        found = inspect.signature(thing).parameters.values()
    except ValueError:  # such as the type tuple[str, str]
        return []
    named = [p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return [
        "*" * (p.kind == p.KEYWORD_ONLY) + p.name + "=" * (p.default is not p.empty) for p in named
    ]


def interface() -> dict[str, list[str]]:
    found = {}
    for name in sorted(set(names())):
        found[name] = parameters(thing := resolve_name(name))
        classes = thing.__mro__ if inspect.isclass(thing) else ()
        for ours in (cls for cls in classes if cls.__module__.startswith("transformer.")):
            for method in (method for method in vars(ours) if not method.startswith("_")):
                found[f"{name}.{method}"] = parameters(getattr(thing, method))
    return found


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in interface().items())
    print("{\n" + ",\n".join(lines) + "\n}")
