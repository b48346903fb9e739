"""Links between words that the toy grammar knows to be true, and simple rules to guess them."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor

from transformer.data.toy import ToyPair, toy_corpus
from transformer.data.toy import words as lexicon

Link = tuple[int, int]  # the position of the word that looks, and of the English word to find

ANIMALS = {noun.english for noun in lexicon.ANIMALS}
THINGS = {noun.english for noun in lexicon.THINGS}
NOUNS = ANIMALS | THINGS | {noun.english for noun in lexicon.PEOPLE + lexicon.PLACES}


def noun_positions(pair: ToyPair) -> list[int]:
    return [place for place, word in enumerate(pair.source_words) if word in NOUNS]


def aligned_words(pair: ToyPair) -> list[Link]:
    """From each German word to the English word that it stands for."""
    return [(german, english) for english, german in pair.alignment]


def moved_verbs(pair: ToyPair) -> list[Link]:
    """The alignments that jump back: a verb, or a part of one, at the end of its clause."""
    return [link for before, link in pairwise(aligned_words(pair)) if link[1] < before[1]]


def articles(pair: ToyPair) -> list[Link]:
    """From each English article to its noun."""
    places = [i for i, word in enumerate(pair.source_words) if word.lower() in ("a", "an", "the")]
    return list(zip(places, noun_positions(pair), strict=True))


def hard_pronouns(pair: ToyPair) -> list[Link]:
    """From "it" to its noun, where one clause holds both an animal and a thing."""
    words = set(pair.source_words)
    return list(pair.antecedents) if words & ANIMALS and words & THINGS and "," not in words else []


def written_pronouns(pair: ToyPair) -> list[Link]:
    """From the German for such an "it" to the English noun."""
    german = dict(pair.alignment)
    return [(german[pronoun], noun) for pronoun, noun in hard_pronouns(pair)]


def pronoun_pairs(count: int, split: str) -> list[ToyPair]:
    """`count` different toy pairs, each with such an "it"."""
    found: dict[ToyPair, None] = {}  # a set that keeps its order
    seed = 0
    while len(found) < count:
        found |= dict.fromkeys(filter(hard_pronouns, toy_corpus(100, split, seed=seed)))
        seed += 1
    return list(found)[:count]


# For each test: the kind of attention that takes it, and the links to find.
TESTS: dict[str, tuple[str, Callable[[ToyPair], list[Link]]]] = {
    "alignment": ("cross", aligned_words),
    "moved verb": ("cross", moved_verbs),
    "article": ("encoder", articles),
    "pronoun, read": ("encoder", hard_pronouns),
    "pronoun, written": ("cross", written_pronouns),
}


def rule_guesses(pair: ToyPair, kind: str) -> dict[str, Tensor]:
    """For each rule that needs no model, the English position that it picks for each word."""
    keys, nouns = len(pair.source_words), noun_positions(pair)
    place = torch.arange(len(pair.target_words) if kind == "cross" else keys)
    rules = {"diagonal": (place * (keys - 1) / place[-1]).round().long()}
    rules |= {f"offset {step:+}": (place + step).clamp(0, keys - 1) for step in range(-8, 9)}
    rules |= {f"from end {n}": torch.full_like(place, max(keys - n, 0)) for n in range(1, 9)}
    rules["first noun"] = torch.full_like(place, nouns[0])
    rules["second noun"] = torch.full_like(place, nouns[:2][-1])
    return rules
