"""The training loop: updates, with reports, validation and checkpoints between them."""

import math
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

import torch
from torch import Tensor

from transformer.data.batching import Batcher
from transformer.errors import InputError, Interrupted
from transformer.recipes.schema import Recipe
from transformer.runs.checkpoints import Checkpoints
from transformer.runs.metrics import Metrics
from transformer.runs.progress import Progress
from transformer.runs.stopping import Health, deferred_signals
from transformer.training.parallel import ParallelTrainer
from transformer.training.prefetch import updates


class Report(NamedTuple):
    """What a callback is given, whenever a run has logged, validated or saved."""

    step: int
    metrics: dict[str, float]  # as in metrics.jsonl
    saved: bool  # whether this step's checkpoint has been written


@dataclass
class Loop:
    """Carries a run from its newest checkpoint to its last step. Only rank 0 writes."""

    recipe: Recipe
    trainer: ParallelTrainer
    batcher: Batcher
    checkpoints: Checkpoints
    metrics: Metrics
    validate: Callable[[], dict[str, float]]
    check_up: Callable[[int, dict[str, float]], str]
    vocabulary_hash: str
    callbacks: Sequence[Callable[[Report], object]] = ()
    step: int = 0
    seconds: float = 0.0
    rate_scale: float = 1.0  # as last recorded
    save_owed: bool = False  # put off, because the newest loss looked wrong
    health: Health = field(default_factory=Health)

    def state(self) -> dict[str, Any]:
        """All that a run must remember. Batches and dropout follow from the step."""
        return {
            "step": self.step,
            "seconds": self.seconds,
            "rate_scale": self.rate_scale,
            "health": asdict(self.health),
            "vocabulary_hash": self.vocabulary_hash,
            "weights": self.trainer.objective.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self.trainer.optimizers],
            "scaler": self.trainer.scaler.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        if state["vocabulary_hash"] != self.vocabulary_hash:
            raise InputError(
                "The prepared data has another vocabulary than the checkpoint was trained with. "
                "Restore the run's data folder, or train into another folder."
            )
        self.step, self.seconds = state["step"], state["seconds"]
        self.rate_scale, self.health = state["rate_scale"], Health(**state["health"])
        self.trainer.objective.load_state_dict(state["weights"])
        for optimizer, saved in zip(self.trainer.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        if state["scaler"]:  # empty unless that invocation used float16
            self.trainer.scaler.load_state_dict(state["scaler"])

    def run(self, quiet: bool) -> None:
        steps, ranks = self.recipe.training.steps, self.trainer.ranks
        progress = Progress(self.step, steps, self.seconds, quiet or self.step == steps)
        coming = updates(self.batcher, range(self.step + 1, steps + 1), ranks.device)
        losses: list[Tensor] = []  # left on the device until a report, so no step waits for it
        norms: list[Tensor] = []
        check_up_at = time.monotonic() + self.recipe.machine.check_up_after
        with closing(progress.bar), closing(coming), deferred_signals() as signals:
            for batches in coming:
                self.step += 1
                losses.append(self.trainer.update(self.step, batches))
                norms.append(self.trainer.gradient_norm)
                progress.count(sum(batch.tokens for batch in batches))
                # All ranks must stop, or pause, at the same step.
                stopping, check_up = ranks.sum([len(signals), time.monotonic() >= check_up_at])
                if tasks := self.tasks_due(bool(stopping), bool(check_up)):
                    whole_losses = ranks.sum(torch.stack(losses).tolist())
                    self.pause(tasks, whole_losses, torch.stack(norms).tolist(), progress)
                    losses, norms = [], []
                    check_up_at = math.inf if check_up else check_up_at
                if stopping and not self.save_owed:
                    message = f"Stopped. Saved step {self.step:,}: run the same command to go on."
                    raise Interrupted(message, signals[0] if signals else signal.SIGTERM)

    def tasks_due(self, stopping: bool, check_up: bool) -> set[str]:
        training, machine, step = self.recipe.training, self.recipe.machine, self.step
        last = step == training.steps
        due = {
            "log": step % machine.log_every == 0 or step == 1,
            "validate": (step % machine.validate_every == 0 or last) and not stopping,
            "check up": check_up and not (stopping or last),
            "keep weights": training.average > 1 and step % training.average_every == 0,
            "save": step % machine.save_every == 0 or last or stopping or self.save_owed,
        }
        return {task for task, is_due in due.items() if is_due}

    def pause(
        self, tasks: set[str], losses: list[float], norms: list[float], progress: Progress
    ) -> None:
        """Check the run's health before anything is written, then let rank 0 do the tasks."""
        max_rise, ranks = self.recipe.machine.max_loss_rise, self.trainer.ranks
        weights = torch.stack([w.isfinite().all() for w in self.trainer.objective.parameters()])
        may_overflow = self.trainer.scaler.is_enabled()
        if self.health.has_diverged(losses, max_rise, may_overflow) or not weights.all():
            saved = ranks.on_rank_zero(self.checkpoints.steps)
            raise InputError(
                f"Training diverged by step {self.step:,}.\nTo go on from "
                f"{f'the checkpoint of step {saved[-1]:,}' if saved else 'the start'} at a lower "
                f"rate, add --set optimizer.rate_scale={self.recipe.optimizer.rate_scale / 2:g}"
            )
        # What may be the start of a divergence must not push out a good checkpoint. Within a few
        # updates, either the loss is back or the run has diverged.
        suspect = self.health.is_suspect(max_rise) and self.step < self.recipe.training.steps
        self.save_owed = suspect and "save" in tasks
        tasks = tasks - {"save"} if suspect else tasks
        losses, norms = (list(filter(math.isfinite, values)) for values in (losses, norms))
        figures = progress.report(fmean(losses)) if losses else {}
        figures |= {"gradient_norm": fmean(norms)} if norms else {}
        ranks.on_rank_zero(lambda: self.write(tasks, figures, progress))
        progress.restart()

    def write(self, tasks: set[str], figures: dict[str, float], progress: Progress) -> None:
        if self.rate_scale != self.recipe.optimizer.rate_scale:
            self.rate_scale = self.recipe.optimizer.rate_scale
            self.metrics.write(self.metrics.resumed_at + 1, rate_scale=self.rate_scale)
        if self.trainer.scaler.is_enabled():
            figures = figures | {"loss_scale": self.trainer.scaler.get_scale()}
        figures = figures | {"rate": self.trainer.schedule(self.step)}
        self.metrics.write(self.step, **figures)
        if "keep weights" in tasks:
            self.checkpoints.save_weights(self.step, self.trainer.objective.state_dict())
        if "save" in tasks:
            self.seconds = progress.seconds
            self.checkpoints.save(self.state())
        if tasks & {"validate", "check up"}:  # last, so that a failure here costs no checkpoint
            scores = self.validate()
            progress.say(f"Step {self.step:,}: {summarise(scores)}")
            if "validate" in tasks:  # the check-up's step depends on the clock, so it is not kept
                self.metrics.write(self.step, **scores)
                figures |= scores
        if "check up" in tasks and "loss" in figures and not progress.bar.disable:
            progress.say(self.check_up(self.step, figures))
        for callback in self.callbacks:
            callback(Report(self.step, figures, "save" in tasks))


def summarise(scores: dict[str, float]) -> str:
    bleu = f", greedy BLEU {scores['valid_bleu']:.1f}" if "valid_bleu" in scores else ""
    return f"validation perplexity {scores['valid_perplexity']:.2f}{bleu}"
