"""Which heads does the bundled model need?

    python -m experiments.prune

Heads are switched off, alone and then cumulatively, with no further training. Orders are chosen on
a tenth of Multi30k's validation set, and scored on a separate quarter by perplexity and by
greedy BLEU. It writes transformer/results/pruning.json.
"""

import json
import math
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import Any

import torch

from experiments.record import provenance
from transformer import Translator
from transformer.data.corpora.multi30k import multi30k
from transformer.data.reading.text import Pair
from transformer.files import sha256
from transformer.heads.pruning import (
    Head,
    all_heads,
    as_batches,
    head_costs,
    loss_without,
    pruning_order,
    without_heads,
)
from transformer.results import FOLDER
from transformer.scoring import score
from transformer.translator import BUNDLED

AT_ONCE, MOST, SEEDS = 4, 24, (0, 1, 2)
BLEU_AT = (8, 16)  # fewer points, since translating takes five times as long as the loss


def sharpness(translator: Translator, pairs: list[Pair]) -> dict[Head, float]:
    """Each head's largest weight, averaged over all queries."""
    maps = [translator.attention(*pair) for pair in pairs]
    means = {
        kind: torch.cat([getattr(m, kind).amax(dim=-1) for m in maps], dim=-1).mean(dim=-1)
        for kind in ("encoder", "decoder", "cross")
    }
    heads = all_heads(translator.model)
    return {head: means[head.kind][head.layer - 1, head.number - 1].item() for head in heads}


def bleu_without(translator: Translator, pairs: list[Pair], heads: list[Head]) -> float:
    sources, references = zip(*pairs, strict=True)
    with without_heads(translator.model, heads):
        return round(score(translator.translate(sources, beam=1), references).bleu, 2)


def curves(
    measure: Callable[[list[Head]], float], orders: dict[str, list[Head]], counts: Sequence[int]
) -> dict[str, Any]:
    """A measure of the whole model, and with the first so many heads of each order off."""
    whole = measure([])
    found = {name: [whole, *(measure(order[:n]) for n in counts)] for name, order in orders.items()}
    return {"off": [0, *counts], "curves": found}


def main() -> None:
    result = {"command": "python -m experiments.prune", "seeds": SEEDS, **provenance()}
    translator, valid = Translator.load(device="cpu"), multi30k("valid")
    model, choosing, scoring = translator.model, valid[0::10], valid[1::4]  # even and odd lines
    batches, others = (as_batches(translator.vocabulary, pairs) for pairs in (choosing, scoring))
    heads, costs = all_heads(model), head_costs(model, batches)
    sharp = sharpness(translator, choosing)
    orders = {
        "measured again": pruning_order(model, batches, MOST, AT_ONCE),
        "measured once": sorted(heads, key=costs.__getitem__),
        "bluntest first": sorted(heads, key=sharp.__getitem__),
        **{f"random {seed}": Random(seed).sample(heads, len(heads)) for seed in SEEDS},
    }

    def perplexity_without(gone: list[Head]) -> float:
        return round(math.exp(loss_without(model, others, gone)), 3)

    result |= {
        "weights_sha256": sha256(BUNDLED / "model.safetensors"),
        "sentences": {"choosing": len(choosing), "scoring": len(scoring)},
        "signature": score(["a"], ["a"]).signature,
        "beam": 1,
        "heads": [
            {"head": head, "cost": round(costs[head], 4), "sharpness": round(sharp[head], 3)}
            for head in heads
        ],
        "orders": {name: order[:MOST] for name, order in orders.items()},
        "perplexity": curves(perplexity_without, orders, range(AT_ONCE, MOST + 1, AT_ONCE)),
        "bleu": curves(partial(bleu_without, translator, scoring), orders, BLEU_AT),
    }
    (FOLDER / "pruning.json").write_text(json.dumps(result) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
