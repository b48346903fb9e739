import re
import shutil

import pytest

from tests.support import TINY, assert_same_weights, snapshot
from transformer import Translator
from transformer.data.toy import toy_corpus
from transformer.data.vocabulary import Vocabulary
from transformer.recipes.reading import load_recipe
from transformer.runs.metrics import read_metrics
from transformer.translator import BUNDLED


@pytest.fixture
def tune(tmp_path):
    """The start of a command that fine-tunes on 60 toy pairs, under a recipe for another model."""
    pairs = toy_corpus(60, "test", max_words=8)
    (tmp_path / "t.tsv").write_text("".join(f"{p.source}\t{p.target}\n" for p in pairs), "utf-8")
    settings = "machine.device=cpu", "evaluation.beam=1", "training.batch_tokens=200"
    return ["train", "multi30k-quick", "--train", tmp_path / "t.tsv", "--set", *settings]


@pytest.mark.slow
def test_the_bundled_model_learns_new_pairs_and_still_translates_captions(command, tune, tmp_path):
    before, out = snapshot(BUNDLED), tmp_path / "tuned"
    said = command.succeeds(*tune, "training.max_epochs=3", "--init", "bundled", "--out", out).err
    assert "vocabulary of 8,000 tokens and its architecture are kept" in said
    at_first = float(re.search(r"Before fine-tuning: validation perplexity (\d+\.\d+)", said)[1])
    assert read_metrics(out)[-1]["valid_perplexity"] < 0.7 * at_first
    tuned, bundled = Translator.load(out, "cpu"), Translator.load(device="cpu")
    assert tuned.model.config == bundled.model.config
    assert tuned.vocabulary.model == bundled.vocabulary.model
    assert {"Hund", "Strand."} <= set(tuned.translate(["A dog runs on the beach."])[0].split())
    assert snapshot(BUNDLED) == before


def test_a_run_resumes_exactly_after_its_start_has_changed_or_gone(command, tune, run, tmp_path):
    before, whole, broken = snapshot(run), tmp_path / "whole", tmp_path / "broken"
    command.succeeds(*tune, "--init", run, "--out", whole, "--steps", 4)
    command.succeeds(*tune, "--init", run, "--out", broken, "--steps", 1)
    assert snapshot(run) == before
    moved = run.rename(tmp_path / "moved")
    command.succeeds(*tune, "--init", moved, "--out", broken, "--steps", 2)
    moved.rename(run)
    shutil.copytree(BUNDLED, moved)  # another model, where the run last saw its own
    command.succeeds(*tune, "--init", moved, "--out", broken, "--steps", 3)
    for gone in (moved, broken / "data"):
        shutil.rmtree(gone)
    said = command.succeeds("train", broken / "recipe.toml", "--out", broken, "--steps", 4).err
    assert "from step 3" in said
    assert_same_weights(whole, broken)
    assert "another model" in command.refuses(*tune, "--init", "bundled", "--out", broken)
    assert "training.init was" in command.refuses(*tune, "--out", broken)


def test_the_start_is_never_written_to(command, tune, run, tmp_path):
    before, train = snapshot(run), [*tune, "--init", run, "--out"]
    elsewhere = [tmp_path / "out", "--set", f"machine.data_folder={run / 'ids'}"]
    for flags in ([run], [run / "tuned"], elsewhere):
        assert "never written to" in command.refuses(*train, *flags)
    assert "no folder" in command.refuses(*tune, "--init", tmp_path / "no", "--out", tmp_path / "o")
    assert snapshot(run) == before


def test_a_built_in_recipes_rate_gives_way_but_a_users_own_does_not(command, run, tmp_path):
    gentle = load_recipe("multi30k", {"training.init": run})
    assert gentle.optimizer == load_recipe("fine-tune").optimizer
    assert gentle.data.corpus == "multi30k"
    (tmp_path / "t.tsv").write_text("".join(f"Dog {n}.\t第{n}只狗。\n" for n in range(9)), "utf-8")
    (tmp_path / "r.toml").write_text('[data]\ntrain = "t.tsv"\n[optimizer]\npeak_rate = 0.05')
    flags = "--init", run, "--out", tmp_path / "out", "--steps", 1
    said = command.succeeds("train", tmp_path / "r.toml", *flags).err
    assert "at a peak rate of 0.05" in said
    assert "may undo its training" in said
    assert "target tokens are single bytes" in said


def test_data_that_another_vocabulary_cut_is_not_shared(command, run, tmp_path):
    shared = shutil.copytree(run / "data", tmp_path / "ids")
    flags = f"machine.data_folder={shared}", "--init", run, "--out", tmp_path / "out"
    assert "another training.init" in command.refuses("train", *TINY, *flags)


def test_a_vocabulary_of_another_kind_is_refused_by_name(command, tune, run, tmp_path, monkeypatch):
    foreign = Translator.load(run, "cpu")
    foreign.vocabulary = type("Marian", (Vocabulary,), {})(foreign.vocabulary.model)
    monkeypatch.setattr(Translator, "load", lambda *arguments, **options: foreign)
    assert "Marian" in command.refuses(*tune, "--init", run, "--out", tmp_path / "out")
