"""All that training, saving and search ask of a model."""

from collections.abc import Iterator
from typing import Protocol

from torch import Tensor, nn

from transformer.model.config import ModelConfig


class Model(Protocol):
    """An `nn.Module` with a `config` and this `forward`.

    It may also have `stepper()`, for a faster search.
    Id 0 is padding, at the end of a row of `source` or `target`.
    """

    config: ModelConfig

    def modules(self) -> Iterator[nn.Module]:
        """As every `nn.Module` has."""

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """(batch, target, vocab_size) logits. Those of a position must not depend on later ones."""
