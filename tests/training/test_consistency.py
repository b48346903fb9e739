import torch
import torch.nn.functional as F
from torch.testing import assert_close

from tests.support import randomised, small_model
from transformer.data.batch import make_batch
from transformer.regularisers.consistency import ConsistentLoss, disagreement
from transformer.training.objective import TranslationLoss

BATCH = make_batch([[5, 6, 7], [8]], [[9], [10, 11, 12]])


def test_disagreement_is_the_mean_of_the_two_divergences():
    logits = torch.randn(2, 5, 7, dtype=torch.float64, requires_grad=True)
    p, q = logits.log_softmax(dim=-1)
    both = sum(F.kl_div(a, b, reduction="sum", log_target=True) for a, b in ((p, q), (q, p))) / 2
    assert_close(found := disagreement(*logits), both)
    assert_close(torch.autograd.grad(found, logits), torch.autograd.grad(both, logits))


def test_without_dropout_it_is_the_plain_loss():
    model = randomised(small_model(dropout=0.0))
    assert_close(ConsistentLoss(model, 0.1, 5.0)(BATCH), TranslationLoss(model, 0.1)(BATCH))


def test_the_penalty_grows_with_its_weight_and_stays_out_of_validation():
    model, losses = randomised(small_model(dropout=0.3)), []
    for weight in (0.0, 1.0, 2.0):
        torch.manual_seed(0)
        losses.append(ConsistentLoss(model, 0.1, weight)(BATCH))
    assert losses[1] > losses[0]
    assert_close(losses[2] - losses[1], losses[1] - losses[0])
    assert_close(
        ConsistentLoss(model, 0.1, 2.0).eval()(BATCH), TranslationLoss(model).eval()(BATCH)
    )
