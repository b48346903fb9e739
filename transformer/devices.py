"""Choosing where to compute."""

import logging
import os

import torch

from transformer.errors import InputError

log = logging.getLogger(__name__)


def cuda_problem() -> str | None:
    """Why CUDA cannot be used, or None if it can. A GPU that torch lists may still not run it."""
    if not torch.cuda.is_available():
        if not torch.backends.cuda.is_built():
            return f"torch {torch.__version__} is a build without CUDA"
        return f"there is no GPU, or its driver is too old for torch {torch.__version__}"
    # Each rank tries its own GPU, since the try leaves some memory in use.
    index = int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count()
    try:
        torch.ones(2, device=f"cuda:{index}").sum().item()
    except RuntimeError as error:
        return f"the GPU fails under torch {torch.__version__} ({str(error).splitlines()[0]})"
    return None


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """The named device. "auto" is CUDA if that works, and otherwise the CPU.

    Apple's MPS must be named, because its memory grows with each new shape of batch.
    """
    if name == "auto":
        if (problem := cuda_problem()) and torch.cuda.is_available():
            log.warning(f"Using the CPU, because {problem}.")
        return torch.device("cpu" if problem else "cuda")
    kind, _, index = str(name).partition(":")
    if kind == "cuda" and (problem := cuda_problem()):
        raise InputError(f"There is no device {str(name)!r} here: {problem}. Use auto or cpu.")
    counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    if not (index or "0").isdecimal() or int(index or 0) >= counts.get(kind, 0):
        present = ", ".join(kind for kind, count in counts.items() if count)
        raise InputError(f"There is no device {str(name)!r} here. Use auto or {present}.")
    return torch.device(name)
