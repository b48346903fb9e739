"""The paired bootstrap (Koehn 2004): is one system's lead more than the luck of the test set?"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sacrebleu.metrics import BLEU


def sentence_counts(outputs: Sequence[str], references: Sequence[str]) -> NDArray[np.int64]:
    """For each sentence: its length, its reference's, and its matching 1- to 4-grams."""
    metric = BLEU(effective_order=True)
    scores = (metric.sentence_score(o, [r]) for o, r in zip(outputs, references, strict=True))
    return np.array([[s.sys_len, s.ref_len, *s.counts] for s in scores])  # (sentences, 6)


def corpus_bleu(counts: ArrayLike) -> float:
    """sacreBLEU's score of the sentences that these rows describe."""
    rows = np.asarray(counts)
    length, reference_length, *matches = rows.sum(axis=0).tolist()
    totals = [int((rows[:, 0] - n).clip(min=0).sum()) for n in range(4)]
    return BLEU.compute_bleu(matches, totals, length, reference_length, smooth_method="exp").score


def paired_bootstrap(
    first: ArrayLike, second: ArrayLike, repeats: int = 1000, seed: int = 0
) -> tuple[float, float]:
    """The middle 95% of first's BLEU minus second's, both on the same redrawn sentences."""
    first, second = np.asarray(first), np.asarray(second)
    if any(rows.ndim != 2 or rows.dtype.kind not in "iuf" for rows in (first, second)):
        raise TypeError("pass sentence_counts(outputs, references) of each system, not its text")
    if not np.array_equal(first[:, 1], second[:, 1]):
        raise ValueError("both systems must be counted against the same references, in order")
    draws = np.random.default_rng(seed).integers(len(first), size=(repeats, len(first)))
    leads = [corpus_bleu(first[draw]) - corpus_bleu(second[draw]) for draw in draws]
    low, high = np.percentile(leads, [2.5, 97.5])
    return float(low), float(high)
