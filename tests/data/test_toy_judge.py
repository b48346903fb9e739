import pytest

from transformer.data.toy import join_words, toy_corpus
from transformer.data.toy.judge import german_orders, is_toy_english


def test_whatever_the_grammar_writes_is_accepted():
    assert all(is_toy_english(pair.source) for pair in toy_corpus(2000, max_words=30))


@pytest.mark.parametrize(
    ("text", "good", "bad"),
    [
        ("The dog sleeps{}", ".", ""),
        ("{} dog sleeps.", "The", "the"),
        ("{} old dog sleeps.", "An", "A"),
        ("The dog sees {} ball.", "a", "an"),
        ("The red {} sleeps.", "dog", "king"),
        ("The {} dog sleeps.", "small red", "red small"),
        ("The dog {} the ball.", "sees", "sleeps"),
        ("The dog {} the ball.", "sees", "gives"),
        ("The dog gives the {} a ball.", "red cat", "red dog"),
        ("The dog gives the cat a ball{}.", "", " because it is new"),
        ("The queen waits behind a tree because {} is tired.", "she", "he"),
        ("The queen waits because {} is tired.", "she", "it"),
        ("The dog waits because it is {}.", "tired", "new"),
        ("The king sees a cup because {} is new.", "it", "he"),
        ("The {} sees a cup because he needs it.", "king", "dog"),
        ("The king waits, and the queen sits because {} is happy.", "she", "he"),
        ("The dog sleeps{}.", "", ", and "),
        ("{}", "A cat sits.", ""),
        ("{}.", "A cat sits", ""),
    ],
)
def test_one_fault_is_enough(text, good, bad):
    assert is_toy_english(text.format(good))
    assert not is_toy_english(text.format(bad))


@pytest.mark.parametrize(
    "orders",
    [
        ["Der Hund schläft ."],
        ["Der Hund kommt an , und die Katze sieht den Ball ."],
        ["Die alte Frau holt den roten Ball ab .", "Den roten Ball holt die alte Frau ab ."],
        ["Ein Hund sitzt neben dem Baum .", "Neben dem Baum sitzt ein Hund ."],
        ["Der Mann gibt der Katze ein Buch .", "Der Katze gibt der Mann ein Buch ."],
    ],
)
def test_the_phrase_after_the_verb_changes_places_with_the_subject(orders):
    found = german_orders(tuple(orders[0].split()))
    assert list(map(join_words, found)) == [join_words(order.split()) for order in orders]
