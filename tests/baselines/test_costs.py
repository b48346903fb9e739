import json

import pytest
import torch
from torch import nn

from tests.support import ROOT, python
from transformer.baselines.costs import activation_bytes, count_flops, exponent, pass_seconds
from transformer.baselines.layers import KINDS, new_layer


@pytest.mark.parametrize("kind", KINDS)
def test_counted_flops_equal_the_formulas(kind):
    n, d = 40, 12
    wanted = {
        "self-attention": 8 * n * d**2 + 4 * n**2 * d,
        "recurrent": 12 * n * d**2,
        "convolution": 6 * n * d**2,
        "dilated": 6 * n * d**2,
        "restricted": 8 * n * d**2 + 4 * 24 * n * d,
    }
    assert count_flops(new_layer(kind, d, level=1), torch.randn(2, n, d)) == 2 * wanted[kind]


def test_activations_count_shared_storage_once_and_no_parameter():
    # The first layer keeps its input. Tanh keeps its output, which is the last layer's input too.
    layers = nn.Sequential(nn.Linear(3, 7), nn.Tanh(), nn.Linear(7, 2))
    assert activation_bytes(layers, torch.randn(5, 3)) == 4 * (5 * 3 + 5 * 7)


@pytest.mark.parametrize("kind", KINDS)
def test_only_full_attention_keeps_more_than_a_linear_amount(kind):
    layer, lengths = new_layer(kind, 8), [128, 256]
    sizes = [activation_bytes(layer, torch.randn(1, n, 8)) for n in lengths]
    assert exponent(lengths, sizes) == pytest.approx(1 + (kind == "self-attention"), abs=0.1)


def test_a_timed_pass_goes_backwards_too_and_leaves_no_gradient():
    layer, seen = nn.Linear(3, 3), []
    layer.weight.register_hook(seen.append)
    pass_seconds(layer, torch.randn(2, 3))
    assert len(seen) == 1
    assert layer.weight.grad is None


def test_the_exponent_of_a_power_is_found_and_a_hopeless_fit_is_refused():
    assert exponent([1, 4, 9], [5, 40, 135]) == pytest.approx(1.5)
    for sizes, costs in [([2, 2], [1, 3]), ([1, 2], [0, 1])]:
        with pytest.raises(ValueError, match="an exponent needs"):
            exponent(sizes, costs)


@pytest.mark.slow
def test_the_experiment_runs_in_a_rehearsal(tmp_path):
    flags = ["--shrink", 8, "--seconds", 0, "--out", tmp_path / "costs.json"]
    done = python("-m", "experiments.layer_costs", *flags, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    rows = json.loads((tmp_path / "costs.json").read_bytes())["rows"]
    assert {row["kind"] for row in rows} > set(KINDS)
    assert {len(row["seconds"]) for row in rows} == {1}
