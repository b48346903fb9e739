"""How fast a device can compute, and how long a run will take on it."""

import logging
import time

import torch

from transformer.devices import cuda_problem
from transformer.recipes.schema import Recipe
from transformer.runs.limits import count_parameters

log = logging.getLogger(__name__)

CPU_EFFICIENCY = 0.6  # about the share of `peak_flops` that training reaches, by the benchmarks


def flops_per_token(recipe: Recipe) -> int:
    """Chapter 16's estimate of a forward and a backward pass, for each target token."""
    return 6 * count_parameters(recipe.model, recipe.variant)


def peak_flops(device: torch.device, dtype: torch.dtype = torch.float32) -> float:
    """The device's FLOPs a second on one large matrix product: the best of a few tries."""
    size = 1024 if device.type == "cpu" else 4096
    matrix, seconds = torch.randn(size, size, device=device, dtype=dtype), []
    for _ in range(5):
        began = time.perf_counter()
        for _ in range(repeats := 1 if device.type == "cpu" else 10):
            product = matrix @ matrix
        product[0, 0].item()  # waits until the device has finished
        seconds.append((time.perf_counter() - began) / repeats)
    return 2 * size**3 / min(seconds)


def duration(seconds: float) -> str:
    """Such as "40 minutes", "5.5 hours" or "109 days"."""
    if seconds >= 3 * 86_400:
        return f"{seconds / 86_400:,.0f} days"
    if seconds >= 2 * 3600:
        return f"{seconds / 3600:.1f} hours"
    return f"{max(seconds / 60, 2):.0f} minutes"


def warn_of_cpu(recipe: Recipe, done: int, ranks: int) -> None:
    """Say that the steps after `done` will run on a CPU, how long they will take, and why."""
    tokens = (recipe.training.steps - done) * recipe.training.batch_tokens
    rate = CPU_EFFICIENCY * ranks * peak_flops(torch.device("cpu"))
    cause = cuda_problem() if recipe.machine.device == "auto" else None
    apple = " Apple's GPU needs --set machine.device=mps." * torch.backends.mps.is_available()
    log.warning(
        f"This run is on a CPU, where it will take about "
        f"{duration(tokens * flops_per_token(recipe) / rate)} (an estimate).\n"
        f"The cause: {cause or f'machine.device is {recipe.machine.device}'}. For a GPU, see "
        f'"Which torch to install" in the manual\'s page on WMT14.{apple}'
    )
