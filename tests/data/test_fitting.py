from random import Random

import pytest

from transformer import InputError
from transformer.data.fitting import learn_to_fit, without_rare_characters
from transformer.data.toy import toy_corpus
from transformer.data.vocabulary import Vocabulary

ENGLISH = [pair.source for pair in toy_corpus(100)]
HAN, WEIGHTS = [chr(0x4E00 + rank) for rank in range(900)], [1 / n for n in range(1, 901)]
CHINESE = ["".join(Random(seed).choices(HAN, WEIGHTS, k=20)) for seed in range(200)]  # synthetic


@pytest.mark.parametrize("size", [330, 600, 1000])
def test_more_characters_than_tokens_leave_room_for_words_and_lose_no_text(size):
    assert len(set("".join(CHINESE))) > 2 * (size - 260) / 3
    vocabulary = learn_to_fit(ENGLISH + CHINESE, size, 1.0)
    assert len(vocabulary) == size
    assert [vocabulary.decode(vocabulary.encode(text)) for text in CHINESE] == CHINESE
    assert len(vocabulary.encode("the")) == 1
    assert HAN[0] in vocabulary.pieces(range(size))


def test_an_alphabet_that_fits_is_left_alone():
    assert without_rare_characters(ENGLISH, 260 + len(set("".join(ENGLISH))), 1.0) == ENGLISH
    assert without_rare_characters(CHINESE, 4000, 1.0) == CHINESE


def test_a_small_text_gets_no_token_for_each_of_its_rare_words():
    rng = Random(0)
    sentences = [
        " ".join("".join(rng.choices("abcdefgh", k=7)) for _ in range(8)) for _ in range(400)
    ]
    assert len(Vocabulary.learn(sentences, 4000)) == 4000
    assert len(learn_to_fit(sentences, 4000, 1.0)) == 260 + 9 + 400 * 63 // 50


def test_whole_pages_on_each_line_are_explained():
    with pytest.raises(InputError, match="one sentence on each"):
        learn_to_fit(["a " * 3000, "b " * 3000], 1000, 1.0)
