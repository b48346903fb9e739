"""Steppers with no cache. They read the whole output again at each step, so they suit any model."""

from typing import Any

import torch
from torch import Tensor


class ForwardStepper:
    """Any model as a `Stepper`, through nothing but model(source, target)."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def encode(self, source: Tensor) -> list[Tensor]:
        return [source[:, :0], source]  # no output yet

    def step(self, tokens: Tensor, state: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        target = torch.cat([state[0], tokens[:, None]], dim=1)  # (rows, length so far)
        return self.last_logits(target, *state[1:]), [target, *state[1:]]

    def last_logits(self, target: Tensor, *source: Tensor) -> Tensor:
        return self.model(*source, target)[:, -1]  # (rows, vocab_size)

    def select(self, state: list[Tensor], rows: Tensor) -> list[Tensor]:
        return [part[rows] for part in state]


class DecodeStepper(ForwardStepper):
    """For a model that keeps our `forward`: the source is encoded only once."""

    def encode(self, source: Tensor) -> list[Tensor]:
        return [source[:, :0], *self.model.encode(source)]

    def last_logits(self, target: Tensor, *memory: Tensor) -> Tensor:
        return self.model.embedding.logits(self.model.decode(target, *memory)[:, -1])
