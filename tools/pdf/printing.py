"""Print the joined document, then give it page numbers in its contents, and bookmarks."""

import os
import shutil
import tempfile
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page
from pypdf import PdfReader, PdfWriter
from pypdf.generic import Destination, Fit, NameObject

from tools.pdf.document import Chapter, Heading, chapter, document, site_map

OLDEST_CHROMIUM = 131  # the first that prints in a page's margins
MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"


class PrintError(Exception):
    """A reason why the book cannot be printed whole."""


def find_chromium() -> str | None:
    """The program named by $CHROMIUM, or without that, any Chromium or Chrome."""
    usual = ["chromium", "google-chrome", "chromium-browser", MAC_CHROME]
    names = [os.environ["CHROMIUM"]] if os.environ.get("CHROMIUM") else usual
    return next(filter(None, map(shutil.which, names)), None)


def printed(page: Page) -> PdfReader:
    return PdfReader(BytesIO(page.pdf(prefer_css_page_size=True, print_background=True)))


def places(book: PdfReader) -> dict[str, Destination]:
    """Chromium names a destination after each id that a link points to."""
    return {name.removeprefix("/"): place for name, place in book.named_destinations.items()}


def add_bookmarks(writer: PdfWriter, book: PdfReader, chapters: list[Chapter]) -> None:
    found = places(book)

    def add(heading: Heading, parent: Any = None, is_open: bool = False) -> Any:
        place = found[heading.anchor]
        number, fit = book.get_destination_page_number(place), Fit.xyz(top=place.top)
        return writer.add_outline_item(
            title=heading.title, page_number=number, parent=parent, fit=fit, is_open=is_open
        )

    add(Heading("Contents", "contents"))
    for part, group in groupby(chapters, key=lambda each: each.part):
        members = list(group)
        above = add(Heading(part, members[0].heading.anchor), is_open=True) if part else None
        for each in members:
            parent = add(each.heading, above)
            for section in each.sections:
                add(section, parent)
    writer.page_mode = "/UseOutlines"


def bind(page: Page, chapters: list[Chapter]) -> PdfWriter:
    """Only a print tells where the pages fall, so the contents are printed again, by themselves."""
    book = printed(page)
    writer = PdfWriter(clone_from=book)
    numbers = {
        name: (book.get_destination_page_number(place) or 0) + 1
        for name, place in places(book).items()
    }
    page.evaluate("pages => numberContents(pages)", numbers)
    for old, new in zip(writer.pages, printed(page).pages, strict=False):
        for key in ("/Contents", "/Resources"):  # the old page keeps its links
            old[NameObject(key)] = new.raw_get(key).clone(writer)
    add_bookmarks(writer, book, chapters)
    return writer


def print_book(browser: Browser, site: Path, out: Path, only: list[str] | None = None) -> str:
    """Write the PDF of all pages, or `only` some. Returns the characters that no font has."""
    if int(browser.version.partition(".")[0]) < OLDEST_CHROMIUM:
        raise PrintError(f"Chromium {browser.version} is too old: {OLDEST_CHROMIUM} is needed.")
    title, parts = site_map(site)
    pages = only or list(parts)
    chapters = [chapter(site, name, parts[name], pages) for name in pages]
    with tempfile.TemporaryDirectory() as folder, browser.new_page(offline=True) as page:
        path = Path(folder, "book.html")
        path.write_text(document(site, title, chapters), encoding="utf-8")
        page.goto(path.as_uri(), timeout=0)
        report = page.evaluate("prepare()")
        if report["faults"]:
            raise PrintError("\n".join(["The book cannot be printed whole:", *report["faults"]]))
        writer = bind(page, chapters)
    writer.write(out)
    return report["noFont"]
