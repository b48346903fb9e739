"""Handing over a stream of lines in chunks: large for speed, but never kept waiting."""

import select
from collections.abc import Callable, Iterable, Iterator
from typing import IO

# Enough to sort into batches of like length, in bounded memory.
LINES_AT_ONCE, CHARACTERS_AT_ONCE = 2000, 1_000_000
PATIENCE = 0.02  # seconds


def has_more(stream: IO[str]) -> bool:
    """False if whoever writes to the stream may be waiting for an answer."""
    if stream.isatty():
        return False
    try:
        return bool(select.select([stream], [], [], PATIENCE)[0])
    except (OSError, ValueError):  # Windows cannot tell
        return True


def in_chunks(lines: Iterable[str], more: Callable[[], bool] = lambda: True) -> Iterator[list[str]]:
    chunk, characters = list[str](), 0
    for line in lines:
        chunk.append(line)
        characters += len(line)
        if len(chunk) == LINES_AT_ONCE or characters >= CHARACTERS_AT_ONCE or not more():
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
