"""Calling a student's function so that nothing it does reaches the notebook or a later case."""

import copy
import io
import random
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from transformer.exercises.kit import Case


class Outcome(NamedTuple):
    value: Any
    error: BaseException | None
    printed: str


@contextmanager
def apart() -> Iterator[None]:
    """Gradients are on inside. Afterwards, every global random state is as it was."""
    of_python, of_numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)


def run(function: Callable[..., Any], case: Case) -> Outcome:
    """Call the function on a copy of the case, and keep what it raises or prints."""
    with redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings(action="ignore"):
        try:
            return Outcome(function(*copy.deepcopy(case)), None, printed.getvalue())
        except (Exception, SystemExit) as error:
            return Outcome(None, error, printed.getvalue())


def is_float(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point()


def gradients_of(function: Callable[..., Any]) -> Callable[..., list[Tensor]]:
    """A function of the same arguments, which gives a gradient for each floating-point tensor."""

    def gradients(*case: Any) -> list[Tensor]:
        leaves = [value.requires_grad_() for value in case if is_float(value)]
        # A clone may be changed in place, and a leaf may not.
        result = function(*(value.clone() if is_float(value) else value for value in case))
        parts = result if isinstance(result, list | tuple) else [result]
        flat = torch.cat([part.flatten() for part in parts])
        if not flat.requires_grad:
            return [torch.zeros_like(leaf) for leaf in leaves]
        # Uneven factors, since a plain sum of weights or of normalised features is constant.
        total = (flat * torch.arange(1, len(flat) + 1).cos()).sum()
        return list(torch.autograd.grad(total, leaves, materialize_grads=True))

    return gradients
