"""From a line as people type it to what a translator was trained on: single, ordinary sentences."""

import re
from itertools import accumulate, pairwise

import sentencex

from transformer.data.vocabulary import Vocabulary

QUOTES_AND_BRACKETS = re.compile(r'["“”„«»()\[\]]')
WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")
# English headlines capitalise every word but these.
MINOR_WORDS = {"a", "an", "and", "as", "at", "but", "by", "for", "in", "of", "on", "or", "the"}
MINOR_WORDS |= {"to", "with"}


def has_letters(text: str) -> bool:
    return any(character.isalpha() for character in text)


def sentences_in(line: str, language: str = "en") -> list[str]:
    """A line's sentences, also those inside a quotation, which sentencex keeps together."""

    def ends(text: str) -> set[int]:
        return set(accumulate(map(len, sentencex.segment(language, text))))

    unquoted = ends(QUOTES_AND_BRACKETS.sub(" ", line))
    # Such a cut needs a space and then a capital, or it would part "Stop!" from "she said".
    cuts = ends(line) | {i for i in unquoted if line[i - 1] == " " and line[i : i + 1].isupper()}
    pieces = (line[start:end].strip() for start, end in pairwise(sorted({0, *cuts, len(line)})))
    return list(filter(None, pieces))


def is_title_case(words: list[str]) -> bool:
    major = [word for word in words if word not in MINOR_WORDS]
    return len(major) >= 3 and all(word[0].isupper() for word in major)


def usual_spelling(word: str, vocabulary: Vocabulary) -> str:
    """The spelling with the fewest tokens, since BPE merges what its corpus wrote most often."""
    if word.replace("’", "'").partition("'")[0] == "I":
        return word.capitalize()
    spellings = [word.lower(), word.capitalize(), word]  # a tie goes to the earlier one
    return min(spellings, key=lambda spelling: len(vocabulary.encode(spelling)))


def truecased(sentence: str, vocabulary: Vocabulary) -> str:
    """A sentence IN CAPITALS or In Title Case, respelled as running text. Others are untouched."""
    if not (sentence.isupper() or is_title_case(WORD.findall(sentence))):
        return sentence
    respelled = WORD.sub(lambda word: usual_spelling(word[0], vocabulary), sentence)
    return WORD.sub(lambda word: word[0][0].upper() + word[0][1:], respelled, count=1)
