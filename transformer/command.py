"""What the commands share: reading standard input, and turning a mistake into a message."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Iterator
from typing import NoReturn

from transformer.data.reading.chunks import in_chunks, with_pauses
from transformer.data.reading.text import decode_lines, iter_lines
from transformer.errors import InputError, Interrupted

log = logging.getLogger("transformer")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\nSee `{self.prog} --help`.\n")


def input_chunks(file: str | None, encoding: str | None = None) -> Iterator[list[str]]:
    """Lines in large chunks or, for someone who waits for each answer, one by one."""
    if file not in (None, "-"):
        yield from in_chunks(iter_lines(str(file), encoding))
    else:
        # Not sys.stdin itself: Python aborts at exit if a thread is still waiting on that.
        stream = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
        yield from in_chunks(with_pauses(decode_lines(stream, "The input", encoding)))


def check_names(args: argparse.Namespace) -> None:
    """An empty name is an unset shell variable, and must not pass for the default."""
    for flag in ("model", "init", "out", "baseline", "train", "valid", "test", "parses"):
        value = getattr(args, flag, None)
        if "" in (value if isinstance(value, list) else [value]):
            raise InputError(f"--{flag} is empty. Is a shell variable unset?")


def execute(args: argparse.Namespace) -> int:
    """Call `args.run`, and turn a user's mistake into a short message and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # UTF-8 out, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    if isinstance(sys.stderr, io.TextIOWrapper) and sys.stderr.encoding == "ascii":  # LANG=C
        sys.stderr.reconfigure(encoding="utf-8", errors="surrogateescape")
    handler, level = logging.StreamHandler(), log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        check_names(args)
        args.run(args)
        sys.stdout.flush()  # here, where a closed pipe is caught
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"transformer: {error}", file=sys.stderr)
        return 1
    except Interrupted as stop:
        print(f"transformer: {stop}", file=sys.stderr)
        return 128 + stop.signal
    except KeyboardInterrupt:
        print("transformer: interrupted.", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
    return 0
