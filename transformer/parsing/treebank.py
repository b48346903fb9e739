"""Reading trees in the Penn Treebank's brackets, without what a parser is not asked to find."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from transformer.data.reading.text import iter_lines
from transformer.errors import InputError
from transformer.files import user_path
from transformer.parsing.trees import TOP, Tree, Word

TOKEN = re.compile(r"[()]|[^\s()]+")
TRACE = "-NONE-"  # the tag of a word that is understood but not written
OUTER = ("", TOP, "ROOT")  # what treebanks call the bracket around a whole tree
NOTICE = "*x*"  # begins each line of the copyright notice in some files


@dataclass
class Bracket:
    """One that has been opened and not yet closed."""

    line: int
    texts: list[str] = field(default_factory=list)  # its label and, in a leaf, its word
    inside: list[Tree | Word | None] = field(default_factory=list)  # None for a trace

    def close(self, outermost: bool) -> Tree | Word | None:
        label, *words = self.texts or [""]
        if len(words) > 1 or (words and (self.inside or outermost)):
            raise ValueError("each word needs a bracket and a tag of its own, inside a phrase")
        if words:
            return None if label == TRACE else Word(label, words[0])
        if not self.inside:
            raise ValueError("a bracket is empty")
        if not (children := tuple(child for child in self.inside if child)):
            if outermost:
                raise ValueError("the tree has traces but no word")
            return None
        if outermost and label in OUTER:
            only = children[0]
            return only if len(children) == 1 and isinstance(only, Tree) else Tree(TOP, children)
        return Tree(label[0] + re.split("[-=]", label[1:])[0], children)  # NP-SBJ-1 is an NP


def trees_in(lines: Iterable[str], name: str) -> Iterator[Tree]:
    """Every tree, however it is spread over lines. Errors call the text `name`."""
    stack: list[Bracket] = []
    for number, line in enumerate(lines, 1):
        for token in TOKEN.findall(line) if stack or not line.startswith(NOTICE) else ():
            try:
                if tree := take(token, number, stack):
                    yield tree
            except ValueError as error:
                raise InputError(f"{name}, line {number}: {error}.") from None
    if stack:
        raise InputError(f"{name}, line {stack[0].line}: the tree that begins here lacks a ')'.")


def take(token: str, line: int, stack: list[Bracket]) -> Tree | None:
    """Add one token to the open brackets. Returns the tree that it completes, if any."""
    if token == "(":
        if len(stack) > 1 and not stack[-1].texts:  # most likely the next tree's outer bracket
            raise ValueError(
                f"a bracket has no label, or the tree from line {stack[0].line} lacks a ')'"
            )
        stack.append(Bracket(line))
    elif not stack:
        raise ValueError(f"{token[:20]!r} is outside any tree")
    elif token != ")":
        if stack[-1].inside:
            raise ValueError(f"{token[:20]!r} needs a bracket and a tag of its own")
        stack[-1].texts.append(token)
    else:
        node = stack.pop().close(outermost=not stack)
        if stack:
            stack[-1].inside.append(node)
        elif isinstance(node, Tree):
            return node
    return None


def read_tree(text: str) -> Tree:
    """The one tree in a string."""
    if len(trees := list(trees_in(text.split("\n"), "The text"))) != 1:
        raise InputError(f"The text holds {len(trees)} trees, not one.")
    return trees[0]


def read_trees(*paths: str | Path) -> list[Tree]:
    """The trees of some files. A folder stands for all the .mrg files below it, in order."""
    trees: list[Tree] = []
    for path in map(user_path, paths):
        files = sorted(path.rglob("*.[mM][rR][gG]")) if path.is_dir() else [path]
        if not (found := [t for file in files for t in trees_in(iter_lines(file), str(file))]):
            raise InputError(f"{path} holds no {'tree' if files else '.mrg file'}.")
        trees += found
    return trees
