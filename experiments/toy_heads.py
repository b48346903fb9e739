"""Do the toy model's heads learn the same things from every seed?

    python -m experiments.toy_heads --out runs/toy-heads

Trains chapter 21's model from two more seeds, and gives each the chapter's tests. The corpus is
synthetic. It writes transformer/results/toy-heads.json.
"""

import argparse
import json
import sys
from functools import cache, partial
from pathlib import Path
from typing import Any

from experiments.record import provenance
from transformer import Translator
from transformer.data.toy import ToyPair
from transformer.heads.links import TESTS, pronoun_pairs
from transformer.heads.scores import head_guesses, winner
from transformer.recipes.reading import load_recipe
from transformer.results import FOLDER
from transformer.runs.run import train

SEEDS = (1, 2)
CHANGES = {
    "data.toy_pairs": 6000,
    "training.steps": 500,
    "training.average": 1,
    "optimizer.name": "muon",
    "optimizer.schedule": "linear",
    "optimizer.warmup": 50,
    "optimizer.decay_steps": 500,
    "optimizer.peak_rate": 0.01,
    "evaluation.beam": 1,
    "evaluation.test": False,
    "machine.bleu_sentences": 0,
    "machine.device": "cpu",
}


def run(seed: int, folder: Path, choosing: list[ToyPair], scoring: list[ToyPair]) -> dict[str, Any]:
    train(load_recipe("toy", CHANGES | {"training.seed": seed}), folder, quiet=True)
    translator = Translator.load(folder, device="cpu")
    outputs = translator.translate([pair.source for pair in scoring], beam=1)
    exact = sum(output == pair.target for output, pair in zip(outputs, scoring, strict=True))
    guesser = cache(partial(head_guesses, translator))
    best = {test: winner(guesser, test, choosing, scoring) for test in TESTS}
    return {
        "seed": seed,
        "exact": round(exact / len(scoring), 3),
        "best": {test: [str(head), round(rate, 3)] for test, (head, rate) in best.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a new folder for the models")
    out = parser.parse_args().out
    if out.exists():  # `train` would resume, and old models would pass for this commit's
        sys.exit(f"{out} exists. The runs must start in a new folder.")
    command = f"python -m experiments.toy_heads --out {out.as_posix()}"
    result = {"command": command, "changes": CHANGES, **provenance()}
    choosing, scoring = pronoun_pairs(80, "valid"), pronoun_pairs(150, "test")
    result["sentences"] = {"choosing": len(choosing), "scoring": len(scoring)}
    result["runs"] = [run(seed, out / str(seed), choosing, scoring) for seed in SEEDS]
    (FOLDER / "toy-heads.json").write_text(json.dumps(result) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
