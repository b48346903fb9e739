"""Holding the folder of a run, without ever harming what is in it."""

import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from transformer.data.corpora.corpus import digest
from transformer.data.prepared import SUMMARY
from transformer.errors import InputError
from transformer.files import PARTIAL, check_version, write_atomically
from transformer.folder import CONFIG
from transformer.recipes.reading import build, differences, flatten, to_toml, typed
from transformer.recipes.schema import FORMAT_VERSION, Recipe
from transformer.recipes.variant import DECODER_ONLY
from transformer.runs.checkpoints import Checkpoints
from transformer.runs.metrics import METRICS

log = logging.getLogger(__name__)

RECIPE, RUN, LOCK, DATA, CHECKPOINTS = "recipe.toml", "run.json", ".lock", "data", "checkpoints"
INIT = "init"  # a copy of the model that a fine-tuning run started from
# In run.json. A run that began before vocabularies were fitted must be able to learn its own again.
FITTED = "fitted_vocabulary"
HARMLESS = {LOCK, ".DS_Store", "Thumbs.db", "desktop.ini", ".ipynb_checkpoints"}


def is_empty(folder: Path, *aside: str) -> bool:
    return all(path.name in {*HARMLESS, *aside} for path in folder.glob("*"))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes out of a folder. The system frees the lock if this one is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    # A marker file in place of a lock would outlive a lost Colab machine, and bar its successor.
    lock = FileLock(folder / LOCK, timeout=0, fallback_to_soft=False)
    with ExitStack() as held:
        try:
            held.enter_context(lock)
        except Timeout:
            raise InputError(f"Another process is working in {folder}. Stop it first.") from None
        except (NotImplementedError, OSError):  # some mounted drives have no locks
            log.warning(f"{folder} cannot be locked. Take care to run only one process in it.")
        yield


@contextmanager
def hold_folder(
    folder: Path, recipe: Recipe, in_memory: dict[str, list[str]] | None = None
) -> Iterator[None]:
    """Hold `folder` for this recipe: it must be new, empty, or the home of the same run."""
    splits = ("train", "valid", "test")
    hashes = {f"data.{split}": digest(getattr(recipe.data, split)) for split in splits}
    hashes |= in_memory or {}
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a new or empty folder.")
    record = read_record(folder)
    if not record and not is_empty(folder, RUN + PARTIAL):
        raise InputError(
            f"{folder} holds files that are not a run. Give --out a new or empty folder."
        )
    existed = folder.exists()
    with ExitStack() as afterwards, locked(folder):
        if not record:
            afterwards.callback(remove_if_never_begun, folder, existed)
        start_or_check_record(folder, recipe, hashes, read_record(folder))  # again, under the lock
        yield


def remove_if_never_begun(folder: Path, keep_folder: bool) -> None:
    """A run that was refused before its first step leaves no trace."""
    if (folder / METRICS).exists() or (folder / DATA / SUMMARY).exists():
        return
    for name in (DATA, INIT):
        shutil.rmtree(folder / name, ignore_errors=True)
    for name in (RECIPE, RUN, LOCK):
        (folder / name).unlink(missing_ok=True)
    if not keep_folder and not any(folder.iterdir()):
        folder.rmdir()


def read_record(folder: Path) -> dict[str, Any] | None:
    """What run.json says the run is. recipe.toml cannot serve, since people edit that."""
    if not (folder / RUN).is_file():
        return None
    with suppress(ValueError, KeyError, TypeError):
        record = json.loads((folder / RUN).read_bytes())
        if all(isinstance(record[key], dict) for key in ("settings", "sha256")):
            return record
    raise InputError(f"{folder / RUN} is damaged or not ours. Restore it, or use another folder.")


def start_or_check_record(
    folder: Path, recipe: Recipe, hashes: dict[str, list[str]], record: dict[str, Any] | None
) -> None:
    """Start the folder's record of its run, or check the recipe against that record."""
    trained = bool(Checkpoints(folder / CHECKPOINTS).steps())
    if not trained and (folder / CONFIG).exists():
        raise InputError(
            f"{folder} holds a finished model but no checkpoint to go on from. "
            "Train into another folder."
        )
    if record:
        check_version(folder / RUN, record.get("format_version"), FORMAT_VERSION)
        settings = record["settings"]
        if "data.separator" not in settings:  # an older run may need these to read its table again
            settings |= {key: flatten(recipe)[key] for key in ("data.header", "data.separator")}
        changes = differences(build(typed(settings, folder)), recipe)
        changes += [
            f"the {'files' if getattr(recipe.data, key[5:]) else 'pairs'} of {key} differ"
            for key in hashes
            if record["sha256"].get(key) != hashes[key]
        ]
        if not changes:
            return
        if trained:
            raise InputError(
                f"{folder} holds a different run: {'; '.join(changes)}.\n"
                f"To resume it, put that back or name {folder / RECIPE} as the recipe. "
                "For a new run, use another --out folder."
            )
        other_start = any(change.startswith("training.init") for change in changes)
        if other_start and not recipe.training.init:
            shutil.rmtree(folder / INIT, ignore_errors=True)
        shaping = ("data.", "vocabulary.", DECODER_ONLY)
        if other_start or any(word in change for word in shaping for change in changes):
            shutil.rmtree(folder / DATA, ignore_errors=True)  # nothing was learned from it
    save_recipe(folder, recipe, hashes)


def save_recipe(folder: Path, recipe: Recipe, hashes: dict[str, list[str]] | None = None) -> None:
    """Record the settings of this invocation. The files' hashes stay unless new ones are given."""
    kept = {"sha256": hashes, FITTED: True} if hashes else read_record(folder) or {}
    record = {
        "format_version": FORMAT_VERSION,
        "settings": {key: value for key, value in flatten(recipe).items() if value is not None},
        "sha256": kept["sha256"],
        FITTED: kept.get(FITTED, False),
    }
    write_atomically(folder / RUN, json.dumps(record, indent=2) + "\n")
    write_atomically(folder / RECIPE, to_toml(recipe))
