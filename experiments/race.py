"""Table 2 in small: a Transformer, an LSTM and a ConvS2S-style model of one size, tuned alike.

    python -m experiments.race --out runs/race [--models lstm] [--corpora multi30k] [--time]

Each model starts from its `race-` recipe and gets the same trials, which validation perplexity
decides. It then trains with three seeds on Multi30k, and with three on the general corpus.
Run it again to resume. Processes with different --models can run side by side.
With --time it first counts and times each model's updates, which needs an idle machine, and
at the end it trains the LSTM and the Transformer for equal times.
"""

import argparse
import math
from functools import partial
from pathlib import Path
from typing import Any

from experiments import corpora
from experiments.corpora import Corpus
from experiments.measures import (
    by_length,
    fit,
    judge,
    lasting,
    length_bands,
    perplexity_of,
    try_alphas,
)
from experiments.series import Figures, Series
from experiments.update_costs import costs
from transformer import Translator
from transformer.baselines.bootstrap import sentence_counts
from transformer.baselines.neighbours import local_transformer
from transformer.recipes.reading import load_recipe

Changes = dict[str, Any]

COMMAND = "python -m experiments.race --out runs/race --time"
TRIAL_STEPS, STEPS, SEEDS = 1200, {"multi30k": 2400, "general": 3600}, (0, 1, 2)
EQUAL_TIME_SEEDS = {"multi30k": SEEDS, "general": SEEDS[:1]}
HIGHER_RATES = (1.6e-2, 2.5e-2, 4e-2)  # the recipes have 1e-2
WORD_BANDS = (10, 20, 30, 40)
# Two more shapes for each model, within 3% of the recipe's number of parameters.
SHAPES: dict[str, dict[str, Changes]] = {
    "transformer": {
        "pre-norm": {"model.pre_norm": True},
        "pre-norm, 2 + 2 layers": {"model.pre_norm": True, "model.layers": 2, "model.d_ff": 432},
    },
    "lstm": {
        "2 + 1 layers": {"model.layers": 2, "model.decoder_layers": 1, "model.d_ff": 156},
        "2 + 2 layers": {"model.layers": 2, "model.d_ff": 130},
    },
    "convs2s": {
        "5 + 3 layers": {"model.layers": 5, "model.decoder_layers": 3},
        "3 + 2 layers, k = 5": {
            "model.layers": 3,
            "model.decoder_layers": 2,
            "variant.kernel_size": 5,
        },
    },
}


def perplexity(run: Figures) -> float:
    return run.get("perplexity", math.inf)  # a run that diverged has none


def depth(run: Figures) -> int:
    config = load_recipe(run["recipe"], run["changes"]).model
    return config.layers + (config.decoder_layers or config.layers)


def peak_rate(model: str, changes: Changes) -> float:
    return load_recipe(f"race-{model}", changes).optimizer.peak_rate or 0.0


def tune(series: Series, model: str, corpus: Corpus) -> Changes:
    """Try each stage on top of the best trial so far. Returns the changes of the best of all."""

    def trial(name: str, changes: Changes) -> Figures:
        make = partial(fit, f"race-{model}", changes | lasting(TRIAL_STEPS), corpus)
        return series.run(f"{model}, trial, {name}", make)

    def tried_on(best: Figures, stage: dict[str, Changes]) -> list[Figures]:
        return [best, *(trial(name, best["changes"] | new) for name, new in stage.items())]

    best = trial("start", {})
    choose_alpha(series, f"{model}, trial, start", corpus)
    for stage in ({"4 buckets": {"training.buckets": 4}}, {"dropout 0": {"model.dropout": 0.0}}):
        best = min(tried_on(best, stage), key=perplexity)
    # Depth costs time, so of the shapes within 1% of the best, the shallowest wins.
    shapes = sorted(tried_on(best, SHAPES[model]), key=perplexity)
    best = min((run for run in shapes if perplexity(run) < 1.01 * perplexity(shapes[0])), key=depth)
    # The rate comes last, since its best value depends on the rest. It rises while that helps.
    best = min(tried_on(best, {"rate 0.006": {"optimizer.peak_rate": 6e-3}}), key=perplexity)
    for rate in HIGHER_RATES:
        higher = trial(f"rate {rate}", best["changes"] | {"optimizer.peak_rate": rate})
        if perplexity(higher) >= perplexity(best):
            break
        best = higher
    return best["changes"]


def choose_alpha(series: Series, run: str, corpus: Corpus) -> float:
    folder = series.folder(run)
    return series.run(f"{run}, alphas", lambda _: try_alphas(folder, corpus.valid))["alpha"]


def examine(folder: Path, corpus: Corpus, alpha: float, _: Path) -> Figures:
    """Score the test set: by sentence for Multi30k's bootstrap, and by length for the news."""
    translator, (sources, references) = Translator.load(folder), zip(*corpus.test, strict=True)
    outputs = translator.translate(sources, 4, alpha)
    figures = {"alpha": alpha, "beam": 4, "perplexity": perplexity_of(translator, corpus.test)}
    figures |= judge(outputs, corpus.test)
    if corpus.name == "general":
        return figures | {"bands": by_length(translator, corpus.test, outputs, WORD_BANDS)}
    return figures | {"counts": sentence_counts(outputs, references).tolist()}


def full_run(series: Series, run: str, model: str, changes: Changes, corpus: Corpus) -> str:
    series.run(run, partial(fit, f"race-{model}", changes | {"evaluation.beam": 1}, corpus))
    return run


def at_full_length(model: str, tuned: Changes, corpus: Corpus) -> dict[str, Changes]:
    """What a short trial on Multi30k cannot settle, in the order in which it is tried."""
    if corpus.name == "multi30k":  # a short trial sees only dropout's cost
        return {f"dropout {rate}": {"model.dropout": rate} for rate in (0.0, 0.05)}
    # No pair of the general corpus is read twice, so it needs no dropout, but it is noisier.
    rate = peak_rate(model, tuned)
    return {f"rate {rate / n}": {"optimizer.peak_rate": rate / n} for n in (1, 2, 4)}


def race(series: Series, model: str, tuned: Changes, corpus: Corpus) -> tuple[Changes, float]:
    """Train and test every seed. Returns the final changes, and the chosen alpha."""
    options = at_full_length(model, tuned, corpus)

    def with_option(option: str, seed: int) -> str:
        changes = tuned | lasting(STEPS[corpus.name]) | options[option] | {"training.seed": seed}
        run = f"{model}, {corpus.name}, {option}, seed {seed}"
        return full_run(series, run, model, changes, corpus)

    def first_perplexity(option: str) -> float:
        run = with_option(option, SEEDS[0])
        return perplexity(series.result["runs"][run])

    best, *others = options
    for option in others:
        if first_perplexity(best) <= first_perplexity(option):
            break
        best = option
    alpha = choose_alpha(series, with_option(best, SEEDS[0]), corpus)
    for seed in SEEDS:
        run = with_option(best, seed)
        series.run(f"{run}, test", partial(examine, series.folder(run), corpus, alpha))
    return tuned | options[best], alpha


def at_half_rate(series: Series, model: str, final: Changes, corpus: Corpus) -> None:
    """A control for Multi30k's full runs, which keep the rate that won the short trials."""
    halved = {"optimizer.peak_rate": peak_rate(model, final) / 2}
    changes = final | lasting(STEPS[corpus.name]) | halved
    full_run(series, f"{model}, {corpus.name}, half rate", model, changes, corpus)


def diagnose(series: Series, final: Changes, corpus: Corpus) -> None:
    """The tuned Transformer once more, with each position's neighbours mixed in."""
    changes = final | lasting(STEPS[corpus.name]) | {"evaluation.beam": 1}
    make = partial(fit, "race-transformer", changes, corpus, model=local_transformer)
    series.run(run := f"transformer, {corpus.name}, neighbours", make)

    def perplexities(_: Path) -> Figures:
        translator = Translator.load(series.folder(run), model=local_transformer)
        bands = [[corpus.test[i] for i in band] for band in length_bands(corpus.test, WORD_BANDS)]
        return {
            "perplexity": perplexity_of(translator, corpus.test),
            "bands": [{"perplexity": perplexity_of(translator, b)} for b in bands if b],
        }

    series.run(f"{run}, test", perplexities)


def time_updates(series: Series, tuned: dict[str, Changes], corpus: Corpus) -> Figures:
    """Of each tuned model, as "MODEL, 1" and "MODEL, 4": each bucket is a pass of its own."""
    recipes = {
        f"{model}, {buckets}": load_recipe(
            f"race-{model}", changes | corpus.settings | {"training.buckets": buckets}
        )
        for model, changes in tuned.items()
        for buckets in (1, 4)
    }
    return series.run(f"costs, {corpus.name}", partial(costs, recipes))


def in_equal_time(
    series: Series, timed: Figures, finals: dict[str, tuple[Changes, float]], corpus: Corpus
) -> None:
    """Train for as long as the tuned Transformer did, with one bucket, which is faster."""
    buckets = finals["transformer"][0].get("training.buckets", 1)
    seconds = STEPS[corpus.name] * timed[f"transformer, {buckets}"]["seconds"]
    for model in ("lstm", "transformer"):
        final, alpha = finals[model]
        steps = 10 * round(seconds / timed[f"{model}, 1"]["seconds"] / 10)
        for seed in EQUAL_TIME_SEEDS[corpus.name]:
            changes = final | lasting(steps) | {"training.buckets": 1, "training.seed": seed}
            run = f"{model}, {corpus.name}, equal time, seed {seed}"
            full_run(series, run, model, changes, corpus)
            series.run(f"{run}, test", partial(examine, series.folder(run), corpus, alpha))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--models", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--corpora", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--time", action="store_true", help="on an idle machine")
    args = parser.parse_args()
    if args.time and set(args.models) != set(SHAPES):
        parser.error("--time compares all three models, so leave out --models")
    series = Series("table-2", args.out, command=COMMAND)
    captions = corpora.captions("race-transformer", args.out)
    tuned = {model: tune(series, model, captions) for model in args.models}
    for name in args.corpora:
        corpus = captions if name == "multi30k" else corpora.general("race-transformer", args.out)
        timed = time_updates(series, tuned, corpus) if args.time else None
        finals = {model: race(series, model, tuned[model], corpus) for model in args.models}
        if corpus is captions:
            for model, (final, _) in finals.items():
                at_half_rate(series, model, final, corpus)
        if "transformer" in finals:
            diagnose(series, finals["transformer"][0], corpus)
        if timed:
            in_equal_time(series, timed, finals, corpus)


if __name__ == "__main__":
    main()
