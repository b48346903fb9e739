"""What a run is: every setting, with its default and its limits. Defaults are the paper's."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

from transformer.data.text import check_encoding
from transformer.errors import InputError
from transformer.model.config import ModelConfig
from transformer.scoring import TOKENIZERS
from transformer.variants import PAPER, Variant

FORMAT_VERSION = 1
BUNDLED, GENERAL = "bundled", "general"  # as training.init, the models that come with the package


def between(default: Any, low: float, high: float = math.inf) -> Any:
    return field(default=default, metadata={"range": (low, high)})


def one_of(*choices: str) -> Any:
    return field(default=choices[0], metadata={"choices": choices})


@dataclass(frozen=True)
class DataSettings:
    corpus: str = one_of("files", "toy", "multi30k", "wmt14")
    source: str = ""  # language codes
    target: str = ""
    train: tuple[str, ...] = ()  # one table, or a source file and a target file
    valid: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    max_length: int = between(256, 1, 10_000)
    toy_pairs: int = between(20_000, 1, 1_000_000)
    toy_max_words: int = between(18, 4, 200)
    columns: tuple[str, ...] = ()  # of a table: the source's and the target's, by name or number
    encoding: str = ""  # of the files that are not in Unicode


@dataclass(frozen=True)
class VocabularySettings:
    size: int = between(37_000, 261, 1_000_000)  # 4 special tokens and 256 bytes come first
    character_coverage: float = between(1.0, 0.98, 1.0)
    sample_pairs: int = between(500_000, 2)


@dataclass(frozen=True)
class TrainingSettings:
    steps: int = between(100_000, 1)
    batch_tokens: int = between(25_000, 1, 10_000_000)
    buckets: int = between(1, 1, 1024)
    label_smoothing: float = between(0.1, 0, 0.99)
    seed: int = between(0, 0, 2**32 - 1)
    average: int = between(1, 1)
    average_every: int = between(1500, 1)
    bpe_dropout: float = between(0.0, 0, 0.9)
    token_dropout: float = between(0.0, 0, 0.9)
    consistency: float = between(0.0, 0, 100)
    init: str = ""  # a model to start from, in place of random weights
    max_epochs: int | None = between(None, 1, 1_000_000)


@dataclass(frozen=True)
class OptimizerSettings:
    name: str = one_of("adam", "muon")
    schedule: str = one_of("paper", "linear")
    warmup: int = between(4000, 0)
    peak_rate: float | None = between(None, 1e-12, 1e6)  # that of equation 3 unless set
    rate_scale: float = between(1.0, 1e-9, 1)  # may be lowered on resuming, after a divergence
    decay_steps: int | None = between(None, 1)
    beta1: float = between(0.9, 0, 0.999999)
    beta2: float = between(0.98, 0, 0.999999)
    eps: float = between(1e-9, 1e-30, 1)
    weight_decay: float = between(0.0, 0, 10)
    clip_norm: float | None = between(None, 1e-9, 1e9)  # the paper clips nothing


@dataclass(frozen=True)
class EvaluationSettings:
    beam: int = between(4, 1, 256)
    alpha: float = between(0.6, 0, 10)
    test: bool = True  # switch off while choosing settings
    tokenize: str = one_of("auto", *TOKENIZERS)  # "auto" goes by the target language
    paper: bool = False  # also report BLEU the paper's way
    published: float | None = between(None, 0, 100)  # the paper's figure, to print beside ours


@dataclass(frozen=True)
class MachineSettings:
    """What suits a machine. These may change when a run is resumed."""

    device: str = "auto"
    precision: str = one_of("auto", "float32", "bfloat16", "float16", "float64")
    compile: bool = False
    threads: int | None = between(None, 1, 1024)
    micro_batch_tokens: int = between(4096, 1)
    packing: str = one_of("auto", "always", "never")  # "auto" packs everywhere but on a CPU
    check_up_after: float = between(300.0, 0)  # seconds
    log_every: int = between(100, 1)
    validate_every: int = between(1000, 1)
    bleu_sentences: int = between(200, 0)
    save_every: int = between(1000, 1)
    keep_checkpoints: int = between(2, 2)  # a second one, in case the newest is damaged
    max_loss_rise: float = between(2.0, 0.01)
    tensorboard: bool = False
    data_folder: str = ""  # the run's own data/ unless set


@dataclass(frozen=True)
class Recipe:
    """One attribute for each section of the TOML file."""

    data: DataSettings
    vocabulary: VocabularySettings
    model: ModelConfig  # its vocab_size follows from the vocabulary
    training: TrainingSettings
    optimizer: OptimizerSettings
    evaluation: EvaluationSettings
    machine: MachineSettings
    variant: Variant = PAPER

    def __post_init__(self) -> None:
        for section in fields(self):
            check_limits(section.name, getattr(self, section.name))
        check_data(self.data)
        if self.optimizer.schedule == "linear" and self.optimizer.decay_steps is None:
            raise InputError("The linear schedule needs optimizer.decay_steps.")
        if self.model.learned_positions and self.model.max_positions <= self.data.max_length:
            raise InputError(
                f"model.max_positions ({self.model.max_positions}) must be above "
                f"data.max_length ({self.data.max_length})."
            )


def check_limits(section: str, settings: Any) -> None:
    for key in fields(settings):
        value, name = getattr(settings, key.name), f"{section}.{key.name}"
        if (choices := key.metadata.get("choices")) and value not in choices:
            raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
        low, high = key.metadata.get("range", (None, None))
        if low is not None and value is not None and not low <= value <= high:
            allowed = f"at least {low:,}" if high == math.inf else f"between {low:,} and {high:,}"
            raise InputError(f"{name} must be {allowed}, not {value}.")


def check_data(data: DataSettings) -> None:
    counts = {split: len(getattr(data, split)) for split in ("train", "valid", "test")}
    for split, count in counts.items():
        if count > 2:
            raise InputError(
                f"data.{split} takes one table, or a source file and a target file, not {count} "
                "files. Put quote marks around a name with spaces."
            )
    if len(data.columns) not in (0, 2):
        raise InputError("--columns takes two names or numbers: the source, then the target.")
    if data.columns and 1 not in counts.values():
        raise InputError("--columns chooses from a table. Give --train one file, or leave it out.")
    if data.encoding:
        check_encoding(data.encoding)
    if data.corpus == "files" and not data.train:
        raise InputError("The recipe names no data. Add --train SRC TGT, or set data.corpus.")
    if data.corpus != "files" and data.train:
        raise InputError(f'data.train needs data.corpus = "files", not "{data.corpus}".')
    if data.corpus != "files" and data.source == data.target:
        raise InputError("data.source and data.target must name two different languages.")
