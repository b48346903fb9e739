"""Print the built site as one PDF: `python -m tools.pdf`."""

import argparse
import logging
import sys
from pathlib import Path

from playwright.sync_api import Error, sync_playwright

from tools.pdf.printing import PrintError, find_chromium, print_book
from tools.sync import ROOT


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.pdf", description=__doc__)
    parser.add_argument("--site", type=Path, default=ROOT / "_build" / "html")
    parser.add_argument("--out", type=Path, default=ROOT / "_build" / "book.pdf")
    args = parser.parse_args(arguments)
    if not (program := find_chromium()):
        sys.exit("The PDF needs Chromium or Chrome. Install one, or name it with $CHROMIUM.")
    if not (args.site / "genindex.html").is_file():
        sys.exit(f"There is no built site in {args.site}. Run `make book` first.")
    # pypdf copies a few shared objects, and then warns that it has more than it read.
    logging.getLogger("pypdf._writer").setLevel(logging.ERROR)
    try:
        args.out.parent.mkdir(parents=True, exist_ok=True)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=program)
            missing = print_book(browser, args.site, args.out)
    except Error as error:
        sys.exit(f"{program} failed: " + error.message.partition("\n")[0])
    except (PrintError, OSError) as error:
        sys.exit(str(error))
    if missing:
        print(
            f"No font here has {len(missing)} of the characters, such as {missing[:5]}, so they "
            "are printed as boxes.\nInstall Noto's CJK and emoji fonts, and print again.",
            file=sys.stderr,
        )
    print(f"The PDF is {args.out}")


if __name__ == "__main__":
    main()
