"""A small grammar that says the same thing in English and in German."""

from dataclasses import dataclass
from random import Random

from transformer.data.toy import words as lexicon
from transformer.data.toy.words import Noun


@dataclass(eq=False)
class Word:
    """One English word."""

    text: str
    tag: str  # its part of speech, as the Penn Treebank names it
    antecedent: "Word | None" = None


German = list[tuple[str, Word]]  # each German word, and the English word that it stands for


@dataclass
class Phrase:
    """A node of the English tree, with its German in German order."""

    label: str
    children: list["Phrase | Word"]
    german: German

    def words(self) -> list[Word]:
        return [w for c in self.children for w in (c.words() if isinstance(c, Phrase) else [c])]


def noun_phrase(rng: Random, noun: Noun, case: str) -> Phrase:
    """An article, perhaps adjectives, and the noun: all agreeing in gender and case."""
    definite, column = rng.random() < 0.6, lexicon.CASES.index(case)
    article = (lexicon.DEFINITE if definite else lexicon.INDEFINITE)[noun.gender][column]
    ending = (lexicon.AFTER_DEFINITE if definite else lexicon.AFTER_INDEFINITE)[noun.gender][column]
    adjectives = [rng.choice(lexicon.ADJECTIVES)] if rng.random() < 0.35 else []
    if noun not in lexicon.PEOPLE and rng.random() < 0.25:
        adjectives.append(rng.choice(lexicon.COLOURS))
    german = [(stem + ending, Word(english, "JJ")) for english, stem in adjectives]
    german.append((noun.german, Word(noun.english, "NN")))
    english = "the" if definite else "an" if german[0][1].text[0] in "aeiou" else "a"
    german.insert(0, (article, Word(english, "DT")))
    return Phrase("NP", [word for _, word in german], german)


def place_phrase(rng: Random) -> Phrase:
    english, german = rng.choice(lexicon.PREPOSITIONS)
    word, place = Word(english, "IN"), noun_phrase(rng, rng.choice(lexicon.PLACES), "dative")
    return Phrase("PP", [word, place], [(german, word), *place.german])


Mention = tuple[Noun, Phrase]


def pronoun(mention: Mention, case: str) -> Phrase:
    """English says "it" of every animal and thing. German must know the noun's gender."""
    noun, phrase = mention
    english = {"m": "he", "f": "she"}[noun.gender] if noun in lexicon.PEOPLE else "it"
    word = Word(english, "PRP", antecedent=phrase.words()[-1])
    return Phrase("NP", [word], [(lexicon.PRONOUNS[noun.gender][lexicon.CASES.index(case)], word)])


def because(rng: Random, actor: Mention, thing: Mention | None) -> Phrase:
    """A clause whose German verb comes last. Its own words tell what each pronoun means."""
    if thing and actor[0] in lexicon.PEOPLE and rng.random() < 0.5:  # "because she needs it"
        verb = rng.choice(lexicon.REASONS)
        subject, rest = pronoun(actor, "nominative"), pronoun(thing, "accusative")
    else:  # "because it is hungry" is about the actor, "because it is new" about the thing
        about = thing if thing and rng.random() < 0.5 else actor
        english, german = rng.choice(lexicon.MOODS if about is actor else lexicon.STATES)
        verb, adjective = lexicon.Verb("is", "ist"), Word(english, "JJ")
        subject, rest = (
            pronoun(about, "nominative"),
            Phrase("ADJP", [adjective], [(german, adjective)]),
        )
    word, verb_word = Word("because", "IN"), Word(verb.english, "VBZ")
    predicate = Phrase(
        "VP", [verb_word, rest], [*rest.german, (verb.particle + verb.german, verb_word)]
    )
    inner = Phrase("S", [subject, predicate], subject.german + predicate.german)
    return Phrase("SBAR", [word, inner], [(",", word), ("weil", word), *inner.german])


def clause(rng: Random) -> Phrase:
    """Someone does something, perhaps somewhere, perhaps for a reason."""
    kinds = [lexicon.INTRANSITIVE, lexicon.TRANSITIVE, lexicon.DITRANSITIVE]
    kind = rng.choices(kinds, weights=[2, 6, 2])[0]
    verb = rng.choice(kind)
    noun, receiver = rng.sample(lexicon.PEOPLE + lexicon.ANIMALS, 2)
    subject, thing = noun_phrase(rng, noun, "nominative"), None
    parts = [noun_phrase(rng, receiver, "dative")] if kind is lexicon.DITRANSITIVE else []
    if kind is not lexicon.INTRANSITIVE:
        item = rng.choice(lexicon.THINGS)
        parts.append(noun_phrase(rng, item, "accusative"))
        thing = (item, parts[-1])
    if rng.random() < 0.35:
        parts.append(place_phrase(rng))
    word = Word(verb.english, "VBZ")
    german = [(verb.german, word), *(pair for part in parts for pair in part.german)]
    if verb.particle:  # it waits at the end of the clause, however far that is
        german.append((verb.particle, word))
    # A receiver would be a second candidate for the pronoun, so those clauses give no reason.
    if kind is not lexicon.DITRANSITIVE and rng.random() < 0.55:
        parts.append(because(rng, (noun, subject), thing))
        german += parts[-1].german
    return Phrase("S", [subject, Phrase("VP", [word, *parts], german)], subject.german + german)


def sentence(clauses: list[Phrase]) -> Phrase:
    """Join clauses with ", and", and end on a full stop."""
    whole = Phrase("S", list(clauses[0].children), list(clauses[0].german))
    if len(clauses) > 1:
        whole.children = [clauses[0]]
    for part in clauses[1:]:
        comma, word = Word(",", ","), Word("and", "CC")
        whole.children += [comma, word, part]
        whole.german += [(",", comma), ("und", word), *part.german]
    stop = Word(".", ".")
    return Phrase("S", [*whole.children, stop], [*whole.german, (".", stop)])
