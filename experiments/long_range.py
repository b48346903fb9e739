"""Which of Table 1's layers learn to name a letter from far back? The task is synthetic.

    python -m experiments.long_range [DISTANCE ...]

At each distance, every entrant tries the same rates with one seed, and keeps the rate that does
best on validation strings. It then trains with new seeds, and is scored on test strings.
Finished distances are kept in transformer/results/long-range.json, and are not run again.
"""

import argparse
import json
from typing import Any

import torch

from experiments.record import provenance
from transformer.baselines.layers import KINDS, new_layer
from transformer.baselines.recall import RecallModel, keep_longer, learn_recall, recall_batch
from transformer.results import FOLDER

RESULT = FOLDER / "long-range.json"
CONTROL = "recurrent, keeps longer"  # the same paths as "recurrent", from another start
DISTANCES, RATES = (3, 12, 24, 32), (0.001, 0.003, 0.01, 0.03)
TUNING_SEED, SEEDS, TEST_SEED = 0, (1, 2, 3), 10**9
DEPTH, WIDTH, UPDATES, TEST_STRINGS = 3, 32, 200, 500


def train(
    entrant: str, distance: int, rate: float, seed: int
) -> tuple[RecallModel, dict[str, Any]]:
    torch.manual_seed(seed)
    kind = "recurrent" if entrant == CONTROL else entrant
    model = RecallModel([new_layer(kind, WIDTH, level) for level in range(DEPTH)], WIDTH)
    if entrant == CONTROL:
        keep_longer(model, distance)
    updates, valid = learn_recall(model, distance, rate, seed, UPDATES).popitem()
    return model, {"rate": rate, "seed": seed, "updates": updates, "valid": round(valid, 3)}


def compete(entrant: str, distance: int) -> dict[str, Any]:
    trials = [train(entrant, distance, rate, TUNING_SEED)[1] for rate in RATES]
    best = min(trials, key=lambda trial: (trial["updates"], -trial["valid"]))
    test, runs = recall_batch(TEST_STRINGS, distance, TEST_SEED), []
    for seed in SEEDS:
        model, run = train(entrant, distance, best["rate"], seed)
        runs.append(run | {"test": round(model.accuracy(test), 3)})
    print(distance, entrant, best["rate"], [(r["updates"], r["test"]) for r in runs], flush=True)
    parameters = sum(parameter.numel() for parameter in model.parameters())
    return {"parameters": parameters, "trials": trials, "runs": runs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("distances", nargs="*", type=int, default=DISTANCES, metavar="DISTANCE")
    distances = parser.parse_args().distances
    if min(distances) < 1:
        parser.error(f"a distance must be at least 1, not {min(distances)}")
    torch.set_num_threads(1)
    done = json.loads(RESULT.read_bytes())["distances"] if RESULT.exists() else {}
    for distance in distances:
        if str(distance) not in done:
            origin = provenance()
            entrants = {entrant: compete(entrant, distance) for entrant in (*KINDS, CONTROL)}
            done[str(distance)] = origin | {"entrants": entrants}
            record = {"command": "python -m experiments.long_range", "seeds": SEEDS, "depth": DEPTH}
            record |= {"width": WIDTH, "updates": UPDATES, "test_strings": TEST_STRINGS}
            RESULT.write_text(json.dumps(record | {"distances": done}) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
