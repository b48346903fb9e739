"""The Transformer of "Attention Is All You Need", as the book builds it."""

import sys

import lazy_loader

from transformer.aliases import Aliases

__version__ = "0.1.0"

sys.meta_path.insert(0, Aliases())

# The names in __init__.pyi load on first use, so that `transformer --help` need not wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
