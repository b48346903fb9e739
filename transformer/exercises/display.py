"""Values as short text, which is the same on every processor."""

import inspect
import reprlib
from textwrap import indent
from typing import Any

from torch import Tensor

MOST = 36  # the entries of the largest tensor that is written out
SHORT = reprlib.Repr()
SHORT.maxlist = SHORT.maxtuple = 12
SHORT.maxstring = SHORT.maxother = 60


def table(rows: dict[str, Any], digits: int = 2) -> str:
    """Names on the left, and their values lined up on the right."""
    width = max(map(len, rows)) + 4
    texts = {name: indent(show(value, digits), " " * width) for name, value in rows.items()}
    return "\n".join(f"  {name}".ljust(width) + text[width:] for name, text in texts.items())


def show(value: Any, digits: int = 2) -> str:
    if isinstance(value, Tensor):
        return show_tensor(value, digits)
    if isinstance(value, float):
        return f"{value:.{digits + 2}g}"
    if isinstance(value, list | tuple) and any(isinstance(item, Tensor) for item in value):
        items = [show(item, digits) for item in value[: SHORT.maxlist]]
        return bracket(items, stacked=any("\n" in item for item in items))
    if inspect.isfunction(value) and value.__doc__:
        return f"a function: {value.__doc__}"
    return SHORT.repr(value)


def show_tensor(tensor: Tensor, digits: int) -> str:
    if not 0 < tensor.numel() <= MOST:
        return f"a tensor of shape {tuple(tensor.shape)}"
    entries = tensor.detach().to_dense().flatten().tolist()
    if not tensor.is_floating_point():
        cells = [str(entry) for entry in entries]
    elif 0 < max(map(abs, entries)) < 1e-3 or max(map(abs, entries)) > 1e6:
        cells = [f"{entry:.{digits}e}" for entry in entries]
    else:
        # Rounding twice settles a tie such as 0.125, whatever the last bit. + 0.0 drops a minus.
        cells = [f"{round(round(entry, digits + 2), digits) + 0.0:.{digits}f}" for entry in entries]
    cells = [cell.rjust(max(map(len, cells))) for cell in cells]
    for axis, size in enumerate(reversed(tensor.shape)):
        cells = [bracket(cells[i : i + size], axis > 0) for i in range(0, len(cells), size)]
    return cells[0]


def bracket(items: list[str], stacked: bool) -> str:
    return "[" + (",\n".join(items).replace("\n", "\n ") if stacked else ", ".join(items)) + "]"
