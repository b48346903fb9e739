import copy

import pytest
import torch
import torch.nn.functional as F

from tests.support import randomised, small_model
from transformer import InputError, Translator
from transformer.data.batch import make_batch
from transformer.files import sha256
from transformer.heads import pruning
from transformer.heads.pruning import (
    Head,
    all_heads,
    as_batches,
    head_costs,
    loss_without,
    pruning_order,
    without_heads,
)
from transformer.results import load_result
from transformer.translator import BUNDLED

BATCH = make_batch([[4, 5, 6], [7]], [[8, 9], [10, 11, 12]])


def logits(model):
    return model(BATCH.source, BATCH.target)


def cut(model, heads):
    """A copy whose W^O has zeros where these heads' results enter."""
    model = copy.deepcopy(model)
    for kind, layer, number in heads:
        block = (model.encoder if kind == "encoder" else model.decoder).layers[layer - 1]
        w_o = (block.cross_attention if kind == "cross" else block.self_attention).w_o
        w_o.weight.data.chunk(model.config.heads, dim=1)[number - 1].zero_()
    return model


@pytest.fixture
def model():
    return randomised(small_model(decoder_layers=1, heads=2, d_v=3, attention_bias=True)).eval()


def test_a_head_that_is_off_equals_zeros_in_its_block_of_the_output_matrix(model):
    heads, whole = all_heads(model), logits(model)
    assert [str(head) for head in heads[3:7:3]] == ["encoder 2.2", "cross 1.1"]
    assert len(heads) == 8
    for chosen in [*([head] for head in heads), heads[:3], heads]:
        with without_heads(model, chosen):
            found = logits(model)
        torch.testing.assert_close(found, logits(cut(model, chosen)))
        assert not torch.allclose(found, whole)
    assert torch.equal(logits(model), whole)


@pytest.mark.parametrize("beam", [1, 4])
def test_the_searches_obey_it(beam):
    translator = Translator.load(device="cpu")
    translator.model.double()
    heads = [head for head in all_heads(translator.model) if head.number == 1]
    sentences = ["A dog runs on the beach.", "Two men play chess."]
    with without_heads(translator.model, heads):
        found = translator.n_best(sentences, 1, beam)
    expected = Translator(cut(translator.model, heads), translator.vocabulary)
    for [ours], [theirs], [whole] in zip(
        found,
        expected.n_best(sentences, 1, beam),
        translator.n_best(sentences, 1, beam),
        strict=True,
    ):
        assert ours == (theirs.text, pytest.approx(theirs.score))
        assert ours.score != pytest.approx(whole.score)


@pytest.mark.parametrize("bad", [Head("cross", 2, 1), Head("encoder", 1, 0), Head("self", 1, 1)])
def test_a_head_that_does_not_exist_is_refused_and_leaves_the_model_whole(model, bad):
    whole = logits(model)
    with pytest.raises(InputError, match="has no Head"):
        loss_without(model, [BATCH], [Head("encoder", 1, 1), bad])
    assert torch.equal(logits(model), whole)


@pytest.mark.parametrize("training", [False, True])
def test_the_loss_is_plain_cross_entropy_and_the_model_keeps_its_mode(model, training):
    expected = F.cross_entropy(logits(model).flatten(0, 1)[BATCH.real], BATCH.labels).item()
    assert loss_without(model.train(training), [BATCH], []) == pytest.approx(expected)
    assert model.training == training


def test_only_a_head_that_adds_nothing_costs_nothing(model):
    idle, gone = Head("cross", 1, 2), Head("encoder", 1, 1)
    costs = head_costs(cut(model, [idle]), [BATCH], [gone])
    assert [head for head, cost in costs.items() if cost == 0] == [idle]
    assert set(costs) == set(all_heads(model)) - {gone}


def test_measuring_again_spares_the_second_of_two_heads_that_cover_for_each_other(
    model, monkeypatch
):
    twins = set(all_heads(model)[:2])

    def loss(model, batches, heads):
        return len(set(heads) - twins) + 10 * (twins <= set(heads))

    monkeypatch.setattr(pruning, "loss_without", loss)
    assert set(pruning_order(model, [BATCH], 2, at_once=8)) == twins
    order = pruning_order(model, [BATCH], 8)
    assert {order[0], order[-1]} == twins
    assert sorted(order) == sorted(all_heads(model))
    with pytest.raises(InputError, match="at_once"):
        pruning_order(model, [BATCH], 2, at_once=0)
    with pytest.raises(InputError, match="between 0 and 8"):
        pruning_order(model, [BATCH], 9)


def test_batches_keep_every_pair_together():
    vocabulary = Translator.load(device="cpu").vocabulary
    pairs = [("a " * n + "dog", f"Hund {n}") for n in (5, 1, 4, 2, 3)]
    found = [
        (vocabulary.decode(source), vocabulary.decode(target))
        for batch in as_batches(vocabulary, pairs, rows=2)
        for source, target in zip(batch.source.tolist(), batch.target.tolist(), strict=True)
    ]
    assert sorted(found) == sorted(pairs)
    with pytest.raises(InputError, match="no sentence pairs"):
        as_batches(vocabulary, [])


def test_the_stored_experiment_is_of_the_bundled_model():
    stored = load_result("pruning")["weights_sha256"]
    assert stored == sha256(BUNDLED / "model.safetensors"), "run `python -m experiments.prune`"
