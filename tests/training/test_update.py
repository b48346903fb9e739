import copy
import math

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from tests.support import small_model
from transformer import label_smoothed_loss, paper_schedule
from transformer.data.batch import make_batch
from transformer.recipes.schema import OptimizerSettings
from transformer.runs.assembly import build_optimizers, build_schedule
from transformer.training.muon import Muon, orthogonalise
from transformer.training.objective import TranslationLoss, perplexity
from transformer.training.schedule import linear_schedule
from transformer.training.update import Trainer, paper_adam


def test_smoothing_gives_0_9_to_the_right_token_and_shares_the_rest():
    logits, target = torch.randn(1, 5), torch.tensor([[0.025, 0.025, 0.9, 0.025, 0.025]])
    assert_close(label_smoothed_loss(logits, torch.tensor([2])), F.cross_entropy(logits, target))


@pytest.mark.parametrize("labels", [[4, 2, 3], [4, 0, 0], [0, 0, 0]])
def test_padding_adds_neither_loss_nor_gradient(labels):
    logits, labels = torch.randn(3, 5, requires_grad=True), torch.tensor(labels)
    (loss := label_smoothed_loss(logits, labels)).backward()
    assert loss.isfinite()
    assert torch.equal(logits.grad.abs().sum(1) > 0, labels != 0)
    plain = F.cross_entropy(logits, labels, ignore_index=0, reduction="sum")
    assert_close(label_smoothed_loss(logits, labels, 0.0), plain)


def test_the_papers_schedule():
    for schedule in (paper_schedule, build_schedule(OptimizerSettings(), 512)):
        rates = [schedule(step) for step in (1, 4000, 16_000)]
        assert rates == pytest.approx([1.747e-7, 6.988e-4, 3.494e-4], rel=1e-3)
    assert paper_schedule(4, 16, warmup=0) == 1 / 8
    assert build_schedule(OptimizerSettings(peak_rate=0.5, warmup=0), 512)(4) == 0.25


def test_the_linear_schedule():
    rates = [linear_schedule(step, 1.0, 2, 5) for step in range(1, 8)]
    assert rates == [0.5, 1, 0.75, 0.5, 0.25, 0.25, 0.25]
    assert linear_schedule(1, 1.0, 0, 3) == 0.75


def test_micro_batches_give_the_gradient_of_one_batch_in_one_schedule_step():
    sources, targets = [[5, 6], [7] * 9], [[8], [*range(4, 20), 4, 5, 6]]  # 2 and 20 labels
    whole = [make_batch(sources, targets)]
    halves = [make_batch([s], [t]) for s, t in zip(sources, targets, strict=True)]
    start, results, asked = small_model(dropout=0.0).double(), [], []
    for batches in (whole, halves):
        objective = TranslationLoss(copy.deepcopy(start))
        adam = paper_adam(objective.parameters())
        loss = Trainer(objective, [adam], lambda step: asked.append(step) or 0.1).update(1, batches)
        assert {state["step"].item() for state in adam.state.values()} == {1}
        results.append([loss, *(parameter.grad for parameter in objective.parameters())])
    assert_close(*results)
    assert asked == [1, 1]


def test_perplexity_is_free_of_smoothing_and_dropout():
    model, batch = small_model(dropout=0.5), make_batch([[5]], [[6, 7]])
    found = perplexity(objective := TranslationLoss(model, smoothing=0.3), [batch])
    assert objective.training
    logits = model.eval()(batch.source, batch.target)[0]
    assert found == pytest.approx(math.exp(F.cross_entropy(logits, batch.labels).item()), rel=1e-5)


@pytest.mark.parametrize("shape", [(2, 8, 24), (2, 24, 8)])
def test_orthogonalise_keeps_directions_and_evens_their_strength(shape):
    matrices = 5 * torch.randn(shape)
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    strengths = left.mT @ orthogonalise(matrices) @ right.mT
    diagonal = strengths.diagonal(dim1=1, dim2=2)
    assert 0.6 < diagonal.min() < diagonal.max() < 1.25
    assert_close(strengths, diagonal.diag_embed(), atol=1e-3, rtol=0)


def test_muon_agrees_with_pytorchs_to_bfloat16_precision():
    ours = torch.nn.Parameter(torch.randn(12, 20))
    theirs, start = copy.deepcopy(ours), ours.detach().clone()
    optimizers = [
        Muon([ours], weight_decay=0.1),
        torch.optim.Muon([theirs], weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        ours.grad = torch.randn(12, 20)
        theirs.grad = ours.grad.clone()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = 0.1
            optimizer.step()
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()


@pytest.mark.parametrize("name", ["adam", "muon"])
def test_every_parameter_has_exactly_one_optimizer(name):
    model = small_model(learned_positions=True)
    optimizers = build_optimizers(model, OptimizerSettings(name=name))
    owned = [id(p) for o in optimizers for group in o.param_groups for p in group["params"]]
    assert sorted(owned) == sorted(map(id, model.parameters()))
