import gzip
import io
import unicodedata
from collections import Counter

import pytest

from transformer import InputError
from transformer.data.reading.text import (
    MAX_LINE,
    clean_pairs,
    decode_lines,
    excerpt,
    iter_lines,
    iter_pairs,
)

TEXT = "Grüße\n\n你好\n"


def write(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT[:-1],
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        unicodedata.normalize("NFD", TEXT),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        ("\ufeff" + TEXT).encode("utf-16-be"),
        TEXT.encode("utf-32"),
        gzip.compress(TEXT.encode("utf-16"), mtime=0),
        TEXT.replace("\n", "\r\r\n"),  # Python's csv on Windows, without newline=""
        "Grüße\n\n".encode("utf-8-sig") + "你好\n".encode("utf-8-sig"),
    ],
    ids=range(12),
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    assert list(iter_lines(write(tmp_path, "text", content))) == ["Grüße", "", "你好"]


@pytest.mark.parametrize("inside", ["\r", "\u2028", "\x85", "\f", "\t"])
def test_a_break_inside_a_line_leaves_pairs_aligned(tmp_path, inside):
    files = (
        write(tmp_path, "a", f"one{inside}1\ntwo{inside}2"),
        write(tmp_path, "b", "eins\nzwei\n"),
    )
    assert list(clean_pairs(iter_pairs(*files), Counter())) == [
        ("one 1", "eins"),
        ("two 2", "zwei"),
    ]


def test_a_pair_with_a_blank_side_is_dropped_and_counted(tmp_path):
    files, dropped = (
        (write(tmp_path, "a", "1\n \n3\n"), write(tmp_path, "b", "a\nb\nc\n")),
        Counter(),
    )
    assert list(clean_pairs(iter_pairs(*files), dropped)) == [("1", "a"), ("3", "c")]
    assert dropped.total() == 1


def test_unequal_files_give_both_counts(tmp_path):
    with pytest.raises(InputError, match="has 3 lines.*has 2"):
        list(iter_pairs(write(tmp_path, "a", "1\n2\n3\n"), write(tmp_path, "b", "1\n2\n")))


def test_blank_lines_after_the_last_pair_are_harmless(tmp_path):
    files = write(tmp_path, "a", "1\n\n\n"), write(tmp_path, "b", "a\n")
    assert list(iter_pairs(*files)) == [("1", "a")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        ("fine\nGrüße\n".encode("latin-1"), "line 2, is not UTF-8.*--encoding"),
        (b"\x89PNG\0\0", "zero bytes"),
        (gzip.compress(b"line\n" * 99, mtime=0)[:-12], "cut short"),
        (gzip.compress(b"line\n" * 99, mtime=0)[:11], "cut short"),
        (TEXT.encode("utf-16")[:-1], "cut short"),
        (TEXT.encode("utf-16-le"), "line 1, .*--encoding utf-16-le"),
        (b"PK\3\4\x14\0", "zip archive or an Office file"),
        (b"{\\rtf1\\ansi Hello}", "Save it as plain text"),
        (b"BZh91AY&SY\xe1", "Unpack"),
        ("fine\n" + "x" * (MAX_LINE + 1), "line 2, is longer than the limit of 100,000"),
        ("fine\r" + "x" * 3 * MAX_LINE, "line 2, is longer"),
        ("a line\r" * MAX_LINE + "\n", "CR and later ones with LF"),
    ],
    ids=range(13),
)
def test_an_unreadable_file_names_itself_and_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"odd.txt.*{cause}"):
        list(iter_lines(write(tmp_path, "odd.txt", content)))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Grüße für 5 €", "cp1252"),
        ("你好，世界", "GBK"),
        ("こんにちは", "cp932"),
        ("こんにちは", "iso-2022-jp"),
        ("Grüße", "utf-16-le"),
    ],
)
def test_a_named_encoding_is_used_but_not_on_the_unicode_file_beside_it(tmp_path, text, encoding):
    old = write(tmp_path, "old", gzip.compress(f"{text}\r\n".encode(encoding)))
    for unicode in ("utf-8", "utf-16"):
        new = write(tmp_path, "new", text.encode(unicode))
        assert list(iter_pairs(old, new, encoding)) == [(text, text)]


@pytest.mark.parametrize(
    ("content", "encoding", "cause"),
    [
        (b"a", "ansi-1", "no encoding 'ansi-1'.*cp1252"),
        (b"a", "base64", "no encoding"),
        (b"a\n\x81\n", "cp1252", "line 2, is not CP1252"),
        (b"a\0\n\0", "utf-16", "--encoding utf-16-le"),
        (b"\x89PNG\0\0", "latin-1", "binary"),
    ],
)
def test_a_wrong_encoding_is_named(tmp_path, content, encoding, cause):
    with pytest.raises(InputError, match=cause):
        list(iter_lines(write(tmp_path, "text", content), encoding))


def test_the_limit_is_on_a_line_and_not_on_a_file_without_lf(tmp_path):
    lines = [f"line {number}" for number in range(30_000)]
    assert list(iter_lines(write(tmp_path, "mac", "\r".join(lines)))) == lines
    longest = "好" * MAX_LINE
    assert list(iter_lines(write(tmp_path, "long", f"\ufeff{longest}\r\nx"))) == [longest, "x"]


def test_an_endless_line_is_refused_before_it_is_read():
    content = io.BytesIO(b"x" * 100 * MAX_LINE)
    stream = io.BufferedReader(content)
    content.close = lambda: None
    with pytest.raises(InputError, match="longer than"):
        next(decode_lines(stream, "input"))
    assert content.tell() < 2 * MAX_LINE


def test_blank_lines_in_one_file_alone_are_pointed_out(tmp_path):
    with pytest.raises(InputError, match="Blank lines make the difference"):
        list(iter_pairs(write(tmp_path, "a", "1\n\n2\n"), write(tmp_path, "b", "1\n2\n")))


def test_an_excerpt_cannot_command_the_terminal():
    assert excerpt("\x1b[2J你好 and more", 6) == "\\x1b[2J你好..."
