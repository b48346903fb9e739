"""The corpora of chapters 19 and 20, each prepared once for all the runs that share it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from experiments.general_corpus import PARTS, local_pairs
from experiments.stand_in import prepare
from transformer.data.corpora.multi30k import multi30k
from transformer.data.prepared import open_prepared
from transformer.data.reading.text import Pair, tidy
from transformer.files import write_atomically
from transformer.recipes.reading import load_recipe

GENERAL_VOCABULARY = 4000
SHORT = 32  # the most tokens on either side of a short pair


@dataclass(frozen=True)
class Corpus:
    name: str
    settings: dict[str, Any]  # the changes that make a recipe train on it
    valid: list[Pair]
    test: list[Pair]


def prepared(recipe: str, folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    settings = settings | {"machine.data_folder": folder, "evaluation.test": False}
    with FileLock(f"{folder}.lock"):
        prepare(load_recipe(recipe, settings))
    return settings


def captions(recipe: str, out: Path) -> Corpus:
    """Multi30k, with the recipe's own vocabulary."""
    settings = prepared(recipe, out / "data-multi30k", {})
    return Corpus("multi30k", settings, multi30k("valid"), multi30k("test"))


def write_pairs(pairs: list[Pair], stem: Path) -> list[Path]:
    files = [stem.with_suffix(f".{language}") for language in ("en", "de")]
    for file, lines in zip(files, zip(*pairs, strict=True), strict=True):
        if not file.exists():
            write_atomically(file, "".join(f"{tidy(line)}\n" for line in lines))
    return files


def general(recipe: str, out: Path) -> Corpus:
    """The general corpus. Every third pair of newstest2013 validates, and newstest2014 tests."""
    train = [pair for part in PARTS for pair in local_pairs(f"general/train-{part}")]
    valid = local_pairs("wmt14-test/en-de/newstest2013", "")[::3]
    with FileLock(out / "general.lock"):
        settings = {
            "data.corpus": "files",
            "data.train": write_pairs(train, out / "general-train"),
            "data.valid": write_pairs(valid, out / "general-valid"),
            "data.max_length": 128,
            "vocabulary.size": GENERAL_VOCABULARY,
        }
    test = local_pairs("wmt14-test/en-de/newstest2014", "")
    return Corpus("general", prepared(recipe, out / "data-general-128", settings), valid, test)


def short(recipe: str, out: Path, whole: Corpus) -> Corpus:
    """The general corpus's short pairs, with its vocabulary. Those of newstest2013 validate."""
    vocabulary = open_prepared(whole.settings["machine.data_folder"]).vocabulary
    valid = [
        pair
        for pair in local_pairs("wmt14-test/en-de/newstest2013", "")
        if all(len(vocabulary.encode(tidy(side))) <= SHORT for side in pair)
    ]
    changes = {"data.valid": write_pairs(valid, out / "short-valid"), "data.max_length": SHORT}
    return Corpus(
        "short", prepared(recipe, out / "data-short", whole.settings | changes), valid, []
    )
