"""What a layer costs in arithmetic, space and time, and how fast each of them grows."""

import time
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode


def count_flops(layer: nn.Module, x: Tensor) -> int:
    """The FLOPs in the matrix products and convolutions of one forward pass.

    PyTorch's counter misses those inside a CPU's fused attention and fused LSTM.
    """
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        layer(x)
    return counter.get_total_flops()


def activation_bytes(layer: nn.Module, x: Tensor) -> int:
    """The size of all that the forward pass keeps for the backward pass, parameters aside."""
    kept = {}  # by address, since several tensors may be views of one piece of storage

    def note(tensor: Tensor) -> None:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda nothing: nothing):
        layer(x.detach().requires_grad_())
    for parameter in layer.parameters():
        kept.pop(parameter.untyped_storage().data_ptr(), None)
    return sum(storage.nbytes() for storage in kept.values())


def pass_seconds(layer: nn.Module, x: Tensor) -> float:
    """The time of one forward and one backward pass on a CPU."""
    x, gradient = x.detach().requires_grad_(), torch.ones_like(x)
    began = time.perf_counter()
    torch.autograd.grad(layer(x), [x, *layer.parameters()], gradient)
    return time.perf_counter() - began


def exponent(sizes: Sequence[float], costs: Sequence[float]) -> float:
    """The p of cost = c * size^p: the slope of the best line on logarithmic axes."""
    if len(set(sizes)) < 2 or min(*sizes, *costs) <= 0:
        raise ValueError("an exponent needs two different sizes, and sizes and costs above 0")
    return float(np.polyfit(np.log(sizes), np.log(costs), deg=1)[0])
