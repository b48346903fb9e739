"""The ways in which a long run ends early: a signal, divergence, or lack of memory."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import fmean

import torch

from transformer.errors import InputError

WINDOW = 20  # updates whose mean loss is watched: a single one is too noisy


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM in a list, to be acted on between updates. Ctrl-C twice is final."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    allowed = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, note) for n in (signal.SIGINT, signal.SIGTERM) if allowed}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@dataclass
class Health:
    """Watches the loss. A post-norm model that diverges often settles at a high, finite one."""

    recent: list[float] = field(default_factory=list)
    best: float = math.inf  # the lowest mean that a full window has had
    # The first loss, or that of guessing if it is higher. It serves before any window is full.
    start: float = math.inf

    def has_diverged(self, losses: list[float], max_rise: float, may_overflow: bool) -> bool:
        """Take in the newest losses. With loss scaling, a stray non-finite one was skipped."""
        for loss in losses:
            self.recent = [*self.recent, loss][-WINDOW:]
            finite = [loss for loss in self.recent if math.isfinite(loss)]
            if len(self.recent) - len(finite) > (WINDOW // 2 if may_overflow else 0):
                return True
            if finite and fmean(finite) > self.ceiling(max_rise):
                return True
            if len(self.recent) == WINDOW:
                self.best = min(self.best, fmean(finite))
                if fmean(finite) > self.best + max_rise:
                    return True
        return False

    def ceiling(self, max_rise: float) -> float:
        """Weights with a higher loss are worse than untrained ones."""
        return self.start + max(max_rise, 2.0)

    def is_suspect(self, max_rise: float) -> bool:
        """Whether the newest loss looks like the start of a divergence."""
        return not self.recent[-1] <= min(self.best + max_rise, self.ceiling(max_rise))


@contextmanager
def explained_failures(micro_batch_tokens: int) -> Iterator[None]:
    """Turn the failures that a machine setting can mend into a message that names it."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if type(error).__module__.startswith(("torch._dynamo", "torch._inductor")):
            raise InputError(
                f"torch.compile failed here: {str(error).splitlines()[0]}\n"
                "Run again with --set machine.compile=false."
            ) from None
        # Only CUDA has an exception of its own for this.
        worded = "out of memory" in str(error) or "allocate memory" in str(error)
        if not (worded or isinstance(error, torch.OutOfMemoryError | MemoryError)):
            raise
        raise InputError(
            f"Out of memory. Run again with --set machine.micro_batch_tokens="
            f"{max(micro_batch_tokens // 2, 1)}.\nThe run resumes, and its updates keep their size."
        ) from None
