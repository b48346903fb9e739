import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import randomised, small_model
from transformer.data.batch import pad
from transformer.data.tokens import END
from transformer.decoding.beam import beam_search
from transformer.decoding.cache import CachedStepper
from transformer.decoding.fast import fast_search
from transformer.decoding.greedy import greedy_search


@settings(max_examples=25)
@given(st.integers(0, 999), st.sampled_from([1, 2, 4, 17]), st.sampled_from([6, 20, 2100]))
def test_the_fast_search_finds_what_the_plain_one_finds(seed, beam, vocab_size):
    torch.manual_seed(seed)
    model = randomised(small_model(vocab_size=vocab_size, output_bias=True)).eval()
    model.embedding.bias.data[END] = seed % 4  # so that sentences leave at different steps
    source = pad([[*torch.randint(4, vocab_size, (n,)).tolist(), END] for n in (1, 6, 3)])
    limits, n = [2, 20, 7], min(beam, 3)
    if beam == 1:
        expected = [[best] for best in greedy_search(CachedStepper(model), source, limits)]
    else:
        expected = beam_search(CachedStepper(model), source, limits, beam, 0.6, n)
    found = fast_search(model, source, limits, beam, 0.6, n)
    assert [[h.tokens for h in row] for row in found] == [[h.tokens for h in r] for r in expected]
    assert [h.score for row in found for h in row] == pytest.approx(
        [h.score for row in expected for h in row], abs=1e-9
    )
