"""Sentence pairs as the tensors that the model takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from transformer.data.tokens import END, PAD, START


def pad(sentences: Sequence[Sequence[int]]) -> Tensor:
    """Stack sentences of unequal length, filling each row up with PAD."""
    rows = np.full((len(sentences), max(map(len, sentences))), PAD, dtype=np.int64)
    for row, sentence in zip(rows, sentences, strict=True):
        row[: len(sentence)] = sentence
    return torch.from_numpy(rows)  # (batch, length)


class Batch(NamedTuple):
    """Some sentence pairs, ready for teacher forcing."""

    source: Tensor  # (batch, source): each sentence, then END
    target: Tensor  # (batch, target): START, then each translation
    real: Tensor  # (tokens,): the places in the flattened target that are not padding
    labels: Tensor  # (tokens,): the token that should come next at each of those places

    @property
    def tokens(self) -> int:
        """How many predictions the batch asks for."""
        return len(self.labels)

    def to(self, device: torch.device) -> "Batch":
        """The same batch on another device."""
        return type(self)(*(part.to(device, non_blocking=device.type == "cuda") for part in self))


def make_batch(sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]) -> Batch:
    """Add START and END, shift the labels by one, and pad."""
    labels = pad([[*target, END] for target in targets]).flatten()
    # Found here, on the CPU: on a GPU, picking by a mask makes Python wait for the device.
    real = (labels != PAD).nonzero().flatten()
    return Batch(
        source=pad([[*source, END] for source in sources]),
        target=pad([[START, *target] for target in targets]),
        real=real,
        labels=labels[real],
    )
