"""A built-in recipe as a file to start from, with every key explained."""

import json
from itertools import takewhile
from typing import Any

from transformer.errors import InputError
from transformer.recipes.reading import BUILT_IN, built_in_recipes, read_values
from transformer.recipes.schema import FIELDS, KEYS, MODEL_KEYS, SECTIONS

PREFACE = """\
# Save this as mine.toml, edit it, and run: transformer train mine.toml --out runs/mine
# To switch a line on, remove its first #. It shows the default or, where it says so, an example.
# For your own sentences, set corpus = "files", switch on train, and correct the two languages.
# File names count from this file's folder. Write them with /, on Windows too."""


def introduction(name: str) -> list[str]:
    lines = (BUILT_IN / f"{name}.toml").read_text(encoding="utf-8").splitlines()
    return list(takewhile(lambda line: line.startswith("#"), lines))


def catalogue() -> str:
    return "\n".join(
        f"{name:18}{' '.join(line[2:] for line in introduction(name)).split('. ')[0].rstrip('.')}"
        for name in built_in_recipes()
    )


def setting(key: str, chosen: dict[str, Any]) -> str:
    """One line. JSON writes these values as TOML does."""
    notes = MODEL_KEYS.get(key, FIELDS[key]).metadata
    example = None if key in chosen else notes["example"]
    value = chosen.get(key, example or FIELDS[key].default)
    code = f"{'' if key in chosen else '# '}{key.split('.')[1]} = {json.dumps(value)}"
    return f"{code:35}  # {'example: ' * bool(example)}{notes['about']}"


def template(name: str) -> str:
    """The recipe's own settings, and below them the others, switched off."""
    if name not in built_in_recipes():
        raise InputError(f"There is no recipe {name!r}. Choose: {', '.join(built_in_recipes())}.")
    chosen, lines = read_values(BUILT_IN / f"{name}.toml"), [*introduction(name), "#", PREFACE]
    for section in SECTIONS:
        keys = [key for key in KEYS if key.startswith(f"{section}.")]
        keys.sort(key=lambda key: key not in chosen)
        lines += ["", f"[{section}]", *(setting(key, chosen) for key in keys)]
    return "\n".join(lines)
