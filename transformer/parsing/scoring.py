"""Labelled bracket F1, by the conventions of Sekine and Collins's EVALB with COLLINS.prm."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from transformer.errors import InputError
from transformer.parsing.trees import TOP, Tree, leaves, walk

PUNCTUATION = {",", ":", ".", "``", "''"}  # tags, so "?" and ";" are among them
SAME_LABEL = {"PRT": "ADVP"}


class BracketScore(NamedTuple):
    """Counts of brackets over all sentences, and the percentages that follow from them."""

    matched: int
    in_parses: int
    in_references: int

    @property
    def precision(self) -> float:
        """The share of the parses' brackets that are right."""
        return 100 * self.matched / max(self.in_parses, 1)

    @property
    def recall(self) -> float:
        """The share of the references' brackets that were found."""
        return 100 * self.matched / max(self.in_references, 1)

    @property
    def f1(self) -> float:
        """The harmonic mean of the two."""
        return 200 * self.matched / max(self.in_parses + self.in_references, 1)

    def __str__(self) -> str:
        return f"F1 {self.f1:.1f}, precision {self.precision:.1f}, recall {self.recall:.1f}"


def spans(tree: Tree, reference: Tree) -> list[tuple[str, int, int] | None]:
    """Each phrase's (label, start, stop) in the order of their ends, or None if it is not scored.

    Places count the words that the reference does not tag as punctuation.
    """
    counted = iter([word.label not in PUNCTUATION for word in leaves(reference)])
    found, starts, place = [], [], 0
    for kind, node in walk(tree):
        if kind == "begin":
            starts.append(place)
        elif kind == "word":
            place += next(counted)
        else:
            label, start = SAME_LABEL.get(node.label, node.label), starts.pop()
            found.append((label, start, place) if start < place and label != TOP else None)
    return found


def score_trees(
    parses: Sequence[Tree], references: Sequence[Tree], *, labelled: bool = True
) -> BracketScore:
    """Add up the brackets of all sentences. Each can be matched once."""
    if len(parses) != len(references):
        raise InputError(f"There are {len(parses):,} parses for {len(references):,} references.")
    matched = in_parses = in_references = 0
    for number, (parse, reference) in enumerate(zip(parses, references, strict=True), 1):
        if parse.words != reference.words:
            raise InputError(f"Parse {number:,} has other words than its reference.")
        ours, theirs = (
            Counter(span if labelled else span[1:] for span in spans(tree, reference) if span)
            for tree in (parse, reference)
        )
        matched += (ours & theirs).total()  # & keeps the smaller of two counts
        in_parses += ours.total()
        in_references += theirs.total()
    return BracketScore(matched, in_parses, in_references)
