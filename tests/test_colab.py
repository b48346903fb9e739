"""A run in Colab, against a stand-in for Drive that keeps only what was flushed."""

import shutil
import sys
from types import SimpleNamespace

import pytest

from tests.support import TINY, assert_same_weights
from transformer import colab
from transformer.recipes.reading import load_recipe, parse_changes, to_toml
from transformer.runs.checkpoints import Checkpoints


class Drive:
    """Uploads wait for a flush, and deletions do not: the worst order that Drive could choose."""

    def __init__(self, content, cloud):
        self.mounted, self.cloud = content / "drive" / "MyDrive", cloud
        self.flushes_left, self.safe_steps = None, []

    def mount(self, place):
        if not self.mounted.exists():
            shutil.copytree(self.cloud, self.mounted)

    def flush_and_unmount(self):
        for path in list(self.cloud.rglob("*.*")):
            if not (self.mounted / path.relative_to(self.cloud)).exists():
                path.unlink()
        self.safe_steps.append(Checkpoints(self.cloud / "run/checkpoints").steps())
        if self.flushes_left == 0:
            raise SystemExit("The machine is gone.")
        self.flushes_left = self.flushes_left and self.flushes_left - 1
        shutil.copytree(self.mounted, self.cloud, dirs_exist_ok=True)


@pytest.fixture
def drive(monkeypatch, tmp_path):
    (tmp_path / "cloud").mkdir()
    drive = Drive(tmp_path / "content", tmp_path / "cloud")
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace(drive=drive))
    monkeypatch.setattr(colab, "CONTENT", tmp_path / "content")
    return drive


def test_a_run_survives_a_machine_that_vanishes_during_an_upload(drive, tiny_run, tmp_path, capsys):
    recipe = tmp_path / "tiny.toml"
    recipe.write_text(to_toml(load_recipe("toy", parse_changes([*TINY[2:], "training.steps=12"]))))
    drive.flushes_left = 2
    with pytest.raises(SystemExit):
        colab.train_with_drive(str(recipe), "run")
    assert drive.safe_steps[:3] == [[], [4], [4, 8]]  # step 4 stays until step 12 is safe
    shutil.rmtree(tmp_path / "content")

    drive.flushes_left = None
    assert colab.train_with_drive(str(recipe), "run") == 0
    assert "Going on from step 8" in capsys.readouterr().err
    assert_same_weights(drive.cloud / "run", tiny_run)
    assert (drive.cloud / "run/scores.json").is_file()
    assert Checkpoints(drive.cloud / "run/checkpoints").steps() == [8, 12]
