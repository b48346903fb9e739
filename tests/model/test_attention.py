import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from tests.support import small_model
from transformer import (
    MultiHeadAttention,
    attention,
    attention_weights,
    causal_mask,
    label_smoothed_loss,
    padding_mask,
    padding_mask_from_lengths,
    record_attention,
)
from transformer.model.fast import fused_attention

KERNELS = pytest.mark.parametrize("kernel", [attention, fused_attention])


def with_kernel(model, kernel):
    for module in model.modules():
        if isinstance(module, MultiHeadAttention):
            module.kernel = kernel
    return model


@KERNELS
def test_equation_1_by_hand(kernel):
    query, key = torch.tensor([[2.0, 0, 0, 0]]), torch.tensor([[1.0, 0, 0, 0], [0, 0, 0, 0]])
    share = math.e / (math.e + 1)  # the scores are 2 / sqrt(4) and 0
    found = kernel(query, key, torch.tensor([[10.0], [20.0]]))
    assert found.item() == pytest.approx(10 * share + 20 * (1 - share))


@KERNELS
@given(queries=st.integers(1, 5), keys=st.integers(1, 5), seed=st.integers(0, 999))
def test_hiding_a_key_is_the_same_as_leaving_it_out(kernel, queries, keys, seed):
    torch.manual_seed(seed)
    query, key, value = torch.randn(queries, 3), torch.randn(keys, 3), torch.randn(keys, 2)
    mask = torch.rand(queries, keys) < 0.6
    found = kernel(query, key, value, mask)
    for row, seen in enumerate(mask):
        assert_close(found[row], attention(query[row : row + 1], key[seen], value[seen])[0])
    assert (attention_weights(query, key, mask)[~mask] == 0).all()


def test_the_masks():
    assert causal_mask(3).int().tolist() == [[1, 0, 0], [1, 1, 0], [1, 1, 1]]
    assert padding_mask(torch.tensor([[5, 3, 0]])).tolist() == [[[True, True, False]]]


@KERNELS
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_a_mask_of_numbers_is_refused_by_name(kernel, dtype):
    x = torch.randn(2, 4)
    with pytest.raises(TypeError, match=f"mask must be boolean.*{dtype}.*bias"):
        kernel(x, x, x, torch.ones(2, 2, dtype=dtype))


@KERNELS
def test_an_additive_term_has_its_own_argument(kernel):
    zeros, bias = torch.zeros(2, 4), torch.tensor([0, math.log(3)])
    assert_close(kernel(zeros, zeros, torch.eye(2), bias=bias)[0], torch.tensor([0.25, 0.75]))


@KERNELS
@pytest.mark.parametrize("record", [False, True])
def test_a_source_of_nothing_but_padding(kernel, record):
    model = with_kernel(small_model(dropout=0.0), kernel)
    source, target = torch.tensor([[5, 6, 3], [0, 0, 0]]), torch.tensor([[2, 7], [2, 8]])
    with record_attention(model if record else torch.nn.Identity()) as weights:
        logits = model(source, target)
    (logits.sum() + sum(w.square().sum() for w in weights.values())).backward()
    assert logits.isfinite().all()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
    assert_close(logits[0], model(source[:1], target[:1])[0])


@KERNELS
@pytest.mark.parametrize("training", [True, False])
def test_no_logit_depends_on_a_later_token(kernel, training):
    model = with_kernel(small_model(attention_dropout=0.1), kernel).train(training)
    source, logits = torch.tensor([[5, 6, 3]]), []
    for token in (9, 10):
        torch.manual_seed(1)
        logits.append(model(source, torch.tensor([[2, 6, 7, 8, token, 11]]))[0])
    assert torch.equal(logits[0][:4], logits[1][:4])
    assert not torch.allclose(logits[0][4], logits[1][4])


@given(source_padding=st.integers(0, 4), target_padding=st.integers(0, 4), pre_norm=st.booleans())
def test_padding_changes_no_real_logit(source_padding, target_padding, pre_norm):
    model = small_model(pre_norm=pre_norm).double().eval()
    source, target = [5, 6, 7, 3], [2, 8, 9]
    padded = [source + [0] * source_padding], [target + [0] * target_padding]
    plain = model(torch.tensor([source]), torch.tensor([target]))
    assert_close(model(*map(torch.tensor, padded))[:, :3], plain)


@KERNELS
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_padded_batch_in_half_precision(kernel, dtype):
    model = with_kernel(small_model(), kernel).to(dtype).eval()
    with record_attention(model) as weights:
        logits = model(torch.tensor([[5, 3, 0, 0], [0, 0, 0, 0]]), torch.tensor([[2, 7], [2, 0]]))
    assert logits.dtype == dtype
    assert logits.isfinite().all()
    assert (weights["decoder.layers.1.cross_attention"][..., 2:] == 0).all()
    assert (weights["decoder.layers.0.self_attention"][..., 0, 1] == 0).all()


def test_width_7_with_one_head_gives_the_formula():
    layer, x = MultiHeadAttention(7, 1), torch.randn(1, 3, 7)
    scores = layer.w_q(x) @ layer.w_k(x).mT / math.sqrt(7)
    assert_close(layer(x, x), layer.w_o(scores.softmax(-1) @ layer.w_v(x)))


def test_width_10_with_4_heads_names_both_numbers():
    with pytest.raises(ValueError, match="10.*4 heads"):
        MultiHeadAttention(10, 4)
    layer, x = MultiHeadAttention(10, 4, d_k=3, d_v=5), torch.randn(2, 6, 10)
    assert layer(x, x).shape == x.shape
    assert (layer.w_k.out_features, layer.w_v.out_features) == (12, 20)


def test_recorded_weights_are_those_that_were_used():
    layer, x, memory = MultiHeadAttention(8, 2), torch.randn(1, 3, 8), torch.randn(1, 5, 8)
    with record_attention(layer) as weights:
        output = layer(x, memory, mask=padding_mask(torch.tensor([[4, 4, 4, 0, 0]])))
    heads = weights[""] @ layer.keys_and_values(memory)[1]
    assert_close(layer.w_o(heads.transpose(1, 2).flatten(2)), output)
    layer(x, x)  # after the block, nothing is recorded
    assert weights[""].shape == (1, 2, 3, 5)


@KERNELS
@pytest.mark.parametrize("queries", [1, 5])
def test_a_padding_mask_without_its_middle_axis_is_refused_with_both_shapes(kernel, queries):
    layer, real = with_kernel(MultiHeadAttention(8, 2), kernel), torch.ones(3, 5, dtype=torch.bool)
    with pytest.raises(ValueError, match=rf"\(3, 5\).*\(3, 2, {queries}, 5\).*padding_mask"):
        layer(torch.randn(3, queries, 8), torch.randn(3, 5, 8), real)


def test_tokens_flags_and_lengths_give_the_same_padding_mask():
    tokens = torch.tensor([[5, 6, 0], [7, 0, 0]])
    assert torch.equal(padding_mask(tokens > 0), padding_mask(tokens))
    assert torch.equal(padding_mask_from_lengths(torch.tensor([2, 1]), 3), padding_mask(tokens))


def test_labels_for_another_batch_are_refused_with_both_shapes():
    with pytest.raises(ValueError, match=r"\(1, 3\).*\(2, 3, 9\)"):
        label_smoothed_loss(torch.randn(2, 3, 9), torch.ones(1, 3, dtype=torch.long))


def test_recording_in_training_draws_no_random_numbers():
    model, outputs = small_model(attention_dropout=0.5), []
    for recorded in (model, torch.nn.Identity()):
        torch.manual_seed(1)
        with record_attention(recorded):
            outputs.append(model(torch.tensor([[5, 6, 3]]), torch.tensor([[2, 7]])))
    assert torch.equal(*outputs)
    assert all(module.training for module in model.modules())
