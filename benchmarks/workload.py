"""What every entrant of a benchmark is given: the model's shape, and Multi30k's sentences."""

from functools import cache
from itertools import chain

import torch
from torch import nn

from transformer import ModelConfig, Transformer
from transformer.data.corpora.multi30k import multi30k
from transformer.data.sequences import Sequences
from transformer.data.vocabulary import Vocabulary

SHAPES = {
    "tiny": ModelConfig(vocab_size=4000, layers=4, d_model=128, d_ff=256, heads=4),
    "base": ModelConfig(vocab_size=37_000),
}


@cache
def vocabulary() -> Vocabulary:
    """4,000 tokens. Base gets the same sentences, and still scores all of its 37,000."""
    return Vocabulary.learn(chain.from_iterable(multi30k("train")), SHAPES["tiny"].vocab_size)


@cache
def sentences(split: str) -> tuple[Sequences, Sequences]:
    """The English and the German of a split, as token ids."""
    english, german = map(vocabulary().encode_all, zip(*multi30k(split), strict=True))
    return Sequences.from_lists(english), Sequences.from_lists(german)


def forward_flops(config: ModelConfig, source: float, target: float) -> float:
    """The multiplications and additions by weights, for that many tokens on each side.

    Padding and attention's own two products are left out, so a share of the machine's rate that
    is worked out from this errs on the low side.
    """
    with torch.device("meta"):
        model = Transformer(config)
    flops = 2 * target * model.embedding.weight.numel()
    for name, module in model.named_modules():
        if isinstance(module, nn.Linear):
            on_memory = name.endswith(("cross_attention.w_k", "cross_attention.w_v"))
            rows = source if name.startswith("encoder") or on_memory else target
            flops += 2 * rows * module.weight.numel()
    return flops
