"""The progress bar, with tokens a second and time left."""

import sys
import time

from tqdm import tqdm

BAR = "{percentage:3.0f}%|{bar}| step {n_fmt}/{total_fmt}, {remaining} left{postfix}"


class Progress:
    """Counts the tokens and the time between two reports."""

    def __init__(self, step: int, steps: int, seconds: float, quiet: bool) -> None:
        # In a log file every redraw stays for good, so there the bar is drawn seldom.
        watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        self.bar = tqdm(
            total=steps,
            initial=step,
            bar_format=BAR,
            mininterval=0.2 if watched else 30,
            maxinterval=60,
            smoothing=0.05,
            disable=quiet,
        )
        self.restart()
        self.began = self.since - seconds

    @property
    def seconds(self) -> float:
        """Time in the loop, over all invocations."""
        return time.perf_counter() - self.began

    def restart(self) -> None:
        """Begin a new count, so that validating and saving do not pass for slow training."""
        self.tokens, self.since = 0, time.perf_counter()

    def count(self, tokens: int) -> None:
        self.tokens += tokens
        self.bar.update()

    def report(self, loss: float) -> dict[str, float]:
        speed = self.tokens / (time.perf_counter() - self.since)
        self.bar.set_postfix_str(f"loss {loss:.2f}, {speed:,.0f} tokens/s", refresh=False)
        return {"loss": loss, "tokens_per_second": round(speed), "seconds": round(self.seconds, 2)}

    def say(self, message: str) -> None:
        if not self.bar.disable:
            self.bar.write(message, file=sys.stderr)
