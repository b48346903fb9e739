"""metrics.jsonl: one JSON object a line, each with its step."""

import json
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from transformer.errors import InputError
from transformer.files import explained, write_atomically

METRICS = "metrics.jsonl"


def read_metrics(folder: str | Path) -> list[dict[str, Any]]:
    """A run's records, less any line that a crash cut short."""
    path, records = Path(folder) / METRICS, []
    for line in path.read_bytes().splitlines() if path.is_file() else []:
        with suppress(ValueError):
            records.append(json.loads(line))
    return [r for r in records if isinstance(r, dict) and isinstance(r.get("step"), int)]


class Metrics:
    """Appends records to metrics.jsonl and, if asked, to TensorBoard's files."""

    def __init__(self, folder: Path, tensorboard: bool = False) -> None:
        if tensorboard and not find_spec("tensorboard"):
            raise InputError("machine.tensorboard needs TensorBoard. Run: pip install tensorboard")
        self.folder, self.tensorboard, self.resumed_at = folder, tensorboard, 0
        self.board: Any = None

    def open(self, step: int) -> None:
        """Drop the records after `step`, since that work will be done again."""
        self.resumed_at = step
        kept = [record for record in read_metrics(self.folder) if record["step"] <= step]
        write_atomically(self.folder / METRICS, "".join(json.dumps(r) + "\n" for r in kept))
        if self.tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            self.board = SummaryWriter(str(self.folder / "tensorboard"), purge_step=step + 1)

    def write(self, step: int, **values: float) -> None:
        with explained("write", path := self.folder / METRICS), open(path, "ab") as file:
            file.write(json.dumps({"step": step, **values}).encode() + b"\n")
        for name, value in values.items() if self.board else ():
            self.board.add_scalar(name, value, step)

    def close(self) -> None:
        if self.board:
            self.board.close()
