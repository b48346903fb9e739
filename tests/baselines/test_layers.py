import math

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from transformer import attention, causal_mask
from transformer.baselines.layers import (
    KINDS,
    Convolution,
    RestrictedSelfAttention,
    SelfAttention,
    new_layer,
    restricted_attention,
)
from transformer.model.fast import use_fast_kernels


def band(n, r):
    return (torch.arange(n) - torch.arange(n)[:, None]).abs() <= r // 2


def real(lengths, n):
    return (torch.arange(n) < torch.tensor(lengths)[:, None])[:, None]


def random(*shape):
    return torch.randn(*shape, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize("padded", [False, True], ids=["whole", "padded"])
@pytest.mark.parametrize("r", [1, 3, 5, 9, 101])
@pytest.mark.parametrize("n", [1, 2, 7, 8, 21])
def test_restricted_attention_equals_masked_attention_with_its_gradients(n, r, padded):
    ours, full = RestrictedSelfAttention(8, 2, r).double(), SelfAttention(8, 2).double()
    full.load_state_dict(ours.state_dict())
    x, slope = random(3, n, 8), random(3, n, 8)
    mask = real([n, n // 2, 0], n) if padded else None
    found, wanted = ours(x, mask), full(x, band(n, r) & mask if padded else band(n, r))
    assert_close(found, wanted)  # NaN is never close
    assert_close(
        torch.autograd.grad(found, [x, *ours.parameters()], slope),
        torch.autograd.grad(wanted, [x, *full.parameters()], slope),
    )


def test_restricted_attention_needs_no_batch_and_takes_holes_and_another_d_v():
    query, key, value, mask = random(11, 4), random(11, 4), random(11, 6), torch.rand(1, 11) < 0.6
    wanted = attention(query, key, value, band(11, 7) & mask)
    assert_close(restricted_attention(query, key, value, 7, mask), wanted)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_restricted_attention_is_finite_in_half_precision(dtype):
    layer = RestrictedSelfAttention(8, 2, 5).to(dtype)
    assert layer(torch.randn(2, 9, 8, dtype=dtype), real([4, 0], 9)).isfinite().all()


def test_fast_kernels_leave_the_restriction_in_place():
    layer, x = RestrictedSelfAttention(8, 2, 3), torch.randn(2, 9, 8)
    before = layer(x)
    use_fast_kernels(layer)
    assert_close(layer(x), before)


class Numbers(TorchDispatchMode):
    """Counts the entries of every tensor that any operation returns, masks included."""

    total = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.total += sum(t.numel() for t in tree_leaves(result) if torch.is_tensor(t))
        return result


@pytest.mark.parametrize(("kind", "linear"), [("restricted", True), ("self-attention", False)])
def test_all_that_restricted_attention_makes_forwards_and_backwards_is_linear_in_n(kind, linear):
    layer, totals = new_layer(kind, 8), []
    for n in (64, 128, 192):
        with Numbers() as numbers:
            layer(torch.randn(1, n, 8, requires_grad=True), real([n - 3], n)).sum().backward()
        totals.append(numbers.total)
    assert (totals[2] - totals[1] == totals[1] - totals[0] > 0) == linear


@pytest.mark.parametrize("kind", KINDS)
def test_padding_changes_no_real_position_and_gets_no_gradient(kind):
    layer, x = new_layer(kind, 8, level=1, r=5).double(), random(2, 12, 8)
    found = layer(x, real([12, 7], 12))
    assert found.shape == x.shape
    assert_close(found[:1], layer(x[:1]))
    assert_close(found[1:, :7], layer(x[1:, :7]))
    found[1, :7].sum().backward()
    assert x.grad[1].any(dim=-1).tolist() == [True] * 7 + [False] * 5


@pytest.mark.parametrize(("k", "dilation"), [(1, 1), (3, 1), (3, 4), (5, 2), (3, 27)])
def test_a_convolution_is_a_sum_of_k_projections(k, dilation):
    layer, x = Convolution(4, k, dilation).double(), random(1, 9, 4)
    wanted = torch.zeros_like(x)
    for i in range(9):
        for tap in range(k):
            if 0 <= (j := i + dilation * (tap - k // 2)) < 9:
                wanted[0, i] += layer.filters.weight[:, :, tap] @ x[0, j]
    assert_close(layer(x), wanted)


@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_a_stack_reaches_as_far_as_table_1_says_and_leaves_no_gap(kind, depth):
    reach = {"convolution": depth, "dilated": (3**depth - 1) // 2, "restricted": 8 * depth}
    y = x = random(1, 30, 8)
    for level in range(depth):
        y = new_layer(kind, 8, level).double()(y)
    y[0, -1].sum().backward()
    wanted = [29 - position <= reach.get(kind, math.inf) for position in range(30)]
    assert x.grad[0].any(dim=-1).tolist() == wanted


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Convolution(8, 4), "k must be odd.* 4"),
        (lambda: Convolution(8, 3, 0), "dilation must be at least 1"),
        (lambda: RestrictedSelfAttention(8, 2, -1), "r must be odd.* -1"),
        (lambda: new_layer("lstm", 8), "kind must be one of.*'lstm'"),
        (lambda: restricted_attention(random(4, 2), random(5, 2), random(5, 2), 3), "4 queries"),
        (lambda: new_layer("recurrent", 8)(torch.ones(1, 5, 8), ~real([2], 5)), "padding after"),
    ],
)
def test_a_bad_setting_is_refused_by_name(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_mask_that_the_layer_cannot_obey_is_refused(kind):
    layer, x = new_layer(kind, 8), torch.randn(1, 8, 8)
    with pytest.raises(ValueError, match="padding mask"):
        layer(x, causal_mask(8))
    with pytest.raises(TypeError, match="boolean"):
        layer(x, torch.ones(1, 1, 8))
