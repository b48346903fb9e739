"""Eval mode for a while, without disturbing a training loop or another thread."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn

LOCK = threading.Lock()
USERS = Counter[nn.Module]()  # how many blocks are running on each model
WAS_TRAINING: dict[nn.Module, list[nn.Module]] = {}


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Inside, the model is in eval mode. The last block to end gives each module its mode back."""
    with LOCK:
        if not USERS[model]:
            WAS_TRAINING[model] = [module for module in model.modules() if module.training]
            model.eval()
        USERS[model] += 1
    try:
        yield
    finally:
        with LOCK:
            USERS[model] -= 1
            if not USERS[model]:
                del USERS[model]
                for module in WAS_TRAINING.pop(model):
                    module.training = True
