"""Tables in the layouts of their sources. The sentences are our own."""

import csv
import gzip
import io
import json
from collections import Counter

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from transformer import InputError
from transformer.data.reading.delimited import SAMPLE
from transformer.data.reading.table import open_table
from transformer.data.reading.text import clean_pairs, tidy

PAIRS = [
    ("Hi.", "Hallo!"),
    ("Hello, Tom.", "Grüß dich, Tom."),
    ('"Stop," she said.', "„Halt“, sagte sie."),
    ('"Yes."', '"Ja."'),
    ('"It rains; we stay.', '"Es regnet; wir bleiben.'),
    ('So be it."', 'So sei es."'),
    ("NA", "null"),
]
NUMBERED = [(number, *pair) for number, pair in enumerate(PAIRS)]
TATOEBA = [(1276 + n, en, 77 + 3 * n, de) for n, en, de in NUMBERED]
CREDIT = "CC-BY 2.0 (France) Attribution: tatoeba.org #{0} (a) & #{0}1 (b)"
HUB = [{"id": str(n), "translation": {"en": en, "de": de}} for n, en, de in NUMBERED]


def raw(rows):
    return "".join("\t".join(map(str, row)) + "\r\n" for row in rows)


def quoted(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **options).writerows(rows)
    return text.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def parquet(records, **options):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records, **options), content)
    return content.getvalue()


def opened(folder, content, *columns, name="pairs.txt", **options):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return open_table(str(folder / name), columns, **options)


def read(*arguments, **options):
    return list(clean_pairs(opened(*arguments, **options).pairs(), Counter()))


AS_MAP = pyarrow.schema({"translation": pyarrow.map_(pyarrow.string(), pyarrow.string())})
EXCEL = quoted([("English", "German"), *PAIRS], "\t").replace("Hello, Tom.", '"Hello, Tom."')
FORMS = {
    "two columns": raw(PAIRS),
    "Tatoeba": "\ufeff" + raw(TATOEBA),
    "Tatoeba with a title": raw([["My sentences, 2024"], [], *TATOEBA]),
    "Tatoeba with a header": raw([["Title"], ("id", "text", "id", "translation"), *TATOEBA]),
    "Tatoeba with languages": raw((n, "eng", en, n, "deu", de) for n, en, de in NUMBERED),
    "manythings": raw((en, de, CREDIT.format(n)) for n, en, de in NUMBERED),
    "Anki": raw([["#separator:tab"], ["#html:false"], *PAIRS]),
    "Excel's Unicode Text": EXCEL.encode("utf-16"),
    "Excel's sep line": "\ufeffsep=;\r\n" + quoted(PAIRS, ";"),
    "Excel's empty cells": quoted([("Report", "", ""), *((*p, "") for p in PAIRS), [""] * 3], ";"),
    "Excel for Mac": quoted(PAIRS, lineterminator="\r"),
    "comments": "# Exported: May, 2024\n# By: us\n" + quoted(PAIRS),
    "a row of groups": quoted([("Details", "Values"), ("EN ", "DE "), *PAIRS]),
    "pandas' index": quoted([("", "Frage", "Antwort"), *NUMBERED]),
    "pandas without names": quoted([("", 0, 1), *NUMBERED]),
    "pandas' TSV": quoted([(0, 1), *PAIRS], "\t"),
    "R's row numbers": quoted([("en", "de"), *NUMBERED], "\t", quoting=csv.QUOTE_ALL),
    "spaces after commas": quoted(PAIRS, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "a Chinese header": raw([("英文句子", "德文"), *PAIRS]),
    "an unlisted language": raw([("English", "Xhosa"), *PAIRS]),
    "notes": quoted([("en", "Notes", "de"), *((en, f"see {de}", de) for en, de in PAIRS)]),
    "a category": raw((*pair, "checked twice") for pair in PAIRS),
    "target first": quoted([("target_text", "sourceText"), *(pair[::-1] for pair in PAIRS)]),
    "gzip": gzip.compress(quoted(PAIRS).encode()),
    "JSON Lines": "\n" + json_lines({"src": en, "tgt": de} for en, de in PAIRS),
    "JSON lists": json_lines(PAIRS),
    "the hub's JSON Lines": json_lines(HUB),
    "the hub's parquet": parquet(HUB),
    "parquet maps": parquet(HUB, schema=AS_MAP),
    "pandas' parquet": parquet([{"a": a, "b": b, "__index_level_0__": n} for n, a, b in NUMBERED]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pairs(tmp_path, form):
    assert read(tmp_path, FORMS[form]) == PAIRS


CELL = st.text('ab ",;\n', max_size=6).map(lambda text: tidy(f"x{text}y") if "\n" in text else text)


@given(st.lists(st.tuples(CELL, CELL), max_size=4), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_comes_back(tmp_path_factory, pairs, separator):
    pairs = [*PAIRS[:2], *pairs, ("Two\nlines.", "Zwei\r\nZeilen.")]
    found = read(tmp_path_factory.mktemp("csv"), quoted([("en", "de"), *pairs], separator))
    assert found == list(clean_pairs(pairs, Counter()))


@pytest.mark.parametrize(
    "odd",
    [
        [('"Go on.', "Weiter."), ('Now."', "Jetzt.")],
        [('"Yes."', "Ja.")],
        [('"Yes, sir."', "Ja, gern.")],
        [('"Go', 'Geh"'), ('"Yes, sir."', 'Ja "Sir".')],
    ],
)
def test_quote_marks_that_are_not_quoting_stay_also_late_in_a_file(tmp_path, odd):
    pairs = [(f"Line {n}.", f"Zeile {n}.") for n in range(SAMPLE + 5)] + odd + PAIRS[:1]
    assert read(tmp_path, raw(pairs)) == pairs


@pytest.mark.parametrize("first", [("Hi", "Hallo"), ("Yes", "Ja"), ("No", "No"), ("#1 fan", "Fan")])
def test_a_short_first_pair_is_no_header(tmp_path, first):
    assert read(tmp_path, raw([first, *PAIRS])) == [first, *PAIRS]


def test_rows_that_do_not_fit_are_dropped_and_counted(tmp_path):
    lines = [
        "en,de",
        "One.,Eins.",
        "Well, two.,Zwei.",
        '"Open,Offen',
        "en,de",
        "Lone",
        "Six,Sechs,",
    ]
    table, blank = opened(tmp_path, "\n".join(lines), name="A.CSV"), Counter()
    for _ in range(2):  # training reads twice, and must not count twice
        blank.clear()
        kept = list(clean_pairs(table.pairs(), blank))
    assert kept == [("One.", "Eins."), ('"Open', "Offen"), ("Six", "Sechs")]
    assert list((table.dropped + blank).values()) == [1, 1, 1]
    assert "on line 3" in next(iter(table.dropped))


def test_a_missing_text_is_blank_and_never_a_word(tmp_path):
    records = [{"en": "A", "de": None}, {"en": "B"}, {"en": "C", "de": float("nan")}]
    records += [{"de": "Gru\u0308n", "en": "Green"}]
    assert read(tmp_path, json_lines(records)) == [("Green", "Grün")]


THREE = quoted(
    [("id", "French", "German", "English"), *((n, "Oui.", d, e) for n, e, d in NUMBERED)]
)


@pytest.mark.parametrize("columns", [("4", "3"), ("english", "GERMAN"), ("en", "de")])
def test_columns_are_chosen_by_number_name_or_language(tmp_path, columns):
    assert read(tmp_path, THREE, *columns) == PAIRS


def test_names_find_any_header_and_a_nested_field(tmp_path):
    assert read(tmp_path, raw([("Frage", "Antwort"), *PAIRS]), "Frage", "Antwort") == PAIRS
    assert read(tmp_path, parquet(HUB), "de", "translation.en") == [pair[::-1] for pair in PAIRS]
    assert read(tmp_path, THREE, languages=("en", "de-AT")) == PAIRS


def test_a_table_says_how_it_was_read(tmp_path):
    said = str(opened(tmp_path, FORMS["Tatoeba with a header"]))
    assert "TSV, with a header on line 2 and a title down to line 1" in said
    assert "source is column 2 (text) and the target is column 4 (translation)" in said


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        (raw((en, de, de[::-1]) for en, de in PAIRS), (), 'more than two.*--columns.*\n.*1 "Hi."'),
        (json_lines({"en": e, "de": d, "fr": e + d} for e, d in PAIRS), (), "more than two"),
        (raw((n, "eng", en) for n, en, _ in NUMBERED), (), "fewer than two"),
        (THREE, ("en", "es"), "no column 'es'.*\n.*2 \\(French\\)"),
        (THREE, ("0", "1"), "no column '0'"),
        (THREE, ("en", "4"), "both column 4"),
        (raw([("id", "text") * 2, *TATOEBA]), ("text", "text"), "more than one column 'text'"),
        ("One.\nTwo, three.\nFour.\nFive, six.\nSeven, eight.\n", (), "not a table"),
        ("\n\n", (), "not a table"),
        ("en,de\n", (), "holds no pairs"),
        (json_lines(HUB)[:-9], (), "line 7, is not JSON Lines"),
        (json.dumps(HUB), (), "line 1, is not JSON Lines"),
        ('{"en": "a", "de": "\\ud83d"}', (), "half a character"),
        (parquet(HUB)[:-9], (), "damaged or unfinished parquet"),
        (raw(PAIRS).encode("cp1252"), (), "line 2, is not UTF-8.*--encoding"),
    ],
    ids=range(15),
)
def test_what_cannot_be_known_is_asked_for(tmp_path, content, columns, cause):
    with pytest.raises(InputError, match=f"pairs.txt.*{cause}|{cause}.*pairs.txt"):
        read(tmp_path, content, *columns)


def test_an_empty_column_is_not_replaced_by_another(tmp_path):
    rows = [("en", "de", "context"), *((en, "", de) for en, de in PAIRS)]
    assert read(tmp_path, quoted(rows)) == []


def test_parquet_without_pyarrow_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr("transformer.data.reading.records.find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read(tmp_path, parquet(HUB))
