"""What does a small corpus reward? Trials on Multi30k's validation set, one change at a time.

    python -m experiments.tune --out runs/tune [TRIAL ...]

A full run is too slow to repeat a dozen times, so the trials use a scale model of it: a tenth of
the pairs and a seventh of the parameters, for about as many epochs. The test set is never opened.
Finished trials are kept in transformer/results/multi30k-trials.json, and are not run again.
"""

import argparse
import json
from pathlib import Path
from random import Random
from typing import Any

from experiments.record import provenance
from experiments.series import own_corpus
from transformer.data.corpora.multi30k import multi30k
from transformer.recipes.reading import load_recipe
from transformer.results import FOLDER
from transformer.runs.metrics import read_metrics
from transformer.runs.run import train

RESULT = FOLDER / "multi30k-trials.json"
PAIRS, STEPS = 3000, 1500
SCALE_MODEL = {
    "vocabulary.size": 2000,
    "model.layers": 2,
    "model.decoder_layers": 2,
    "model.d_model": 64,
    "model.d_ff": 192,
    "model.heads": 2,
    "model.dropout": 0.2,
    "training.steps": STEPS,
    "training.batch_tokens": 1500,
    "training.average": 1,
    "optimizer.name": "muon",
    "optimizer.schedule": "linear",
    "optimizer.warmup": 100,
    "optimizer.decay_steps": STEPS,
    "optimizer.peak_rate": 1e-2,
    "optimizer.weight_decay": 0.1,
    "machine.validate_every": STEPS,
    "machine.bleu_sentences": 0,
}
TRIALS: dict[str, dict[str, Any]] = {
    "start": {},
    "token dropout 0.1": {"training.token_dropout": 0.1},
    "BPE-dropout 0.1": {"training.bpe_dropout": 0.1},
    "weight decay 0.3": {"optimizer.weight_decay": 0.3},
    "dropout 0.1": {"model.dropout": 0.1},
    "twice the rate": {"optimizer.peak_rate": 2e-2},
    "half the rate": {"optimizer.peak_rate": 5e-3},
    "half the rate, weight decay 0.8": {"optimizer.peak_rate": 5e-3, "optimizer.weight_decay": 0.8},
    # Two passes over each batch, so half the steps for the same arithmetic.
    "consistency 1": {
        "training.consistency": 1.0,
        "training.steps": STEPS // 2,
        "optimizer.decay_steps": STEPS // 2,
    },
    "1,000 tokens": {"vocabulary.size": 1000},
    "4,000 tokens": {"vocabulary.size": 4000},
    "Adam for Muon": {"optimizer.name": "adam", "optimizer.peak_rate": 5e-3},
    "equation 3 and averaging": {
        "optimizer.schedule": "paper",
        "optimizer.warmup": 300,
        "training.average": 10,
        "training.average_every": 40,
    },
    "start, another seed": {"training.seed": 1},
}


def run_trial(changes: dict[str, Any], data: dict[str, Any], out: Path) -> dict[str, Any]:
    recipe = load_recipe("toy", data | SCALE_MODEL | changes)
    origin = provenance()
    scores = train(recipe, out, quiet=True)["valid"]
    return origin | {
        "changes": changes,
        "seed": recipe.training.seed,
        "perplexity": round(read_metrics(out)[-1]["valid_perplexity"], 2),
        **{key: scores[key] for key in ("bleu", "chrf", "signature", "sentences", "beam")},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help="all, unless some are named")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    if unknown := set(args.trials) - set(TRIALS):
        parser.error(f"there is no trial {unknown.pop()!r}. Choose from: {'; '.join(TRIALS)}")
    done = json.loads(RESULT.read_bytes())["trials"] if RESULT.exists() else {}
    data = own_corpus(Random(0).sample(multi30k("train"), PAIRS), args.out / "sample")
    for name in args.trials or TRIALS:
        if name not in done:
            folder = args.out / "".join(c if c.isalnum() else "-" for c in name)
            done[name] = run_trial(TRIALS[name], data, folder)
            record = {"command": "python -m experiments.tune --out runs/tune", "pairs": PAIRS}
            record |= {"settings": SCALE_MODEL, "trials": done}
            RESULT.write_text(json.dumps(record) + "\n", encoding="utf-8")
        print(
            f"{name:28} BLEU {done[name]['bleu']:5.2f}  chrF {done[name]['chrf']:5.2f}", flush=True
        )


if __name__ == "__main__":
    main()
