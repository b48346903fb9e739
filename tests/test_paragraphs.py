"""Text as people paste it: several sentences a line, capitals, and lines without words."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from transformer import Translator
from transformer.data.reading.text import tidy
from transformer.data.sentences import sentences_in, truecased

THREE = ["A dog runs on the beach.", "Two men play chess.", "A child eats an apple."]
SUBTITLE = ["1", "00:00:01,200 --> 00:00:03,450", "A dog runs.", ""]


@pytest.fixture(scope="module")
def bundled():
    return Translator.load(device="cpu")


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Smith paid $3.50 at 5 p.m.", "He left."],
        ['"Go home!" she said.', '"Why?"', "I don't know"],
        ['He said: "I am tired.', 'It is late."', "Then he left."],
        ["(I like it.", "Really.)"],
    ],
)
def test_a_line_is_cut_between_its_sentences_and_nowhere_else(sentences):
    assert sentences_in(" ".join(sentences)) == sentences


@given(st.text('Aab .!?"“”()1\u00a0é。🙂', max_size=40) | st.text(max_size=20))
def test_splitting_loses_no_character(text):
    assert "".join("".join(sentences_in(tidy(text))).split()) == "".join(text.split())


def test_the_language_decides_what_ends_a_sentence():
    assert sentences_in("Am 3. Oktober ist frei. Gut.", "de") == ["Am 3. Oktober ist frei.", "Gut."]


def test_each_sentence_of_a_line_is_translated_and_the_scores_add_up(bundled):
    [whole], apart = bundled.n_best([" ".join(THREE)], n=2), bundled.n_best(THREE, n=2)
    for rank, (text, score) in enumerate(whole):
        assert text == " ".join(best[rank].text for best in apart)
        assert score == pytest.approx(sum(best[rank].score for best in apart), abs=1e-4)
    assert len(whole) == 2


@pytest.mark.parametrize(
    "typed", ["A DOG RUNS ON THE BEACH.", "A Dog Runs On The Beach.", "A Dog Runs on the Beach."]
)
def test_capitals_are_translated_as_the_ordinary_spelling_is(bundled, typed):
    assert bundled.translate([typed]) == bundled.translate(THREE[:1])


@pytest.mark.parametrize("sentence", ["Tom met Mary Lee.", "the USA and NATO", "New York", "你好"])
def test_other_sentences_keep_their_spelling(bundled, sentence):
    assert truecased(sentence, bundled.vocabulary) == sentence


def test_the_pronoun_stays_a_capital(bundled):
    assert truecased('"THE DOG AND I RUN."', bundled.vocabulary) == '"The dog and I run."'


def test_text_without_a_letter_is_copied(bundled):
    dog = bundled.translate(["A dog runs."])[0]
    assert bundled.translate([*SUBTITLE, "2. A dog runs."]) == [*SUBTITLE[:2], dog, "", f"2. {dog}"]
    assert bundled.n_best(["42"]) == [[("42", 0.0)]]


@pytest.mark.parametrize(
    ("option", "line"),
    [("split-sentences", " ".join(THREE)), ("truecase", "A DOG RUNS."), ("copy-letterless", "1:2")],
)
def test_an_option_is_off_for_a_model_of_ones_own_and_has_a_switch(
    command, bundled, tmp_path, option, line
):
    bundled.save(tmp_path / "mine")
    (tmp_path / "in").write_text(line)
    ours, mine = ["translate", tmp_path / "in"], ["--model", tmp_path / "mine"]
    on, off = command.succeeds(*ours).out, command.succeeds(*ours, *mine).out
    assert on != off
    assert command.succeeds(*ours, f"--no-{option}").out == off
    assert command.succeeds(*ours, *mine, f"--{option}").out == on
