"""Training in Colab, whose machine may vanish, with a copy of the run on Google Drive.

Drive accepts a file at once and uploads it later, and only unmounting waits for the uploads. So the
run itself works on the machine's own disk, where unmounting cannot disturb it.
"""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path

from transformer.command import execute
from transformer.files import PARTIAL
from transformer.recipes.reading import load_recipe
from transformer.runs.evaluation import describe
from transformer.runs.loop import Report
from transformer.runs.run import train
from transformer.runs.run_folder import CHECKPOINTS, LOCK, RUN

CONTENT = Path("/content")


class Backup:
    """Keeps `copy` equal to the folder `run`. `flush` waits until all writes are safe."""

    def __init__(self, run: Path, copy: Path, flush: Callable[[], None]) -> None:
        self.run, self.copy, self.flush = run, copy, flush
        self.copied: dict[Path, int] = {}  # each file's time of change when it was last copied

    def files(self) -> dict[Path, int]:
        paths = (p for p in self.run.rglob("*") if p.name != LOCK and p.suffix != PARTIAL)
        return {path: path.stat().st_mtime_ns for path in paths if path.is_file()}

    def restore(self) -> None:
        """Fetch the copy, unless this machine has the run already."""
        if self.copy.is_dir() and not self.run.exists():
            staging = self.run.with_name(self.run.name + PARTIAL)
            shutil.copytree(self.copy, staging, dirs_exist_ok=True)
            staging.rename(self.run)
            self.copied = self.files()

    def update(self) -> None:
        """Copy what is new. Delete old checkpoints only once the new ones are safe."""
        files = self.files()
        # run.json marks a folder as a run. The rest go in the order that made each safe to write.
        for path in sorted(files, key=lambda path: (path.name != RUN, files[path])):
            if self.copied.get(path) != files[path]:
                target = self.copy / path.relative_to(self.run)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, partial := target.with_name(target.name + PARTIAL))
                partial.replace(target)
        self.flush()
        self.copied = files
        if kept := {path.name for path in (self.run / CHECKPOINTS).glob("*")}:
            for path in (self.copy / CHECKPOINTS).glob("*"):
                if path.name not in kept:
                    path.unlink()


def train_with_drive(recipe: str, name: str) -> int:
    """Start or resume the run that is kept in the folder `name` of My Drive. Returns a status."""
    from google.colab import drive

    def flush() -> None:
        drive.flush_and_unmount()
        drive.mount(str(CONTENT / "drive"))

    drive.mount(str(CONTENT / "drive"))
    backup = Backup(CONTENT / "runs" / name, CONTENT / "drive" / "MyDrive" / name, flush)

    def after_saving(report: Report) -> None:
        if report.saved:
            backup.update()

    def run(_: argparse.Namespace) -> None:
        backup.restore()
        try:
            print(describe(train(load_recipe(recipe), backup.run, callbacks=[after_saving])))
        finally:
            backup.update()

    return execute(argparse.Namespace(run=run))
