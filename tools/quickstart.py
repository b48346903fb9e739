"""The second half of `make run`: train the quick recipe, or the toy one if there is no data."""

import sys

from transformer.cli import main
from transformer.data.corpora.download import DownloadError
from transformer.data.corpora.multi30k import SPLITS, multi30k


def choose_recipe() -> str:
    try:
        for split in SPLITS:
            multi30k(split)
    except DownloadError as error:
        print(f"Multi30k can be neither found nor downloaded.\n{error}", file=sys.stderr)
        print("Training the recipe `toy`, on synthetic text, instead.", file=sys.stderr)
        return "toy"
    return "multi30k-quick"


if __name__ == "__main__":
    recipe = choose_recipe()
    sys.exit(main(["train", recipe, "--out", f"runs/{recipe}"]))
