"""Ending a run before its last step, and keeping the weights of its best validation."""

import logging
import math
from dataclasses import dataclass

from torch import Tensor, nn

from transformer.errors import InputError
from transformer.recipes.schema import TrainingSettings
from transformer.runs.checkpoints import BEST, Checkpoints
from transformer.runs.metrics import Metrics, read_metrics

log = logging.getLogger(__name__)


class StopTraining(Exception):
    """Raise it in a callback, and the run ends at that step: it saves and scores its model."""


@dataclass
class EarlyStopping:
    """Its memory is metrics.jsonl, so a resumed run decides as an unbroken one would."""

    settings: TrainingSettings
    objective: nn.Module
    checkpoints: Checkpoints
    metrics: Metrics

    def perplexities(self) -> dict[int, float]:
        records = read_metrics(self.metrics.folder)
        return {r["step"]: r["valid_perplexity"] for r in records if "valid_perplexity" in r}

    def lacks(self, step: int) -> bool:
        wanted = self.settings.patience or self.settings.keep_best
        return bool(wanted and step) and step not in self.perplexities()

    def record(self, step: int, scores: dict[str, float]) -> None:
        """Write a validation down. If it is the best, its weights go first."""
        lowest = min(self.perplexities().values(), default=math.inf)
        if self.settings.keep_best and scores["valid_perplexity"] < lowest:
            self.checkpoints.save_weights(step, self.objective.state_dict(), BEST)
        self.metrics.write(step, **scores)

    def is_due(self) -> bool:
        """Whether training.patience validations have passed since the best."""
        if not self.settings.patience or not (found := self.perplexities()):
            return False
        best = min(found, key=found.__getitem__)
        if due := sum(step > best for step in found) >= self.settings.patience:
            log.info(f"Stopping early: no validation has beaten that of step {best:,}.")
        return due

    def best_weights(self) -> tuple[int, dict[str, Tensor]] | None:
        """The step and the weights of the best validation whose file is whole."""
        found = self.perplexities()
        best = min(found, key=found.__getitem__, default=0)
        for step in sorted({best, *self.checkpoints.steps(BEST)}, reverse=True):
            try:
                weights = self.checkpoints.load_weights(step, BEST)
            except InputError:
                log.warning(f"{self.checkpoints.folder / BEST.format(step)} is missing or damaged.")
                continue
            log.info(f"Keeping the weights of step {step:,}, the best that the run has kept.")
            return step, weights
        log.warning("Keeping the last weights in place of the best.")
        return None
