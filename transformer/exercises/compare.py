"""Whether two results are the same and, if not, how they differ."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

RTOL = 1e-4  # float32 rounding stays well within this, in any order of operations


def difference(expected: Any, found: Any, atol: float, what: str = "The result") -> str | None:
    """A sentence on the first difference. Nothing is broadcast: shapes must be equal."""
    if not isinstance(expected, Tensor):
        found = unwrapped(found)
    if kind(expected) != kind(found):
        advice = " Is a `return` missing?" if found is None else ""
        return f"{what} should be {kind(expected)}, but is {kind(found)}.{advice}"
    if isinstance(expected, Tensor):
        return tensor_difference(expected, found, atol, what)
    if isinstance(expected, list | tuple):
        if len(expected) != len(found):
            return f"{what} should have length {len(expected)}, but has length {len(found)}."
        for index, (wanted, given) in enumerate(zip(expected, found, strict=True)):
            inner = f"Item {index} of {what[0].lower()}{what[1:]}"
            if fault := difference(wanted, given, atol, inner):
                return fault
        return None
    return None if equal(expected, found) else f"{what} has the wrong value."


def unwrapped(value: Any) -> Any:
    """A single number is as good in a tensor or in NumPy's types as in Python's."""
    single = isinstance(value, Tensor | np.ndarray | np.generic) and value.ndim == 0
    return value.item() if single else value


def kind(value: Any) -> str:
    if isinstance(value, Tensor):
        if value.dtype == torch.bool:
            return "a boolean tensor"
        if value.is_complex():
            return "a complex tensor"
        return "a floating-point tensor" if value.is_floating_point() else "an integer tensor"
    kinds: list[tuple[Any, str]] = [
        (type(None), "None"),
        (bool, "True or False"),
        (Real, "a number"),
        (str, "a string"),
        (list | tuple, "a list or tuple"),
        (Mapping, "a dictionary"),
        (np.ndarray, "a NumPy array"),
    ]
    other = f"of type {type(value).__name__}"
    return next((name for types, name in kinds if isinstance(value, types)), other)


def equal(expected: Any, found: Any) -> bool:
    if not isinstance(expected, Real) or isinstance(expected, Integral):
        return bool(expected == found)
    try:
        return math.isclose(expected, found, rel_tol=RTOL, abs_tol=1e-12)
    except OverflowError:  # a whole number too large for a float
        return False


def tensor_difference(expected: Tensor, found: Tensor, atol: float, what: str) -> str | None:
    if expected.shape != found.shape:
        return f"{what} should have shape {tuple(expected.shape)}, but has {tuple(found.shape)}."
    if not (wrong := wrong_values(expected, found, atol)).any():
        return None
    if not found.detach().to_dense().cpu()[wrong].isfinite().all():
        return f"{what} holds NaN or infinity."
    if not wrong.dim():
        return f"{what} has the wrong value."
    return f"{what} first goes wrong at {wrong.nonzero()[0].tolist()}."


def wrong_values(expected: Tensor, found: Tensor, atol: float) -> Tensor:
    rtol, atol = (RTOL, atol) if expected.is_floating_point() else (0, 0)
    expected, found = (t.detach().to_dense().cpu().double() for t in (expected, found))
    return ~torch.isclose(found, expected, rtol=rtol, atol=atol, equal_nan=True)
