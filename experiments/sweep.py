"""Table 3 in small: change one thing at a time in the recipe sweep-base, with paired seeds.

    python -m experiments.sweep --out runs/sweep

The rows about size train on the general corpus's short pairs, which a run reads about once, and so
cannot overfit. On long pairs, it would spend most of its updates in learning to align. The rows
about regularisation train on Multi30k. All are judged on validation data. Run it again to resume.
"""

import argparse
import math
from functools import partial
from pathlib import Path
from typing import Any

from experiments import corpora
from experiments.corpora import SHORT, Corpus
from experiments.lengths import extrapolation
from experiments.measures import fit, lasting, perplexity_of
from experiments.series import Figures, Series
from transformer import Translator
from transformer.baselines.ablations import BatchNorm
from transformer.data.reading.text import Pair

Changes = dict[str, Any]

RECIPE, SEEDS, FIRST_RATE = "sweep-base", (0, 1), 4e-3
ONE_THREAD = {"machine.threads": 1}
ON_GENERAL = ONE_THREAD | lasting(2400) | {"model.dropout": 0.0, "evaluation.beam": 1}
ADAM = {"optimizer.name": "adam", "optimizer.warmup": 400}
NO_WARM_UP = {"optimizer.warmup": 0}
LEARNED = {"model.learned_positions": True, "model.max_positions": 260}
SIZES: dict[str, Changes] = {
    "base": {},
    **{f"heads {h}": {"model.heads": h} for h in (1, 16)},
    "d_k 8": {"model.d_k": 8},
    **{f"layers {n}": {"model.layers": n} for n in (1, 4)},
    "d_model 64": {"model.d_model": 64},
    "learned positions": LEARNED,
    "pre-norm": {"model.pre_norm": True},
    "pre-norm, layers 4": {"model.pre_norm": True, "model.layers": 4},
}
REGULARISERS: dict[str, Changes] = {
    "base": {},
    "dropout 0": {"model.dropout": 0.0},
    "smoothing 0": {"training.label_smoothing": 0.0},
}
ABLATIONS: dict[str, Changes] = {  # these have one seed
    "no positions": {"variant.ablation": "no-positions"},
    "no scaling": {"variant.ablation": "no-scaling"},
    "BatchNorm": {"variant.ablation": "batch-norm"},
    "no warm-up": NO_WARM_UP,
}


def fit_row(corpus: Corpus, changes: Changes, all_lengths: list[Pair], folder: Path) -> Figures:
    """Train a row. If it is given pairs of all lengths, test its positions on them too."""
    figures = fit(RECIPE, changes, corpus, folder)
    return figures | (extrapolation(folder, all_lengths) if all_lengths else {})


def rescore_batch_norm(folder: Path, pairs: list[Pair]) -> Figures:
    """A BatchNorm model's perplexity if it normalises as in training, without running averages."""
    translator = Translator.load(folder)
    for module in translator.model.modules():
        if isinstance(module, BatchNorm):  # a hook, because scoring switches to eval mode
            module.register_forward_pre_hook(lambda norm, _: setattr(norm, "training", True))
    return {"perplexity": perplexity_of(translator, pairs)}


class Sweep:
    """Trains rows, some at a time, and keeps each as "CORPUS, ROW, seed N"."""

    def __init__(self, series: Series, jobs: int, all_lengths: list[Pair]) -> None:
        self.series, self.jobs, self.all_lengths = series, jobs, all_lengths

    def run(self, corpus: Corpus, rows: dict[str, Changes], seed: int = 0) -> list[Figures]:
        makers = {}
        for row, changes in rows.items():
            name, seeded = f"{corpus.name}, {row}, seed {seed}", changes | {"training.seed": seed}
            about_positions = corpus.name != "multi30k" and row.startswith(("base", "learned"))
            pairs = self.all_lengths if about_positions else []
            makers[name] = partial(fit_row, corpus, seeded, pairs, self.series.folder(name))
        return self.series.run_all(makers, self.jobs)

    def tune(self, corpus: Corpus, row: str, changes: Changes) -> Changes:
        """Double or halve the rate until both neighbours are worse. The best run is seed 0."""
        rate = FIRST_RATE
        while True:
            rates = [rate, rate * 2, rate / 2]
            rows = {f"{row} at {r}": changes | {"optimizer.peak_rate": r} for r in rates}
            trials = self.run(corpus, rows)
            best = min(trials, key=lambda trial: trial.get("perplexity", math.inf))
            if best is trials[0]:
                self.series.store(f"{corpus.name}, {row}, seed 0", best)
                return changes | {"optimizer.peak_rate": rate}
            rate = best["changes"]["optimizer.peak_rate"]


def on(base: Changes, rows: dict[str, Changes]) -> dict[str, Changes]:
    return {row: base | changes for row, changes in rows.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time, each on one thread")
    args, command = parser.parse_args(), "python -m experiments.sweep --out runs/sweep"
    general, captions = corpora.general(RECIPE, args.out), corpora.captions(RECIPE, args.out)
    short = corpora.short(RECIPE, args.out, general)
    sweep = Sweep(
        Series("table-3", args.out, command=command, short=SHORT), args.jobs, general.valid
    )
    sweep.run(general, {f"base at {FIRST_RATE}": ON_GENERAL | {"optimizer.peak_rate": FIRST_RATE}})
    base = sweep.tune(short, "base", ON_GENERAL)
    adam = sweep.tune(short, "Adam", ON_GENERAL | ADAM)
    on_captions = ONE_THREAD | {"optimizer.peak_rate": base["optimizer.peak_rate"]}
    for seed in SEEDS:
        sweep.run(captions, on(on_captions, REGULARISERS), seed)
        sweep.run(short, on(base, SIZES) | {"Adam": adam}, seed)
    sweep.run(short, {"base": base}, len(SEEDS))  # one more, for the spread of single runs
    sweep.run(short, on(base, ABLATIONS) | {"Adam, no warm-up": adam | NO_WARM_UP})
    run = "short, BatchNorm, seed 0"
    folder = sweep.series.folder(run)
    sweep.series.run(f"{run}, batch statistics", lambda _: rescore_batch_norm(folder, short.valid))


if __name__ == "__main__":
    main()
