"""Remake only the decks of the built site, which takes seconds: `python -m tools.slides`."""

import sys

import yaml

from tools.slides.decks import write_decks
from tools.sync import ROOT, chapters

SITE = ROOT / "_build" / "html"


def main() -> None:
    if sys.argv[1:]:
        sys.exit(__doc__)
    if not (SITE / "_static" / "reveal").is_dir():
        sys.exit("The decks use the site's scripts and styles. Run `make book` first.")
    book = yaml.safe_load((ROOT / "_config.yml").read_text(encoding="utf-8"))["title"]
    if complaints := write_decks(chapters(), SITE, book):
        sys.exit("\n".join(complaints))
    print(f"Open {(SITE / 'slides' / 'index.html').as_uri()}")


if __name__ == "__main__":
    main()
