"""Careful file handling: atomic writes, free space, hashes and format versions."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from transformer.errors import InputError

PARTIAL = ".partial"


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
    return Path(os.path.expanduser(name))
