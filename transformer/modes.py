"""Using a model for a while, without disturbing its training or another thread."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import torch
from torch import nn

LOCK = threading.Lock()
USERS = Counter[nn.Module]()  # how many blocks are running on each model
MODES: dict[nn.Module, dict[nn.Module, bool]] = {}


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Inside, the model is in eval mode. The last block to end gives each module its mode back."""
    with LOCK:
        if not USERS[model]:
            MODES[model] = {module: module.training for module in model.modules()}
            model.eval()
        USERS[model] += 1
    try:
        yield
    finally:
        with LOCK:
            USERS[model] -= 1
            if not USERS[model]:
                del USERS[model]
                for module, training in MODES.pop(model).items():  # parents come first
                    if module.training != training:
                        module.train(training)


def outside_inference_mode(stepper: Any) -> Any:
    """The same stepper. A table that the model makes in a search can later be used in training."""
    methods = {name: getattr(stepper, name) for name in ("encode", "step", "select")}
    leave, no_grad = torch.inference_mode(False), torch.no_grad()
    return SimpleNamespace(**{name: leave(no_grad(method)) for name, method in methods.items()})
