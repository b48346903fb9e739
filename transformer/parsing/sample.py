"""NLTK's sample of the Penn Treebank: 3,914 trees, (C) LDC 1995, for non-commercial use."""

import zipfile
from pathlib import Path

from transformer.data.corpora.download import fetch
from transformer.errors import InputError
from transformer.files import user_path

URL = (
    "https://raw.githubusercontent.com/nltk/nltk_data/"
    "5db857e6f7df11eabb5e5665836db9ec8df07e28/packages/corpora/treebank.zip"
)
SHA256 = "9da92d76c3666cfb6cddeaed0f7e86b344cce0f0928a286d439e555f19c37399"
# Whole files go to one split: a file is an article, whose sentences resemble one another.
SPLITS = {"train": range(1, 160), "valid": range(160, 180), "test": range(180, 200)}


def unpack_sample(folder: str | Path) -> dict[str, Path]:
    """Find or download the sample, and fill the folders train, valid and test inside `folder`."""
    path = fetch("treebank/treebank.zip", URL, SHA256)
    folders = {split: user_path(folder) / split for split in SPLITS}
    try:
        with zipfile.ZipFile(path) as archive:
            for split, numbers in SPLITS.items():
                folders[split].mkdir(parents=True, exist_ok=True)
                for name in (f"wsj_{number:04}.mrg" for number in numbers):
                    (folders[split] / name).write_bytes(archive.read(f"treebank/combined/{name}"))
    except (zipfile.BadZipFile, KeyError):
        raise InputError(f"{path} is damaged, or is not NLTK's treebank.zip.") from None
    return folders
