"""Models as a reader would write them. The folder of format version 3 was saved from `rotary`."""

import torch
import torch.nn.functional as F
from torch import nn

from transformer import MultiHeadAttention, Transformer, attention, causal_mask, padding_mask
from transformer.model.multi_head import for_all_heads, merge_heads, split_heads


def rotate(x):
    half = x.size(-1) // 2
    angles = torch.arange(x.size(-2))[:, None] / 100 ** (torch.arange(half) / half)
    first, second, cos, sin = x[..., :half], x[..., half:], angles.cos(), angles.sin()
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)


class RotaryAttention(MultiHeadAttention):
    """It counts positions from the start of whatever it is given, and never calls our kernel."""

    def attend(self, x, key, value, mask=None):
        query = rotate(split_heads(self.w_q(x), self.heads))
        found = F.scaled_dot_product_attention(query, rotate(key), value, for_all_heads(mask))
        return self.w_o(merge_heads(found))


class RMSNorm(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(size))

    def forward(self, x):
        return self.weight * x * (x.square().mean(-1, keepdim=True) + 1e-6).rsqrt()


class NoPositions(nn.Module):
    def forward(self, x, start=0):
        return x


def rotary(config):
    model = Transformer(config)
    model.positions = NoPositions()
    for layer in [*model.encoder.layers, *model.decoder.layers]:
        layer.self_attention = RotaryAttention(config.d_model, config.heads)
    for name, module in list(model.named_modules()):
        if name.endswith("residual"):
            module.norm = RMSNorm(config.d_model)
    return model


def near(query, key, value, mask=None, *, dropout=0.0):
    distance = (torch.arange(query.size(-2))[:, None] - torch.arange(key.size(-2))).abs()
    return attention(query, key, value, mask, bias=-1.0 * distance, dropout=dropout)


class Whole(nn.Module):
    """No part of a Transformer's layout, with tied, frozen, idle and whole-number tensors."""

    def __init__(self, config):
        super().__init__()
        self.table = nn.Embedding(config.vocab_size, config.d_model)
        self.back = MultiHeadAttention(config.d_model, config.heads)
        self.across = MultiHeadAttention(config.d_model, config.heads)
        self.output = nn.Linear(config.d_model, config.vocab_size)
        self.output.weight = self.table.weight
        self.idle, self.frozen = nn.Linear(3, 3), nn.Linear(3, 3).requires_grad_(False)
        self.register_buffer("updates", torch.zeros((), dtype=torch.long))
        self.register_buffer("hidden", torch.tensor([0, -torch.inf]))

    def forward(self, source, target):
        self.updates += self.training
        x = self.table(target)
        x = x + self.back(x, x, causal_mask(target.size(1)))
        return self.output(x + self.across(x, self.table(source), padding_mask(source))) / 16
