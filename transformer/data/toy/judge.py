"""Exact judges for text that a model writes after learning the toy corpus."""

import re
from collections.abc import Iterable

from transformer.data.toy import words as lexicon


def either(entries: Iterable[tuple[str, ...]]) -> str:
    """A pattern for any one of these entries' English words."""
    return f"(?:{'|'.join(entry[0] for entry in entries)})"


def clause_pattern() -> str:
    """The shape of `grammar.clause`. Agreement between its words is checked apart."""
    front = f"(?:the|a|an) (?:{either(lexicon.ADJECTIVES)} )?"
    colour = f"(?:{either(lexicon.COLOURS)} )?"
    actor = f"(?:{either(lexicon.PEOPLE)}|{colour}{either(lexicon.ANIMALS)})"
    thing = f"{front}{colour}{either(lexicon.THINGS)}"
    place = f"(?: {either(lexicon.PREPOSITIONS)} {front}{colour}{either(lexicon.PLACES)})?"
    mood = f"(?:he|she|it) is {either(lexicon.MOODS)}"
    reason = f"{mood}|it is {either(lexicon.STATES)}|(?:he|she) {either(lexicon.REASONS)} it"
    return (
        f"{front}(?P<subject>{actor}) (?:"
        f"{either(lexicon.INTRANSITIVE)}{place}(?: because {mood})?"
        f"|{either(lexicon.TRANSITIVE)} {thing}{place}(?: because (?:{reason}))?"
        f"|{either(lexicon.DITRANSITIVE)} {front}(?P<receiver>{actor}) {thing}{place})"
    )


CLAUSE = re.compile(clause_pattern())


def is_clause(text: str) -> bool:
    if not (match := CLAUSE.fullmatch(text)) or re.search(r"\ba [aeiou]|\ban [^aeiou]", text):
        return False
    subject = match["subject"].split()[-1]
    if match["receiver"]:
        return match["receiver"].split()[-1] != subject
    reason = text.partition(" because ")[2].split()
    if not reason or reason[-1] in dict(lexicon.STATES):  # no pronoun stands for the subject
        return True
    pronouns = {noun.english: {"m": "he", "f": "she"}[noun.gender] for noun in lexicon.PEOPLE}
    return reason[0] == pronouns.get(subject, "it")


def is_toy_english(text: str) -> bool:
    """Whether the toy grammar can write this English sentence."""
    if not text.endswith(".") or not text[0].isupper():
        return False
    return all(map(is_clause, (text[0].lower() + text[1:-1]).split(", and ")))


def german_orders(words: tuple[str, ...]) -> list[tuple[str, ...]]:
    """A toy German sentence and, if a phrase follows its first verb, the same with that in front.

    German keeps the verb in second place, so the subject then moves behind it.
    """
    nouns = [place for place, word in enumerate(words) if place and word[0].isupper()]
    if len(nouns) < 2 or "," in words[: nouns[1]]:
        return [words]
    verb, end = nouns[0] + 1, nouns[1] + 1  # a phrase ends with its noun
    subject = (words[0].lower(), *words[1:verb])
    phrase = (words[verb + 1].capitalize(), *words[verb + 2 : end])
    return [words, (*phrase, words[verb], *subject, *words[end:])]
