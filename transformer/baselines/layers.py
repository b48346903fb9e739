"""The layers of Table 1 (section 4).

Each takes x of (batch, n, d_model) and a padding mask of (batch, 1, n), and returns x's shape.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transformer.model.attention import attention
from transformer.model.masks import check_mask
from transformer.model.multi_head import MultiHeadAttention, for_all_heads, merge_heads, split_heads


def check_centred(name: str, size: int) -> None:
    """Refuse a window that has no middle position."""
    if size < 1 or size % 2 == 0:
        raise ValueError(f"{name} must be odd and at least 1, so that it has a centre, not {size}")


def check_padding(mask: Tensor, n: int) -> None:
    """Refuse a mask that says more than which of the n positions are real."""
    check_mask(mask)
    if mask.shape[-2:] != (1, n):
        raise ValueError(f"mask must be a padding mask of (batch, 1, {n}), not {tuple(mask.shape)}")


class SelfAttention(nn.Module):
    """Every position reads every position."""

    def __init__(self, d_model: int, heads: int) -> None:
        super().__init__()
        self.attention = MultiHeadAttention(d_model, heads)

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.attention(x, x, mask)


class Recurrent(nn.Module):
    """A GRU, which reads from left to right."""

    def __init__(self, d_model: int) -> None:
        super().__init__()
        self.gru = nn.GRU(d_model, d_model, batch_first=True)

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        if mask is not None:  # padding at the end is read too late to do harm
            check_padding(mask, x.size(1))
            if (mask[..., 1:] & ~mask[..., :-1]).any():
                raise ValueError("a recurrent layer needs its padding after the real positions")
        return self.gru(x)[0]  # every state: (batch, n, d_model)


class Convolution(nn.Module):
    """Every position reads k positions, centred on itself and `dilation` apart."""

    def __init__(self, d_model: int, k: int, dilation: int = 1) -> None:
        super().__init__()
        check_centred("k", k)
        if dilation < 1:
            raise ValueError(f"dilation must be at least 1, not {dilation}")
        reach = dilation * (k // 2)  # so many zeros at each end keep the length
        self.filters = nn.Conv1d(d_model, d_model, k, padding=reach, dilation=dilation, bias=False)

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        x = x.transpose(1, 2)  # (batch, d_model, n)
        if mask is not None:  # padding must look like the zeros beyond the end
            check_padding(mask, x.size(2))
            x = x.masked_fill(~mask, 0.0)
        return self.filters(x).transpose(1, 2)


def restricted_attention(
    query: Tensor,  # (..., n, d_k)
    key: Tensor,  # (..., n, d_k)
    value: Tensor,  # (..., n, d_v)
    r: int,
    mask: Tensor | None = None,  # (..., 1, n), True = a real position
) -> Tensor:
    """Attention to the r positions centred on each query, at a cost that is linear in n."""
    n, device = query.size(-2), query.device
    mask = torch.ones(1, n, dtype=torch.bool, device=device) if mask is None else mask
    check_centred("r", r)
    check_padding(mask, n)
    if key.size(-2) != n:
        raise ValueError(f"there must be a key for each of the {n} queries, not {key.size(-2)}")
    reach = min(r // 2, n - 1)  # how far a query sees to each side
    block = max(reach, 1)  # queries in a block
    span = reach + block + reach  # keys that a block needs
    spare = -n % block  # positions that fill up the last block

    def spans(x: Tensor) -> Tensor:
        padded = F.pad(x, (0, 0, reach, spare + reach))
        return padded.unfold(-2, span, block).mT  # (..., blocks, span, features)

    blocks = F.pad(query, (0, 0, 0, spare)).unflatten(-2, (-1, block))  # (..., blocks, block, d_k)
    place = torch.arange(span, device=device)
    near = (place - place[reach : reach + block, None]).abs() <= reach  # (block, span)
    real = spans(mask.mT).mT  # (..., blocks, 1, span), False beyond the ends too
    found = attention(blocks, spans(key), spans(value), near & real)  # (..., blocks, block, d_v)
    return found.flatten(-3, -2)[..., :n, :]


class RestrictedSelfAttention(nn.Module):
    """Every position reads the r positions centred on itself."""

    def __init__(self, d_model: int, heads: int, r: int) -> None:
        super().__init__()
        check_centred("r", r)
        self.attention, self.r = MultiHeadAttention(d_model, heads), r

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        parts = self.attention  # we use its four projections
        query = split_heads(parts.w_q(x), parts.heads)  # (batch, heads, n, d_k)
        key, value = parts.keys_and_values(x)
        found = restricted_attention(query, key, value, self.r, for_all_heads(mask))
        return parts.w_o(merge_heads(found))


KINDS = ("self-attention", "recurrent", "convolution", "dilated", "restricted")


def new_layer(
    kind: str, d_model: int, level: int = 0, *, heads: int = 4, k: int = 3, r: int = 17
) -> nn.Module:
    """A layer of one of the KINDS. `level` is its place in a stack, counted from 0."""
    match kind:
        case "self-attention":
            return SelfAttention(d_model, heads)
        case "recurrent":
            return Recurrent(d_model)
        case "convolution":
            return Convolution(d_model, k)
        case "dilated":
            return Convolution(d_model, k, dilation=k**level)
        case "restricted":
            return RestrictedSelfAttention(d_model, heads, r)
    raise ValueError(f"kind must be one of {list(KINDS)}, not {kind!r}")
