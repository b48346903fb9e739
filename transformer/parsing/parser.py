"""Sentences in, trees out: a model that was trained to translate words into symbols."""

import math
from collections.abc import Iterable
from itertools import chain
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
from transformer.parsing.trees import Tree
from transformer.translator import Translator, check_search

EXTRA = 300  # an output may be this much longer than its input (section 6.3)


class Parse(NamedTuple):
    tree: Tree
    repaired: bool  # whether the model's output was anything but this very tree


def split_words(sentence: str) -> list[str]:
    """Words are separated by spaces, and round brackets are spelled as the treebank spells them."""
    return sentence.replace("(", "-LRB-").replace(")", "-RRB-").split()


class Parser:
    """A `Translator`'s model and vocabulary, with the search of section 6.3."""

    def __init__(self, translator: Translator) -> None:
        self.translator, self.table = translator, SymbolTable(translator.vocabulary)

    @classmethod
    def load(cls, folder: str | Path, device: str = "auto") -> "Parser":
        """Open a folder that `train` wrote."""
        return cls(Translator.load(folder, device))

    def parse(
        self, sentences: Iterable[str], beam: int = 21, alpha: float = 0.3, *, free: bool = False
    ) -> list[Parse]:
        """A tree over each sentence's words. A `free` search may write anything, to be repaired."""
        if isinstance(sentences, str):
            raise TypeError("Pass a list of sentences, even for one: parse([sentence]).")
        check_search(beam, alpha)
        rows = [split_words(sentence) for sentence in sentences]
        sources = [self._encode(words) for words in rows]
        lengths = np.array([len(source) for source in sources], dtype=int)
        order = lengths.argsort(kind="stable")

        def search(piece: slice) -> list[Parse]:
            chosen = order[piece]
            batch = [rows[i] for i in chosen], [sources[i] for i in chosen]
            return self._search(*batch, beam, alpha, free)

        pieces = list(split_to_fit(lengths[order], self.translator.batch_tokens // beam))
        found = side_by_side(search, pieces, self.translator.model.embedding.weight.device)
        results = dict(zip(order.tolist(), chain.from_iterable(found), strict=True))
        return [results[index] for index in range(len(rows))]

    def _encode(self, words: list[str]) -> list[int]:
        if not words:
            raise InputError("A blank sentence has no tree.")
        ids = self.translator.vocabulary.encode(text := " ".join(words))
        if len(ids) > self.translator.max_length:
            raise InputError(
                f"The sentence that begins {text[:30]!r} has {len(ids):,} tokens, more than the "
                f"model's {self.translator.max_length}. Give each sentence a line of its own."
            )
        return [*ids, END]

    def _search(
        self, rows: list[list[str]], sources: list[list[int]], beam: int, alpha: float, free: bool
    ) -> list[Parse]:
        model, vocabulary = self.translator.model.eval(), self.translator.vocabulary
        source = pad(sources).to(model.embedding.weight.device)
        room = model.config.max_positions - 1 if model.config.learned_positions else math.inf
        limits = [int(min(limit, room)) for limit in length_limits(source, EXTRA)]
        stepper: Stepper = CachedStepper(model)
        if not free:
            drafts = [Draft(len(words), limit) for words, limit in zip(rows, limits, strict=True)]
            stepper = Constrained(stepper, self.table, drafts)
        parses = []
        for words, best in zip(
            rows, beam_search(stepper, source, limits, beam, alpha), strict=True
        ):
            symbols = vocabulary.decode(best[0].tokens).split() if best else []
            tree = build_tree(words, symbols)
            parses.append(Parse(tree, repaired=linearise(tree) != symbols))
        return parses
