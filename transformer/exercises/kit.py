"""What a check is made of: cases, and one function that is right or makes the slips asked for."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

import torch
from torch import Tensor

Case = tuple[Any, ...]  # the arguments of one call
Slips = tuple[str, ...]  # the slips to make: none for the right answer
Draw = Callable[..., Tensor]  # draw(2, 3) is a random tensor of that shape

# The slip that a "find the bug" exercise starts with. The book prints its message under the
# task, so the message gives a symptom and keeps the cause back.
PLANTED = "planted"


@dataclass(frozen=True)
class Check:
    name: str
    model: Callable[..., Any]  # model(slips, *case)
    make_cases: Callable[[Draw], list[Case]]  # smallest first, since the first to fail is shown
    slips: dict[str, str]  # what to tell a student who made each
    gradients: bool
    atol: float  # for tensors

    @property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.model).parameters)[1:]

    def cases(self) -> list[Case]:
        """The same on every machine, and in tenths, so that they can be worked by hand."""
        dice = Random(self.name)

        def draw(*shape: int) -> Tensor:
            tenths = [int(41 * dice.random()) - 20 for _ in range(math.prod(shape))]
            return torch.tensor(tenths).reshape(shape) / 10

        return self.make_cases(draw)


def checks(
    name: str,
    cases: Callable[[Draw], list[Case]],
    *,
    gradients: bool = False,
    atol: float = 1e-4,
    **slips: str,
) -> Callable[[Callable[..., Any]], Check]:
    """Make a `Check` of a model. Each further keyword names a slip, and gives its message."""
    return lambda model: Check(name, model, cases, slips, gradients, atol)
