import math

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from tests.support import randomised
from transformer import ModelConfig, Transformer
from transformer.data.batch import make_batch, pad
from transformer.data.tokens import END, PAD, START
from transformer.decoding.beam import beam_search
from transformer.decoding.greedy import greedy_search
from transformer.descendants.bert import BERT, MASK, with_gaps
from transformer.descendants.gpt import GPT
from transformer.descendants.mask_predict import (
    MaskedTranslator,
    MaskPredictLoss,
    mask_predict,
    with_any_gaps,
)
from transformer.descendants.sampling import PromptStepper, Sampler
from transformer.descendants.text_stack import TextLoss
from transformer.descendants.vit import ImageLoss, ViT, image_batch, patches
from transformer.model.masks import causal_mask
from transformer.training.packed import layer_with_mask
from transformer.training.update import Trainer, paper_adam

SIZES = {"layers": 2, "d_model": 16, "d_ff": 24, "heads": 2, "dropout": 0.0, "pre_norm": True}
CONFIG = ModelConfig(20, **SIZES)
TEXTS = [[4, 5, 6, 7], [8, 9, 10], [11, 12, 13, 14, 15]]
BATCH = make_batch(TEXTS, TEXTS)


def trained(objective, next_batch, steps=80):
    trainer = Trainer(objective, [paper_adam(objective.parameters())], lambda step: 0.01)
    for step in range(1, steps + 1):
        trainer.update(step, [next_batch()])
    return objective.model.eval()


@pytest.mark.parametrize("learned", [False, True])
@pytest.mark.parametrize(("kind", "moved"), [(GPT, [False, False, True, True]), (BERT, [True] * 4)])
def test_a_token_reaches_the_places_that_the_mask_allows_and_padding_none(kind, moved, learned):
    model = randomised(kind(ModelConfig(20, **SIZES, learned_positions=learned)))
    one, other, padded = model(torch.tensor([[2, 5, 6, 7], [2, 5, 9, 7], [2, 5, 0, 0]]))
    assert ((one - other).abs().amax(dim=-1) > 1e-9).tolist() == moved
    assert_close(padded[:2], model(torch.tensor([[2, 5]]))[0])


def test_the_loss_of_gpt_is_that_of_predicting_one_token_after_another():
    model = randomised(GPT(CONFIG))
    beginnings = [[START, *text[:end]] for text in TEXTS for end in range(len(text) + 1)]
    wanted = F.cross_entropy(model.next_logits(beginnings), BATCH.labels, reduction="sum")
    assert_close(TextLoss(model)(BATCH), wanted)


def test_both_searches_continue_prompts_of_unequal_length():
    stepper = PromptStepper(trained(TextLoss(GPT(CONFIG)), lambda: BATCH).next_logits)
    prompts, rests = pad([[4], [8, 9, END], [11, 12]]), [[5, 6, 7], [10], [13, 14, 15]]
    assert [found.tokens for found in greedy_search(stepper, prompts, [9] * 3)] == rests
    assert [found[0].tokens for found in beam_search(stepper, prompts, [9] * 3)] == rests


@pytest.mark.parametrize("temperature", [0.0, 0.5, 1.0, 3.0])
def test_samples_follow_the_softmax_over_the_tokens_that_are_allowed(temperature):
    logits = torch.tensor([9.0, -math.inf, 9.0, 9.0, 2.0, 1.0, -1.0])  # END may not come first
    sampler = Sampler(PromptStepper(lambda texts: logits.repeat(len(texts), 1)), temperature)
    found = greedy_search(sampler, torch.full((4000, 1), END), [1] * 4000)
    shares = torch.tensor([one.tokens[0] for one in found]).bincount(minlength=7) / 4000
    wanted = (logits[4:] / max(temperature, 1e-6)).softmax(dim=-1)
    assert_close(shares, torch.cat([torch.zeros(4), wanted]), atol=0.03, rtol=0)


@pytest.mark.parametrize(("share", "count"), [(0.001, 1), (0.25, 3), (1.0, 12)])
def test_gaps_hide_real_tokens_only_and_their_labels_restore_them(share, count):
    batch = with_gaps(BATCH, share)
    assert batch.tokens == (batch.target == MASK).sum() == count
    assert (batch.labels > END).all()
    restored = batch.target.flatten().index_put([batch.real], batch.labels)
    assert torch.equal(restored, BATCH.target.flatten())


def test_bert_fills_a_gap_from_the_words_after_it():
    model = trained(TextLoss(BERT(CONFIG)), lambda: with_gaps(BATCH, 0.3), steps=150)
    x = model(pad([[START, MASK, *text[1:]] for text in TEXTS]))
    assert model.embedding.logits(x[:, 1]).argmax(dim=-1).tolist() == [4, 8, 11]


def test_patches_are_squares_in_reading_order_with_all_their_channels():
    images = torch.randn(2, 3, 4, 6)
    squares = [images[..., y : y + 2, x : x + 2].flatten(1) for y in (0, 2) for x in (0, 2, 4)]
    assert torch.equal(patches(images, 2), torch.stack(squares, dim=1))


def test_vit_learns_where_a_bright_patch_is():
    def bright(labels):
        corners = F.one_hot(labels, 4).view(-1, 1, 2, 2).float()
        return F.interpolate(corners, scale_factor=2) + 0.1 * torch.randn(len(labels), 1, 4, 4)

    labels = torch.arange(4).repeat(4)
    objective = ImageLoss(ViT((1, 4, 4), 2, 4, **SIZES))
    model = trained(objective, lambda: image_batch(bright(labels), labels))
    assert torch.equal(model(bright(labels)).argmax(dim=-1), labels)


def test_a_layer_with_mask_under_a_causal_mask_is_the_papers():
    layer = randomised(Transformer(CONFIG)).decoder.layers[0]
    x, memory = torch.randn(2, 3, 5, 16, dtype=torch.float64)
    memory_mask = torch.rand(3, 1, 5) < 0.7
    found = layer_with_mask(layer, x, causal_mask(5), memory, memory_mask)
    assert_close(found, layer(x, memory, memory_mask))


def test_every_count_of_gaps_is_equally_likely_and_labels_restore_the_target():
    batch = with_any_gaps(make_batch(TEXTS * 1000, TEXTS * 1000))
    restored = batch.target.flatten().index_put([batch.real], batch.labels)
    assert torch.equal(restored, pad(TEXTS * 1000).flatten())
    shares = (batch.target[::3] == MASK).sum(dim=1).bincount() / 1000
    assert_close(shares, torch.tensor([0.0, 0.25, 0.25, 0.25, 0.25]), atol=0.05, rtol=0)


@pytest.mark.parametrize("passes", [1, 3, 12])
def test_each_pass_rewrites_fewer_tokens_whatever_else_is_in_the_batch(passes):
    model = randomised(MaskedTranslator(CONFIG, max_length=9)).eval()
    drafts = mask_predict(model, BATCH.source, passes)
    lengths = (drafts[0].tokens != PAD).sum(dim=1)
    for done, draft in enumerate(drafts):
        assert torch.equal(draft.written.sum(dim=1), lengths * (passes - done) // passes)
        assert torch.equal((draft.tokens > END).sum(dim=1), lengths)
        assert torch.equal(draft.tokens[~draft.written], drafts[done - 1].tokens[~draft.written])
    for text, length, row in zip(TEXTS, lengths, drafts[-1].tokens, strict=True):
        alone = mask_predict(model, pad([[*text, END]]), passes)[-1].tokens[0]
        assert torch.equal(alone, row[:length])


def test_the_second_pass_rewrites_the_least_sure_tokens():
    model, source = randomised(MaskedTranslator(CONFIG, max_length=9)).eval(), BATCH.source[:1]
    model.length.bias.data[7] = 100.0  # a length of 8
    logits = model(source, torch.full((1, 8), MASK))[0, :, END + 1 :]
    least_sure = logits.softmax(dim=-1).amax(dim=-1).argsort()[:4]
    written = mask_predict(model, source, 2)[1].written[0]
    assert written.nonzero().flatten().tolist() == sorted(least_sure.tolist())


def test_mask_predict_learns_tokens_and_lengths():
    targets = [[16, 17], [19, 18, 17, 16], [5]]
    batch = make_batch(TEXTS, targets)
    model = trained(MaskPredictLoss(MaskedTranslator(CONFIG)), lambda: with_any_gaps(batch))
    assert torch.equal(mask_predict(model, batch.source, 2)[-1].tokens, pad(targets))


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        (lambda: Sampler(PromptStepper(len), -1.0), "temperature"),
        (lambda: Sampler(PromptStepper(len), math.nan), "temperature"),
        (lambda: with_gaps(BATCH, 0.0), "share"),
        (lambda: with_gaps(make_batch([[]], [[]])), "no token"),
        (lambda: with_any_gaps(make_batch([[4], [5]], [[4], []])), "empty"),
        (lambda: ViT((1, 8, 8), 3, 10, **SIZES), "8 by 8 .* 3"),
        (lambda: ViT((1, 8, 8), 2, 10, **SIZES)(torch.zeros(5, 1, 4, 16)), r"\(1, 4, 16\)"),
        (lambda: mask_predict(MaskedTranslator(CONFIG), BATCH.source, 0), "passes"),
        (lambda: MaskPredictLoss(MaskedTranslator(CONFIG, 4))(with_any_gaps(BATCH)), "5 tokens"),
    ],
)
def test_a_mistake_is_named(mistake, named):
    with pytest.raises(ValueError, match=named):
        mistake()
