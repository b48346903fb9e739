"""The `[variant]` section of a recipe, which a model folder stores too."""

from dataclasses import dataclass

ARCHITECTURES = ("transformer", "lstm", "convs2s")
ABLATIONS = ("none", "no-positions", "no-scaling", "batch-norm")


@dataclass(frozen=True)
class Variant:
    """A baseline or an ablation. The default is the paper's Transformer."""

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
