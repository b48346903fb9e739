"""All that training, saving and search ask of a model."""

from typing import Protocol

from torch import Tensor

from transformer.model.config import ModelConfig


class Model(Protocol):
    """An `nn.Module` with these two members. It may also have `stepper()`, for a faster search.

    Id 0 is padding, at the end of a row of `source` or `target`.
    """

    config: ModelConfig

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """(batch, target, vocab_size) logits. Those of a position must not depend on later ones."""
