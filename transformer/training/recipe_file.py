"""Recipes as TOML: reading, changing, comparing and writing them."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import tomli_w

from transformer.data.text import iter_lines
from transformer.errors import InputError
from transformer.files import check_version, user_path
from transformer.training.recipe import FORMAT_VERSION, Recipe

BUILT_IN = Path(__file__).parent / "recipes"
SECTIONS = get_type_hints(Recipe)
KEYS = {
    f"{section}.{key}": kind
    for section, settings in SECTIONS.items()
    for key, kind in get_type_hints(settings).items()
    if key != "vocab_size"
}
FILE_KEYS = ("data.train", "data.valid", "data.test")
KIND_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def built_in_recipes() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def load_recipe(name: str | Path, changes: Mapping[str, Any] | None = None) -> Recipe:
    """A built-in recipe or a TOML file, with changes such as {"training.steps": 100}."""
    path = BUILT_IN / f"{name}.toml" if name in built_in_recipes() else user_path(name)
    if not path.is_file():
        raise InputError(
            f"There is no recipe {str(name)!r}. "
            f"Name a TOML file, or one of: {', '.join(built_in_recipes())}."
        )
    values, changed = typed(read_values(path), path.parent), typed(changes or {}, Path())
    if changed.get("data.train"):  # other files: the recipe's own corpus no longer applies
        was_built_in = values.get("data.corpus", "files") != "files"
        for key, file in zip(("data.source", "data.target"), changed["data.train"], strict=False):
            if was_built_in or not values.get(key):  # a recipe for files keeps its languages
                values[key] = language_of(file)
        values |= {"data.corpus": "files", "data.valid": (), "data.test": ()}
    if any(key.startswith(("data.", "model.", "variant.")) for key in changed):
        values.pop("evaluation.published", None)  # that figure was for another model or corpus
    return build(values | changed)


def read_values(path: Path) -> dict[str, Any]:
    """A TOML file's settings by their full names."""
    try:
        document = tomllib.loads("".join(f"{line}\n" for line in iter_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    check_version(path, document.pop("format_version", FORMAT_VERSION), FORMAT_VERSION)
    values: dict[str, Any] = {}
    for section, table in document.items():
        is_table = isinstance(table, dict)
        values |= {f"{section}.{k}": v for k, v in table.items()} if is_table else {section: table}
    return values


def typed(values: Mapping[str, Any], home: Path) -> dict[str, Any]:
    """Check every name and type, and make file names absolute, starting from `home`."""
    checked: dict[str, Any] = {}
    for key, value in values.items():
        kind: Any = kind_of(key)
        if kind is tuple:
            if not isinstance(value, list | tuple) or not all(
                isinstance(v, str | Path) for v in value
            ):
                raise InputError(f'{key} must be a list of files, such as ["a.en", "a.de"].')
            checked[key] = tuple(str((home / user_path(v)).absolute()) for v in value)
        elif key == "machine.data_folder" and value and isinstance(value, str | Path):
            checked[key] = str((home / user_path(value)).absolute())
        elif type(value) is kind or (kind is float and type(value) is int):
            checked[key] = kind(value)
        else:
            raise InputError(f"{key} must be {KIND_NAMES[kind]}, not {value!r}.")
    return checked


def kind_of(key: str) -> type:
    """The type of a setting's value."""
    if key not in KEYS:
        same_name = [known for known in KEYS if known.split(".")[1] == key.split(".")[-1]]
        close = ["vocabulary.size"] if "vocab_size" in key else same_name
        close = close or difflib.get_close_matches(key, KEYS, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"The sections are {', '.join(SECTIONS)}."
        raise InputError(f"There is no recipe key {key!r}. {hint}")
    kind = KEYS[key]
    return tuple if get_origin(kind) is tuple else (get_args(kind) or [kind])[0]


def language_of(path: str) -> str:
    """The code in a name such as train.fr or news.zh.txt.gz, if there is one."""
    endings = [ending[1:].lower() for ending in reversed(Path(path).suffixes)]
    return next((e for e in endings if len(e) == 2 and e.isalpha() and e != "gz"), "")


def build(values: Mapping[str, Any]) -> Recipe:
    tables: dict[str, dict[str, Any]] = {section: {} for section in SECTIONS}
    for name, value in values.items():
        section, key = name.split(".")
        tables[section][key] = value
    tables["model"]["vocab_size"] = max(SECTIONS["vocabulary"](**tables["vocabulary"]).size, 1)
    try:
        settings = {section: SECTIONS[section](**table) for section, table in tables.items()}
    except ValueError as error:
        raise InputError(f"Impossible model: {error}.") from None
    return Recipe(**settings)


def parse_changes(assignments: Iterable[str]) -> dict[str, Any]:
    """Read "section.key=value" as TOML would, except that text needs no quotes."""
    changes = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--set takes section.key=value, not {assignment!r}.")
        kind = kind_of(key)
        try:
            spelled = text.lower() if kind is bool else text
            value = float(text) if kind is float else tomllib.loads(f"v = {spelled}")["v"]
        except ValueError:
            value = text
        changes[key] = text if kind is str and not isinstance(value, str) else value
    return changes


def flatten(recipe: Recipe) -> dict[str, Any]:
    """Every setting by its full name."""
    tables = asdict(recipe)
    return {name: tables[name.split(".")[0]][name.split(".")[1]] for name in KEYS}


def to_toml(recipe: Recipe) -> str:
    """The recipe with its defaults written out. TOML has no None, so unset keys are left out."""
    document: dict[str, Any] = {"format_version": FORMAT_VERSION}
    for name, value in flatten(recipe).items():
        section, key = name.split(".")
        if value is not None:
            document.setdefault(section, {})[key] = value
    return tomli_w.dumps(document)


def differences(old: Recipe, new: Recipe) -> list[str]:
    """The changes that would make another run of it. Files are compared by content elsewhere."""
    before, after = flatten(old), flatten(new)
    free: tuple[str, ...] = ("machine.", "training.steps", "evaluation.test", *FILE_KEYS)
    if new.optimizer.rate_scale < old.optimizer.rate_scale:
        free += ("optimizer.rate_scale",)
    changed = [key for key in KEYS if before[key] != after[key] and not key.startswith(free)]
    return [f"{key} was {before[key]!r} and is now {after[key]!r}" for key in changed]
