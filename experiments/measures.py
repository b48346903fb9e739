"""What chapters 19 and 20 record of a run: its curve, its perplexity, and its translations."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from experiments.corpora import Corpus
from experiments.series import Figures
from transformer import InputError, Translator
from transformer.baselines.bootstrap import sentence_counts
from transformer.data.batching import Batcher
from transformer.data.prepared import encode_pairs
from transformer.data.reading.text import Pair
from transformer.own_model import OwnModel
from transformer.recipes.reading import load_recipe
from transformer.runs.evaluation import TRANSLATIONS
from transformer.runs.metrics import read_metrics
from transformer.runs.run import train
from transformer.scoring import score
from transformer.training.objective import TranslationLoss, perplexity

ALPHAS = (0.6, 1.0, 1.2, 1.4, 1.6)


def lasting(steps: int) -> dict[str, Any]:
    """The settings of a run whose learning rate reaches zero after so many updates."""
    return {"training.steps": steps, "optimizer.decay_steps": steps}


def judge(outputs: Sequence[str], pairs: Sequence[Pair]) -> Figures:
    """BLEU, chrF, and the length of the outputs over that of the references."""
    references = [reference for _, reference in pairs]
    length, reference_length = sentence_counts(outputs, references)[:, :2].sum(axis=0)
    return score(outputs, references)._asdict() | {"ratio": float(length / reference_length)}


def fit(
    name: str, changes: dict[str, Any], corpus: Corpus, folder: Path, model: OwnModel | None = None
) -> Figures:
    """Train a recipe with these changes, and judge it on the validation set."""
    torch.set_flush_denormal(True)  # high rates make denormal floats, which halve an Intel's speed
    machine = {"machine.bleu_sentences": 0, "machine.max_loss_rise": math.inf}
    recipe = load_recipe(name, changes | corpus.settings | machine)
    figures = {"recipe": name, "changes": changes, "seed": recipe.training.seed}
    try:
        train(recipe, folder, model=model, quiet=True)
    except InputError as error:
        if "diverged" not in str(error):
            raise
        return figures | {"diverged": True}
    curve = [record for record in read_metrics(folder) if "valid_perplexity" in record]
    outputs = (folder / TRANSLATIONS.format("valid")).read_text("utf-8").split("\n")[:-1]
    weights = Translator.load(folder, model=model).model.parameters()
    return figures | {
        "parameters": sum(weight.numel() for weight in weights),
        "perplexity": curve[-1]["valid_perplexity"],
        "curve": [[record["step"], round(record["valid_perplexity"], 3)] for record in curve],
        "beam": recipe.evaluation.beam,
        **judge(outputs, corpus.valid),
    }


def try_alphas(folder: Path, pairs: Sequence[Pair]) -> Figures:
    """The scores of a beam of 4 under each length penalty, and the one with the best BLEU."""
    translator, sources = Translator.load(folder), [source for source, _ in pairs]
    tried = [{"alpha": a} | judge(translator.translate(sources, 4, a), pairs) for a in ALPHAS]
    return {"tried": tried, "alpha": max(tried, key=lambda figures: figures["bleu"])["alpha"]}


def perplexity_of(translator: Translator, pairs: Sequence[Pair]) -> float:
    sources, targets = encode_pairs(list(pairs), translator.vocabulary, 256)
    batches = Batcher(sources, targets, 4096).micro_batches(np.argsort(targets.lengths))
    return perplexity(TranslationLoss(translator.model), batches)


def length_bands(pairs: Sequence[Pair], edges: Sequence[int]) -> list[list[int]]:
    """The numbers of the sources of up to edges[0] words, then up to edges[1], and so on."""
    bands = np.searchsorted(edges, [len(source.split()) for source, _ in pairs])
    return [np.flatnonzero(bands == band).tolist() for band in range(len(edges) + 1)]


def by_length(
    translator: Translator, pairs: Sequence[Pair], outputs: Sequence[str], edges: Sequence[int]
) -> list[Figures]:
    """The scores of each of the `length_bands`."""
    figures = []
    for chosen in length_bands(pairs, edges):
        some = [pairs[i] for i in chosen]
        words = [len(source.split()) for source, _ in some]
        figures.append(
            {"words": [min(words), max(words)], "perplexity": perplexity_of(translator, some)}
            | judge([outputs[i] for i in chosen], some)
        )
    return figures
