"""Careful file handling: atomic writes, free space, hashes and format versions."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from transformer.errors import InputError

PARTIAL = ".partial"
INCOMING = ".incoming"  # a whole set of files, on its way into the folder above


@contextmanager
def explained(verb: str, path: str | Path) -> Iterator[None]:
    """Report a failure of the file system as "Cannot read PATH: its cause"."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {verb} {path}: {error.strerror or error}.") from None


def write_atomically(path: Path, content: bytes | memoryview | str) -> None:
    """Afterwards `path` holds all of the new content, or still all of the old."""
    partial = path.with_name(path.name + PARTIAL)
    with explained("write", path), ExitStack() as afterwards:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(partial, "wb") as file:
            afterwards.callback(partial.unlink, missing_ok=True)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could keep the name and lose the bytes
        os.replace(partial, path)


def write_together(folder: Path, files: dict[str, bytes]) -> None:
    """Even after a kill, `newest` finds all of the new files, or still all of the old."""
    incoming, stage = folder / INCOMING, folder / (INCOMING + PARTIAL)

    def move_in(names: list[str]) -> None:
        for name in names:
            os.replace(incoming / name, folder / name)
        incoming.rmdir()

    with explained("write", folder), ExitStack() as afterwards:
        if incoming.is_dir():  # from a save that was killed
            move_in(os.listdir(incoming))
        shutil.rmtree(stage, ignore_errors=True)
        afterwards.callback(shutil.rmtree, stage, ignore_errors=True)
        for name, content in files.items():
            write_atomically(stage / name, content)
        os.replace(stage, incoming)  # from this moment the new files count
        move_in(list(files))


def newest(folder: Path, name: str) -> Path:
    """Where a file that `write_together` wrote is now."""
    return incoming if (incoming := folder / INCOMING / name).is_file() else folder / name


def check_disk(folder: Path, needed: int, purpose: str) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if (free := shutil.disk_usage(existing).free) < needed:
        raise InputError(
            f"{purpose} needs about {needed / 1e9:.2f} GB in {folder}, and {free / 1e9:.2f} GB "
            "is free. Make room, or choose another place."
        )


def sha256(path: str | Path) -> str:
    with explained("read", path), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_version(path: Path, found: object, known: int) -> None:
    if found not in range(1, known + 1):
        raise InputError(
            f"{path} has format_version {found!r}, and this release reads up to {known}. "
            "Upgrade transformer-book."
        )


def user_path(name: str | Path) -> Path:
    """A path with ~ expanded. Unlike Path.expanduser, an unknown ~name is left as it is."""
    if name == "":  # Path would take it for the working folder
        raise InputError("The name of a file or folder is empty. Is a shell variable unset?")
    return Path(os.path.expanduser(name))


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged: {cause}.\nRestore it from a copy, or train again.")


def read_json(path: Path, kind: Any) -> Any:
    """A file's JSON, which must have this type, such as `list[str]`."""
    from pydantic import TypeAdapter, ValidationError  # slow to import, and --help never needs it

    try:
        return TypeAdapter(kind).validate_python(json.loads(path.read_bytes()), strict=True)
    except (OSError, ValueError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise damaged(path, cause) from None
