"""The Transformer of "Attention Is All You Need", as the book builds it."""

import re
import sys
from importlib import import_module
from pathlib import Path

from transformer.aliases import Aliases

__version__ = "0.1.0"
sys.meta_path.insert(0, Aliases())

# The stub lists the names. Each loads on first use, so `transformer --help` never waits for torch.
_STUB = Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8")
_HOMES = {name: home for home, name in re.findall(r"from (\S+) import (\w+)", _STUB)}
__all__, __dir__ = list(_HOMES), _HOMES.keys


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'transformer' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
