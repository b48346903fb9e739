"""Models other than the paper's that a recipe may ask for: its rivals, and its ablations."""

from dataclasses import dataclass
from typing import cast

from transformer.model.config import ModelConfig
from transformer.model.transformer import Transformer

ARCHITECTURES = ("transformer", "lstm", "convs2s")
ABLATIONS = ("none", "no-positions", "no-scaling", "batch-norm")


@dataclass(frozen=True)
class Variant:
    """The `[variant]` section of a recipe. The default is the paper's Transformer."""

    architecture: str = "transformer"
    kernel_size: int = 3  # k, for convs2s
    ablation: str = "none"

    def __post_init__(self) -> None:
        for name, choices in (("architecture", ARCHITECTURES), ("ablation", ABLATIONS)):
            if (value := getattr(self, name)) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        if self.architecture != "transformer" and self.ablation != "none":
            raise ValueError(f"an ablation applies to the transformer, not to {self.architecture}")
        if type(size := self.kernel_size) is not int or not 0 < size < 100 or size % 2 == 0:
            raise ValueError(f"kernel_size must be an odd number below 100, not {size!r}")


PAPER = Variant()


def new_model(config: ModelConfig, variant: Variant = PAPER) -> Transformer:
    """An untrained model. A rival has the Transformer's encode, decode, embedding and config."""
    if variant == PAPER:
        return Transformer(config)
    # Imported here, so that the paper's model depends on none of them.
    from transformer.baselines.ablations import ablate
    from transformer.baselines.convs2s import ConvS2S
    from transformer.baselines.lstm import AttentiveLSTM

    match variant.architecture:
        case "lstm":
            model = cast(Transformer, AttentiveLSTM(config))
        case "convs2s":
            model = cast(Transformer, ConvS2S(config, variant.kernel_size))
        case _:
            model = ablate(Transformer(config), variant.ablation)
    model.variant = variant  # type: ignore[assignment]
    return model


def variant_of(model: object) -> Variant:
    """What `new_model` would need, besides the config, to make this model again."""
    return getattr(model, "variant", PAPER)
