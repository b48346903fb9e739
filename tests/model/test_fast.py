import copy

import pytest
import torch
from torch.testing import assert_close

from tests.support import randomised, small_model
from transformer import attention, causal_mask
from transformer.model.fast import (
    POOL_SIZE,
    FastDropout,
    chunked_output_loss,
    fused_attention,
    fused_causal_attention,
    fused_layer_norm,
    use_fast_kernels,
)
from transformer.model.norm import layer_norm
from transformer.training.loss import output_loss


def leaves(*shapes):
    return [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]


def assert_equal_with_gradients(fast, plain, inputs):
    assert_close(fast, plain)
    probe = torch.randn_like(plain)
    assert_close(
        torch.autograd.grad(fast, inputs, probe), torch.autograd.grad(plain, inputs, probe)
    )


def test_layer_norm():
    inputs = leaves((3, 4, 5), 5, 5)
    assert_equal_with_gradients(fused_layer_norm(*inputs, 1e-6), layer_norm(*inputs, 1e-6), inputs)


def test_attention():
    inputs, mask = leaves((2, 3, 4, 5), (2, 3, 6, 5), (2, 3, 6, 7)), torch.rand(2, 1, 4, 6) < 0.5
    mask[0, 0, 1] = False
    assert_equal_with_gradients(fused_attention(*inputs, mask), attention(*inputs, mask), inputs)


@pytest.mark.parametrize("mask", [None, causal_mask(4), causal_mask(4).T[None, None]])
def test_a_decoders_attention_on_the_causal_path_and_off_it(mask):
    inputs = leaves((2, 3, 4, 5), (2, 3, 4, 5), (2, 3, 4, 5))
    found = fused_causal_attention(*inputs, mask)
    assert_equal_with_gradients(found, attention(*inputs, mask), inputs)


@pytest.mark.parametrize("rows", [0, 1, 600])
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize("has_bias", [False, True])
def test_loss(rows, smoothing, has_bias):
    x, weight, bias = inputs = leaves((rows, 4), (9, 4), 9)
    arguments = x, weight, bias if has_bias else None, torch.randint(1, 9, (rows,)), smoothing
    plain = output_loss(*arguments)
    with torch.no_grad():
        assert_close(chunked_output_loss(*arguments), plain)
    assert_equal_with_gradients(chunked_output_loss(*arguments), plain, inputs[: 2 + has_bias])


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_has_the_right_rate_and_mean_and_neighbours_are_independent(rate):
    dropped = FastDropout(rate)(torch.ones(50_000, 4))
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert dropped.max().item() == pytest.approx(1 / (1 - rate), rel=1e-4)
    assert (dropped[:, :2] == 0).all(1).float().mean().item() == pytest.approx(rate**2, abs=0.01)
    assert FastDropout(rate)(torch.ones(3, 3)).shape == (3, 3)


def test_a_units_fate_is_new_at_every_call():
    dropout, x = FastDropout(0.3), torch.ones(8)
    dropped = torch.stack([dropout(x) == 0 for _ in range(4000)]).double()
    assert dropped.mean(0).tolist() == pytest.approx([0.3] * 8, abs=0.03)
    assert (dropped[1:] * dropped[:-1]).mean().item() == pytest.approx(0.09, abs=0.01)


def test_no_two_rows_of_a_tensor_longer_than_the_list_share_a_mask():
    dropped = FastDropout(0.5)(torch.ones(3 * POOL_SIZE // 512, 512))
    assert len(dropped.unique(dim=0)) == len(dropped)


def test_tosses_that_a_search_made_first_still_serve_training():
    dropout, x = FastDropout(0.123), torch.ones(4, requires_grad=True)
    with torch.inference_mode():
        dropout(x)
    (result := dropout(x)).sum().backward()
    assert torch.equal(x.grad, result)


def test_dropout_at_its_limits():
    x = torch.ones(3, 4)
    assert FastDropout(1.0)(x).count_nonzero() == 0
    assert torch.equal(FastDropout(0.0)(x), x)
    assert torch.equal(FastDropout(0.5).eval()(x), x)
    assert FastDropout(0.5)(x[:0]).shape == (0, 4)


def test_the_loss_survives_huge_logits():
    x, weight = leaves((5, 4), (9, 4))
    arguments = 1e4 * x, weight, None, torch.randint(1, 9, (5,)), 0.1
    assert_close(chunked_output_loss(*arguments), output_loss(*arguments))


def test_the_swap_changes_neither_weights_nor_results():
    plain = randomised(small_model()).eval()
    use_fast_kernels(fast := copy.deepcopy(plain))
    assert isinstance(fast.dropout, FastDropout)
    assert fast.encoder.layers[0].self_residual.norm.kernel is fused_layer_norm
    tokens = torch.tensor([[5, 6, 0]]), torch.tensor([[2, 7]])
    assert_close(fast(*tokens), plain(*tokens))
    assert_close(fast.state_dict(), plain.state_dict())
