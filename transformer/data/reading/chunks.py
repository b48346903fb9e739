"""Handing over a stream of lines in chunks: large for speed, but never kept waiting."""

import threading
from collections.abc import Iterable, Iterator
from queue import Empty, Queue

# Enough to sort into batches of like length, in bounded memory.
LINES_AT_ONCE, CHARACTERS_AT_ONCE = 2000, 1_000_000
PATIENCE = 0.05  # seconds


def in_chunks(lines: Iterable[str | None]) -> Iterator[list[str]]:
    """Gather lines until a chunk is full, or until a None says that the next will be a while."""
    chunk, characters = list[str](), 0
    for line in lines:
        if line is not None:
            chunk.append(line)
            characters += len(line)
        is_full = len(chunk) == LINES_AT_ONCE or characters >= CHARACTERS_AT_ONCE
        if is_full or (line is None and chunk):
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def with_pauses(lines: Iterable[str]) -> Iterator[str | None]:
    """The lines, with None wherever their writer pauses. A thread reads ahead to find that out."""
    waiting = Queue[str | BaseException](LINES_AT_ONCE)

    def read() -> None:
        try:
            for line in lines:
                waiting.put(line)
            waiting.put(StopIteration())
        except Exception as error:
            waiting.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            item = waiting.get(timeout=PATIENCE)
        except Empty:
            yield None
            continue
        if isinstance(item, StopIteration):
            return
        if isinstance(item, BaseException):
            raise item
        yield item
