"""Sentence pairs from one file: TSV, CSV, JSON Lines or parquet. Its content tells which."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from transformer.data.reading.columns import Column, choose, columns_of
from transformer.data.reading.delimited import SAMPLE, Row, find_separator, read_rows, usual
from transformer.data.reading.headers import count_top
from transformer.data.reading.records import Record, is_record, json_records, parquet_records
from transformer.data.reading.text import PARQUET, Pair, iter_lines, unless_utf8
from transformer.errors import InputError
from transformer.files import explained

KINDS = {"\t": "TSV", ",": "CSV", ";": "CSV with semicolons"}


@dataclass
class Layout:
    """A file as rows of cells, less whatever stands above them."""

    description: str
    names: list[str]  # one for each column, blank if there is no header
    rows: Callable[[], Iterator[Row]]


@dataclass
class Table:
    """A file with its two columns chosen."""

    path: str
    layout: Layout
    source: Column
    target: Column
    filled: int  # the cells of a usual row, up to the last one that is not blank
    dropped: Counter[str] = field(default_factory=Counter)  # by the latest whole pass

    def __str__(self) -> str:
        return (
            f"{self.path} is {self.layout.description}. The source is column {self.source} "
            f"and the target is column {self.target}; --columns chooses others."
        )

    @property
    def languages(self) -> tuple[str, str]:
        return self.source.language, self.target.language

    def pairs(self) -> Iterator[Pair]:
        names, shifted, first, repeats = self.layout.names, 0, 0, 0
        for number, cells in self.layout.rows():
            if len(cells) > len(names) and count_filled(cells) > self.filled:
                shifted, first = shifted + 1, first or number  # which cell was cut is unknown
            elif cells == names:
                repeats += 1
            else:
                cells = cells + [""] * (len(names) - len(cells))
                yield cells[self.source.index], cells[self.target.index]
        cause = f"more cells than the other rows, as on line {first:,} (a separator in the text?)"
        self.dropped.clear()
        self.dropped += Counter({cause: shifted, "the header again": repeats})


def count_filled(cells: list[str]) -> int:
    return max((at for at, cell in enumerate(cells, 1) if cell.strip()), default=0)


def check_rereadable(path: str | Path) -> None:
    if Path(path).exists() and not (Path(path).is_file() or Path(path).is_dir()):
        raise InputError(f"{path} is a pipe or device. Training reads twice, so name a file.")


def record_layout(kind: str, records: Callable[[], Iterator[Record]]) -> Layout:
    names = list({name: None for _, record in islice(records(), SAMPLE) for name in record})
    return Layout(
        kind,
        names,
        lambda: ((n, [record.get(key, "") for key in names]) for n, record in records()),
    )


def delimited_layout(
    lines: Callable[[], Iterator[str]], separator: str, wanted: Sequence[str]
) -> Layout:
    rows = list(islice(read_rows(lines(), separator), SAMPLE))
    top, has_header = count_top(rows, wanted) if rows else (0, False)
    header = rows[top - 1][1] if has_header else []
    width = usual(len(cells) for _, cells in rows[top:] if len(cells) > 1)
    if len(header) == width - 1 and all(cells[0].isdecimal() for _, cells in rows[top:]):
        header = header if header[0].lower() in ("", "id") else ["", *header]  # R's row numbers
    if separator != "\t" and has_header:  # a comma in most sentences must not make a column
        width = len(header)
    description = KINDS.get(separator, f"CSV with {separator!r}")
    description += f", with a header on line {rows[top - 1][0]}" if header else ", with no header"
    if top > has_header:
        description += f" and a title down to line {rows[top - has_header - 1][0]}"
    names = header + [""] * (width - len(header))
    return Layout(description, names, lambda: islice(read_rows(lines(), separator), top, None))


def find_layout(path: str, wanted: Sequence[str], encoding: str | None) -> Layout:
    check_rereadable(path)
    with explained("read", path), open(path, "rb") as file:
        if file.read(len(PARQUET)) == PARQUET:
            return record_layout("parquet", partial(parquet_records, path))
    lines = partial(iter_lines, path, unless_utf8(path, encoding))
    head, endings = list(islice(lines(), SAMPLE)), Path(path.lower()).suffixes[-2:]
    first = next((line for line in head if line.strip()), "")
    if is_record(first) or {".json", ".jsonl", ".ndjson"}.intersection(endings):
        return record_layout("JSON Lines", lambda: json_records(lines(), path))
    if separator := find_separator(head, ".csv" in endings):
        return delimited_layout(lines, separator, wanted)
    raise InputError(
        f"{path} is not a table: no tab, comma or semicolon cuts its lines alike.\n"
        "Put quote marks around text that holds commas. If this is one language, name two files."
    )


def open_table(
    path: str,
    columns: Sequence[str] = (),
    languages: Sequence[str] = ("", ""),
    encoding: str | None = None,
) -> Table:
    """Judge a file by its first rows. Without `columns`, those named for `languages` come first."""
    layout = find_layout(path, columns, encoding)
    rows = [cells for _, cells in islice(layout.rows(), SAMPLE)]
    if not any(map(count_filled, rows)):
        raise InputError(f"{path} holds no pairs. It is {layout.description}.")
    source, target = choose(columns_of(layout.names, rows), columns, languages, path)
    filled = min(usual(map(count_filled, rows)), len(layout.names))
    return Table(path, layout, source, target, max(filled, source.index + 1, target.index + 1))
