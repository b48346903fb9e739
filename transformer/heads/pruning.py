"""Switching heads off, to see which of them a model needs."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple

from torch import Tensor, nn

from transformer.data.batch import Batch, make_batch
from transformer.data.reading.text import Pair
from transformer.data.vocabulary import Vocabulary
from transformer.errors import InputError
from transformer.model.transformer import Transformer
from transformer.training.objective import TranslationLoss, perplexity

MODULES = {
    "encoder": "encoder.layers.{}.self_attention",
    "decoder": "decoder.layers.{}.self_attention",
    "cross": "decoder.layers.{}.cross_attention",
}


class Head(NamedTuple):
    """One head of a model. Layers and heads count from 1, as in the explorer."""

    kind: str  # "encoder", "decoder" or "cross"
    layer: int
    number: int

    def __str__(self) -> str:
        return f"{self.kind} {self.layer}.{self.number}"

    @property
    def module(self) -> str:
        """The name of the `MultiHeadAttention` that holds it."""
        return MODULES[self.kind].format(self.layer - 1)


def all_heads(model: Transformer) -> list[Head]:
    """Every head of a model, by kind, then layer, then number."""
    return [
        Head(kind, layer + 1, number + 1)
        for kind in MODULES
        for layer in range(len((model.encoder if kind == "encoder" else model.decoder).layers))
        for number in range(model.config.heads)
    ]


@contextmanager
def without_heads(model: Transformer, heads: Iterable[Head]) -> Iterator[None]:
    """Inside the block, these heads hand zeros to W^O. No parameter changes."""

    def silence(number: int, w_o: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        results = inputs[0].unflatten(-1, (model.config.heads, -1)).clone()  # (..., heads, d_v)
        results[..., number - 1, :] = 0
        return results.flatten(-2)

    known = all_heads(model)
    with ExitStack() as hooks:  # removes the hooks when the block ends
        for head in heads:
            if head not in known:
                raise InputError(f"This model has no {head!r}. Layers and heads count from 1.")
            w_o = model.get_submodule(f"{head.module}.w_o")
            hooks.enter_context(w_o.register_forward_pre_hook(partial(silence, head.number)))
        yield


def as_batches(vocabulary: Vocabulary, pairs: Sequence[Pair], rows: int = 32) -> list[Batch]:
    """Pairs of sentences as batches of like length."""
    if not pairs:
        raise InputError("There are no sentence pairs to measure on.")
    encoded = [(vocabulary.encode(s), vocabulary.target.encode(t)) for s, t in pairs]
    encoded.sort(key=lambda pair: len(pair[0]) + len(pair[1]))
    chunks = (encoded[start : start + rows] for start in range(0, len(encoded), rows))
    return [make_batch(*zip(*chunk, strict=True)) for chunk in chunks]


def loss_without(model: Transformer, batches: Sequence[Batch], heads: Iterable[Head]) -> float:
    """The loss per token with these heads off, without dropout or smoothing."""
    objective = TranslationLoss(model).train(model.training)  # the model keeps its mode
    with without_heads(model, heads):
        return math.log(perplexity(objective, batches))


def head_costs(
    model: Transformer, batches: Sequence[Batch], gone: Sequence[Head] = ()
) -> dict[Head, float]:
    """How far the loss rises without each head in turn, when those in `gone` are already off."""
    before = loss_without(model, batches, gone)
    left = [head for head in all_heads(model) if head not in gone]
    return {head: loss_without(model, batches, [*gone, head]) - before for head in left}


def pruning_order(
    model: Transformer, batches: Sequence[Batch], count: int, at_once: int = 1
) -> list[Head]:
    """The first `count` heads to go. The costs are measured again after each `at_once`."""
    if not 0 <= count <= len(all_heads(model)):
        raise InputError(f"count must be between 0 and {len(all_heads(model))}, not {count}.")
    if at_once < 1:
        raise InputError(f"at_once must be at least 1, not {at_once}.")
    gone: list[Head] = []
    while len(gone) < count:
        costs = head_costs(model, batches, gone)
        gone += sorted(costs, key=costs.__getitem__)[:at_once]
    return gone[:count]
