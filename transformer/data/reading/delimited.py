"""Cutting the lines of a TSV or CSV file into cells: finding its separator and its quoting."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice

Row = tuple[int, list[str]]  # the number of its first line, and its cells

SAMPLE = 1000  # lines or rows by which a file's layout is judged
CELL_LINES = 100  # a quote mark that is still open after so many lines is a stray one
EXCEL_HINT = re.compile(r'"?sep=(.)"?[;,\t ]*', re.IGNORECASE)
QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*)"(?![^\t\n])')
OPEN_CELL = re.compile(r'(?<![^\t\n])"[^"]*(?:""[^"]*)*\Z')


def uses_quoting(lines: list[str]) -> bool:
    """Whether the quote marks in some lines of TSV are Excel's or pandas', or part of the text."""
    text = "\n".join(lines)
    quoted, bare = QUOTED_CELL.findall(text), QUOTED_CELL.sub("", text)
    if len(lines) == SAMPLE:  # the sample may end in the middle of a cell
        bare = OPEN_CELL.sub("", bare)
    if 2 * sum('""' in cell for cell in quoted) > (strays := bare.count('"')):
        return True  # only a program doubles them
    if strays or not quoted or any("\t" in cell and "\n" in cell for cell in quoted):
        return False
    # A program quotes either all text, or the cells that need it. For Excel, a comma is a need.
    need = re.compile("[\t\n]" if "," in bare else "[\t\n,]")
    return not any(map(str.isalpha, bare)) or all(map(need.search, quoted))


def unquote(lines: Iterable[str], separator: str) -> tuple[list[str], int] | None:
    """The first row's cells and how many lines it fills, or None if its quoting is broken."""
    window = (f"{line}\n" for line in islice(lines, CELL_LINES))
    reader = csv.reader(window, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are not blank. A line whose quoting is broken is cut as if it had none."""
    source, ahead = iter(lines), deque[str]()
    number, quoting = 1, None if separator == "\t" else True
    while True:
        ahead.extend(islice(source, SAMPLE - len(ahead)))
        if not ahead:
            return
        cells, used = ahead[0].split(separator), 1
        if '"' in ahead[0]:
            quoting = uses_quoting(list(ahead)) if quoting is None else quoting
            cells, used = (quoting and unquote(ahead, separator)) or (cells, used)
        if any(map(str.strip, cells)):
            yield number, cells
        number += used
        for _ in range(used):
            ahead.popleft()


def usual(widths: Iterable[int]) -> int:
    """The commonest width. Of two that are equally common, the one that comes first."""
    return max(counts := Counter(widths), key=counts.__getitem__, default=0)


def regularity(lines: list[str], separator: str) -> float:
    """The share of rows that a separator cuts as it cuts most. A title counts for little."""
    widths = [len(cells) for _, cells in split_rows(lines, separator)]
    if not (width := usual(width for width in widths if width > 1)):
        return 0.0
    fitting = widths.count(width) if separator != "\t" else sum(w > 1 for w in widths)
    title = min(widths.index(width), fitting, 10)
    return min(fitting / (len(widths) - 0.9 * title), 1.0)


def find_separator(lines: list[str], named_csv: bool) -> str | None:
    """Tab, semicolon or comma. Plain sentences hold commas too, so those must be regular."""
    if hint := EXCEL_HINT.fullmatch(lines[0]):
        return hint[1] if hint[1] not in '"\r' else None
    lines = list(dropwhile(lambda line: line.startswith("# "), lines))  # comments
    if regularity(lines, "\t") > 0.5:
        return "\t"
    share, separator = max((regularity(lines, mark), mark) for mark in ",;")  # a tie goes to ;
    return separator if share > (0.5 if named_csv else 0.9) else None


def read_rows(lines: Iterator[str], separator: str) -> Iterator[Row]:
    """A whole file's rows, without the line that tells Excel the separator."""
    first = next(lines)
    return split_rows(chain(["" if EXCEL_HINT.fullmatch(first) else first], lines), separator)
