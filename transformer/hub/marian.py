"""Read a Marian folder of Hugging Face's, such as OPUS-MT's, into our own classes."""

import math
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from transformer.data.marian_vocabulary import MarianVocabulary
from transformer.data.tokens import END, PAD, START, UNKNOWN
from transformer.data.vocabulary import Vocabulary, load_vocabulary
from transformer.errors import InputError
from transformer.files import damaged, read_json
from transformer.folder import CONFIG, VOCABULARY, WEIGHTS
from transformer.hub.marian_layout import (
    NEVER,
    NORM_EPS,
    OUTPUT_BIAS,
    SHARED,
    our_name,
    reorder,
    sines_first,
)
from transformer.model.config import ModelConfig
from transformer.model.positions import sinusoids
from transformer.model.transformer import Transformer
from transformer.weights import build_model, load_weights

OLD_WEIGHTS, TOKENIZER = "pytorch_model.bin", "tokenizer_config.json"
PIECES = ("source.spm", "target.spm", "vocab.json")
STACKS = ("encoder", "decoder")
TIED = (SHARED, "lm_head.weight", *(f"model.{stack}.embed_tokens.weight" for stack in STACKS))
TABLES = tuple(f"model.{stack}.embed_positions.weight" for stack in STACKS)
ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "swish": "swish", "silu": "swish"}
# The only value that our model can follow, which is also what an absent key means.
FIXED = {
    "share_encoder_decoder_embeddings": True,
    "tie_word_embeddings": True,
    "normalize_before": False,
    "normalize_embedding": False,
    "add_final_layer_norm": False,
}
# What transformers takes a key to be when config.json leaves it out.
DEFAULTS = {
    "vocab_size": 58101,
    "d_model": 1024,
    **{f"{stack}_layers": 12 for stack in STACKS},
    **{f"{stack}_attention_heads": 16 for stack in STACKS},
    **{f"{stack}_ffn_dim": 4096 for stack in STACKS},
    "max_position_embeddings": 1024,
    "activation_function": "gelu",
    "scale_embedding": False,
    "dropout": 0.1,
    "attention_dropout": 0.0,
    "pad_token_id": 58100,
    "decoder_start_token_id": 58100,
    "eos_token_id": 0,
}
SPECIAL = ("pad_token_id", "decoder_start_token_id", "eos_token_id")


def unlike_ours(path: Path, cause: str) -> InputError:
    return InputError(f"{path} cannot be loaded: our model cannot express {cause}.")


def read_settings(path: Path) -> tuple[dict[str, Any], ModelConfig]:
    """Marian's settings, and ours for a model of that shape."""
    saved = DEFAULTS | FIXED | read_json(path, dict)
    for key, value in FIXED.items():
        if saved[key] != value:
            raise unlike_ours(path, f"{key} = {saved[key]}")
    for key in ("attention_heads", "ffn_dim"):
        if (one := saved[f"encoder_{key}"]) != (other := saved[f"decoder_{key}"]):
            raise unlike_ours(path, f"encoder_{key} = {one} with decoder_{key} = {other}")
    if (activation := str(saved["activation_function"])) not in ACTIVATIONS:
        raise unlike_ours(path, f"activation_function = {activation}")
    try:
        config = ModelConfig(
            vocab_size=saved["vocab_size"],
            layers=saved["encoder_layers"],
            decoder_layers=saved["decoder_layers"],
            d_model=saved["d_model"],
            d_ff=saved["encoder_ffn_dim"],
            heads=saved["encoder_attention_heads"],
            dropout=saved["dropout"],
            attention_dropout=saved["attention_dropout"],
            max_positions=saved["max_position_embeddings"],
            activation=ACTIVATIONS[activation],
            norm_eps=NORM_EPS,
            attention_bias=True,
            output_bias=True,
        )
    except (ValueError, TypeError) as error:
        raise damaged(path, error) from None
    for key in SPECIAL:
        if type(saved[key]) is not int or not 0 <= saved[key] < config.vocab_size:
            raise unlike_ours(path, f"{key} = {saved[key]} among {config.vocab_size} tokens")
    return saved, config


def read_vocabulary(folder: Path, saved: dict[str, Any]) -> tuple[Vocabulary, list[int]]:
    """The vocabulary, and for each of its ids the row that Marian keeps that token in."""
    size, (pad, start, end) = saved["vocab_size"], (saved[key] for key in SPECIAL)
    if (pad, start, end) == (PAD, START, END) and not (folder / PIECES[0]).exists():  # our export
        if not (folder / VOCABULARY).is_file():  # transformers does not save it again
            raise InputError(f"{folder} lacks {VOCABULARY}. Copy it from the first export.")
        if len(ours := load_vocabulary(folder / VOCABULARY)) != size:
            raise damaged(folder / VOCABULARY, f"it does not have {CONFIG}'s {size} tokens")
        return ours, list(range(size))
    if missing := [name for name in PIECES if not (folder / name).is_file()]:
        raise InputError(f"{folder} is not a whole Marian model: it lacks {', '.join(missing)}.")
    options = read_json(folder / TOKENIZER, dict) if (folder / TOKENIZER).is_file() else {}
    if options.get("separate_vocabs"):
        raise unlike_ours(folder / TOKENIZER, "separate_vocabs = True")
    ids = read_json(path := folder / "vocab.json", dict[str, int])
    if "<unk>" not in ids or any(not 0 <= i < size for i in ids.values()):
        raise damaged(path, f"it must hold <unk>, and only ids below {CONFIG}'s {size}")
    special = {PAD: pad, UNKNOWN: ids["<unk>"], START: start, END: end}
    rest, names = sorted(set(range(size)) - {*special.values()}), {i: t for t, i in ids.items()}
    tokens = ["<pad>", "<unk>", "<s>", "</s>", *(names.get(i, "") for i in rest)]
    source, target = (load_vocabulary(folder / name).model for name in PIECES[:2])
    return MarianVocabulary(source, tokens, target), [*special.values(), *rest]


def read_weights(path: Path) -> dict[str, Tensor]:
    if path.name == WEIGHTS:
        return load_weights(path)
    with suppress(Exception):  # a broken archive can fail in almost any way
        weights = torch.load(path, map_location="cpu", weights_only=True)
        if all(isinstance(n, str) and isinstance(w, Tensor) for n, w in weights.items()):
            return dict(weights)
    raise damaged(path, "it is cut short, or holds more than tensors, which are all that is read")


def take_one(weights: dict[str, Tensor], names: tuple[str, ...], path: Path) -> Tensor | None:
    """Remove a tensor that may be stored under several names. Our model has it once."""
    found = {name: weights.pop(name).float() for name in names if name in weights}
    for one, other in pairwise(found):
        if not torch.equal(found[one], found[other]):
            raise unlike_ours(path, f"{other} unlike {one}")
    return next(iter(found.values()), None)


def take_positions(weights: dict[str, Tensor], config: ModelConfig, path: Path) -> Tensor | None:
    """Remove the tables of positions that older files hold. Returns one if it is not sinusoids."""
    if not weights.keys() & set(TABLES):
        return None
    for name in weights.keys() & set(TABLES):
        if weights[name].shape != (config.max_positions, config.d_model):
            raise damaged(path, f"{name} is {tuple(weights[name].shape)}, unlike {CONFIG}")
    waves = sinusoids(torch.arange(config.max_positions), config.d_model)
    waves = waves[:, sines_first(config.d_model)]
    tables = {name: weights.pop(name, waves).float() for name in TABLES}
    if all(torch.allclose(table, waves, atol=4e-3) for table in tables.values()):  # to 16 bits
        return None
    return take_one(tables, TABLES, path)


def take_embedding(
    weights: dict[str, Tensor], config: ModelConfig, path: Path
) -> tuple[Tensor, Tensor]:
    """Remove the tied matrix and the output's bias."""
    matrix, shape = take_one(weights, TIED, path), (config.vocab_size, config.d_model)
    if matrix is None or matrix.shape != shape:
        raise damaged(path, f"{SHARED} is not {shape}, as {CONFIG} has it")
    bias = weights.pop(OUTPUT_BIAS, torch.zeros(len(matrix))).float().flatten()
    if len(bias) != len(matrix):
        raise damaged(path, f"{OUTPUT_BIAS} is not {len(matrix)} long, as {CONFIG} has it")
    return matrix, bias.clamp(min=NEVER)


@torch.no_grad()
def undo_scale(model: Transformer) -> None:
    """Our embeddings are always scaled. Shrink them, and fold the scale into the last norm."""
    scale = math.sqrt(model.config.d_model)
    model.embedding.weight.div_(scale)
    for parameter in model.decoder.layers[-1].get_submodule("feed_forward_residual").parameters():
        parameter.mul_(scale)


def load_marian(folder: Path) -> tuple[Transformer, Vocabulary, int]:
    """What `load_model` returns, from a Marian folder."""
    saved, config = read_settings(folder / CONFIG)
    path = next(filter(Path.is_file, (folder / WEIGHTS, folder / OLD_WEIGHTS)), None)
    if path is None:
        raise InputError(f"{folder} is not a whole Marian model: no {WEIGHTS} or {OLD_WEIGHTS}.")
    weights = read_weights(path)
    matrix, bias = take_embedding(weights, config, path)
    vocabulary, rows = read_vocabulary(folder, saved)
    matrix, bias = matrix[rows], bias[rows]
    for token in (PAD, START):  # one row of Marian's may be two of ours. It must count once
        if rows[token] in rows[token + 1 : END + 1]:
            bias[token] = NEVER
    ours = {"embedding.weight": matrix, "embedding.bias": bias}
    if (table := take_positions(weights, config, path)) is not None:
        ours["positions.weight"] = table
    ours |= {our_name(name): weight for name, weight in weights.items()}
    config = replace(config, vocab_size=len(rows), learned_positions=table is not None)
    model = build_model(config, ours, path)  # checks every shape, so it comes before reordering
    order = sines_first(config.d_model).argsort()
    model.load_state_dict(reorder(model.state_dict(), order), assign=True)
    if not saved["scale_embedding"]:
        undo_scale(model)
    return model, vocabulary, max(config.max_positions - 1, 1)
