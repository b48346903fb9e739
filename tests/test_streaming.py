"""`translate` among other programs, and in front of a person."""

import os
import subprocess
import sys
import threading

import pytest

from tests.support import start
from transformer import InputError
from transformer.command import input_chunks
from transformer.data.reading.chunks import in_chunks

POSIX = pytest.mark.skipif(os.name == "nt", reason="needs terminals, and pipes that can be polled")


@POSIX
@pytest.mark.parametrize("way", ["terminal", "pipe"])
def test_a_line_is_answered_while_its_writer_waits(monkeypatch, way):
    reading, writing = os.pipe() if way == "pipe" else os.openpty()[::-1]
    with open(reading) as stdin, open(writing, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", stdin)
        (impatience := threading.Timer(60, writer.close)).start()  # fail, and do not hang
        chunks = input_chunks(None)
        try:
            for line in ("A dog.", "", "A café."):
                writer.write(f"{line}\n".encode())
                assert (next(chunks), writer.closed) == ([line], False)
        finally:
            impatience.cancel()


@POSIX
def test_a_block_of_lines_down_an_open_pipe_is_one_chunk(monkeypatch):
    monkeypatch.setattr(
        "transformer.data.reading.chunks.PATIENCE", 1.0
    )  # a busy machine is no pause
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", stdin)
        writer.write(b"A dog runs on the beach.\n" * 500)
        assert len(next(input_chunks(None))) == 500


def test_a_fault_in_standard_input_reaches_the_reader(monkeypatch, tmp_path):
    (tmp_path / "in").write_bytes(b"A dog.\nA caf\xe9.\n")
    with open(tmp_path / "in") as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        with pytest.raises(InputError, match="line 2, is not UTF-8"):
            list(input_chunks(None))


def test_chunks_are_bounded_in_lines_and_in_characters():
    assert [len(chunk) for chunk in in_chunks(["a"] * 4500)] == [2000, 2000, 500]
    assert [len(chunk) for chunk in in_chunks(["a" * 100_000] * 25)] == [10, 10, 5]


@POSIX
@pytest.mark.slow
def test_translate_answers_a_program_and_ends_quietly_when_that_stops_reading():
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with start("-m", "transformer", "translate", "--device", "cpu", **pipes) as process:
        (impatience := threading.Timer(300, process.kill)).start()
        try:
            assert "--model general" in process.stderr.readline()
            print("A dog runs.", file=process.stdin, flush=True)
            assert "Hund" in process.stdout.readline()
            process.stdout.close()
            print("A cat sleeps.", file=process.stdin, flush=True)
            assert (process.wait(), process.stderr.read()) == (0, "")
        finally:
            impatience.cancel()


def test_translate_takes_an_encoding_and_refuses_a_binary_before_the_model(command, tmp_path):
    (tmp_path / "old").write_bytes("A café.\r\n\r\nA dog.".encode("cp1252"))
    (tmp_path / "new").write_text("A café.\n\nA dog.\n", encoding="utf-8")
    clean = command.succeeds("translate", tmp_path / "new")
    assert command.succeeds("translate", tmp_path / "old", "--encoding", "cp1252") == clean
    (tmp_path / "photo").write_bytes(b"\xff\xd8\xff\xe0\0\x10JFIF")
    assert "binary" in command.refuses("translate", tmp_path / "photo", "--model", "missing")
