"""Table 3 in small: change one thing at a time in the recipe small-base.

    python -m experiments.sweep --out runs/sweep

Every row trains for the same steps, and is scored on Multi30k's validation set. The rows about
regularisation then go on until they level off. Run it again to resume: finished rows are kept in
transformer/results/sweep.json, so delete that file to repeat them all.
"""

import argparse
import math
from functools import partial
from pathlib import Path
from typing import Any

from experiments.lengths import SHORT, by_length
from experiments.series import Figures, Series
from transformer import InputError, Translator
from transformer.data.prepared import open_prepared
from transformer.recipes.reading import load_recipe
from transformer.runs.limits import count_parameters
from transformer.runs.metrics import read_metrics
from transformer.runs.run import train
from transformer.runs.validation import Validation
from transformer.training.objective import TranslationLoss, perplexity

STEPS = load_recipe("small-base").training.steps
LEARNED = {"model.learned_positions": True, "model.max_positions": 260}
LINEAR = {"optimizer.schedule": "linear", "optimizer.decay_steps": STEPS}
# Depths are half the paper's, and widths an eighth.
ROWS: dict[str, dict[str, Any]] = {
    "base": {},
    **{f"seed {seed}": {"training.seed": seed} for seed in (1, 2)},
    **{f"heads {h}": {"model.heads": h} for h in (1, 4, 16, 32)},
    **{f"d_k {d_k}": {"model.d_k": d_k} for d_k in (2, 4)},
    **{f"layers {n}": {"model.layers": n} for n in (1, 2, 4)},
    **{f"d_model {d}": {"model.d_model": d} for d in (32, 128)},
    **{f"d_ff {d}": {"model.d_ff": d} for d in (128, 512)},
    **{f"dropout {p}": {"model.dropout": p} for p in (0.0, 0.2)},
    **{f"smoothing {e}": {"training.label_smoothing": e} for e in (0.0, 0.2)},
    "learned positions": LEARNED,
    "no positions": {"variant.ablation": "no-positions"},
    "no scaling": {"variant.ablation": "no-scaling"},
    "pre-norm": {"model.pre_norm": True},
    "BatchNorm": {"variant.ablation": "batch-norm"},
    "Adam": {"optimizer.name": "adam"},
    "no warm-up": {"optimizer.warmup": 0},
    # Equation 3 starts far above its usual peak if it has no warm-up. These two share one peak.
    "linear decay": LINEAR,
    "linear decay, no warm-up": LINEAR | {"optimizer.warmup": 0, "optimizer.peak_rate": 7.217e-3},
    "short sentences": {"data.max_length": SHORT},
    "short sentences, learned positions": {"data.max_length": SHORT} | LEARNED,
}
BY_LENGTH = ("base", "learned positions", "short sentences", "short sentences, learned positions")
LONG = ("base", "dropout 0.0", "smoothing 0.0", "smoothing 0.2", "dropout 0.2")
LEG, MOST_STEPS, LEVEL = 1000, 20_500, 0.01  # level: a leg lowers perplexity by under 1%


def fit(series: Series, row: str, steps: int, _: Path) -> Figures:
    """Train a row up to `steps`. A longer run goes on in the folder of the shorter one."""
    folder, changes = series.folder(row), ROWS[row]
    data = series.out / f"data-{changes.get('data.max_length', 'all')}"
    machine = {"machine.data_folder": data, "machine.max_loss_rise": math.inf}
    recipe = load_recipe("small-base", changes | machine | {"training.steps": steps})
    figures = {"row": row, "changes": changes, "steps": steps, "seed": recipe.training.seed}
    figures["parameters"] = count_parameters(recipe.model, recipe.variant)
    try:
        scores = train(recipe, folder, quiet=True)["valid"]
    except InputError as error:
        if "diverged" not in str(error):
            raise
        return figures | {"diverged": True}
    objective = TranslationLoss(Translator.load(folder, "cpu").model)  # the averaged weights
    batches = Validation(recipe, objective, open_prepared(data)).batches
    figures["perplexity"] = perplexity(objective, batches)
    figures |= {key: scores[key] for key in ("bleu", "chrf", "signature", "sentences", "beam")}
    if steps == STEPS:
        curve = [record for record in read_metrics(folder) if "valid_perplexity" in record]
        figures["curve"] = [[r["step"], round(r["valid_perplexity"], 3)] for r in curve]
        figures |= by_length(folder) if row in BY_LENGTH else {}
    return figures


def go_on(series: Series, row: str) -> None:
    """Train a row further, a leg at a time, until a leg gains less than LEVEL."""
    last = series.result["runs"][row]["perplexity"]
    for steps in range(STEPS + LEG, MOST_STEPS + 1, LEG):
        now = series.run(f"{row}, {steps} steps", partial(fit, series, row, steps))["perplexity"]
        if now > (1 - LEVEL) * last:
            return
        last = now


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--out", type=Path, required=True)
    out = parser.parse_args().out
    command = "python -m experiments.sweep --out runs/sweep"
    series = Series("sweep", out, command=command, leg=LEG, level=LEVEL, short=SHORT)
    for row in ROWS:
        series.run(row, partial(fit, series, row, STEPS))
    for row in LONG:
        go_on(series, row)


if __name__ == "__main__":
    main()
