"""A parse tree, and the one walk through it that everything else uses."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

TOP = "TOP"  # holds a sentence together where no one phrase does. It is never scored
UNTAGGED = "XX"


class Word(NamedTuple):
    """A leaf. Its label is its part-of-speech tag."""

    label: str
    text: str


class Tree(NamedTuple):
    """A phrase, made of words and smaller phrases."""

    label: str
    children: tuple["Tree | Word", ...]

    @property
    def words(self) -> list[str]:
        """The sentence, from left to right."""
        return [word.text for word in leaves(self)]

    def __str__(self) -> str:
        """One line in the Penn Treebank's brackets."""
        parts = []
        for kind, node in walk(self):
            if isinstance(node, Word):
                parts.append(f" ({node.label} {node.text})")
            else:
                parts.append(f" ({node.label}" if kind == "begin" else ")")
        return "".join(parts).lstrip()


def walk(tree: Tree) -> Iterator[tuple[str, Tree | Word]]:
    """From left to right, each "begin" of a phrase, each "word", and each "end" of a phrase."""
    # A list in place of recursion, since a model may write a tree of any depth.
    waiting: list[tuple[str, Tree | Word]] = [("begin", tree)]
    while waiting:
        kind, node = waiting.pop()
        yield kind, node
        if kind == "begin" and isinstance(node, Tree):
            waiting.append(("end", node))
            for child in reversed(node.children):
                waiting.append(("word" if isinstance(child, Word) else "begin", child))


def leaves(tree: Tree) -> list[Word]:
    return [node for _, node in walk(tree) if isinstance(node, Word)]


def right_branching(words: Sequence[str]) -> Tree:
    """A baseline that reads no word: each one begins a phrase that runs to the end."""
    rest: tuple[Tree | Word, ...] = (Word(UNTAGGED, words[-1]),)
    for word in reversed(words[1:-1]):
        rest = (Tree("VP", (Word(UNTAGGED, word), *rest)),)
    return Tree("S", (Word(UNTAGGED, words[0]), *rest) if len(words) > 1 else rest)
