"""Time and space of Table 1's layers, against the length n and against the width d.

    python -m experiments.layer_costs

writes transformer/results/layer-costs.json. It uses one thread, and needs an idle machine for
under three minutes. `--shrink 8 --seconds 10 --out FILE` is a rehearsal.
"""

import argparse
import json
import shlex
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from experiments.record import provenance
from transformer.baselines.costs import activation_bytes, count_flops, pass_seconds
from transformer.baselines.layers import KINDS, new_layer
from transformer.model.fast import fused_attention
from transformer.results import FOLDER

SEED, ROUNDS, LEVEL = 0, 7, 2  # at level 2 the dilation is 9
LENGTHS = (32, 64, 128, 256, 512, 1024, 2048)
WIDTHS = (32, 64, 128, 256, 512, 1024)
RIVALS = ("self-attention", "fused self-attention", "recurrent", "fused LSTM")


class FusedLSTM(nn.Module):
    """On a CPU, PyTorch runs an LSTM's whole loop as one kernel. It has none for a GRU."""

    def __init__(self, d_model: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(d_model, d_model, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.lstm(x)[0]


def build(kind: str, d: int) -> nn.Module:
    if kind == "fused LSTM":
        return FusedLSTM(d)
    layer = new_layer(kind.removeprefix("fused "), d, LEVEL)
    if kind.startswith("fused"):
        layer.get_submodule("attention").kernel = fused_attention  # type: ignore[assignment]
    return layer


def cases(shrink: int) -> Iterator[dict[str, Any]]:
    """Vary n, vary d, and cut a fixed number of tokens into sentences of each length."""
    sweeps = {
        "n": (KINDS, [(4, n, 64) for n in LENGTHS]),
        "d": (KINDS, [(4, 64, d) for d in WIDTHS]),
        "tokens": (RIVALS, [(LENGTHS[-1] // n, n, 512) for n in LENGTHS]),
    }
    for sweep, (kinds, shapes) in sweeps.items():
        for batch, n, d in shapes:
            for kind in kinds:
                yield {
                    "sweep": sweep,
                    "kind": kind,
                    "batch": batch,
                    "n": n // shrink,
                    "d": d // shrink,
                }


def measure(shrink: int, seconds: float) -> list[dict[str, Any]]:
    """Time every case once in each round, so that a slow spell of the machine hits all alike."""
    deadline, rows, work = time.perf_counter() + seconds, list(cases(shrink)), []
    for row in rows:
        layer, x = build(row["kind"], row["d"]), torch.randn(row["batch"], row["n"], row["d"])
        if row["sweep"] != "tokens":
            row |= {"flops": count_flops(layer, x), "bytes": activation_bytes(layer, x)}
        row["seconds"] = []
        work.append((row, layer, x))
    for _ in range(ROUNDS):
        began = time.perf_counter()
        for row, layer, x in work:
            taken = pass_seconds(layer, x)
            if taken < 0.1:  # a short pass is slowed by what the case before left in the caches
                taken = pass_seconds(layer, x)
            row["seconds"].append(float(f"{taken:.3g}"))
        if 2 * time.perf_counter() - began > deadline:  # another round would not fit
            break
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shrink", type=int, choices=(1, 2, 4, 8), default=1, help="divides n, d")
    parser.add_argument("--seconds", type=float, default=160, help="no round is to end later")
    parser.add_argument("--out", type=Path, default=FOLDER / "layer-costs.json")
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(SEED)
    command = shlex.join(["python", "-m", "experiments.layer_costs", *sys.argv[1:]])
    result = {"command": command, "seed": SEED, "threads": 1, **provenance()}
    result["rows"] = measure(args.shrink, args.seconds)
    args.out.write_text(json.dumps(result) + "\n", encoding="utf-8")
    print(f"{len(result['rows'])} cases, {len(result['rows'][0]['seconds'])} rounds")


if __name__ == "__main__":
    main()
