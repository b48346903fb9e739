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
from transformer.own_model import Parts, check_parts
from transformer.recipes.schema import Recipe
from transformer.runs.checkpoints import Checkpoints
from transformer.runs.early_stopping import EarlyStopping, StopTraining
from transformer.runs.metrics import Metrics
from transformer.runs.progress import Progress
from transformer.runs.stopping import Health, deferred_signals
from transformer.training.parallel import ParallelTrainer
from transformer.training.prefetch import updates
from transformer.weights import misfit

HIGHEST_RATE = 5e-3  # of any built-in recipe. After a divergence, the advice is never above it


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
    early_stopping: EarlyStopping
    callbacks: Sequence[Callable[[Report], object]] = ()
    parts: Parts = field(default_factory=dict)  # the model's own
    step: int = 0
    seconds: float = 0.0
    rate_scale: float = 1.0  # as last recorded
    save_owed: bool = False  # put off, because the newest loss looked wrong
    ruined_at: int | None = None  # since this step, the weights are worse than untrained ones
    health: Health = field(default_factory=Health)

    def state(self) -> dict[str, Any]:
        """All that a run must remember. Batches and dropout follow from the step."""
        return {
            "step": self.step,
            "seconds": self.seconds,
            "rate_scale": self.rate_scale,
            "health": asdict(self.health),
            "vocabulary_hash": self.vocabulary_hash,
            "parts": self.parts,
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
        check_parts(state.get("parts", {}), self.parts, self.metrics.folder)
        if cause := misfit(self.trainer.objective, state["weights"], "your model"):
            raise InputError(f"The checkpoint of step {state['step']:,} does not fit: {cause}.")
        self.step, self.seconds = state["step"], state["seconds"]
        self.rate_scale, self.health = state["rate_scale"], Health(**state["health"])
        self.trainer.objective.load_state_dict(state["weights"])
        for optimizer, saved in zip(self.trainer.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        if state["scaler"]:  # empty unless that invocation used float16
            self.trainer.scaler.load_state_dict(state["scaler"])

    def run(self, quiet: bool) -> None:
        steps, ranks = self.recipe.training.steps, self.trainer.ranks
        if ranks.on_rank_zero(self.has_stopped_early):
            return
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
                    if self.pause(tasks, whole_losses, torch.stack(norms).tolist(), progress):
                        return
                    losses, norms = [], []
                    check_up_at = math.inf if check_up else check_up_at
                if stopping and not self.save_owed:
                    message = f"Stopped. Saved step {self.step:,}: run the same command to go on."
                    raise Interrupted(message, signals[0] if signals else signal.SIGTERM)

    def has_stopped_early(self) -> bool:
        """Whether a resumed run has no patience left. A validation that it missed is made up."""
        self.checkpoints.forget_best_after(self.step)
        if "validate" in self.tasks_due(False, False) and self.early_stopping.lacks(self.step):
            self.early_stopping.record(self.step, self.validate())
        return self.early_stopping.is_due()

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
    ) -> bool:
        """Check the run's health, then let rank 0 do the tasks. True if the run is to end here."""
        max_rise, ranks = self.recipe.machine.max_loss_rise, self.trainer.ranks
        if self.step == len(losses):  # they begin with the loss of the untrained weights
            self.health.start = max(math.log(self.recipe.model.vocab_size), losses[0])
        for step, loss in enumerate(losses, self.step - len(losses)):  # that step's weights gave it
            is_sound = loss <= self.health.ceiling(max_rise)
            self.ruined_at = None if is_sound else self.ruined_at or step
        weights = torch.stack([w.isfinite().all() for w in self.trainer.objective.parameters()])
        may_overflow = self.trainer.scaler.is_enabled()
        if self.health.has_diverged(losses, max_rise, may_overflow) or not weights.all():
            raise InputError(ranks.on_rank_zero(self.after_divergence))
        # What may be the start of a divergence must not push out a good checkpoint. Within a few
        # updates, either the loss is back or the run has diverged.
        suspect = self.health.is_suspect(max_rise) and self.step < self.recipe.training.steps
        self.save_owed = suspect and "save" in tasks
        tasks = tasks - {"save"} if suspect else tasks
        losses, norms = (list(filter(math.isfinite, values)) for values in (losses, norms))
        figures = progress.report(fmean(losses)) if losses else {}
        figures |= {"gradient_norm": fmean(norms)} if norms else {}
        stop = ranks.on_rank_zero(lambda: self.write(tasks, figures, progress))
        progress.restart()
        return stop

    def after_divergence(self) -> str:
        """Set aside any checkpoint that had already diverged, and say how to go on."""
        if self.ruined_at is not None:
            self.checkpoints.set_aside(self.ruined_at)
        saved, optimizer = self.checkpoints.steps(), self.recipe.optimizer
        peak = self.trainer.schedule(max(optimizer.warmup, 1))
        scale = optimizer.rate_scale * min(0.5, HIGHEST_RATE / peak)
        return (
            f"Training diverged by step {self.step:,}.\nTo go on from "
            f"{f'the checkpoint of step {saved[-1]:,}' if saved else 'the start'} at a lower "
            f"rate, add --set optimizer.rate_scale={scale:.3g}"
        )

    def write(self, tasks: set[str], figures: dict[str, float], progress: Progress) -> bool:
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
            self.save(progress)
        if tasks & {"validate", "check up"}:  # last, so that a failure here costs no checkpoint
            scores = self.validate()
            progress.say(f"Step {self.step:,}: {summarise(scores)}")
            if "validate" in tasks:  # the check-up's step depends on the clock, so it is not kept
                self.early_stopping.record(self.step, scores)
                figures |= scores
        if "check up" in tasks and "loss" in figures and not progress.bar.disable:
            progress.say(self.check_up(self.step, figures))
        stop = "validate" in tasks and self.early_stopping.is_due()
        for callback in self.callbacks:
            try:
                callback(Report(self.step, figures, "save" in tasks))
            except StopTraining:
                stop = True
        if stop and "save" not in tasks:
            self.save(progress)
        if stop and "validate" not in tasks:
            self.early_stopping.record(self.step, self.validate())
        return stop

    def save(self, progress: Progress) -> None:
        self.seconds = progress.seconds
        self.checkpoints.save(self.state())


def summarise(scores: dict[str, float]) -> str:
    bleu = f", greedy BLEU {scores['valid_bleu']:.1f}" if "valid_bleu" in scores else ""
    return f"validation perplexity {scores['valid_perplexity']:.2f}{bleu}"
