"""The toy corpus: synthetic English-German pairs whose structure is known exactly."""

import zlib
from dataclasses import dataclass
from random import Random

from transformer.data.toy.grammar import Phrase, Word, clause, sentence
from transformer.errors import InputError

SPLITS = ("train",) * 6 + ("valid", "test")  # a sentence's checksum picks one of these
SHORTEST = 4  # "The dog sleeps ."


@dataclass(frozen=True)
class ToyPair:
    """A synthetic pair. Positions count words from 0, and a comma or full stop is a word."""

    source_words: tuple[str, ...]
    target_words: tuple[str, ...]
    alignment: tuple[tuple[int, int], ...]  # (English position, German position)
    antecedents: tuple[tuple[int, int], ...]  # (pronoun, its noun), both English positions
    tree: str  # the English parse, in the Penn Treebank's brackets

    @property
    def source(self) -> str:
        """The English sentence."""
        return join_words(self.source_words)

    @property
    def target(self) -> str:
        """The German sentence."""
        return join_words(self.target_words)


def join_words(words: tuple[str, ...]) -> str:
    return " ".join(words).replace(" ,", ",").replace(" .", ".")


def brackets(node: Phrase | Word) -> str:
    if isinstance(node, Word):
        return f"({node.tag} {node.text})"
    return f"({node.label} {' '.join(map(brackets, node.children))})"


def annotate(tree: Phrase) -> ToyPair:
    english, german = tree.words(), [text for text, _ in tree.german]
    english[0].text, german[0] = english[0].text.capitalize(), german[0].capitalize()
    place = {word: index for index, word in enumerate(english)}
    return ToyPair(
        source_words=tuple(word.text for word in english),
        target_words=tuple(german),
        alignment=tuple((place[word], index) for index, (_, word) in enumerate(tree.german)),
        antecedents=tuple((place[w], place[w.antecedent]) for w in english if w.antecedent),
        tree=brackets(tree),
    )


def toy_corpus(
    count: int, split: str = "train", *, min_words: int = 4, max_words: int = 18, seed: int = 0
) -> list[ToyPair]:
    """`count` pairs whose English has between `min_words` and `max_words` words.

    A sentence may repeat within a split. It never occurs in two, whatever the seeds.
    """
    if split not in SPLITS:
        raise InputError(f"The toy corpus has the splits train, valid and test, not {split!r}.")
    if max_words < max(min_words, SHORTEST):
        raise InputError(f"max_words must be at least {max(min_words, SHORTEST)}: {max_words}.")
    rng, pairs = Random(f"{split} {seed}"), list[ToyPair]()
    while len(pairs) < count:
        # Aim anywhere in the range, allowing for the last clause to overshoot.
        aim = rng.randint(min_words, max(min_words, max_words - 8))
        clauses = [clause(rng)]
        while len(sentence(clauses).words()) < aim:
            clauses.append(clause(rng))
        pair = annotate(sentence(clauses))
        home = SPLITS[zlib.crc32(pair.source.encode()) % len(SPLITS)]
        if len(pair.source_words) <= max_words and home == split:
            pairs.append(pair)
    return pairs
