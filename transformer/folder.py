"""The model folder: config.json, model.safetensors and sentencepiece.model. Nothing is pickled."""

import json
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import TypeAdapter, ValidationError
from torch import Tensor

from transformer.baselines.variants import new_model, variant_of
from transformer.data.marian_vocabulary import MarianVocabulary
from transformer.data.vocabulary import Vocabulary
from transformer.errors import InputError
from transformer.files import check_version, write_atomically
from transformer.model.config import ModelConfig
from transformer.model.transformer import Transformer
from transformer.recipes.variant import PAPER, Variant

FORMAT_VERSION = 2
CONFIG, WEIGHTS, VOCABULARY = "config.json", "model.safetensors", "sentencepiece.model"
TARGET_VOCABULARY, TOKENS = "target-sentencepiece.model", "tokens.json"  # if it came from Marian


def save_weights(path: Path, weights: dict[str, Tensor], dtype: torch.dtype | None = None) -> None:
    tensors = {name: w.detach().to("cpu", dtype).contiguous() for name, w in weights.items()}
    write_atomically(path, safetensors.torch.save(tensors))


def load_weights(path: Path) -> dict[str, Tensor]:
    try:
        # Read, not mapped: a file that is replaced later must not change a loaded model.
        return safetensors.torch.load(path.read_bytes())
    except (OSError, safetensors.SafetensorError) as error:
        raise damaged(path, error) from None


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged: {cause}.\nRestore it from a copy, or train again.")


def read_json(path: Path, kind: Any) -> Any:
    """A file's JSON, which must have this type, such as `list[str]`."""
    try:
        return TypeAdapter(kind).validate_python(json.loads(path.read_bytes()), strict=True)
    except (OSError, ValueError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise damaged(path, cause) from None


def foreign_kind(folder: Path) -> str | None:
    """What a folder's config.json says that it is, if another library wrote it."""
    with suppress(InputError):
        if "format_version" not in (saved := read_json(folder / CONFIG, dict)):
            return "CTranslate2" if (folder / "model.bin").is_file() else saved.get("model_type")
    return None


def save_model(
    folder: Path,
    model: Transformer,
    vocabulary: Vocabulary,
    max_length: int,
    dtype: torch.dtype | None = None,
) -> None:
    if kind := foreign_kind(folder):
        raise InputError(f"{folder} holds a {kind} model, which would be lost. Name another.")
    config = {"format_version": 1, "model": asdict(model.config)}  # the oldest that can hold it
    if (variant := variant_of(model)) != PAPER:
        config |= {"format_version": 2, "variant": asdict(variant)}
    if isinstance(vocabulary, MarianVocabulary):
        config |= {"format_version": 2, "vocabulary": "marian"}
        write_atomically(folder / TARGET_VOCABULARY, vocabulary.target.model)
        write_atomically(folder / TOKENS, json.dumps(vocabulary.tokens, ensure_ascii=False))
    save_weights(folder / WEIGHTS, model.state_dict(), dtype)
    write_atomically(folder / VOCABULARY, vocabulary.model)
    # Last, since it is what marks a folder as a model.
    write_atomically(
        folder / CONFIG, json.dumps(config | {"max_length": max_length}, indent=2) + "\n"
    )


def read_config(path: Path) -> tuple[ModelConfig, int, Variant]:
    saved = read_json(path, dict)
    try:
        check_version(path, saved["format_version"], FORMAT_VERSION)
        if type(max_length := saved["max_length"]) is not int or max_length < 1:
            raise ValueError(f"max_length is {max_length!r}")
        return ModelConfig(**saved["model"]), max_length, Variant(**saved.get("variant", {}))
    except InputError:
        raise
    except KeyError as error:
        raise damaged(path, f"it lacks the key {error}") from None
    except (ValueError, TypeError) as error:
        raise damaged(path, error) from None


def load_vocabulary(path: Path) -> Vocabulary:
    with suppress(OSError, RuntimeError, ValueError):
        if model := path.read_bytes():
            return Vocabulary(model)
    raise damaged(path, "it is not a SentencePiece model")


def folder_vocabulary(folder: Path) -> Vocabulary:
    """Our one vocabulary for both languages or, if config.json says so, Marian's kind."""
    vocabulary = load_vocabulary(folder / VOCABULARY)
    if read_json(folder / CONFIG, dict).get("vocabulary") != "marian":
        return vocabulary
    target = load_vocabulary(folder / TARGET_VOCABULARY)
    return MarianVocabulary(vocabulary.model, read_json(folder / TOKENS, list[str]), target.model)


def build_model(
    config: ModelConfig, weights: dict[str, Tensor], path: Path, variant: Variant = PAPER
) -> Transformer:
    """A model that holds these weights, which must be the very ones that `config` calls for."""
    # A layer has several tensors, so these caps change no model that could match.
    layers, decoder_layers = (
        n and min(n, len(weights)) for n in (config.layers, config.decoder_layers)
    )
    try:
        with torch.device("meta"):  # shapes alone: no memory is spent on a config that lies
            capped = replace(config, layers=layers or 1, decoder_layers=decoder_layers)
            model = new_model(capped, variant)
    except (RuntimeError, TypeError):
        raise damaged(path.with_name(CONFIG), "its sizes are impossibly large") from None
    wanted = {name: tuple(tensor.shape) for name, tensor in model.state_dict().items()}
    found = {name: tuple(tensor.shape) for name, tensor in weights.items()}
    for name in wanted | found:
        if wanted.get(name) != found.get(name):
            sizes = (
                f"{found.get(name, 'absent')}, where {CONFIG} has it {wanted.get(name, 'absent')}"
            )
            raise damaged(path, f"{name} is {sizes}")
        if not weights[name].isfinite().all():
            raise damaged(path, f"{name} holds NaN or infinity")
    model.load_state_dict({name: tensor.float() for name, tensor in weights.items()}, assign=True)
    return model


def load_model(folder: Path) -> tuple[Transformer, Vocabulary, int]:
    """The model in float32, its vocabulary, and the longest source that it takes in one piece."""
    if missing := [name for name in (CONFIG, WEIGHTS, VOCABULARY) if not (folder / name).is_file()]:
        raise InputError(
            f"{folder} is not a whole model: it lacks {', '.join(missing)}.\n"
            "If its training was cut short, run the same train command again."
        )
    config, max_length, variant = read_config(folder / CONFIG)
    vocabulary = folder_vocabulary(folder)
    if len(vocabulary) != config.vocab_size:
        cause = f"it has {len(vocabulary)} tokens, where {CONFIG} has {config.vocab_size}"
        raise damaged(folder / (TOKENS if hasattr(vocabulary, "tokens") else VOCABULARY), cause)
    weights = load_weights(folder / WEIGHTS)
    return build_model(config, weights, folder / WEIGHTS, variant), vocabulary, max_length
