"""Train a recipe and keep its results for the book.

    python -m experiments.record NAME RECIPE --out DIR [any other flag of `transformer train`]

writes transformer/results/NAME.json. Run again on the finished DIR, it renews only the scores,
after a change to the search, or once `evaluation.test` is switched back on.
"""

import argparse
import json
import os
import platform
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import torch

from transformer import Translator
from transformer.recipes.reading import load_recipe
from transformer.results import FOLDER
from transformer.runs.metrics import read_metrics


def hardware() -> str:
    if torch.cuda.is_available():
        return torch.cuda.get_device_name()
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{name[1] if name else platform.processor()}, {os.cpu_count()} cores"


def provenance() -> dict[str, Any]:
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], text=True).strip()
    return {"hardware": hardware(), "torch": torch.__version__, "commit": commit}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("name")
    parser.add_argument("--out", type=Path, required=True)
    args, rest = parser.parse_known_args()
    path, rescoring = FOLDER / f"{args.name}.json", args.out.exists()
    if rescoring and not (path.exists() and (args.out / "scores.json").exists()):
        sys.exit(f"{args.out} exists. A timed run must start in a new folder.")
    command = ["transformer", "train", *rest, "--out", args.out.as_posix()]
    result, began = {"command": shlex.join(command), **provenance()}, time.perf_counter()
    subprocess.run([sys.executable, "-m", *command], check=True)
    if rescoring:
        scoring = {"scored_by": result["command"], "scored_at_commit": result["commit"]}
        result = json.loads(path.read_bytes()) | scoring
    else:
        result |= {
            "seconds": round(time.perf_counter() - began),
            "seed": load_recipe(args.out / "recipe.toml").training.seed,
            "parameters": sum(p.numel() for p in Translator.load(args.out).model.parameters()),
            "metrics": read_metrics(args.out),
        }
    result["scores"] = json.loads((args.out / "scores.json").read_bytes())
    path.write_text(json.dumps(result, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
