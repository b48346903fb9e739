import json
import shutil

import pytest
import torch
from safetensors.torch import load_file
from torch.testing import assert_close

from tests.support import TINY, assert_same_weights, python, snapshot
from transformer import Translator
from transformer.data.batching import Batcher
from transformer.data.prepared import open_prepared
from transformer.data.toy import toy_corpus
from transformer.runs.metrics import read_metrics
from transformer.scoring import score


@pytest.fixture
def own_files(tmp_path):
    pairs, files = toy_corpus(60), [tmp_path / "my text.en", tmp_path / "我的.de"]
    files[0].write_text("\n".join(pair.source for pair in pairs), encoding="utf-8")
    files[1].write_text("\n".join(pair.target for pair in pairs), encoding="utf-16")
    return files


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_5_and_7_updates_in_a_new_process_equal_12(command, tmp_path, optimizer):
    train = ["train", *TINY, f"optimizer.name={optimizer}", "--out"]
    command.succeeds(*train, tmp_path / "whole", "--steps", 12)
    command.succeeds(*train, tmp_path / "broken", "--steps", 5)
    resumed = python("-m", "transformer", *train, tmp_path / "broken", "--steps", 12)
    assert "Going on from step 5" in resumed.stderr
    assert_same_weights(tmp_path / "whole", tmp_path / "broken")
    data = open_prepared(tmp_path / "whole" / "data")
    assert 5 < len(Batcher(data.sources, data.targets, 400, 2).plan) / 2 < 12  # an epoch ended


def test_the_model_is_the_mean_of_the_last_checkpoints_and_still_tied(tiny_run):
    saved = [load_file(tiny_run / f"checkpoints/weights-{s:07d}.safetensors") for s in (8, 10, 12)]
    model = Translator.load(tiny_run, "cpu").model
    for name, weight in model.state_dict().items():
        assert_close(weight, sum(weights[f"model.{name}"] for weights in saved) / 3)
    assert [p.shape[0] for p in model.parameters()].count(model.config.vocab_size) == 1
    with torch.no_grad():
        model.embedding.weight[7] = 0
        assert not model.embedding(torch.tensor(7)).any()
        assert not model(torch.tensor([[5]]), torch.tensor([[2]]))[..., 7].any()


def test_a_reported_score_comes_from_real_decoding_and_names_its_terms(tiny_run):
    reported = json.loads((tiny_run / "scores.json").read_text(encoding="utf-8"))["valid"]
    pairs = toy_corpus(200, "valid")
    outputs = Translator.load(tiny_run, "cpu").translate([p.source for p in pairs], beam=1)
    expected = score(outputs, [pair.target for pair in pairs])._asdict()
    assert {key: reported[key] for key in expected} == expected
    assert reported["set"] == "toy validation (synthetic)"


def test_metrics_hold_the_curves(tiny_run):
    updates = [record for record in read_metrics(tiny_run) if "loss" in record]
    assert [record["step"] for record in updates] == [1, 2, 4, 6, 8, 10, 12]
    assert updates[2]["rate"] == pytest.approx(5e-3)
    assert updates[-1]["loss"] < updates[0]["loss"]
    assert read_metrics(tiny_run)[-1]["valid_perplexity"] > 1


@pytest.mark.parametrize("damage", ["cut", "flipped"])
def test_a_damaged_newest_checkpoint_falls_back_on_the_one_before(command, run, tiny_run, damage):
    newest = run / "checkpoints" / "step-0000012.pt"
    content = bytearray(newest.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 2000] = b"" if damage == "cut" else b"x" * 2000
    newest.write_bytes(content)
    assert "back to step 8" in command.succeeds("train", *TINY, "--out", run, "--steps", 12).err
    assert_same_weights(run, tiny_run)
    assert [r["step"] for r in read_metrics(run)] == [r["step"] for r in read_metrics(tiny_run)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (["model.dropout=0.3", "--steps", 20], "model.dropout was 0.2 and is now 0.3"),
        (["--steps", 3], "already at step 12"),
    ],
)
def test_another_run_is_refused_by_name_and_nothing_is_overwritten(command, run, change, cause):
    before = snapshot(run)
    assert cause in command.refuses("train", *TINY, *change, "--out", run)
    assert snapshot(run) == before


def test_the_test_set_can_be_scored_afterwards_and_with_another_tokeniser(command, tmp_path):
    arguments = "train", *TINY, "evaluation.tokenize=none", "--steps", 2, "--out", tmp_path / "run"
    assert "toy test" not in command.succeeds(*arguments).out
    weights = (tmp_path / "run/model.safetensors").read_bytes()
    command.succeeds(*arguments, "--set", "evaluation.test=true")
    assert (
        "tok:none" in json.loads((tmp_path / "run/scores.json").read_bytes())["test"]["signature"]
    )
    assert (tmp_path / "run/model.safetensors").read_bytes() == weights


def test_a_finished_model_without_checkpoints_is_not_trained_over(command, run):
    shutil.rmtree(run / "checkpoints")
    before = snapshot(run)
    assert "finished model" in command.refuses("train", *TINY, "--out", run)
    assert snapshot(run) == before


def test_someone_elses_folder_is_left_alone(command, tmp_path):
    (tmp_path / "recipe.toml").write_text("mine")
    assert "not a run" in command.refuses("train", *TINY, "--out", tmp_path)
    assert "is a file" in command.refuses("train", *TINY, "--out", tmp_path / "recipe.toml")
    assert snapshot(tmp_path) == {tmp_path / "recipe.toml": b"mine"}


def test_own_files_may_move_but_not_change(command, own_files, tmp_path):
    train = ["train", *TINY, "--out", tmp_path / "run", "--train"]
    assert "held out" in command.succeeds(*train, *own_files, "--steps", 2).out
    own_files[0] = own_files[0].rename(tmp_path / "moved.en")
    assert "from step 2" in command.succeeds(*train, *own_files, "--steps", 3).err
    own_files[0].write_text("other\n" * 60)
    assert "data.train differ" in command.refuses(*train, *own_files, "--steps", 4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("", "is empty"),
        ("a\nb\n", "2 lines but"),
        ("\n" * 60, "No training"),
    ],
)
def test_a_bad_file_is_named_and_leaves_no_folder(command, own_files, tmp_path, content, cause):
    own_files[0].unlink() if content is None else own_files[0].write_text(content)
    assert cause in command.refuses("train", *TINY, "--out", tmp_path / "o", "--train", *own_files)
    assert not (tmp_path / "o").exists()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("model.head=2", "Did you mean model.heads?"),
        ("nonsense", "section.key=value"),
        ("model.heads=5", "d_model 16 cannot be split evenly among 5 heads"),
        ("model.layers=0", "layers must be"),
        ("model.layers=two", "model.layers must be a valid integer"),
        ("model.layers=1000000000000", "Impossible model"),
        ("model.d_model=1000000000000", "Impossible model"),
        ("model.dropout=nan", "dropout must be"),
        ("vocabulary.size=270", "Cannot learn 270 tokens"),
        ("training.steps=0", "training.steps must be greater than or equal to 1"),
        ("optimizer.schedule=linear", "decay_steps"),
        ("data.max_length=2", "data.max_length"),
        ("data.target=fr", "languages en and de"),
        ("machine.device=cuda:99", "no device 'cuda:99'"),
    ],
)
def test_a_bad_setting_is_named_and_leaves_no_folder(command, tmp_path, setting, cause):
    assert cause in command.refuses("train", *TINY, setting, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_unknown_recipe_lists_the_known(command, tmp_path):
    assert "multi30k-quick" in command.refuses("train", "tiny", "--out", tmp_path)


@pytest.mark.slow
def test_the_toy_recipe_learns_its_corpus(command, tmp_path):
    outcome = command.succeeds("train", "toy", "--out", tmp_path)
    assert json.loads((tmp_path / "scores.json").read_bytes())["test"]["bleu"] > 95
    assert "tokens/s" in outcome.err
    assert "toy test (synthetic), beam 4: BLEU" in outcome.out


def test_editing_the_runs_own_recipe_does_not_slip_past_the_check(command, run):
    recipe = run / "recipe.toml"
    recipe.write_text(recipe.read_text().replace("seed = 0", "seed = 1"))
    assert "training.seed was 0" in command.refuses("train", recipe, "--out", run)


def test_another_programs_run_json_is_left_alone(command, tmp_path):
    (tmp_path / "run.json").write_text('{"mine": 1}')
    assert "not ours" in command.refuses("train", *TINY, "--out", tmp_path)
    assert snapshot(tmp_path) == {tmp_path / "run.json": b'{"mine": 1}'}


def test_a_tilde_that_names_nobody_is_an_ordinary_name(command):
    assert "no folder ~nobody-here" in command.refuses("translate", "--model", "~nobody-here")
    assert "no recipe" in command.refuses("train", "~nobody-here", "--out", "unused")
