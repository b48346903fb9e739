from functools import partial

import pytest
import torch

from transformer import InputError, Translator
from transformer.data.toy import ToyPair, toy_corpus
from transformer.heads.links import TESTS, hard_pronouns, pronoun_pairs, rule_guesses
from transformer.heads.pruning import Head
from transformer.heads.scores import head_guesses, hit_rates, winner, word_edges

ENGLISH = "The fox fetches a red basket because it is tired ."
GERMAN = "Der Fuchs holt einen roten Korb ab , weil er müde ist ."
PAIR = ToyPair(
    tuple(ENGLISH.split()),
    tuple(GERMAN.split()),
    alignment=tuple(zip([0, 1, 2, 3, 4, 5, 2, 6, 6, 7, 9, 8, 10], range(13), strict=True)),
    antecedents=((7, 1),),
    tree="",
)


@pytest.fixture(scope="module")
def translator():
    return Translator.load(device="cpu")


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("moved verb", ["ab fetches", "ist is"]),
        ("article", ["The fox", "a basket"]),
        ("pronoun, read", ["it fox"]),
        ("pronoun, written", ["er fox"]),
    ],
)
def test_a_tests_links_join_the_right_words(test, expected):
    kind, links = TESTS[test]
    words = PAIR.target_words if kind == "cross" else PAIR.source_words
    assert [f"{words[i]} {PAIR.source_words[j]}" for i, j in links(PAIR)] == expected


def test_neither_noun_is_a_good_guess_for_a_hard_pronoun():
    pairs = pronoun_pairs(100, "train")
    assert len(set(pairs)) == 100
    assert {pair.source_words[i] for pair in pairs for i, _ in hard_pronouns(pair)} == {"it"}
    rates = hit_rates(rule_guesses, "pronoun, read", pairs)
    assert rates["first noun"] + rates["second noun"] == pytest.approx(1)
    assert max(rates.values()) < 0.65


def test_the_diagonal_is_perfect_only_where_the_order_is_kept():
    short = toy_corpus(30, max_words=4)
    kept = [pair for pair in short if len(pair.target_words) == 4]
    assert hit_rates(rule_guesses, "alignment", kept)["diagonal"] == 1
    assert hit_rates(rule_guesses, "alignment", [PAIR])["offset +0"] == pytest.approx(7 / 13)
    with pytest.raises(InputError, match="pronoun, read"):
        hit_rates(rule_guesses, "pronoun, read", short)


def test_word_edges_cut_the_sentences_tokens_into_its_words(translator):
    vocabulary = translator.vocabulary
    ids, edges = vocabulary.encode(PAIR.target), word_edges(vocabulary, PAIR.target_words)
    assert len(ids) > len(PAIR.target_words)
    parts = torch.tensor(ids).split(edges.diff().tolist())
    assert tuple(vocabulary.decode(part.tolist()) for part in parts) == PAIR.target_words


def test_a_planted_head_scores_1_although_end_and_a_rival_token_outweigh_each_piece(
    translator, monkeypatch
):
    maps = translator.attention(PAIR.source, PAIR.target)
    keys = word_edges(translator.vocabulary, PAIR.source_words)
    queries = word_edges(translator.vocabulary, PAIR.target_words)
    assert keys.diff().max() > 1
    cross = torch.zeros_like(maps.cross)
    cross[..., -1] = 0.7
    for english, german in PAIR.alignment:
        start, end = keys[english : english + 2]
        cross[1, 2, queries[german], 0] = 0.14
        cross[1, 2, queries[german], start:end] = 0.16 / (end - start)
    monkeypatch.setattr(translator, "attention", lambda *texts: maps._replace(cross=cross))
    rates = hit_rates(partial(head_guesses, translator), "alignment", [PAIR])
    assert rates.pop(Head("cross", 2, 3)) == 1
    assert max(rates.values()) < 0.1
    with pytest.raises(InputError, match="decoder"):
        head_guesses(translator, PAIR, "decoder")


def test_the_winner_is_chosen_on_one_set_and_scored_on_the_other():
    pairs = pronoun_pairs(20, "train")
    animals = [pair for pair in pairs if pair.antecedents[0][1] < 4]
    things = [pair for pair in pairs if pair not in animals]
    assert winner(rule_guesses, "pronoun, read", animals, things) == ("first noun", 0)
