"""Scoring heads, and rules that compete with them, against true links between words."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from transformer.data.toy import ToyPair, join_words
from transformer.data.vocabulary import Vocabulary
from transformer.errors import InputError
from transformer.heads.links import TESTS
from transformer.heads.pruning import all_heads
from transformer.translator import Translator

# A guess names one English position for each word. Each candidate, a head or a rule, makes one.
Guesser = Callable[[ToyPair, str], Mapping[Any, Tensor]]


def word_edges(vocabulary: Vocabulary, words: tuple[str, ...]) -> Tensor:
    """The token at which each word begins and, last, the number of tokens."""
    beginnings = [join_words(words[:count]) for count in range(len(words) + 1)]
    return torch.tensor([len(vocabulary.encode(text)) for text in beginnings])


def head_guesses(translator: Translator, pair: ToyPair, kind: str) -> dict[Any, Tensor]:
    """For each head, the English word that gets most of each word's weight. END cannot win."""
    if kind not in ("encoder", "cross"):
        raise InputError(f'Only "encoder" and "cross" heads look at the source, not {kind!r}.')
    weights = getattr(translator.attention(pair.source, pair.target), kind).flatten(0, 1)
    keys = word_edges(translator.vocabulary, pair.source_words)
    german = translator.vocabulary.target  # the same vocabulary, unless the model is Marian's
    queries = word_edges(german, pair.target_words) if kind == "cross" else keys
    # A word looks with its first token. In cross-attention, that is the row that writes it.
    rows = weights[:, queries[:-1], :-1]  # (heads, words, source tokens)
    by_word = [part.sum(dim=-1) for part in rows.split(keys.diff().tolist(), dim=-1)]
    heads = [head for head in all_heads(translator.model) if head.kind == kind]
    return dict(zip(heads, torch.stack(by_word).argmax(dim=0), strict=True))


def hit_rates(guesser: Guesser, test: str, pairs: Sequence[ToyPair]) -> dict[Any, float]:
    """For each candidate, the share of a test's true links that it guesses."""
    (kind, links), hits = TESTS[test], []
    for pair in filter(links, pairs):
        guesses, (words, truth) = guesser(pair, kind), torch.tensor(links(pair)).T
        hits.append(torch.stack(list(guesses.values()))[:, words] == truth)  # (candidates, links)
    if not hits:
        raise InputError(f"None of these pairs has a link for the test {test!r}.")
    return dict(zip(guesses, torch.cat(hits, dim=1).double().mean(dim=1).tolist(), strict=True))


def winner(
    guesser: Guesser, test: str, choosing: Sequence[ToyPair], scoring: Sequence[ToyPair]
) -> tuple[Any, float]:
    """The best candidate on some pairs, and its hit rate on others, where luck cannot follow it."""
    rates = hit_rates(guesser, test, choosing)
    best = max(rates, key=rates.__getitem__)
    return best, hit_rates(guesser, test, scoring)[best]
