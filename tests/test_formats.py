"""Whatever a release has saved must open in every later one.

Each folder in formats/ is a tiny run on the synthetic toy corpus, as one format version wrote it.
Beside v2's run are the other kinds of model that the version added.
Never write one again: add a folder when a version changes.
"""

import json
import shutil

import pytest
import torch

from tests.support import ROOT
from transformer import Translator, folder
from transformer.model.fast import FastDropout
from transformer.recipes import schema as recipe
from transformer.runs import checkpoints
from transformer.runs.metrics import read_metrics

FORMATS = ROOT / "tests" / "formats"
EACH = pytest.mark.parametrize("saved", sorted(FORMATS.glob("v*")), ids=lambda path: path.name)


def test_the_present_version_has_an_example():
    newest = max(module.FORMAT_VERSION for module in (folder, checkpoints, recipe))
    assert (FORMATS / f"v{newest}").is_dir()


@pytest.mark.parametrize(
    "saved",
    sorted(path.parent for path in FORMATS.rglob("expected.json")),
    ids=lambda path: path.name,
)
def test_an_old_model_gives_the_logits_that_it_gave(saved):
    expected = json.loads((saved / "expected.json").read_bytes())
    translator = Translator.load(saved / "run" if saved.parent == FORMATS else saved, "cpu")
    assert translator.vocabulary.encode(expected["text"]) == expected["ids"]
    ids = torch.tensor([expected["ids"]])
    assert translator.model(ids, ids)[0, -1, :8].tolist() == pytest.approx(
        expected["logits"], abs=1e-4, rel=1e-6
    )


def dropout_of_the_example(self, x):
    """The masks with which v1's figure at step 8 was made. They are no part of the format."""
    if not self.training:
        return x
    draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    dropped = round(self.p * 2**16)
    keep = draws.view(torch.int16)[: x.numel()].view(x.shape) >= dropped - 2**15
    return x * keep * (2**16 / (2**16 - dropped))


@EACH
def test_an_old_run_resumes_from_its_recipe_data_and_checkpoint(
    command, monkeypatch, tmp_path, saved
):
    monkeypatch.setattr(FastDropout, "forward", dropout_of_the_example)
    expected = json.loads((saved / "expected.json").read_bytes())
    run = shutil.copytree(saved / "run", tmp_path / "run")
    resumed = command.succeeds("train", run / "recipe.toml", "--out", run, "--steps", 8)
    assert "Going on from step 4" in resumed.err
    assert read_metrics(run)[-1]["valid_perplexity"] == pytest.approx(
        expected["at_step_8"], rel=1e-3
    )
