"""Runs from a program: pairs in memory, stopping early, and checkpoints as translators."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from tests.support import assert_same_weights, tiny
from transformer import InputError, StopTraining, Translator, load_checkpoint, load_recipe, train
from transformer.data.tokens import END, START
from transformer.data.toy import toy_corpus
from transformer.runs.metrics import read_metrics
from transformer.runs.validation import Validation

pytestmark = pytest.mark.slow

PAIRS = [(pair.source, pair.target) for pair in toy_corpus(60, "train")]
VALID = [(pair.source, pair.target) for pair in toy_corpus(5, "valid")]


def test_pairs_in_memory_train_the_model_that_their_files_would(tmp_path):
    files = {}
    for split, pairs in (("train", PAIRS), ("valid", VALID)):
        files[f"data__{split}"] = [tmp_path / f"{split}.{side}" for side in ("en", "de")]
        for path, lines in zip(files[f"data__{split}"], zip(*pairs, strict=True), strict=True):
            path.write_text("\n".join(lines), encoding="utf-8")
    train(tiny(6, **files), tmp_path / "files", quiet=True)
    train(tiny(4), tmp_path / "memory", pairs=iter(PAIRS), valid=VALID, quiet=True)
    scores = train(tiny(6), tmp_path / "memory", pairs=np.array(PAIRS), valid=VALID, quiet=True)
    assert_same_weights(tmp_path / "files", tmp_path / "memory")
    assert scores["valid"]["sentences"] == 5
    with pytest.raises(InputError, match="the pairs of data.train differ"):
        train(tiny(8), tmp_path / "memory", pairs=PAIRS[1:], valid=VALID, quiet=True)


def test_a_recipe_without_data_takes_pairs_and_some_are_held_out(tmp_path):
    (tmp_path / "a.toml").write_text("[model]\nlayers = 1\nd_model = 8\nd_ff = 8\nheads = 1\n")
    recipe = load_recipe(tmp_path / "a.toml", {"training.steps": 1, "data.corpus": "memory"})
    with pytest.raises(InputError, match="with pairs="):
        train(recipe, tmp_path / "run")
    assert train(recipe, tmp_path / "run", pairs=PAIRS, quiet=True)["valid"]["sentences"] == 3


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([], "pairs is empty"),
        (["ab", "cd"], "Item 1 of pairs is not a"),
        ([("a", "b"), {"en": "a", "de": "b"}], "Item 2"),
        ([("a", "b"), ("c", None)], "Target 2 is NoneType"),
        ([("a\ud800", "b")], "Source 1 holds the lone surrogate"),
    ],
)
def test_bad_pairs_are_named(tmp_path, pairs, cause):
    with pytest.raises((InputError, TypeError), match=cause):
        train(tiny(), tmp_path / "run", pairs=pairs)
    assert not (tmp_path / "run").exists()


def test_a_callback_ends_a_run_which_can_still_go_on(tiny_run, tmp_path):
    def stop(report):
        if report.step == 6:
            raise StopTraining

    assert train(tiny(), tmp_path, callbacks=[stop], quiet=True)["valid"]["step"] == 6
    assert "valid_perplexity" in read_metrics(tmp_path)[-1]
    assert train(tiny(), tmp_path, quiet=True)["valid"]["step"] == 12
    assert_same_weights(tiny_run, tmp_path)


@pytest.mark.parametrize("killed_at", [None, 4, 6, 8])
def test_patience_ends_a_run_and_the_best_weights_are_its_model(tmp_path, monkeypatch, killed_at):
    curve, weights, kills = {2: 9.0, 4: 5.0, 6: 6.0, 8: 5.0, 10: 7.0, 12: 1.0}, {}, [killed_at]

    def validate(self):
        if (step := read_metrics(tmp_path)[-1]["step"]) in kills:
            kills.clear()
            raise KeyboardInterrupt
        weights[step] = {k: w.clone() for k, w in self.objective.model.state_dict().items()}
        return {"valid_perplexity": curve[step]}

    monkeypatch.setattr(Validation, "__call__", validate)
    options = {"training__keep_best": True, "machine__validate_every": 2}
    recipe = tiny(training__patience=3, **options)
    if killed_at:
        with pytest.raises(KeyboardInterrupt):
            train(recipe, tmp_path, quiet=True)
    for _ in range(2):  # the second time, there is nothing left to do
        assert train(recipe, tmp_path, quiet=True)["valid"]["step"] == 4
        assert read_metrics(tmp_path)[-1]["step"] == 10
    torch.testing.assert_close(load_file(tmp_path / "model.safetensors"), weights[4])
    assert train(tiny(training__patience=4, **options), tmp_path, quiet=True)["valid"]["step"] == 12


def test_every_checkpoint_opens_as_a_translator_before_the_run_has_ended(command, tmp_path):
    opened = {}

    def look(report):
        if report.saved:
            opened[report.step] = load_checkpoint(tmp_path, device="cpu").model.state_dict()

    train(tiny(), tmp_path, callbacks=[look], quiet=True)
    for step in (4, 8, 12):
        torch.testing.assert_close(load_checkpoint(tmp_path, step).model.state_dict(), opened[step])
    parts = [load_checkpoint(tmp_path, step, "cpu").model.embedding.weight for step in (8, 10, 12)]
    final = Translator.load(tmp_path, "cpu").model.embedding.weight
    torch.testing.assert_close(sum(parts) / 3, final)
    refusal = command.refuses("translate", __file__, "--model", tmp_path, "--step", 7)
    assert "It has 4, 6, 8, 10, 12" in refusal


def test_given_translations_get_the_probability_that_forward_gives_them(tiny_run):
    translator = Translator.load(tiny_run, "cpu")
    translator.batch_tokens, encode = 100, translator.vocabulary.encode
    pairs = [*VALID, ("The dog.", "")]
    found = translator.log_probabilities(*zip(*pairs, strict=True))
    for (source, target), total in zip(pairs, found, strict=True):
        ids = torch.tensor([[*encode(source), END]]), torch.tensor([[START, *encode(target)]])
        log_p = translator.model(*ids)[0].log_softmax(-1)
        assert total == pytest.approx(log_p[range(len(log_p)), [*encode(target), END]].sum().item())
    assert translator.log_probabilities([], []) == []
    with pytest.raises(InputError, match="2 sentences and 1 translations"):
        translator.log_probabilities(["a", "b"], ["c"])


def test_the_mask_pool_can_be_switched_off(tmp_path, monkeypatch):
    monkeypatch.setattr("transformer.model.fast.mask_pool", None)
    train(tiny(2, machine__cached_dropout=False), tmp_path / "off", quiet=True)
    assert json.loads((tmp_path / "off/scores.json").read_bytes())["valid"]["step"] == 2
    with pytest.raises(TypeError):
        train(tiny(2), tmp_path / "on", quiet=True)


def test_lost_best_weights_cost_a_notice_and_not_the_run(tmp_path, caplog):
    recipe = tiny(training__keep_best=True, machine__validate_every=4)
    assert train(recipe, tmp_path, quiet=True)["valid"]["step"] == 12
    (tmp_path / "checkpoints/best-0000012.safetensors").unlink()
    assert train(recipe, tmp_path, quiet=True)["valid"]["step"] == 8
    assert "best-0000012.safetensors is missing or damaged" in caplog.text
