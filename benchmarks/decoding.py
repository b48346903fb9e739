"""Beam search on 2 threads, in float32, beside Hugging Face's `generate` and CTranslate2.

All three get the same random weights and the same batches of Multi30k's validation sentences,
and must write exactly 25 tokens for each. CTranslate2 runs in the fastest of four set-ups.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))  # to run it from a clone

from benchmarks.race import THREADS, Figures, Work, main, race
from benchmarks.workload import SHAPES, forward_flops, sentences
from transformer import ModelConfig, Transformer
from transformer.data.batch import pad
from transformer.data.tokens import END, PAD
from transformer.decoding.fast import fast_search
from transformer.model.fast import use_fast_kernels
from transformer.weights import load_weights
from transformer.workers import parallel_map

BEAM, ALPHA, LENGTH, SENTENCES = 4, 0.6, 25, 32
BATCHES = {"tiny": 6, "base": 2}  # in a round
Ids = list[list[int]]
Search = Callable[[list[Ids]], Ids]  # some batches in, the output of each sentence out


def load(folder: Path, config: ModelConfig) -> Transformer:
    with torch.device("meta"):
        model = Transformer(config)
    model.load_state_dict(load_weights(folder / "ours.safetensors"), assign=True)
    return model.eval()


def ours(folder: Path, config: ModelConfig) -> Search:
    """What `Translator` runs, but for its limit on the length."""
    use_fast_kernels(model := load(folder, config))

    def search(batch: Ids) -> Ids:
        found = fast_search(model, pad(batch), [LENGTH - 1] * len(batch), BEAM, ALPHA)
        return [[*best.tokens, END] for [best] in found]

    return lambda batches: sum(parallel_map(search, batches, torch.device("cpu")), [])


def hugging_face(folder: Path) -> Search:
    from transformers import MarianMTModel, logging

    logging.disable_progress_bar()
    generate = partial(
        MarianMTModel.from_pretrained(folder / "marian", attn_implementation="sdpa").generate,
        num_beams=BEAM,
        length_penalty=ALPHA,
        max_new_tokens=LENGTH,
    )
    return torch.inference_mode()(
        lambda batches: [
            output[1:]  # less START
            for source in map(pad, batches)
            for output in generate(source, attention_mask=source != PAD).tolist()
        ]
    )


def ctranslate2(folder: Path, workers: int, packed: bool) -> Search:
    """Its docs advise batches side by side for throughput, and Intel's MKL with packed weights."""
    if packed:
        os.environ.update(CT2_USE_MKL="1", CT2_PACKED_GEMM="1")
    from ctranslate2 import Translator

    engine = Translator(
        str(folder / "ctranslate2"),
        compute_type="float32",
        inter_threads=workers,
        intra_threads=THREADS // workers,
    )

    def search(batches: list[Ids]) -> Ids:
        found = engine.translate_batch(
            [list(map(str, source)) for batch in batches for source in batch],
            max_batch_size=SENTENCES,
            beam_size=BEAM,
            length_penalty=ALPHA,
            max_decoding_length=LENGTH,
        )
        return [list(map(int, result.hypotheses[0])) for result in found]

    return search


def save_for_all(model: Transformer, folder: Path) -> None:
    from transformers import logging

    from benchmarks.marian import as_marian
    from transformer.interop.to_ctranslate2 import save_spec, transformer_spec

    logging.disable_progress_bar()
    save_file(model.state_dict(), folder / "ours.safetensors")
    as_marian(model).save_pretrained(folder / "marian")
    names = [str(token) for token in range(model.config.vocab_size)]  # such as "17"
    save_spec(transformer_spec(model, names, positions=256), folder / "ctranslate2")


def random_model(shape: str) -> Transformer:
    """Untrained, a model with tied embeddings repeats its last token, and so never ends early."""
    torch.manual_seed(0)
    return Transformer(SHAPES[shape])


def source_batches(shape: str) -> list[Ids]:
    """The validation set is sorted by length and cut into batches. This is an even sample."""
    english, count = sentences("valid")[0], BATCHES[shape]
    ordered = sorted(([*english[i], END] for i in range(len(english))), key=len)
    starts = [len(ordered) * (2 * i + 1) // (2 * count) - SENTENCES // 2 for i in range(count)]
    return [ordered[start : start + SENTENCES] for start in starts]


def searches(build: Callable[[], Search], batches: list[Ids]) -> Work:
    search = build()

    def work(_: int) -> int:
        lengths = [len(output) for output in search(batches)]
        if lengths != [LENGTH] * SENTENCES * len(batches):
            raise RuntimeError(f"outputs must have {LENGTH} tokens, not {set(lengths)}")
        return sum(lengths)

    return work


def flops_per_token(shape: str) -> float:
    """The first step has one row for each sentence, and every later one BEAM."""
    source = float(np.mean([len(s) for batch in source_batches(shape) for s in batch]))
    return forward_flops(SHAPES[shape], source, 1 + BEAM * (LENGTH - 1)) / LENGTH


def measure(shape: str, rounds: int) -> Figures:
    def run(builders: dict[str, Callable[[], Search]], rounds: int) -> Figures:
        batches = source_batches(shape)
        entrants = {name: partial(searches, build, batches) for name, build in builders.items()}
        return race(entrants, rounds, flops_per_token(shape))

    with tempfile.TemporaryDirectory() as name:
        save_for_all(random_model(shape), folder := Path(name))
        set_ups: dict[str, Callable[[], Search]] = {
            f"inter_threads={workers}, MKL={packed}": partial(ctranslate2, folder, workers, packed)
            for workers, packed in product((1, THREADS), (False, True))
        }
        heat = run(set_ups, max(rounds // 4, 1))
        best = max(heat, key=lambda set_up: heat[set_up]["median"])
        builders: dict[str, Callable[[], Search]] = {
            "ours": partial(ours, folder, SHAPES[shape]),
            "Marian": partial(hugging_face, folder),
            "CTranslate2": set_ups[best],
        }
        figures = run(builders, rounds)
    figures["CTranslate2"] |= {"set_up": best, "heat": {n: f["median"] for n, f in heat.items()}}
    return figures


if __name__ == "__main__":
    main(__doc__, measure, {"tiny": 7, "base": 4})
