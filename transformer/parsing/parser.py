"""Sentences in, trees out: a model that was trained to translate words into symbols."""

import logging
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from transformer.decoding.beam import beam_search
from transformer.decoding.fast import stepper_for
from transformer.decoding.search import Hypothesis
from transformer.errors import InputError
from transformer.inputs import as_sentences
from transformer.parsing.constraint import Constrained, Draft, SymbolTable
from transformer.parsing.symbols import build_tree, linearise
from transformer.parsing.trees import TOP, Tree
from transformer.teacher_forcing import longest_sentence
from transformer.translator import Translator, check_search, search_in_batches

log = logging.getLogger(__name__)

EXTRA = 300  # an output may be this much longer than its input (section 6.3)


class Parse(NamedTuple):
    """A sentence's tree, and the symbols that the model wrote for it."""

    tree: Tree
    symbols: list[str]

    @property
    def repaired(self) -> bool:
        """Whether the symbols were anything but this very tree."""
        return linearise(self.tree) != self.symbols


class Part(NamedTuple):
    """As much of a sentence as the model can read at once: usually all of it."""

    words: list[str]
    ids: list[int]


class Parser:
    """A `Translator`'s model and vocabulary, with the search of section 6.3."""

    def __init__(self, translator: Translator) -> None:
        self.translator, self._table = translator, SymbolTable(translator.vocabulary)
        room = longest_sentence(translator.model.config) - 2  # the root takes two symbols
        self._longest = int(min(translator.max_length, room))

    @classmethod
    def load(cls, folder: str | Path, device: str = "auto") -> "Parser":
        """Open a folder that `train` wrote."""
        return cls(Translator.load(folder, device))

    def parse(
        self,
        sentences: Iterable[str],
        beam: int = 21,
        alpha: float = 0.3,
        *,
        constrained: bool = False,
    ) -> list[Parse]:
        """A tree over each sentence's words, which stand between spaces.

        Output that is no such tree is repaired. A `constrained` search cannot write any.
        """
        check_search(beam, alpha)
        rows = [self._parts(sentence) for sentence in as_sentences(sentences)]
        parts = list(chain.from_iterable(rows))

        def search(chosen: list[int], source: Tensor, limits: list[int]) -> list[list[Hypothesis]]:
            stepper = stepper_for(self.translator.model)
            if constrained:
                drafts = map(Draft, (len(parts[i].words) for i in chosen), limits)
                stepper = Constrained(stepper, self._table, list(drafts))
            return beam_search(stepper, source, limits, beam, alpha)

        found = search_in_batches(self.translator, [p.ids for p in parts], beam, search, EXTRA)
        lines = (self.translator.vocabulary.decode(best.tokens).split() for [best] in found)
        in_order = (Parse(build_tree(p.words, s), s) for p, s in zip(parts, lines, strict=True))
        return [join(list(islice(in_order, len(row)))) for row in rows]

    def _parts(self, sentence: str) -> list[Part]:
        words = sentence.replace("(", "-LRB-").replace(")", "-RRB-").split()  # as in the treebank
        if not words:
            raise InputError("A blank sentence has no tree.")
        parts = [Part([], [])]
        for word in words:
            ids = self.translator.vocabulary.encode(word)[: self._longest]
            if len(parts[-1].ids) + len(ids) > self._longest:
                parts.append(Part([], []))
            parts[-1].words.append(word)
            parts[-1].ids.extend(ids)
        if len(parts) > 1:
            log.warning(
                f"The line that begins {sentence[:30]!r} has more tokens than the model's "
                f"{self._longest}. It is parsed in parts."
            )
        return parts


def join(parses: list[Parse]) -> Parse:
    """One tree for all the parts of a sentence."""
    if len(parses) == 1:
        return parses[0]
    symbols = [symbol for parse in parses for symbol in parse.symbols]
    return Parse(Tree(TOP, tuple(parse.tree for parse in parses)), symbols)
