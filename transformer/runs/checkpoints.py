"""The state of a run on disk: whole checkpoints to resume from, and weights alone to average."""

import io
import logging
import pickle
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from transformer.errors import InputError
from transformer.files import PARTIAL, check_version, write_atomically
from transformer.folder import load_weights, save_weights
from transformer.training.averaging import average_weights

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
STATE, WEIGHTS = "step-{:07d}.pt", "weights-{:07d}.safetensors"


class Checkpoints:
    """A run's checkpoints/ folder."""

    def __init__(self, folder: Path, keep: int = 2, average: int = 1) -> None:
        self.folder, self.keep, self.average = folder, keep, average

    def steps(self, pattern: str = STATE) -> list[int]:
        """The steps that have a file of this kind, oldest first."""
        names = (path.name for path in self.folder.glob("*"))
        found = ((name, re.search(r"\d+", name)) for name in names)
        return sorted(int(n[0]) for name, n in found if n and name == pattern.format(int(n[0])))

    def save(self, state: dict[str, Any]) -> None:
        """Write a checkpoint, and only then delete what has become too old."""
        content = io.BytesIO()
        torch.save({"format_version": FORMAT_VERSION, **state}, content)
        write_atomically(self.folder / STATE.format(state["step"]), content.getbuffer())
        steps = self.steps()
        for step in steps[: -self.keep]:
            (self.folder / STATE.format(step)).unlink()
        # A run that falls back to the oldest checkpoint must still find its weights to average.
        older = [step for step in self.steps(WEIGHTS) if step <= steps[-self.keep :][0]]
        for step in older[: -self.average]:
            (self.folder / WEIGHTS.format(step)).unlink()

    def newest_intact(self) -> int | None:
        """The step to resume from, or None if the run has saved none."""
        for leftover in self.folder.glob(f"*{PARTIAL}"):  # from a save that was killed
            leftover.unlink()
        damaged = []
        for step in reversed(self.steps()):
            path = self.folder / STATE.format(step)
            if not is_intact(path):
                damaged.append(path)
                continue
            for path in damaged:  # set aside, or pruning would count it as a good one
                log.warning(f"{path} is damaged. Going back to step {step:,}.")
                path.replace(path.with_suffix(".damaged"))
            return step
        if damaged:
            raise InputError(
                f"Every checkpoint in {self.folder} is damaged. "
                "Restore one, or train into another folder."
            )
        return None

    def load(self, step: int) -> dict[str, Any]:
        path = self.folder / STATE.format(step)
        try:
            state = torch.load(path, map_location="cpu", weights_only=True)
            version = state["format_version"]
        except (pickle.UnpicklingError, RuntimeError, KeyError, TypeError):
            raise InputError(f"{path} is not one of our checkpoints. Move it away.") from None
        check_version(path, version, FORMAT_VERSION)
        return state

    def save_weights(self, step: int, weights: dict[str, Tensor]) -> None:
        save_weights(self.folder / WEIGHTS.format(step), weights)

    def averaged(self, step: int, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """The mean of these weights and of the last ones that were saved before `step`."""
        earlier = [saved for saved in self.steps(WEIGHTS) if saved < step]
        chosen = earlier[max(len(earlier) - self.average + 1, 0) :]
        if chosen:
            log.info(f"Averaging the weights of steps {', '.join(map(str, [*chosen, step]))}.")
        final = {name: weight.cpu() for name, weight in weights.items()}
        return average_weights(
            final if at == step else load_weights(self.folder / WEIGHTS.format(at))
            for at in [*chosen, step]
        )


def is_intact(path: Path) -> bool:
    """A checkpoint is a zip file with checksums, which torch.load itself does not look at."""
    content = path.read_bytes()  # outside the `try`: a disk that hiccups is no damaged file
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OverflowError):
        return False
