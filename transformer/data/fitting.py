"""Fitting a vocabulary to a corpus that is small, or that has thousands of characters."""

import logging
from collections import Counter
from itertools import accumulate, chain

from transformer.data.reading.text import tidy
from transformer.data.vocabulary import Vocabulary
from transformer.errors import InputError

log = logging.getLogger(__name__)

RESERVED = 260  # 4 special tokens and 256 bytes
FEWEST, LARGE = 32, 256  # characters: too few for any alphabet, and more than any has
TEXT_PER_MERGE, FEWEST_MERGES = 50, 256  # characters of text that pay for one merge
LONGEST_LEARNED = 4192  # bytes: SentencePiece learns nothing from a longer line


def without_rare_characters(sentences: list[str], size: int, coverage: float) -> list[str]:
    """The text to learn from. What it lacks gets no token, and will be spelled in bytes.

    Every character normally gets a token, which for Chinese could leave none for the merges.
    """
    room = size - RESERVED
    share = 2 * room // 3
    most = min(room - 1, max(share, LARGE))  # - 1 for the mark that begins a word
    if room < FEWEST or len(set(chain.from_iterable(sentences)) - {" "}) <= most:
        return sentences
    counts = Counter(chain.from_iterable(sentences))
    spaces, ranked = counts.pop(" ", 0), counts.most_common()
    covered = list(accumulate((count for _, count in ranked), initial=spaces))
    if covered[most] > coverage * covered[-1]:  # the recipe's own coverage leaves out enough
        return sentences
    log.info(
        f"The text has {len(ranked):,} different characters, too many for {size:,} tokens. The "
        f"{share:,} commonest ({covered[share] / covered[-1]:.1%} of it) get a token, and the "
        "rest are spelled in bytes. To give more of them one, raise vocabulary.size."
    )
    rare = {ord(character): " " for character, _ in ranked[share:]}
    return [tidy(sentence.translate(rare)) for sentence in sentences]


def affordable_size(sentences: list[str]) -> int:
    """Past this size, BPE would spend its merges on words that it has seen only once or twice."""
    merges = max(sum(map(len, sentences)) // TEXT_PER_MERGE, FEWEST_MERGES)
    return RESERVED + len(set(chain.from_iterable(sentences))) + merges


def learn_to_fit(sentences: list[str], size: int, coverage: float) -> Vocabulary:
    """A vocabulary of at most `size` tokens for a user's own text."""
    if all(len(sentence.encode()) > LONGEST_LEARNED for sentence in sentences):
        raise InputError("Every training line is as long as a page. Put one sentence on each.")
    sentences = without_rare_characters(sentences, size, coverage)
    vocabulary = Vocabulary.learn(sentences, min(size, affordable_size(sentences)), coverage)
    if len(vocabulary) < size:
        log.info(
            f"The text is too small for {size:,} tokens, so the vocabulary is shrunk to "
            f"{len(vocabulary):,}."
        )
    return vocabulary
