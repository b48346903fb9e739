"""Sentences and pairs that a program hands over, checked once at the door."""

import re
from collections.abc import Iterable
from typing import Any

from transformer.errors import InputError

SURROGATE = re.compile("[\ud800-\udfff]")


def as_sentences(sentences: Iterable[Any], name: str = "sentence") -> list[str]:
    """A list of plain strings, from a list, an array, a column or a generator."""
    if isinstance(sentences, str | bytes):
        raise TypeError("Pass a list of sentences, even for one: [sentence].")
    for number, text in enumerate(found := list(sentences), 1):
        if not isinstance(text, str):
            raise TypeError(f"{name.capitalize()} {number:,} is {type(text).__name__}, not text.")
        if half := SURROGATE.search(text):
            raise InputError(
                f"{name.capitalize()} {number:,} holds the lone surrogate {half[0]!a}, which is "
                "no character. The text was probably decoded with the wrong encoding."
            )
    return [str(text) for text in found]


def as_pairs(pairs: Iterable[Any], name: str) -> list[tuple[str, str]]:
    """A list of (source, target). `name` is the argument's."""
    rows = list(pairs)
    for number, row in enumerate(rows, 1):
        if isinstance(row, str | dict) or not hasattr(row, "__len__") or len(row) != 2:
            raise TypeError(f"Item {number:,} of {name} is not a (source, target) pair.")
    if not rows:
        raise InputError(f"{name} is empty.")
    sources, targets = zip(*rows, strict=True)
    return list(zip(as_sentences(sources, "source"), as_sentences(targets, "target"), strict=True))
