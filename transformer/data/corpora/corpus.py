"""The corpora that a recipe can name, behind one face."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from transformer.data.corpora.multi30k import multi30k, multi30k_file
from transformer.data.corpora.wmt14 import find_shards, read_shards
from transformer.data.reading.table import Table, check_rereadable
from transformer.data.reading.text import Pair, iter_pairs
from transformer.data.toy import toy_corpus
from transformer.errors import InputError
from transformer.files import sha256

OWN_NAMES = ("pairs held out from training", "")


@dataclass
class Corpus:
    """Training pairs that can be streamed again and again, and small sets to score on."""

    train: Callable[[], Iterable[Pair]]
    valid: list[Pair]  # if there are none, some training pairs are held out
    test: list[Pair] = field(default_factory=list)
    names: tuple[str, str] = ("validation set", "test set")  # as scores report them
    # For a user's own files: how they were understood, and the rows that the latest pass left out.
    notes: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)


def toy(source: str, target: str, count: int, max_words: int) -> Corpus:
    if {source, target} != {"en", "de"}:
        raise InputError(f"The toy corpus has the languages en and de, not {source} and {target}.")

    def pairs(count: int, split: str) -> list[Pair]:
        found = toy_corpus(count, split, max_words=max_words)
        return [(p.source, p.target) if source == "en" else (p.target, p.source) for p in found]

    train, names = pairs(count, "train"), ("toy validation (synthetic)", "toy test (synthetic)")
    return Corpus(lambda: train, pairs(200, "valid"), pairs(200, "test"), names)


def captions(source: str, target: str) -> Corpus:
    train = multi30k_file("train", source), multi30k_file("train", target)
    return Corpus(
        lambda: iter_pairs(*train),
        multi30k("valid", source, target),
        multi30k("test", source, target),
        (f"Multi30k validation {source}-{target}", f"Multi30k test 2016 {source}-{target}"),
    )


def wmt14(source: str, target: str) -> Corpus:
    shards = find_shards(source, target)
    return Corpus(
        lambda: read_shards(shards["train"], source, target),
        list(read_shards(shards["validation"], source, target)),
        list(read_shards(shards["test"], source, target)),
        (f"newstest2013 {source}-{target}", f"newstest2014 {source}-{target}"),
    )


def own_files(train: Sequence[str], encoding: str | None = None) -> Corpus:
    note = f"The source is {Path(train[0]).name} and the target is {Path(train[1]).name}."
    return Corpus(lambda: iter_pairs(train[0], train[1], encoding), [], [], OWN_NAMES, [note])


def own_table(table: Table) -> Corpus:
    return Corpus(table.pairs, [], [], OWN_NAMES, [str(table)], table.dropped)


def digest(paths: Sequence[str]) -> list[str]:
    """A SHA-256 for each file, by which a run knows its data wherever the files move."""
    for path in paths:
        check_rereadable(path)
    return [sha256(path) for path in paths]
