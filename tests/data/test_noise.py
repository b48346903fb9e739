import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.support import TINY, assert_same_weights
from transformer.data.batch import make_batch
from transformer.data.batching import Batcher
from transformer.data.sequences import Sequences
from transformer.data.tokens import END, UNKNOWN
from transformer.data.toy import toy_corpus
from transformer.data.vocabulary import Vocabulary
from transformer.regularisers.noise import NONE, NoisyBatcher, blank_out, merged_from, undo_merges

PAIRS = [(pair.source, pair.target) for pair in toy_corpus(200, "train")]
VOCABULARY = Vocabulary.learn([text for pair in PAIRS for text in pair], 500)
HALVES = merged_from(VOCABULARY)
SIDES = [Sequences.from_lists(VOCABULARY.encode_all(side)) for side in zip(*PAIRS, strict=True)]


def noisy(**noise):
    return NoisyBatcher(*SIDES, 300, 2, 4096, 0, vocabulary=VOCABULARY, max_length=256, **noise)


def rows(batches):
    return [[tensor.tolist() for tensor in batch] for batch in batches]


def test_every_merged_token_has_two_halves_that_spell_it():
    for token, piece in enumerate(VOCABULARY.pieces(range(len(VOCABULARY)))):
        if token <= END or piece.startswith("<0x") or len(piece) == 1:
            assert HALVES[token].tolist() == [NONE, NONE]
        else:
            assert "".join(VOCABULARY.pieces(HALVES[token].tolist())) == piece


@given(st.integers(0, 999), st.floats(0, 0.9), st.integers(20, 60))
def test_undoing_merges_changes_no_text_and_keeps_to_the_limit(seed, rate, longest):
    texts = [PAIRS[seed % 200][1], "Ein 狗 🐕", "a"]
    clean = Sequences.from_lists(VOCABULARY.encode_all(texts))
    cut = undo_merges(clean, HALVES, rate, longest, np.random.default_rng(seed))
    assert [VOCABULARY.decode(cut[i]) for i in range(3)] == texts
    assert (cut.lengths <= np.maximum(clean.lengths, longest)).all()


def test_the_share_of_tokens_cut_is_the_rate():
    whole = next(token for token, halves in enumerate(HALVES) if halves[0] != NONE)
    clean = Sequences.from_lists([[whole]] * 20_000)
    cut = undo_merges(clean, HALVES, 0.2, 256, np.random.default_rng(0))
    assert (cut.lengths > 1).mean() == pytest.approx(0.2, abs=0.01)


def test_blanking_spares_labels_padding_start_and_end():
    batch = make_batch([[9] * 5000, [9]], [[8], [8] * 5000])
    blanked = blank_out(batch, 0.2, np.random.default_rng(0))
    assert torch.equal(blanked.labels, batch.labels)
    for before, after in zip(batch[:2], blanked[:2], strict=True):
        assert torch.equal(after[before <= END], before[before <= END])
        assert (after[before > END] == UNKNOWN).double().mean() == pytest.approx(0.2, abs=0.02)


def test_without_noise_it_is_the_plain_batcher():
    assert rows(noisy().update(40)) == rows(Batcher(*SIDES, 300, 2).update(40))


def test_each_epoch_has_every_pair_once_and_cut_anew():
    batcher, seen = noisy(bpe_dropout=0.2), []
    for epoch in (0, 1):
        batches = [b for bucket in batcher.shuffle(epoch) for b in batcher.micro_batches(bucket)]
        ids = [pair for b in batches for pair in zip(*rows([b])[0][:2], strict=True)]
        assert sorted(tuple(map(VOCABULARY.decode, pair)) for pair in ids) == sorted(PAIRS)
        seen.append(batcher.targets.ids.tolist())
    assert seen[0] != seen[1]


@pytest.mark.slow
def test_a_noisy_run_resumes_exactly(command, tmp_path):
    noise = ["training.bpe_dropout=0.2", "training.token_dropout=0.1", "training.consistency=1"]
    for name, stops in {"whole": [16], "broken": [10, 16]}.items():
        for steps in stops:
            command.succeeds("train", *TINY, *noise, "--out", tmp_path / name, "--steps", steps)
    assert_same_weights(tmp_path / "whole", tmp_path / "broken")
