"""The second half of `make run`: train the quick recipe, or the toy one if there is no data."""

import sys
from pathlib import Path

from transformer.cli import main
from transformer.data.corpora.download import DownloadError
from transformer.data.corpora.multi30k import SPLITS, multi30k
from transformer.runs.run_folder import RECIPE


def choose_recipe() -> str:
    try:
        for split in SPLITS:
            multi30k(split)
    except DownloadError as error:
        print(f"Multi30k can be neither found nor downloaded.\n{error}", file=sys.stderr)
        print("Training the recipe `toy`, on synthetic text, instead.", file=sys.stderr)
        return "toy"
    return "multi30k-quick"


def train_or_resume(name: str, out: Path) -> int:
    """A run that has begun keeps its own recipe, since a release may retune the built-in one."""
    begun = out / RECIPE
    return main(["train", str(begun) if begun.exists() else name, "--out", str(out)])


if __name__ == "__main__":
    recipe = choose_recipe()
    sys.exit(train_or_resume(recipe, Path("runs", recipe)))
