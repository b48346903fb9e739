import json

import pytest

from transformer import InputError
from transformer.data.corpora.corpus import Corpus
from transformer.data.prepared import open_prepared, prepare, survey
from transformer.data.toy import toy_corpus

PAIRS = [(pair.source, pair.target) for pair in toy_corpus(100)]


def prepared(folder, train, valid=(), test=()):
    corpus = Corpus(lambda: train, list(valid), list(test))
    prepare(corpus, folder, size=2000, coverage=1.0, sample_pairs=1000, max_length=40)
    return open_prepared(folder)


def texts(data):
    decode = data.vocabulary.decode
    return [(decode(data.sources[i]), decode(data.targets[i])) for i in range(len(data.sources))]


def test_pairs_come_back_in_order_and_drops_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr("transformer.data.prepared.CHUNK", 7)
    dirty = [("", "leer"), *PAIRS[:50], ("dog " * 41, "Hund"), *PAIRS[50:]]
    assert texts(prepared(tmp_path, dirty, PAIRS[:1])) == PAIRS
    dropped = json.loads((tmp_path / "summary.json").read_text())["dropped"]
    assert dropped == {"blank on one side or both": 1, "longer than 40 tokens": 1}


def test_the_vocabulary_sees_training_text_alone_and_references_stay_text(tmp_path):
    valid, test = [("ЖЖ  ж", "ж")] * 50, [("ΩΩ", " ω²\t")] * 50
    data = prepared(tmp_path / "with", PAIRS, valid, test)
    assert data.vocabulary.model == prepared(tmp_path / "without", PAIRS, PAIRS).vocabulary.model
    assert data.held_out == {"valid": valid, "test": test}


def test_held_out_pairs_reach_neither_training_nor_the_vocabulary(tmp_path):
    marked = [(source, f"{target} {chr(0x4E00 + i)}") for i, (source, target) in enumerate(PAIRS)]
    data = prepared(tmp_path, marked * 2)
    assert len(valid := data.held_out["valid"]) == 5
    assert set(texts(data)) == set(marked) - set(valid)
    known = "".join(data.vocabulary.pieces(range(len(data.vocabulary))))
    assert {pair for pair in marked if pair[1][-1] not in known} == set(valid)


def test_the_sample_is_spread_over_the_whole_corpus():
    sample, count, _ = survey(((str(i), "") for i in range(10_000)), 500)
    assert (len(sample), count) == (500, 10_000)
    assert 200 < sum(int(number) >= 5000 for number, _ in sample) < 300


def test_a_cut_file_is_noticed(tmp_path):
    prepared(tmp_path, PAIRS)
    (tmp_path / "target.ids").write_bytes((tmp_path / "target.ids").read_bytes()[:-2])
    with pytest.raises(InputError, match="target files are cut short"):
        open_prepared(tmp_path)


def test_repeats_of_a_held_out_pair_are_counted_so_that_the_numbers_add_up(tmp_path):
    held = len(prepared(tmp_path, PAIRS * 3).held_out["valid"])
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["dropped"] == {"the same as a pair that is held out": 2 * held}
    assert summary["pairs"] + 3 * held == 300
