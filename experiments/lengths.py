"""How a model does on sentences of each length, for the sweep's test of positions."""

from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F

from experiments.measures import by_length
from experiments.series import Figures
from transformer import Translator
from transformer.data.batch import pad
from transformer.data.reading.text import Pair
from transformer.data.tokens import END, PAD, START

POSITIONS, WORD_BANDS = 64, (8, 12, 16, 20, 25, 30)


@torch.no_grad()
def loss_by_position(translator: Translator, pairs: Sequence[Pair]) -> Figures:
    """The summed teacher-forced loss at each of the first target positions, and its tokens."""
    total, count = torch.zeros(POSITIONS), torch.zeros(POSITIONS, dtype=torch.long)
    for start in range(0, len(pairs), 50):
        sides = zip(*pairs[start : start + 50], strict=True)
        sources, targets = (translator.vocabulary.encode_all(side) for side in sides)
        labels = pad([[*target, END] for target in targets])
        logits = translator.model(
            pad([[*source, END] for source in sources]), pad([[START, *t] for t in targets])
        )
        losses = F.cross_entropy(logits.mT, labels, ignore_index=PAD, reduction="none")
        total[: labels.size(1)] += losses[:, :POSITIONS].sum(dim=0)
        count[: labels.size(1)] += (labels[:, :POSITIONS] != PAD).sum(dim=0)
    return {"loss": [round(loss, 2) for loss in total.tolist()], "tokens": count.tolist()}


def extrapolation(folder: Path, pairs: Sequence[Pair]) -> Figures:
    saved = Translator.load(folder, "cpu")
    translator = Translator(saved.model, saved.vocabulary)  # one that cuts no sentence into parts
    outputs = translator.translate([source for source, _ in pairs], beam=1)
    return {
        "bands": by_length(translator, pairs, outputs, WORD_BANDS),
        "by_position": loss_by_position(translator, pairs),
    }
