"""`train` on a user's files, from the command line."""

import json
import os
import re
import shutil
from itertools import chain
from random import Random

import pytest

from tests.support import TINY, assert_same_weights, python
from transformer import InputError, Translator
from transformer.data.fitting import affordable_size
from transformer.data.toy import toy_corpus
from transformer.data.vocabulary import Vocabulary
from transformer.recipes.reading import load_recipe
from transformer.runs.metrics import read_metrics
from transformer.runs.preparation import open_corpus

PAIRS = [(pair.source, pair.target) for pair in toy_corpus(200, max_words=8)]
SMALL = ["--set", "model.layers=1", "model.d_model=8", "model.d_ff=8", "evaluation.beam=1"]


def save(path, rows, encoding="utf-8"):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), encoding=encoding)
    return path


def test_a_table_trains_the_model_that_two_clean_files_do(command, tmp_path):
    files = [save(tmp_path / name, ([p[i]] for p in PAIRS)) for i, name in enumerate("ab")]
    rows = [(n, target, n + 7, source) for n, (source, target) in enumerate(PAIRS)]
    rows = [["Title"], *rows[:9], (1, "", 2, "Lone."), (1, "a", "b", 2, "c"), *rows[9:]]
    table = save(tmp_path / "my 句子.tsv", rows, "cp1252")
    train = ["train", *TINY, "--steps", 2, "--out"]
    command.succeeds(*train, tmp_path / "clean", "--train", *files)
    train += [tmp_path / "run", "--train", table, "--encoding", "cp1252", "--columns"]
    said = command.succeeds(*train, 4, 2).err
    assert_same_weights(tmp_path / "clean", tmp_path / "run")
    assert f"  source: {PAIRS[0][0]}\n  target: {PAIRS[0][1]}\n" in said
    assert "Kept 191 training pairs, and 9 are held out" in said
    assert "Dropped 1: blank" in said
    assert "Dropped 1: more cells than the other rows, as on line 12" in said
    assert "from step 2" in command.succeeds(*train, "4,2", "--steps", 3).err
    assert "data.columns was" in command.refuses(*train, 2, 4)


def test_validation_is_a_table_too_and_is_read_the_same_way_round(command, tmp_path):
    train = save(tmp_path / "train.tsv", [("English", "French"), *PAIRS[:50]])
    records = [{"translation": {"fr": target, "en": source}} for source, target in PAIRS[50:53]]
    valid = save(tmp_path / "valid.jsonl", ([json.dumps(r)] for r in [*records, {}]))
    flags = "--steps", 1, "--out", tmp_path / "run", "--train", train, "--valid", valid
    assert "Dropped 1 from valid.jsonl" in command.succeeds("train", *TINY, *flags).err
    scores = json.loads((tmp_path / "run/scores.json").read_bytes())["valid"]
    assert (scores["sentences"], scores["examples"][0]["source"]) == (3, PAIRS[50][0])


@pytest.fixture
def split(tmp_path):
    """Saves "a.en a.de" as two files, and "en de", "de en" or "1 2" as a table in that order."""
    count = iter(range(9))

    def files(names):
        sides = [int(name.endswith(("de", "tgt", "2", "Antwort"))) for name in names.split()]
        rows = [[pair[side] for side in sides] for pair in PAIRS[:5]]
        if "." in names:
            both = enumerate(names.split())
            return [save(tmp_path / name, ([row[at]] for row in rows)) for at, name in both]
        header = [] if names[0].isdecimal() else [names.split()]
        return [save(tmp_path / f"{next(count)}.tsv", header + rows)]

    return files


@pytest.mark.parametrize(
    ("train", "valid", "changes"),
    [
        ("a.en a.de", "de en", {}),
        ("en de", "de en", {}),
        ("de en", "b.en b.de", {}),
        ("1 2", "de en", {"data.source": "en"}),
        ("src tgt", "tgt src", {}),
        ("Frage Antwort", "Antwort Frage", {"data.header": True}),
    ],
)
def test_validation_runs_in_the_direction_of_training(split, train, valid, changes):
    changes = changes | {"data.train": split(train), "data.valid": split(valid)}
    corpus = open_corpus(load_recipe("toy", changes).data)
    assert list(corpus.train()) == corpus.valid == PAIRS[:5]


@pytest.mark.parametrize(
    ("train", "valid", "changes", "cause"),
    [
        ("a.en a.de", "b.de b.en", {}, "source language is en, .*b.de"),
        ("a.src a.tgt", "b.tgt b.src", {}, "the other order"),
        ("en de", "de en", {"data.columns": [1, 2]}, "source language is en"),
        ("1 2", "de en", {}, "--set data.source"),
        ("de en", "2 1", {}, "right to left"),
        ("en de", "en de", {"data.target": "fr"}, "target language is fr"),
        ("a.en a.de", "1 2", {"data.target": "fr"}, "target language is fr"),
    ],
)
def test_a_direction_in_doubt_is_refused(split, train, valid, changes, cause):
    changes = changes | {"data.train": split(train), "data.valid": split(valid)}
    with pytest.raises(InputError, match=cause):
        open_corpus(load_recipe("toy", changes).data)


def test_a_run_on_a_table_that_is_now_asked_about_resumes(command, tmp_path):
    table, run = save(tmp_path / "pairs.tsv", [("Hey", "Hallo"), *PAIRS[:50]]), tmp_path / "run"
    train = ["train", *TINY, "--train", table, "--out", run, "--steps"]
    assert "--no-header" in command.refuses(*train, 1)
    said = command.succeeds(*train, 1, "--no-header", "--separator", "tab").err
    assert "source: Hey\n" in said
    assert "data.header was False" in command.refuses(*train, 2, "--header", "--separator", "tab")

    def as_released():
        for path in (run / "run.json", run / "data/made-from.json"):
            record = json.loads(path.read_bytes())
            for key in ("data.header", "data.separator", "data.sheet"):
                record.get("settings", record).pop(key, None)
            path.write_text(json.dumps(record))

    as_released()
    assert "another data.header" in command.refuses(*train, 2, "--header")
    assert "from step 1" in command.succeeds(*train, 2).err
    as_released()
    shutil.rmtree(run / "data")
    assert "from step 2" in command.succeeds(*train, 3, "--no-header").err


def test_two_files_of_xml_are_not_trained_on(command, tmp_path):
    xml = save(tmp_path / "a.sgm", [['<seg id="1">A dog.</seg>']])
    assert "XML" in command.refuses("train", "toy", "--train", xml, xml, "--out", tmp_path / "run")


def test_200_pairs_train_under_a_recipe_for_29000_with_notices(command, tmp_path):
    table = save(tmp_path / "pairs.tsv", PAIRS)
    train = ["train", "multi30k-quick", "--train", table, *SMALL, "training.max_epochs=3"]
    said = command.succeeds(*train, "--out", tmp_path / "run").err
    assert len(Translator.load(tmp_path / "run", "cpu").vocabulary) < 4000
    assert "too small for 4,000 tokens, so the vocabulary is shrunk" in said
    steps = int(re.search(r"the run has (\d) steps, not 1,100", said)[1])
    last = [record for record in read_metrics(tmp_path / "run") if "rate" in record][-1]
    assert (last["step"], last["rate"]) == (steps, pytest.approx(8e-3 / (steps + 1)))  # decayed
    assert load_recipe(tmp_path / "run/recipe.toml").training.steps == 1100


def test_a_run_from_an_earlier_release_learns_its_unshrunk_vocabulary_again(
    command, tmp_path, monkeypatch
):
    files = [save(tmp_path / name, ([p[i]] for p in PAIRS)) for i, name in enumerate("ab")]
    run = tmp_path / "run"
    train = ["train", *TINY, "vocabulary.size=1000", "--train", *files, "--out", run, "--steps"]
    with monkeypatch.context() as earlier:
        earlier.setattr("transformer.data.prepared.learn_to_fit", Vocabulary.learn)
        command.succeeds(*train, 1)
    record = json.loads((run / "run.json").read_bytes())
    del record["fitted_vocabulary"]
    for key in ("data.columns", "data.encoding", "training.init"):
        del record["settings"][key]
    (run / "run.json").write_text(json.dumps(record))
    assert len(Translator.load(run, "cpu").vocabulary) > affordable_size([*chain(*PAIRS)])
    for step in (1, 2):
        shutil.rmtree(run / "data")
        assert f"from step {step}" in command.succeeds(*train, step + 1).err


def test_too_many_epochs_are_pointed_out_before_the_first(command, tmp_path, monkeypatch):
    def stop(self, quiet):
        raise KeyboardInterrupt

    monkeypatch.setattr("transformer.runs.loop.Loop.run", stop)
    table = save(tmp_path / "pairs.tsv", PAIRS)
    said = command("train", "multi30k-quick", "--train", table, *SMALL, "--out", tmp_path / "r").err
    assert int(re.search(r"read these pairs (\d+) times", said)[1]) > 300
    assert "training.max_epochs=100" in said


@pytest.mark.slow
def test_unnamed_chinese_in_an_ascii_locale_trains_is_scored_as_chinese_and_resumes(
    command, tmp_path
):
    han = [chr(0x4E00 + rank) for rank in range(500)]  # synthetic: more than the 330 tokens
    rows = [(en, "".join(Random(en).choices(han, k=6))) for en, _ in PAIRS]
    table = save(tmp_path / "我的 语料.tsv", [("甲", "乙"), *rows])
    valid = save(tmp_path / "验证.tsv", [("甲", "乙"), *rows[:3]])
    run, ascii_only = (
        tmp_path / "模型",
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
    )
    first = ["train", *TINY, "--train", table, "--valid", valid, "--columns", "甲", "乙"]
    first += ["--out", run, "--steps", 1]
    again = ["train", run / "recipe.toml", "--out", run, "--steps", 2]
    code = "import sys; from transformer.cli import main; a = sys.argv; n = a.index('+')"
    code += "; sys.exit(main(a[1:n]) or main(a[n + 1 :]))"
    done = python("-c", code, *first, "+", *again, env=os.environ | ascii_only)
    assert done.returncode == 0, done.stderr
    assert "too many for 330 tokens" in done.stderr
    assert f"target: {rows[0][1]}" in done.stderr
    assert "from step 1" in done.stderr
    assert "验证.tsv, beam 1" in done.stdout
    assert "tok:zh" in done.stdout
    assert load_recipe(run / "recipe.toml").data.train == (str(table),)


def test_the_recipe_may_still_follow_the_two_files(command, tmp_path):
    assert "a.en" in command.refuses("train", "--out", tmp_path, "--train", "a.en", "a.de", "toy")
    with pytest.raises(SystemExit, match="2"):
        command("train", "--out", tmp_path, "--train", "a.en", "a.de")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"\0\1\2" * 9, "binary"), (b"x" * 200_000, "limit of 100,000"), (b"PK\3\4", "Office")],
    ids=range(3),
)
@pytest.mark.parametrize("count", [1, 2])
def test_a_wrong_file_is_refused_before_it_is_even_hashed(
    command, tmp_path, monkeypatch, content, cause, count
):
    monkeypatch.delattr("transformer.data.corpora.corpus.sha256")
    (tmp_path / "odd").write_bytes(content)
    flags = "--out", tmp_path / "run", "--train", *[tmp_path / "odd"] * count
    assert cause in command.refuses("train", "toy", *flags)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("setting", "limit"),
    [
        ("model.decoder_layers=1001", "1,000"),
        ("model.d_ff=1000000000", "10,000,000,000"),
        ("vocabulary.size=1000001", "1,000,000"),
        ("evaluation.beam=257", "256"),
        ("data.max_length=10001", "10,000"),
    ],
)
def test_a_limit_is_stated_when_it_is_passed(command, tmp_path, setting, limit):
    assert f" {limit}" in command.refuses("train", *TINY, setting, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()
