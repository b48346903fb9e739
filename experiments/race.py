"""Table 2 in small: a Transformer, an LSTM and a ConvS2S-style model of one size, on Multi30k.

    python -m experiments.race --out runs/race [--time]

Each model gets the same short trials to choose its rate, and then trains on all, 30% and 10% of
the pairs. The trials are judged on the validation set. Run it again to resume. With --time it then
counts and times each model's updates, which needs an idle machine.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from experiments.series import Figures, Series, own_corpus
from transformer import Translator
from transformer.baselines.bootstrap import sentence_counts
from transformer.data.corpora.multi30k import multi30k
from transformer.data.prepared import open_prepared
from transformer.recipes.reading import load_recipe
from transformer.runs import assembly
from transformer.runs.limits import count_parameters
from transformer.runs.metrics import read_metrics
from transformer.runs.run import train
from transformer.scoring import score
from transformer.training.loss import output_loss
from transformer.training.update import Trainer

MODELS = ("transformer", "lstm", "convs2s")
TRIAL_STEPS, RATES = 400, (5e-3, 1e-2, 2e-2)
DROPOUT = {100: 0.1, 30: 0.2, 10: 0.3}  # for each percentage of the pairs


def fit(model: str, changes: dict[str, Any], data: dict[str, Any], folder: Path) -> Figures:
    recipe = load_recipe(f"race-{model}", changes | data | {"evaluation.test": False})
    scores = train(recipe, folder, quiet=True)["valid"]
    curve = [record for record in read_metrics(folder) if "valid_perplexity" in record]
    return {
        "changes": changes,
        "seed": recipe.training.seed,
        "parameters": count_parameters(recipe.model, recipe.variant),
        "perplexity": curve[-1]["valid_perplexity"],
        "bleu": scores["bleu"],
        "curve": curve,
    }


def examine(run: str, series: Series, folder: Path) -> Figures:
    """Score a finished run on the test set, and keep what a paired bootstrap needs."""
    sources, references = zip(*multi30k("test"), strict=True)
    outputs = Translator.load(series.folder(run)).translate(sources)
    counts = sentence_counts(outputs, references).tolist()
    return {"run": run, **score(outputs, references)._asdict(), "counts": counts}


def choose_rate(series: Series, model: str, data: dict[str, Any]) -> float:
    def trial(optimizer: str, rate: float) -> float:
        changes: dict[str, Any] = {"optimizer.name": optimizer, "optimizer.peak_rate": rate}
        changes |= {"training.steps": TRIAL_STEPS, "optimizer.decay_steps": TRIAL_STEPS}
        changes |= {"evaluation.beam": 1, "machine.bleu_sentences": 0}
        name = f"{model}, trial, {optimizer} {rate}"
        return series.run(name, partial(fit, model, changes, data))["perplexity"]

    trial("adam", RATES[0])  # to see whether Muon plays favourites
    return min(RATES, key=partial(trial, "muon"))


def race(series: Series, model: str, rate: float, share: int, data: dict[str, Any]) -> None:
    """The steps stay the same, or a slow starter would seem to need more data."""
    changes = {"optimizer.peak_rate": rate, "model.dropout": DROPOUT[share]}
    series.run(
        name := f"{model}, {share}%, dropout {DROPOUT[share]}", partial(fit, model, changes, data)
    )
    series.run(f"{model}, {share}%, test", partial(examine, name, series))


def flops(work: Callable[[], object]) -> int:
    """The FLOPs of all matrix products. The counter cannot see into the CPU's fused LSTM."""
    unfused = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    with unfused, FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops()


def costs(prepared: Path, folder: Path, rounds: int = 7, steps: int = 20) -> Figures:
    """The arithmetic and the time of an update. The models take turns on the same batches."""
    data, trainers = open_prepared(prepared), {}
    for model in MODELS:
        recipe = load_recipe(f"race-{model}")
        objective = assembly.build_objective(recipe, len(data.vocabulary), torch.device("cpu"))
        optimizers = assembly.build_optimizers(objective, recipe.optimizer)
        trainers[model] = Trainer(objective, optimizers, lambda step: 1e-3)
    batcher = assembly.build_batcher(recipe, data)
    updates = [batcher.update(step) for step in range(1, steps + 1)]
    seconds: dict[str, list[float]] = {model: [] for model in MODELS}
    for _ in range(rounds + 1):
        for model, trainer in trainers.items():
            began = time.perf_counter()
            for step, batches in enumerate(updates, 1):
                trainer.update(step, batches)
            seconds[model].append((time.perf_counter() - began) / steps)
    result: Figures = {"threads": torch.get_num_threads(), "seed": recipe.training.seed}
    for model, trainer in trainers.items():
        trainer.objective.kernel = output_loss  # type: ignore[assignment]  # all of it is counted
        passes = [flops(partial(trainer.accumulate, 1, batches)) for batches in updates]
        result[model] = {
            "seconds": median(rounds_timed := seconds[model][1:]),  # the first only warms up
            "rounds": rounds_timed,
            "flops": sum(passes) / steps,
            "optimizer_flops": flops(partial(trainer.descend, 0.0)),
        }
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--time", action="store_true", help="on an idle machine")
    args = parser.parse_args()
    series = Series("race", args.out, command="python -m experiments.race --out runs/race --time")
    pairs = multi30k("train")
    Random(0).shuffle(pairs)  # each sample is part of the next larger one
    corpora = {share: {"machine.data_folder": args.out / f"data-{share}"} for share in DROPOUT}
    for share in (30, 10):
        corpora[share] |= own_corpus(pairs[: len(pairs) * share // 100], args.out / f"part-{share}")
    rates = {model: choose_rate(series, model, corpora[100]) for model in MODELS}
    for share, data in corpora.items():
        for model in MODELS:
            race(series, model, rates[model], share, data)
    if args.time:
        series.run("costs", partial(costs, args.out / "data-100"))


if __name__ == "__main__":
    main()
