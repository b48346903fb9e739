"""Packing: several sentence pairs end to end in each row, so that one batch can mix all lengths."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from transformer.data.batch import Batch, make_batch
from transformer.data.sequences import Indices
from transformer.data.tokens import END, START

Sentence = Sequence[int]


def assign_rows(lengths: Indices, rows: int) -> Indices:
    """A row for each pair, such that all rows are about equally full. `lengths` is (pairs, 2)."""
    shares = lengths / lengths.sum(axis=0)  # of all source tokens, and of all target tokens
    source_load, target_load = np.zeros(rows), np.zeros(rows)
    chosen = np.empty(len(lengths), dtype=np.int64)
    for pair in np.argsort(-shares.sum(axis=1), kind="stable"):  # short pairs fill the gaps last
        source, target = shares[pair]
        chosen[pair] = row = np.maximum(source_load + source, target_load + target).argmin()
        source_load[row] += source
        target_load[row] += target
    return chosen


class PackedBatch(Batch):
    """A batch with several pairs a row. END closes each source, and START opens each target."""


def make_packed_batch(rows: Sequence[Sequence[tuple[Sentence, Sentence]]]) -> PackedBatch:
    """Each row is a list of pairs, and becomes one long source and one long target."""
    sources = [list(chain(*([*source, END] for source, _ in row)))[:-1] for row in rows]
    targets = [list(chain(*([START, *target] for _, target in row)))[1:] for row in rows]
    source, target, real, labels = make_batch(sources, targets)  # puts those two tokens back
    # A sentence's last token is followed by the next one's START, but its label must be END.
    return PackedBatch(source, target, real, labels.masked_fill(labels == START, END))
