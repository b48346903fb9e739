"""How a model does on sentences of each length, for the sweep's test of positions."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from experiments.series import Figures
from transformer import Translator
from transformer.data.batch import pad
from transformer.data.corpora.multi30k import multi30k
from transformer.data.reading.text import tidy
from transformer.data.tokens import END, PAD, START
from transformer.scoring import score

SHORT = 24  # the most tokens on either side of a pair that a short-trained model has seen
BANDS = [(1, 16), (17, SHORT), (SHORT + 1, 28), (29, 34), (35, 256)]
PLACES = 40


@torch.no_grad()
def loss_by_place(translator: Translator, pairs: list[list[list[int]]]) -> list[float]:
    """The mean teacher-forced loss at each of the first target positions."""
    total, count = torch.zeros(PLACES), torch.zeros(PLACES)
    for start in range(0, len(pairs), 50):
        sources, targets = zip(*pairs[start : start + 50], strict=True)
        labels = pad([[*target, END] for target in targets])
        logits = translator.model(
            pad([[*source, END] for source in sources]), pad([[START, *t] for t in targets])
        )
        losses = F.cross_entropy(logits.mT, labels, ignore_index=PAD, reduction="none")[:, :PLACES]
        total[: losses.size(1)] += losses.sum(dim=0)
        count[: losses.size(1)] += (labels[:, :PLACES] != PAD).sum(dim=0)
    return [round(loss, 3) for loss in (total / count).tolist()]


def by_length(folder: Path) -> Figures:
    """Nothing is chosen by these scores, so both held-out sets serve: long sentences are few."""
    saved = Translator.load(folder, "cpu")
    translator = Translator(saved.model, saved.vocabulary)  # one that cuts no sentence into parts
    pairs = multi30k("valid") + multi30k("test")
    ids = [[saved.vocabulary.encode(tidy(text)) for text in pair] for pair in pairs]
    lengths = np.array([max(map(len, pair)) for pair in ids])
    bands = []
    for low, high in BANDS:
        chosen = np.flatnonzero((low <= lengths) & (lengths <= high))
        outputs = translator.translate([pairs[i][0] for i in chosen])
        bands.append(
            {
                "tokens": [low, int(lengths[chosen].max())],
                **score(outputs, [pairs[i][1] for i in chosen])._asdict(),
                "written": float(np.mean([len(saved.vocabulary.encode(o)) for o in outputs])),
                "wanted": float(np.mean([len(ids[i][1]) for i in chosen])),
            }
        )
    return {"bands": bands, "loss_by_place": loss_by_place(translator, ids)}
