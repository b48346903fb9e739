"""The search that a `Translator` runs: chapter 13's, on a faster cache."""

from typing import Any

from torch import Tensor

from transformer.decoding.beam import beam_search
from transformer.decoding.cache import CachedStepper
from transformer.decoding.greedy import greedy_search
from transformer.decoding.search import Hypothesis, Stepper
from transformer.decoding.tree import TreeStepper
from transformer.protocol import Model


def stepper_for(model: Any, beam: int | None = None) -> Stepper:
    """The fastest stepper for a model. Without a `beam`, one that suits any search."""
    if hasattr(model, "stepper"):
        return model.stepper()
    plain = CachedStepper(model)
    # In a tree every beam scores all the beams' keys, which a wide search cannot afford.
    return TreeStepper(plain) if beam and beam <= 16 else plain


def fast_search(
    model: Model, source: Tensor, limits: list[int], beam: int, alpha: float, n_best: int = 1
) -> list[list[Hypothesis]]:
    """The `n_best` outputs of each source. A beam of 1 is greedy search."""
    stepper = stepper_for(model, beam)
    if beam == 1:
        return [[best] for best in greedy_search(stepper, source, limits, alpha)]
    return beam_search(stepper, source, limits, beam, alpha, n_best)
