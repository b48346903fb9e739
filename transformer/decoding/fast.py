"""The search that a `Translator` runs: chapter 13's, on a faster cache."""

from torch import Tensor

from transformer.decoding.beam import beam_search
from transformer.decoding.cache import CachedStepper
from transformer.decoding.greedy import greedy_search
from transformer.decoding.search import Hypothesis
from transformer.decoding.tree import TreeStepper
from transformer.model.transformer import Transformer


def fast_search(
    model: Transformer, source: Tensor, limits: list[int], beam: int, alpha: float, n_best: int = 1
) -> list[list[Hypothesis]]:
    """The `n_best` outputs of each source. A beam of 1 is greedy search."""
    plain = CachedStepper(model)
    # In a tree every beam scores all the beams' keys, which a wide search cannot afford.
    stepper = TreeStepper(plain) if beam <= 16 else plain
    if beam == 1:
        return [[best] for best in greedy_search(stepper, source, limits, alpha)]
    return beam_search(stepper, source, limits, beam, alpha, n_best)
