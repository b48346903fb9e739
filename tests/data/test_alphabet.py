from random import Random

import pytest

from transformer.data.alphabet import without_rare_characters
from transformer.data.toy import toy_corpus
from transformer.data.vocabulary import Vocabulary

ENGLISH = [pair.source for pair in toy_corpus(100)]
HAN, WEIGHTS = [chr(0x4E00 + rank) for rank in range(900)], [1 / n for n in range(1, 901)]
CHINESE = ["".join(Random(seed).choices(HAN, WEIGHTS, k=20)) for seed in range(200)]  # synthetic


@pytest.mark.parametrize("size", [330, 600, 1000])
def test_more_characters_than_tokens_leave_room_for_words_and_lose_no_text(size):
    assert len(set("".join(CHINESE))) > 2 * (size - 260) / 3
    vocabulary = Vocabulary.learn(without_rare_characters(ENGLISH + CHINESE, size, 1.0), size)
    assert len(vocabulary) == size
    assert [vocabulary.decode(vocabulary.encode(text)) for text in CHINESE] == CHINESE
    assert len(vocabulary.encode("the")) == 1
    assert HAN[0] in vocabulary.pieces(range(size))


def test_text_that_fits_is_left_alone_so_that_old_runs_get_their_vocabulary_again():
    assert without_rare_characters(ENGLISH, 260 + len(set("".join(ENGLISH))), 1.0) == ENGLISH
    assert without_rare_characters(CHINESE, 4000, 1.0) == CHINESE
