"""Sentences in, trees out: a model that was trained to translate words into symbols."""

import logging
import math
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from transformer.data.batch import pad
from transformer.data.batching import split_to_fit
from transformer.data.tokens import END
from transformer.decoding.beam import beam_search
from transformer.decoding.cache import CachedStepper
from transformer.decoding.search import Stepper, length_limits
from transformer.errors import InputError
from transformer.lanes import side_by_side
from transformer.parsing.constraint import Constrained, Draft, SymbolTable
from transformer.parsing.symbols import build_tree, linearise
from transformer.parsing.trees import TOP, Tree
from transformer.translator import Translator, check_search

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
        config = translator.model.config
        self._room = config.max_positions - 1 if config.learned_positions else math.inf
        self._longest = int(min(translator.max_length, self._room - 2))  # the root takes two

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
        if isinstance(sentences, str):
            raise TypeError("Pass a list of sentences, even for one: parse([sentence]).")
        check_search(beam, alpha)
        rows = [self._parts(sentence) for sentence in sentences]
        parts = list(chain.from_iterable(rows))
        lengths = np.array([len(part.ids) + 1 for part in parts], dtype=int)
        order = lengths.argsort(kind="stable")

        def search(piece: slice) -> list[Parse]:
            return self._search([parts[i] for i in order[piece]], beam, alpha, constrained)

        pieces = list(split_to_fit(lengths[order], self.translator.batch_tokens // beam))
        device = self.translator.model.embedding.weight.device
        found = list(chain.from_iterable(side_by_side(search, pieces, device)))
        in_order = (found[place] for place in order.argsort())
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

    def _search(self, parts: list[Part], beam: int, alpha: float, constrained: bool) -> list[Parse]:
        model, vocabulary = self.translator.model.eval(), self.translator.vocabulary
        source = pad([[*part.ids, END] for part in parts]).to(model.embedding.weight.device)
        limits = [int(min(limit, self._room)) for limit in length_limits(source, EXTRA)]
        stepper: Stepper = CachedStepper(model)
        if constrained:
            drafts = [Draft(len(p.words), limit) for p, limit in zip(parts, limits, strict=True)]
            stepper = Constrained(stepper, self._table, drafts)
        if not all(found := beam_search(stepper, source, limits, beam, alpha)):
            raise InputError("The model's scores are NaN: its weights are damaged or diverged.")
        lines = [vocabulary.decode(best.tokens).split() for [best] in found]
        return [Parse(build_tree(p.words, s), s) for p, s in zip(parts, lines, strict=True)]


def join(parses: list[Parse]) -> Parse:
    """One tree for all the parts of a sentence."""
    if len(parses) == 1:
        return parses[0]
    symbols = [symbol for parse in parses for symbol in parse.symbols]
    return Parse(Tree(TOP, tuple(parse.tree for parse in parses)), symbols)
