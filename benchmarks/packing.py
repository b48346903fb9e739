"""What packing does to an update of the base recipe: `python -m benchmarks.packing`.

It counts passes and operations, measures the share of real tokens, and times the building of
batches and a CPU's updates. The sentences are those of $TRANSFORMER_DATA/wmt-sample.
"""

import argparse
import json
import statistics
import time
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from experiments.general_corpus import local_pairs
from experiments.record import provenance
from transformer import MultiHeadAttention
from transformer.data.batching import Batcher
from transformer.data.prepared import Prepared, encode_pairs
from transformer.data.vocabulary import Vocabulary
from transformer.model.fast import fused_attention
from transformer.recipes.reading import load_recipe
from transformer.runs import assembly
from transformer.training.parallel import ParallelTrainer
from transformer.training.ranks import Ranks

CPU, VOCAB_SIZE, UPDATES = torch.device("cpu"), 16_000, 50
WAYS = {"padded": "never", "packed": "always"}
# The count does not depend on the widths. It does depend on the loss's chunks, which a CPU makes an
# eighth as large as a GPU does, so an eighth of the tokens gives the same number of those.
NARROW = {"model.d_model": 16, "model.d_ff": 16, "training.batch_tokens": 25_000 // 8}
SMALL = {"model.layers": 3, "model.d_model": 256, "model.d_ff": 1024, "model.heads": 4}
SMALL |= {"training.batch_tokens": 4000}


class OperationCounter(TorchDispatchMode):
    """Counts the operations that are not views. On a GPU, most of them launch a kernel."""

    count = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.count += not func.is_view
        return func(*args, **(kwargs or {}))


@cache
def sample() -> Prepared:
    pairs = local_pairs("wmt-sample/en-de")
    vocabulary = Vocabulary.learn(chain(*pairs), VOCAB_SIZE, 0.9999)
    sources, targets = encode_pairs(pairs, vocabulary, 256)
    return Prepared(vocabulary, sources, targets, {}, {})


def build(way: str, changes: dict[str, Any]) -> tuple[ParallelTrainer, Batcher]:
    recipe = load_recipe("wmt14-ende-base", {"machine.packing": WAYS[way], **changes})
    objective = assembly.build_objective(recipe, VOCAB_SIZE, CPU)
    trainer = assembly.build_trainer(recipe, objective, Ranks(CPU))
    return trainer, assembly.build_batcher(recipe, sample())


def operations(way: str) -> int:
    """In one update, with a GPU's precision and fused attention, but counted on a CPU."""
    trainer, batcher = build(way, NARROW | {"machine.precision": "bfloat16"})
    for module in trainer.objective.modules():
        if isinstance(module, MultiHeadAttention):
            module.kernel = fused_attention
    trainer.update(1, batcher.update(1))  # the first one also makes Adam's state
    batches = batcher.update(2)
    with OperationCounter() as counter:
        trainer.update(2, batches)
    return counter.count


def batches(way: str) -> dict[str, float]:
    """Figures of the recipe's own updates of 25,000 tokens."""
    recipe = load_recipe("wmt14-ende-base", {"machine.packing": WAYS[way]})
    batcher, began = assembly.build_batcher(recipe, sample()), time.perf_counter()
    updates = [batcher.update(step) for step in range(1, UPDATES + 1)]
    seconds = time.perf_counter() - began
    sides = [[side for batch in update for side in batch[:2]] for update in updates]
    real = [sum(int(s.count_nonzero()) for s in u) / sum(s.numel() for s in u) for u in sides]
    return {
        "passes": statistics.fmean(map(len, updates)),
        "real": round(statistics.fmean(real), 3),
        "least_real": round(min(real), 3),
        "built_per_second": round(sum(batch.tokens for batch in chain(*updates)) / seconds, -3),
    }


def cpu_speeds(rounds: int) -> dict[str, float]:
    """Median tokens a second of a small model. The two ways take turns, on the same updates."""
    entrants = {way: build(way, SMALL) for way in WAYS}
    rates: dict[str, list[float]] = {way: [] for way in WAYS}
    for step in range(1, rounds + 2):
        for way, (trainer, batcher) in entrants.items():
            began = time.perf_counter()
            trainer.update(step, update := batcher.update(step))
            rates[way].append(sum(b.tokens for b in update) / (time.perf_counter() - began))
    return {way: round(statistics.median(found[1:])) for way, found in rates.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="timed updates on the CPU")
    parser.add_argument("--save", type=Path, help="write the figures and their origin to a file")
    args = parser.parse_args()
    speeds = cpu_speeds(args.rounds)
    figures = {
        way: {"operations": operations(way), **batches(way), "cpu_per_second": speeds[way]}
        for way in WAYS
    }
    print(json.dumps(figures, indent=2))
    if args.save:
        origin = {"command": "python -m benchmarks.packing", "seed": 0, **provenance()}
        args.save.write_text(json.dumps(origin | figures) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
