"""What WMT14's size costs on this machine, without WMT14: `python -m benchmarks.full_size`.

It writes parquet shards in the hub's layout from the sample in $TRANSFORMER_DATA/wmt-sample, each
row a random splice of two real pairs. The text has real words and lengths, but far fewer distinct
words than the real corpus. Each measurement runs in a new process. Prints JSON. Needs a Unix.
"""

import argparse
import json
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random
from typing import Any

from transformer.data.corpora.download import find_local
from transformer.data.reading.text import Pair, iter_pairs

Figures = dict[str, Any]


def splice(first: Pair, second: Pair, share: float) -> dict[str, str]:
    """The start of one pair and the end of another."""
    sides = []
    for one, other in zip(first, second, strict=True):
        head, tail = one.split(" "), other.split(" ")
        sides.append(" ".join(head[: int(len(head) * share)] + tail[int(len(tail) * share) :]))
    return {"de": sides[1], "en": sides[0]}


def write_shards(root: Path, pairs: int) -> Figures:
    import pyarrow
    import pyarrow.parquet

    english, german = (find_local(f"wmt-sample/en-de.{side}.gz") for side in ("en", "de"))
    if not (english and german):
        sys.exit("This needs wmt-sample/en-de.en.gz and en-de.de.gz under $TRANSFORMER_DATA.")
    real, rng = list(iter_pairs(english, german)), Random(0)
    sizes = {f"train-{index:05d}-of-00003": pairs // 3 for index in range(3)}
    sizes |= {"validation-00000-of-00001": 20, "test-00000-of-00001": 20}
    (folder := root / "wmt14" / "de-en").mkdir(parents=True)
    for name, size in sizes.items():
        rows = [splice(rng.choice(real), rng.choice(real), rng.random()) for _ in range(size)]
        table = pyarrow.table({"translation": rows})
        pyarrow.parquet.write_table(table, folder / f"{name}.parquet")
    return {}


def recipe_for(root: Path, name: str, changes: Figures) -> Any:
    from transformer.recipes.reading import load_recipe

    os.environ["TRANSFORMER_DATA"] = str(root)
    machine = {"machine.device": "cpu", "machine.data_folder": str(root / "prepared")}
    return load_recipe(f"wmt14-ende-{name}", machine | changes)


def prepare(root: Path) -> Figures:
    from transformer.runs.preparation import ensure_prepared
    from transformer.runs.run_folder import hold_folder

    recipe = recipe_for(root, "base", {})
    with hold_folder(root / "preparing", recipe):
        folder = ensure_prepared(recipe, root / "preparing")
    summary = json.loads((folder / "summary.json").read_bytes())
    size = sum(path.stat().st_size for path in folder.iterdir())
    return {"kept": summary["pairs"], "dropped": summary["dropped"], "disk_gb": size / 1e9}


def updates(root: Path, name: str, steps: int) -> Figures:
    """The paper's model on updates of full size, through `train` itself."""
    began = time.time()  # before the imports, which a user waits for too
    from transformer.runs.metrics import read_metrics
    from transformer.runs.run import train

    changes = {"training.steps": steps, "machine.log_every": 1, "machine.bleu_sentences": 0}
    changes |= {"evaluation.beam": 1, "evaluation.test": False, "machine.micro_batch_tokens": 4096}
    run = root / name
    train(recipe_for(root, name, changes), run, quiet=True)
    records = [record for record in read_metrics(run) if "loss" in record]
    # recipe.toml is written last of all before the first step.
    return {"seconds_to_start": (run / "recipe.toml").stat().st_mtime - began, "steps": records}


def shuffle(pairs: int) -> Figures:
    """The batcher on a corpus of made-up lengths, across an epoch's end. No tokens are read."""
    import numpy as np

    from transformer.data.batching import Batcher
    from transformer.data.sequences import Sequences

    rng, nothing = np.random.default_rng(0), np.zeros(0, np.uint16)
    sides = [Sequences(nothing, rng.integers(1, 64, pairs, dtype=np.uint16)) for _ in range(2)]
    batcher = Batcher(sides[0], sides[1], 25_000, 8)
    return {"buckets": len(batcher.shuffle(1))}


def with_cost(work: Callable[..., Figures], *arguments: Any) -> Figures:
    began, figures = time.perf_counter(), work(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    return figures | {"seconds": round(time.perf_counter() - began, 1), "peak_gb": peak / 1e9}


def measure(work: Callable[..., Figures], *arguments: Any) -> Figures:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        figures = process.submit(with_cost, work, *arguments).result()
    print(work.__name__, figures, file=sys.stderr)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=4_500_000)
    pairs, results = parser.parse_args().pairs, {}
    with tempfile.TemporaryDirectory() as folder:
        for count in (pairs // 10, pairs):
            measure(write_shards, root := Path(folder, str(count)), count)
            results[f"prepare {count}"] = measure(prepare, root)
        results["base"] = measure(updates, root, "base", 2)
        results["big"] = measure(updates, root, "big", 1)
    results["shuffle 40836715"] = measure(shuffle, 40_836_715)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
