import torch

from experiments.long_range import CONTROL, DISTANCES, RATES, SEEDS
from transformer.baselines.layers import KINDS, new_layer
from transformer.baselines.recall import (
    CAPITALS,
    RecallModel,
    keep_longer,
    learn_recall,
    recall_batch,
)
from transformer.results import load_result


def test_a_batch_is_labelled_by_its_first_letters_and_fixed_by_its_seed():
    batch = recall_batch(6, distance=9, seed=1)
    assert batch.source.shape == (6, 10)
    assert batch.tokens == 6
    assert torch.equal(batch.labels, batch.source[:, 0])
    assert batch.labels.max() < CAPITALS <= batch.source[:, 1:].min()
    assert torch.equal(batch.source, recall_batch(6, 9, seed=1).source)
    assert not torch.equal(batch.source, recall_batch(6, 9, seed=2).source)


def test_a_letter_within_reach_is_learned_and_training_then_stops():
    model = RecallModel([new_layer("convolution", 32)], 32)
    assert max(learn_recall(model, distance=1, rate=0.01, updates=200)) < 200
    assert model.accuracy(recall_batch(500, 1, seed=-1)) > 0.85


def test_a_letter_out_of_reach_does_not_leak_to_the_output():
    model = RecallModel([new_layer("convolution", 32)], 32)
    history = learn_recall(model, distance=2, rate=0.01, updates=90)
    assert max(history) == 90
    assert max(history.values()) < 0.4  # guessing gets 0.25


def test_gates_that_keep_longer_carry_a_gradient_further():
    layer, x = new_layer("recurrent", 16), torch.randn(1, 33, 16, requires_grad=True)
    [before] = torch.autograd.grad(layer(x)[0, -1].sum(), x)
    keep_longer(layer, 32)
    [after] = torch.autograd.grad(layer(x)[0, -1].sum(), x)
    assert after[0, 0].norm() > 1000 * before[0, 0].norm()


def test_the_stored_experiment_has_every_distance_entrant_rate_and_seed():
    stored = load_result("long-range")["distances"]
    assert list(stored) == [str(distance) for distance in DISTANCES]
    for part in stored.values():
        assert list(part["entrants"]) == [*KINDS, CONTROL]
        for entrant in part["entrants"].values():
            assert tuple(trial["rate"] for trial in entrant["trials"]) == RATES
            assert tuple(run["seed"] for run in entrant["runs"]) == SEEDS
