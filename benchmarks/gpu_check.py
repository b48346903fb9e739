"""Everything that needs a GPU, in one run meant to take about a quarter of an hour.

    python benchmarks/gpu_check.py --out gpu.json

It runs the tests marked `gpu`, projects the hours of each WMT14 recipe, times base and big beside
`nn.Transformer`, profiles an update, and trains Multi30k. Last, it trains the base recipe for
--minutes on the stand-in corpus of experiments/stand_in.py, and scores it on newstest2014.
A part that fails is recorded, and the others go on. --only names the parts to run.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))  # so that it runs from a clone, installed or not

from benchmarks.peers import TorchObjective  # noqa: E402
from experiments.stand_in import NOTE, write_stand_in  # noqa: E402
from transformer.data.batching import Batcher  # noqa: E402
from transformer.data.sequences import Sequences  # noqa: E402
from transformer.recipes.reading import built_in_recipes, load_recipe  # noqa: E402
from transformer.recipes.schema import Recipe  # noqa: E402
from transformer.runs import assembly  # noqa: E402
from transformer.runs.forecast import flops_per_token, peak_flops  # noqa: E402
from transformer.runs.metrics import read_metrics  # noqa: E402
from transformer.runs.run import train  # noqa: E402
from transformer.training.parallel import ParallelTrainer  # noqa: E402
from transformer.training.prefetch import updates  # noqa: E402
from transformer.training.ranks import Ranks  # noqa: E402
from transformer.training.sharding import ShardedBatcher  # noqa: E402

WARM_UP, ROUNDS, STEPS_A_ROUND = 3, 3, 4
REHEARSAL = {"model.layers": 1, "model.d_model": 48, "model.d_ff": 48, "vocabulary.size": 400}
REHEARSAL |= {"training.batch_tokens": 400, "training.steps": 2, "machine.bleu_sentences": 0}


def device_tests() -> dict[str, Any]:
    """The test of torch.compile is left out: compiling alone can take minutes."""
    command = [sys.executable, "-m", "pytest", "-q", "-m", "gpu and not slow"]
    command += ["tests/training/test_devices.py", "tests/training/test_packing.py"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=180)
    if done.returncode:
        raise RuntimeError(done.stdout[-6000:] + done.stderr[-2000:])
    return {"summary": done.stdout.splitlines()[-1]}


def synthetic_batcher(recipe: Recipe, pack: bool) -> Batcher:
    """Random tokens, in sentences whose lengths are a guess at WMT14's: 30 on average."""
    rng, training = np.random.default_rng(0), recipe.training
    target = rng.gamma(3.0, 10.0, 200_000)
    sides = []
    for lengths in (target * rng.normal(1, 0.15, len(target)), target):
        whole = lengths.clip(1, recipe.data.max_length).astype(np.int32)
        sides.append(Sequences(rng.integers(4, recipe.model.vocab_size, whole.sum()), whole))
    sizes = training.batch_tokens, training.buckets, recipe.machine.micro_batch_tokens
    return ShardedBatcher(*sides, *sizes, pack=pack)


def speed(trainer: ParallelTrainer, batcher: Batcher) -> dict[str, float]:
    """Target tokens a second over whole updates, batching included: the median of a few rounds."""
    steps, on_gpu = range(1, WARM_UP + ROUNDS * STEPS_A_ROUND + 1), trainer.device.type == "cuda"
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    rates, tokens, began = [], 0, 0.0
    for step, batches in zip(steps, updates(batcher, steps, trainer.device), strict=True):
        loss = trainer.update(step, batches)
        tokens += sum(batch.tokens for batch in batches)
        if step >= WARM_UP and (step - WARM_UP) % STEPS_A_ROUND == 0:
            loss.item()  # waits until the device has finished
            rates += [tokens / (time.perf_counter() - began)] if step > WARM_UP else []
            tokens, began = 0, time.perf_counter()
    figures = {"tokens_per_second": statistics.median(rates), "low": min(rates), "high": max(rates)}
    return figures | ({"peak_gb": torch.cuda.max_memory_allocated() / 1e9} if on_gpu else {})


def our_trainer(recipe: Recipe, device: torch.device) -> ParallelTrainer:
    objective = assembly.build_objective(recipe, recipe.model.vocab_size, device)
    return assembly.build_trainer(recipe, objective, Ranks(device))


def time_recipe(recipe: Recipe, device: torch.device, maker_tflops: float | None) -> dict[str, Any]:
    trainer = our_trainer(recipe, device)
    ours = speed(trainer, synthetic_batcher(recipe, assembly.packs(recipe, device)))
    tokens = recipe.training.steps * recipe.training.batch_tokens
    flops = ours["tokens_per_second"] * flops_per_token(recipe)
    return {
        "precision": str(trainer.precision),
        "ours": ours,
        "projected_hours": tokens / ours["tokens_per_second"] / 3600,
        "tflops": flops / 1e12,
        "share_of_one_product": flops / peak_flops(device, trainer.precision),
        "share_of_makers_peak": maker_tflops and flops / 1e12 / maker_tflops,
    }


def beside_the_peer(recipe: Recipe, device: torch.device) -> dict[str, Any]:
    """`nn.Transformer` takes each bucket in a pass of its own, so we are also timed that way."""
    padded, trainer = synthetic_batcher(recipe, pack=False), our_trainer(recipe, device)
    result: dict[str, Any] = {
        "ours": speed(trainer, synthetic_batcher(recipe, pack=True)),
        "ours, not packed": speed(trainer, padded),
    }
    schedule, precision = trainer.schedule, trainer.precision
    del trainer  # or its memory would count against the peer
    peer = TorchObjective(recipe.model).to(device)
    optimizers = assembly.build_optimizers(peer, recipe.optimizer)
    theirs = ParallelTrainer(peer, optimizers, schedule, 0, Ranks(device), precision)
    result["nn.Transformer"] = speed(theirs, padded)
    rates = [result[name]["tokens_per_second"] for name in ("ours", "nn.Transformer")]
    return result | {"ratio": rates[0] / rates[1]}


def profile(recipe: Recipe, device: torch.device) -> dict[str, Any]:
    """The milliseconds of one update that each of the costliest operations takes on the device."""
    trainer, batcher = our_trainer(recipe, device), synthetic_batcher(recipe, pack=True)
    for step in range(1, WARM_UP + 1):
        trainer.update(step, batcher.update(step)).item()
    with torch.profiler.profile() as profiler:
        trainer.update(WARM_UP + 1, batcher.update(WARM_UP + 1)).item()
    clock = "self_cpu_time_total" if device.type == "cpu" else "self_device_time_total"
    events = [event for event in profiler.key_averages() if event.key.startswith("aten::")]
    events.sort(key=lambda event: getattr(event, clock), reverse=True)
    return {event.key: round(getattr(event, clock) / 1e3, 2) for event in events[:15]}


def train_base(
    changes: dict[str, Any], device: torch.device, minutes: float, most: int | None
) -> dict[str, Any]:
    """The base recipe, cut off after as many steps as fit, with its averaging scaled down too."""
    recipe = load_recipe("wmt14-ende-base", changes)
    rate = speed(our_trainer(recipe, device), synthetic_batcher(recipe, pack=True))
    fitting = int(60 * minutes * rate["tokens_per_second"] / recipe.training.batch_tokens)
    steps = max(min(fitting, recipe.training.steps), 1)
    length = {"training.steps": steps, "training.average_every": max(steps * 15 // 1000, 1)}
    with tempfile.TemporaryDirectory() as folder:
        write_stand_in(Path(folder), most)
        with patch.dict(os.environ, TRANSFORMER_DATA=folder):
            recipe = load_recipe("wmt14-ende-base", changes | length)
            scores = train(recipe, Path(folder, "run"), quiet=True)
        metrics = read_metrics(Path(folder, "run"))
    return {"note": NOTE, "steps": steps, "scores": scores, "metrics": metrics}


def train_multi30k(changes: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        scores = train(load_recipe("multi30k-quick", changes), folder, quiet=True)["test"]
    return {key: scores[key] for key in ("set", "beam", "bleu", "chrf", "signature", "sentences")}


def attempt(work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    began = time.perf_counter()
    try:
        result = work()
    except Exception:
        result = {"error": traceback.format_exc()}
    return result | {"seconds": round(time.perf_counter() - began, 1)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("gpu_check.json"))
    parser.add_argument("--rehearse", action="store_true", help="try the script: tiny, on the CPU")
    parser.add_argument("--minutes", type=float, default=5, help="of training for the base recipe")
    parser.add_argument("--peak", type=float, help="the maker's dense 16-bit TFLOP/s for this card")
    parser.add_argument("--only", nargs="+", metavar="PART", help="default: every part")
    args = parser.parse_args()
    if not (args.rehearse or torch.cuda.is_available()):
        sys.exit("There is no CUDA device here. --rehearse tries the script itself on the CPU.")
    device = torch.device("cpu" if args.rehearse else "cuda:0")
    changes: dict[str, Any] = {
        "machine.device": str(device),
        **(REHEARSAL if args.rehearse else {}),
    }
    parts: dict[str, Callable[[], dict[str, Any]]] = {"tests": device_tests}
    for name in (name for name in built_in_recipes() if name.startswith("wmt14")):
        parts[name] = partial(time_recipe, load_recipe(name, changes), device, args.peak)
    for size in ("base", "big"):
        recipe = load_recipe(f"wmt14-ende-{size}", changes)
        parts[f"race-{size}"] = partial(beside_the_peer, recipe, device)
    parts["profile"] = partial(profile, load_recipe("wmt14-ende-base", changes), device)
    changes |= {"evaluation.beam": 1} if args.rehearse else {}
    parts["multi30k-quick"] = partial(train_multi30k, changes)
    most = 40 if args.rehearse else None
    parts["base-run"] = partial(train_base, changes, device, args.minutes, most)
    if not args.rehearse:  # last, since compiling can take minutes
        compiled = load_recipe("wmt14-ende-base", changes | {"machine.compile": True})
        parts["compiled"] = partial(time_recipe, compiled, device, args.peak)
    if unknown := set(args.only or ()) - set(parts):
        parser.error(f"there is no part {min(unknown)}. Choose from: {' '.join(parts)}")
    parts = {name: parts[name] for name in args.only or parts}
    results: dict[str, Any] = {
        "device": "rehearsal on the CPU" if args.rehearse else torch.cuda.get_device_name(device),
        "torch": torch.__version__,
        "method": "Speeds are on synthetic batches. Hours leave out preparing, validating, saving.",
    }
    for name, work in parts.items():
        results[name] = attempt(work)
        print(name, json.dumps(results[name]), flush=True)
        args.out.write_text(json.dumps(results, indent=2) + "\n")
    return int(any("error" in results[name] for name in parts))


if __name__ == "__main__":
    sys.exit(main())
