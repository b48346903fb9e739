"""Fitting a writing system with thousands of characters into a vocabulary of a given size."""

import logging
from collections import Counter
from itertools import accumulate, chain

from transformer.data.text import tidy

log = logging.getLogger(__name__)

RESERVED = 260  # 4 special tokens and 256 bytes
FEWEST, LARGE = 32, 256  # characters: too few for any alphabet, and more than any has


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
