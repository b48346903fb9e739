import pytest
import torch

from tests.support import small_model
from transformer import ModelConfig, Transformer, record_attention
from transformer.runs.limits import count_parameters


def parameters(**options):
    with torch.device("meta"):
        return sum(p.numel() for p in Transformer(ModelConfig(**options)).parameters())


def test_parameters_of_base_and_big():
    assert parameters(vocab_size=37_000) == 63_045_632
    assert parameters(vocab_size=37_000, d_model=1024, d_ff=4096, heads=16) == 214_171_648


@pytest.mark.parametrize(
    ("change", "millions"),
    [
        ({}, 65),
        ({"d_k": 16}, 58),
        ({"d_k": 32}, 60),
        ({"layers": 2}, 36),
        ({"layers": 4}, 50),
        ({"layers": 8}, 80),
        ({"d_model": 256}, 28),
        ({"d_model": 1024}, 168),
        ({"d_ff": 1024}, 53),
        ({"d_ff": 4096}, 90),
    ],
)
def test_table_3_counts(change, millions):
    options = {"vocab_size": 40_960, "attention_bias": True, **change}
    assert round(parameters(**options) / 1e6) == millions
    assert count_parameters(ModelConfig(**options)) == parameters(**options)


def test_layers_start_different_and_embeddings_at_variance_1():
    model = small_model(vocab_size=500, d_model=64)
    for stack in (model.encoder, model.decoder):
        pairs = zip(stack.layers[0].parameters(), stack.layers[1].parameters(), strict=True)
        assert not any(torch.equal(a, b) for a, b in pairs if a.dim() == 2)
    assert model.embedding(torch.arange(500)).var().item() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    "option",
    [
        {"pre_norm": True},
        {"learned_positions": True},
        {"activation": "swish"},
        {"attention_bias": True},
        {"attention_dropout": 0.5},
        {"norm_eps": 0.5},
        {"decoder_layers": 1},
        {"d_k": 3, "d_v": 5},
    ],
)
def test_each_option_changes_the_model_and_trains_every_weight(option):
    def logits(**options):
        torch.manual_seed(0)
        model = small_model(dropout=0.0, output_bias=True, **options)
        return model, model(torch.tensor([[5, 6, 3]]), torch.tensor([[2, 7]]))

    model, changed = logits(**option)
    assert changed.shape == (1, 2, 20)
    assert not torch.allclose(changed, logits()[1])
    changed.square().sum().backward()
    assert all(parameter.grad is not None for parameter in model.parameters())


@pytest.mark.parametrize(
    "bad", [{"layers": 0}, {"d_ff": 2.5}, {"d_k": -1}, {"dropout": 1}, {"activation": "tanh"}]
)
def test_an_impossible_setting_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        ModelConfig(vocab_size=10, **bad)


def test_weights_of_every_layer_and_head_can_be_asked_for():
    model = small_model()
    with record_attention(model) as weights:
        model(torch.tensor([[5, 6, 3]]), torch.tensor([[2, 7]]))
    shapes = sorted(tuple(w.shape) for w in weights.values())
    assert shapes == [(1, 4, 2, 2)] * 2 + [(1, 4, 2, 3)] * 2 + [(1, 4, 3, 3)] * 2
