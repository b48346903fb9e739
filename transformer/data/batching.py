"""Batches by token count, of sentences of like length (section 5.1)."""

from collections.abc import Iterator

import numpy as np

from transformer.data.batch import Batch, make_batch
from transformer.data.sequences import Indices, Sequences


def length_buckets(
    source_lengths: Indices, target_lengths: Indices, tokens: int, rng: np.random.Generator
) -> list[Indices]:
    """Sort the pairs by length and cut them into runs of about `tokens` target tokens."""
    order = rng.permutation(len(target_lengths))  # pairs of equal length meet new neighbours
    order = order[np.lexsort((source_lengths[order], target_lengths[order]))]
    filled = np.cumsum(target_lengths[order] + 1, dtype=np.int64)  # + 1 for END
    bucket = (filled - 1) // tokens  # the bucket in which each pair's last token falls
    buckets = np.split(order, np.flatnonzero(np.diff(bucket)) + 1)
    return [buckets[index] for index in rng.permutation(len(buckets))]


def split_to_fit(lengths: Indices, limit: int) -> Iterator[slice]:
    """Cut a list of sentences wherever its padded size would pass `limit` tokens."""
    start = longest = 0
    for index, length in enumerate(lengths.tolist()):
        longest = max(longest, length)
        if index > start and (index - start + 1) * longest > limit:
            yield slice(start, index)
            start, longest = index, length
    if len(lengths):
        yield slice(start, len(lengths))


class Batcher:
    """The micro-batches of every update, fixed by the seed and the step alone."""

    def __init__(
        self,
        sources: Sequences,
        targets: Sequences,
        batch_tokens: int,  # target tokens in an update
        buckets: int = 1,  # how many lengths an update mixes
        micro_batch_tokens: int = 4096,  # padded tokens that the device can hold at once
        seed: int = 0,
    ) -> None:
        self.sources, self.targets, self.seed = sources, targets, seed
        self.buckets, self.bucket_tokens = buckets, max(1, batch_tokens // buckets)
        self.micro_batch_tokens = micro_batch_tokens
        self.epoch, self.plan = 0, self.shuffle(0)

    def shuffle(self, epoch: int) -> list[Indices]:
        """One pass over the corpus. Every epoch has the same number of buckets."""
        rng = np.random.default_rng([self.seed, epoch])
        return length_buckets(self.sources.lengths, self.targets.lengths, self.bucket_tokens, rng)

    def micro_batches(self, pairs: Indices) -> Iterator[Batch]:
        """The given pairs, in as few pieces as fit the device."""
        lengths = np.maximum(self.sources.lengths[pairs], self.targets.lengths[pairs]) + 1
        for piece in split_to_fit(lengths, self.micro_batch_tokens):
            rows = pairs[piece]
            yield make_batch([self.sources[i] for i in rows], [self.targets[i] for i in rows])

    def buckets_of(self, step: int) -> Iterator[Indices]:
        """The pairs in each bucket of update number `step`, counting from 1."""
        for number in range((step - 1) * self.buckets, step * self.buckets):
            epoch, place = divmod(number, len(self.plan))
            if epoch != self.epoch:
                self.epoch, self.plan = epoch, self.shuffle(epoch)
            yield self.plan[place]

    def update(self, step: int) -> list[Batch]:
        """The micro-batches of that update."""
        return [batch for pairs in self.buckets_of(step) for batch in self.micro_batches(pairs)]
