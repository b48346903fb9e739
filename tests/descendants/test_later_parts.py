"""Each later part against a reference, and all of them through search, recipes and folders."""

import json

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from tests.support import TINY, randomised, small_model, tiny
from transformer import InputError, Translator, causal_mask, record_attention
from transformer.decoding.beam import beam_search
from transformer.decoding.fast import fast_search, stepper_for
from transformer.decoding.uncached import ForwardStepper
from transformer.descendants.experts import MixtureOfExperts
from transformer.descendants.grouped_query import GroupedQueryAttention
from transformer.descendants.relative_bias import RelativeBias
from transformer.descendants.rms_norm import RMSNorm
from transformer.descendants.rotary import Rotary, rotate
from transformer.descendants.swiglu import SwiGLU
from transformer.model.multi_head import merge_heads, split_heads
from transformer.recipes.variant import Variant
from transformer.runs.limits import count_parameters
from transformer.variants import new_model

ALL = {"positions": "rotary", "norm": "rms", "feed_forward": "swiglu", "key_value_heads": 1}
ALL |= {"experts": 3}
CHOICES = [{key: value} for key, value in ALL.items()]
CHOICES += [{"positions": "relative", "key_value_heads": 2}, ALL]
EACH = pytest.mark.parametrize(
    "choice", CHOICES, ids=lambda choice: "-".join(map(str, choice.values()))
)
SOURCE = torch.tensor([[5, 6, 7, 8, 9, 3], [10, 11, 3, 0, 0, 0]])
TARGET = torch.tensor([[2, 12, 13, 14], [2, 15, 0, 0]])


def model_with(choice):
    return randomised(new_model(small_model().config, Variant(**choice))).eval()


def test_rotation_is_multiplication_by_a_complex_number():
    x = torch.randn(2, 5, 6, dtype=torch.float64)
    angles = torch.arange(3, 8.0)[:, None] * 100 ** -torch.tensor([0, 1 / 3, 2 / 3], dtype=x.dtype)
    expected = torch.view_as_complex(x.view(2, 5, 3, 2)) * torch.exp(1j * angles)
    assert_close(rotate(x, 3, 100), torch.view_as_real(expected).flatten(-2))


@pytest.mark.slow
@pytest.mark.parametrize("bidirectional", [True, False])
def test_the_relative_bias_is_that_of_t5(bidirectional):
    from transformers.models.t5.modeling_t5 import T5Attention, T5Config

    config = T5Config(d_model=8, d_kv=4, num_heads=2, is_decoder=not bidirectional)
    theirs, ours = T5Attention(config, True, layer_idx=0), RelativeBias(2, bidirectional)
    ours.weight = theirs.relative_attention_bias.weight
    assert torch.equal(ours.bias(300, 300), theirs.compute_bias(300, 300)[0])


def test_rms_norm_and_swiglu_are_their_equations():
    x, norm, network = torch.randn(2, 3, 8).double(), randomised(RMSNorm(8)), SwiGLU(8, 5).double()
    assert_close(norm(x), F.rms_norm(x, [8], norm.gain, 1e-6))
    gate = x @ network.w_1.weight.T
    hidden = gate * gate.sigmoid() * (x @ network.w_3.weight.T)
    assert_close(network(x), hidden @ network.w_2.weight.T)
    assert RMSNorm(8)(torch.full((8,), 6e4, dtype=torch.float16)).tolist() == [1] * 8


@pytest.mark.parametrize("groups", [1, 2, 6])
def test_grouped_queries_are_pytorchs_and_keep_one_key_for_each_group(groups):
    module, x = GroupedQueryAttention(12, 6, groups, d_k=4, d_v=3, bias=True), torch.randn(2, 5, 12)
    key, value = module.keys_and_values(x)
    assert (key.shape, value.shape) == ((2, groups, 5, 4), (2, groups, 5, 3))
    query = split_heads(module.w_q(x), 6)
    found = F.scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)
    assert_close(module(x, x, causal_mask(5)), module.w_o(merge_heads(found)))


def test_a_mixture_weights_each_tokens_best_experts_and_gives_all_a_gradient():
    mixture, x = MixtureOfExperts(4, [nn.Linear(4, 4) for _ in range(9)]), torch.randn(1, 3, 4)
    for token, found in zip(x[0], mixture(x)[0], strict=True):
        best = mixture.router(token).softmax(dim=-1).topk(2)
        terms = [p * mixture.experts[index](token) for p, index in zip(*best, strict=True)]
        assert_close(found, sum(terms) / best.values.sum())
    mixture(x).sum().backward()
    assert all(parameter.grad is not None for parameter in mixture.parameters())
    assert mixture.router.weight.grad.any()


@EACH
def test_a_model_with_later_parts_sees_order_but_neither_padding_nor_the_future(choice):
    model = model_with(choice)
    logits = model(SOURCE, TARGET)
    assert_close(logits[1, :2], model(SOURCE[1:, :3], TARGET[1:, :2])[0])
    assert_close(logits[:, :3], model(SOURCE, TARGET[:, :3]))
    assert not torch.allclose(logits[0], model(SOURCE[:1].flip(1), TARGET[:1])[0])
    assert not torch.allclose(logits, model_with({})(SOURCE, TARGET))
    assert count_parameters(model.config, model.variant) == sum(
        p.numel() for p in model.parameters()
    )


@EACH
def test_search_keeps_a_cache_and_finds_what_the_whole_forward_pass_does(choice):
    model = model_with(choice)
    assert not isinstance(stepper_for(model, 3), ForwardStepper)
    found = fast_search(model, SOURCE, [7, 5], 3, 0.6, 2)
    expected = beam_search(ForwardStepper(model), SOURCE, [7, 5], 3, 0.6, 2)
    for ours, plain in zip(sum(found, []), sum(expected, []), strict=True):
        assert (ours.tokens, ours.score) == (plain.tokens, pytest.approx(plain.score))


def test_a_users_change_to_a_later_part_still_switches_the_cache_off():
    class Doubled(Rotary):
        def forward(self, *arguments, **options):
            return 2 * super().forward(*arguments, **options)

    model = model_with(ALL)
    model.decoder.layers[0].self_attention.kernel = Doubled()
    assert isinstance(stepper_for(model, 3), ForwardStepper)


def test_the_recorded_weights_are_those_of_the_rotated_queries_and_shared_keys():
    model = model_with(ALL)
    with record_attention(model) as weights:
        model(SOURCE[:1], TARGET[:1])
    module, x = model.encoder.layers[0].self_attention, model.embed(SOURCE[:1])
    query, key = rotate(split_heads(module.w_q(x), 4)), rotate(module.w_k(x))[:, None]
    assert_close(weights["encoder.layers.0.self_attention"], (query @ key.mT / 2).softmax(dim=-1))


@pytest.mark.parametrize("choice", CHOICES[-2:], ids=["t5", "all"])
@pytest.mark.slow
def test_a_run_with_later_parts_learns_saves_and_translates(command, tmp_path, choice):
    settings = [f"variant.{key}={value}" for key, value in choice.items()]
    settings += ["optimizer.name=muon", "machine.precision=bfloat16", "model.dropout=0"]
    command.succeeds("train", *TINY, *settings, "--out", tmp_path / "run", "--steps", 8)
    losses = [json.loads(line).get("loss") for line in (tmp_path / "run/metrics.jsonl").open()]
    assert min(filter(None, losses)) < losses[0] - 0.1
    assert json.loads((tmp_path / "run/config.json").read_bytes())["format_version"] == 4
    translator = Translator.load(tmp_path / "run", "cpu")
    assert translator.model.variant == Variant(**choice)
    assert translator.attention("A dog sleeps.").cross.shape[:2] == (1, 2)
    export = (
        "export",
        "--format",
        "ctranslate2",
        "--model",
        tmp_path / "run",
        "--out",
        tmp_path / "x",
    )
    assert "cannot express variant.positions" in command.refuses(*export)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"variant__positions": "rope"}, "one of absolute, rotary, relative"),
        ({"variant__positions": "rotary", "model__d_k": 3}, "even d_k"),
        ({"variant__positions": "relative", "model__learned_positions": True}, "no place"),
        ({"variant__rotary_base": 500.0}, "needs positions"),
        ({"variant__key_value_heads": 3, "model__heads": 4}, "must divide"),
        ({"variant__key_value_heads": 0}, "from 1 to 2"),
        ({"variant__experts": 10**9}, "from 1 to 256"),
        ({"variant__experts": 4, "variant__active_experts": 1}, "from 2 to 4"),
        ({"variant__norm": "rms", "variant__architecture": "lstm"}, "norm applies only"),
    ],
)
def test_parts_that_cannot_be_built_are_refused_by_name(changes, cause):
    with pytest.raises(InputError, match=cause):
        tiny(**changes)
