"""Finding a corpus file: in $TRANSFORMER_DATA, in the cache, or by a checked download."""

import os
import sys
from pathlib import Path

from transformer.errors import InputError

TIMEOUT = (4, 20)  # seconds to connect, and to wait for more bytes


class DownloadError(InputError):
    """A corpus file is neither on this machine nor within reach."""


def cache_folder() -> Path:
    """$TRANSFORMER_CACHE, or the place where this system keeps a user's caches."""
    import pooch

    return Path(os.environ.get("TRANSFORMER_CACHE") or pooch.os_cache("transformer-book"))


def find_local(name: str) -> Path | None:
    """The user's own copy of a file under $TRANSFORMER_DATA, gzipped or unpacked."""
    root = os.environ.get("TRANSFORMER_DATA")
    copies = [Path(root, name), Path(root, name.removesuffix(".gz"))] if root else []
    return next((path for path in copies if path.is_file()), None)


def fetch(name: str, url: str, sha256: str) -> Path:
    """The path of the file called `name`, such as "multi30k/val.en.gz"."""
    if local := find_local(name):
        return local
    import pooch

    if mirror := os.environ.get("TRANSFORMER_MIRROR"):
        url = f"{mirror.rstrip('/')}/{name}"
    path = cache_folder() / name
    pooch.get_logger().setLevel("WARNING")
    download = pooch.HTTPDownloader(timeout=TIMEOUT, progressbar=sys.stderr.isatty())
    try:
        # pooch checks a cached copy's hash too, and moves a download in only once it matches.
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, downloader=download)
    except (OSError, ValueError) as error:
        raise DownloadError(
            f"Cannot download {url}: {reason(error)}.\n"
            f"Fetch it by hand and save it as {path}, or set TRANSFORMER_MIRROR."
        ) from None
    return path


def reason(error: Exception) -> str:
    """A few words in place of the paragraph that an HTTP library raises."""
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    if "does not match the known hash" in str(error):
        return "what arrived is not the expected file (wrong SHA-256)"
    if isinstance(error, ValueError):
        return str(error).partition("\n")[0]
    return getattr(error, "strerror", None) or "the connection failed or broke off"
