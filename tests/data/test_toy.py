import re

import pytest

from transformer import InputError
from transformer.data.toy import toy_corpus
from transformer.data.toy import words as toy_words

PAIRS = toy_corpus(1500)
NOUNS = toy_words.PEOPLE + toy_words.ANIMALS + toy_words.THINGS + toy_words.PLACES


@pytest.mark.parametrize(
    ("english", "german"),
    [
        (r"^An old (dog|fox|man|king) ", r"^Ein alter \w+ "),
        (r"^A small (horse|sheep|pig) ", r"^Ein kleines \w+ "),
        (r"sees the \w+ (ball|key|chair)", r"sieht den \w+en (Ball|Schlüssel|Stuhl)"),
        (r"gives the (cat|woman|queen|goat) ", r"gibt der (Katze|Frau|Königin|Ziege) "),
        (r"behind a \w+ (house|castle)", r"hinter einem \w+en (Haus|Schloss)"),
        (r"fetches [^,]*because", r"holt [^,]* ab, weil"),
        (r"(lamp|cup|bag) because it is (new|cheap)", r", weil sie (neu|billig) ist"),
        (r"(ball|key|chair|basket) because s?he selects it", r", weil (er|sie) ihn auswählt"),
    ],
)
def test_the_german_is_right(english, german):
    matching = [pair for pair in PAIRS if re.search(english, pair.source)]
    assert matching
    assert all(re.search(german, pair.target) for pair in matching)


def test_annotations_agree_with_the_words():
    by_english = {noun.english: noun for noun in NOUNS}
    for pair in PAIRS:
        assert tuple(re.findall(r"([^\s()]+)\)", pair.tree)) == pair.source_words
        assert pair.tree.count("(") == pair.tree.count(")")
        german = {i: pair.target_words[j] for i, j in pair.alignment}
        assert set(german) == set(range(len(pair.source_words)))
        for i, word in enumerate(pair.source_words):
            assert word not in by_english or german[i] == by_english[word].german
        pronouns = [i for i, word in enumerate(pair.source_words) if word in ("he", "she", "it")]
        assert [pronoun for pronoun, _ in pair.antecedents] == pronouns
        for pronoun, noun in pair.antecedents:
            assert german[pronoun] in toy_words.PRONOUNS[by_english[pair.source_words[noun]].gender]


def test_splits_never_overlap_even_among_the_few_short_sentences():
    splits = [
        {pair.source for pair in toy_corpus(200, split, max_words=5, seed=seed)}
        for seed, split in enumerate(["train", "valid", "test"])
    ]
    assert len(set.union(*splits)) == sum(map(len, splits))


@pytest.mark.parametrize(("low", "high"), [(4, 4), (10, 12), (60, 70)])
def test_length_can_be_set_and_a_seed_repeats(low, high):
    pairs = toy_corpus(10, min_words=low, max_words=high)
    assert all(low <= len(pair.source_words) <= high for pair in pairs)
    assert pairs == toy_corpus(10, min_words=low, max_words=high)


def test_an_impossible_length_is_refused():
    with pytest.raises(InputError, match="max_words"):
        toy_corpus(1, max_words=3)
