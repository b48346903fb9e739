"""The Transformer with one part taken out or exchanged, to see what that part was for."""

import math
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transformer.model.multi_head import MultiHeadAttention
from transformer.model.norm import LayerNorm
from transformer.model.transformer import Transformer


class NoPositions(nn.Module):
    """Stands where the positional encoding was, and adds nothing."""

    def forward(self, x: Tensor, start: int = 0) -> Tensor:
        return x


class BatchNorm(nn.Module):
    """Normalise each feature over all the positions of a batch, padding included."""

    mean: Tensor
    variance: Tensor

    def __init__(self, d_model: int, eps: float) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(d_model))
        self.bias = nn.Parameter(torch.zeros(d_model))
        self.register_buffer("mean", torch.zeros(d_model))  # running averages, for eval mode
        self.register_buffer("variance", torch.ones(d_model))
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)  # (batch * length, d_model)
        state = self.mean, self.variance, self.gain, self.bias
        return F.batch_norm(rows, *state, training=self.training, eps=self.eps).view_as(x)


def magnify(factor: float, module: nn.Module, inputs: object, output: Tensor) -> Tensor:
    return output * factor


def ablate(model: Transformer, ablation: str) -> Transformer:
    """Change a new model in place. Its other weights stay what its seed made them."""
    if ablation == "no-positions":
        model.positions = NoPositions()  # type: ignore[assignment]
    for module in list(model.modules()):
        if ablation == "no-scaling" and isinstance(module, MultiHeadAttention):
            d_k = module.w_q.out_features // module.heads
            # Queries that are sqrt(d_k) times as long undo the division in equation 1.
            module.w_q.register_forward_hook(partial(magnify, math.sqrt(d_k)))
        for name, child in module.named_children():
            if ablation == "batch-norm" and isinstance(child, LayerNorm):
                setattr(module, name, BatchNorm(len(child.gain), child.eps))
    return model
