"""The state of a run on disk: whole checkpoints to resume from, and weights alone to average."""

import io
import logging
import pickle
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from transformer.errors import InputError
from transformer.files import PARTIAL, check_version, write_atomically
from transformer.training.averaging import average_weights
from transformer.weights import load_weights, save_weights

log = logging.getLogger(__name__)

FORMAT_VERSION = 2  # for a model with parts of its own, and otherwise 1
STATE, WEIGHTS = "step-{:07d}.pt", "weights-{:07d}.safetensors"
BEST = "best-{:07d}.safetensors"  # the weights at a validation that beat all before it


class Checkpoints:
    """A run's checkpoints/ folder."""

    def __init__(self, folder: Path, keep: int = 2, average: int = 1, every: int = 1) -> None:
        self.folder, self.keep, self.average = folder, keep, average
        self.every = every  # steps between the weights that are averaged

    def steps(self, pattern: str = STATE) -> list[int]:
        """The steps that have a file of this kind, oldest first."""
        names = (path.name for path in self.folder.glob("*"))
        found = ((name, re.search(r"\d+", name)) for name in names)
        return sorted(int(n[0]) for name, n in found if n and name == pattern.format(int(n[0])))

    def save(self, state: dict[str, Any]) -> None:
        """Write a checkpoint, and only then delete what has become too old."""
        content = io.BytesIO()
        torch.save({"format_version": 2 if state.get("parts") else 1, **state}, content)
        write_atomically(self.folder / STATE.format(state["step"]), content.getbuffer())
        steps = self.steps()
        for step in steps[: -self.keep]:
            (self.folder / STATE.format(step)).unlink()
        # A run that falls back to the oldest checkpoint must still find its best and its average.
        for pattern, needed in ((WEIGHTS, self.average), (BEST, 1)):
            older = [step for step in self.steps(pattern) if step <= steps[-self.keep :][0]]
            for step in older[:-needed]:
                (self.folder / pattern.format(step)).unlink()

    def set_aside(self, first: int) -> None:
        """Keep a run from resuming at this step or later, because its weights had diverged."""
        for step in (step for step in self.steps() if step >= first):
            (path := self.folder / STATE.format(step)).replace(path.with_suffix(".diverged"))

    def forget_best_after(self, step: int) -> None:
        """That work will be done again, and may turn out otherwise."""
        for later in (later for later in self.steps(BEST) if later > step):
            (self.folder / BEST.format(later)).unlink()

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

    def save_weights(self, step: int, weights: dict[str, Tensor], pattern: str = WEIGHTS) -> None:
        save_weights(self.folder / pattern.format(step), weights)

    def load_weights(self, step: int, pattern: str = WEIGHTS) -> dict[str, Tensor]:
        return load_weights(self.folder / pattern.format(step))

    def averaged(self, step: int, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """The mean of these weights and of the last ones that were saved before `step`."""
        earlier, used = range(self.every, step, self.every), []

        def usable() -> Iterator[dict[str, Tensor]]:
            for at in earlier[max(len(earlier) - self.average + 1, 0) :]:
                try:
                    yield self.load_weights(at)
                    used.append(at)
                except InputError:
                    path = self.folder / WEIGHTS.format(at)
                    log.warning(f"{path} is missing or damaged, so the average leaves it out.")
            yield weights

        # A counter or a mask has no mean, and keeps its last value.
        floats = [name for name, weight in weights.items() if weight.is_floating_point()]
        floats = [name for name in floats if weights[name].isfinite().all()]
        mean = average_weights({name: each[name].cpu() for name in floats} for each in usable())
        if used:
            log.info(f"Averaging the weights of steps {', '.join(map(str, [*used, step]))}.")
        return weights | mean


def is_intact(path: Path) -> bool:
    """A checkpoint is a zip file with checksums, which torch.load itself does not look at."""
    content = path.read_bytes()  # outside the `try`: a disk that hiccups is no damaged file
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OverflowError):
        return False
