"""Average the checkpoints that a run of general.toml has kept, bundle the result, and score it.

    python -m experiments.general --run runs/general --trained-at COMMIT

The scores are those of the bundled float16 weights, translated as `transformer translate` does.
"""

import argparse
import json
import shlex
import sys
from pathlib import Path
from typing import Any

import torch

from experiments.general_corpus import PUNCTUATION, local_pairs
from experiments.record import provenance
from transformer import Translator, load_checkpoint
from transformer.data.corpora.multi30k import multi30k
from transformer.data.reading.text import Pair
from transformer.files import sha256, write_atomically
from transformer.folder import WEIGHTS
from transformer.loading import GENERAL
from transformer.recipes.reading import load_recipe
from transformer.results import FOLDER
from transformer.runs.checkpoints import Checkpoints
from transformer.runs.metrics import read_metrics
from transformer.runs.run_folder import CHECKPOINTS
from transformer.scoring import score
from transformer.training.averaging import average_weights

NEWS = "$TRANSFORMER_DATA/wmt14-test/en-de/newstest2013"
COMMAND = (
    "python -m experiments.general_corpus --out runs/general-corpus && "
    "torchrun --nproc-per-node 2 -m transformer train experiments/general.toml "
    f"--valid {NEWS}.en {NEWS}.de --out runs/general "
    "--steps {steps} --set machine.keep_checkpoints={kept}"
)


def in_paragraphs(pairs: list[Pair], size: int) -> list[Pair]:
    groups = (pairs[start : start + size] for start in range(0, len(pairs), size))
    return [(" ".join(e for e, _ in group), " ".join(g for _, g in group)) for group in groups]


def sets_to_score() -> dict[str, list[Pair]]:
    everyday = local_pairs("general/everyday-valid")
    return {
        "newstest2013": local_pairs("wmt14-test/en-de/newstest2013", ""),
        "everyday-valid": everyday,
        "everyday-valid, five sentences a line": in_paragraphs(everyday, 5),
        "everyday-valid, in capitals": [(e.upper(), g) for e, g in everyday],
        "everyday-valid, lower case and no punctuation": [
            (PUNCTUATION.sub("", e).lower(), g) for e, g in everyday
        ],
        "newstest2014": local_pairs("wmt14-test/en-de/newstest2014", ""),
        "everyday-test": local_pairs("general/everyday-test"),
        "Multi30k test 2016": multi30k("test"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, required=True)
    parser.add_argument("--trained-at", required=True, help="the commit that trained it")
    args = parser.parse_args()
    steps = Checkpoints(args.run / CHECKPOINTS).steps()
    kept = [load_checkpoint(args.run, step, "cpu") for step in steps]
    kept[0].model.load_state_dict(average_weights(each.model.state_dict() for each in kept))
    kept[0].save(GENERAL, torch.float16)
    translator = Translator.load(GENERAL, "cpu")
    training = load_recipe(args.run / "recipe.toml").training
    scores: dict[str, Any] = {}
    for name, pairs in sets_to_score().items():
        sources, references = zip(*pairs, strict=True)
        scores[name] = score(translator.translate(sources), references)._asdict()
        print(
            f"{name:48}BLEU {scores[name]['bleu']:.2f}, chrF {scores[name]['chrf']:.2f}", flush=True
        )
    origin = provenance()
    result = {
        "command": COMMAND.format(steps=steps[-1], kept=len(steps)),
        **origin,
        "commit": args.trained_at,
        "scored_by": shlex.join(["python", "-m", "experiments.general", *sys.argv[1:]]),
        "scored_at_commit": origin["commit"],
        "seed": training.seed,
        "parameters": sum(p.numel() for p in translator.model.parameters()),
        "averaged_steps": steps,
        "batch_tokens": training.batch_tokens,
        "weights_sha256": sha256(GENERAL / WEIGHTS),
        "beam": 4,
        "alpha": 0.6,
        "scores": scores,
        "metrics": read_metrics(args.run),
    }
    write_atomically(FOLDER / "general.json", json.dumps(result) + "\n")


if __name__ == "__main__":
    main()
