"""What a run tells its user about the device, its health and its end."""

import math
import re

import pytest
import torch
from torch.testing import assert_close

from tests.support import TINY
from transformer import InputError
from transformer.data.batch import make_batch
from transformer.data.sequences import Sequences
from transformer.devices import choose_device
from transformer.recipes.reading import load_recipe, parse_changes
from transformer.runs import forecast
from transformer.runs.assembly import build_objective, build_trainer
from transformer.runs.check_up import unigram_perplexity
from transformer.runs.metrics import read_metrics
from transformer.runs.run import train
from transformer.training.ranks import Ranks

CPU = torch.device("cpu")


@pytest.fixture
def machine(monkeypatch):
    """Pretend to a build of torch and a GPU, whatever this machine has."""

    def fail(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available\nand more")

    def pretend(built=False, listed=False, mps=False):
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: listed)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: int(listed))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
        if listed:
            monkeypatch.setattr(torch, "ones", fail)

    return pretend


def test_auto_leaves_a_gpu_that_fails_and_says_why(machine, caplog):
    machine(built=True, listed=True)
    assert choose_device() == CPU
    assert "Using the CPU, because the GPU fails" in caplog.text
    with pytest.raises(InputError, match=r"no kernel image is available\)"):
        choose_device("cuda")


def test_apples_gpu_is_taken_only_by_name(machine):
    machine(mps=True)
    assert (choose_device(), choose_device("mps").type) == (CPU, "mps")


@pytest.mark.parametrize(
    ("built", "device", "cause"),
    [
        (False, "auto", "a build without CUDA"),
        (True, "auto", "driver is too old"),
        (True, "cpu", "machine.device is cpu"),
    ],
)
def test_wmt14_on_a_cpu_gives_time_and_cause_before_the_download(
    command, machine, monkeypatch, tmp_path, built, device, cause
):
    def download(*arguments):
        raise InputError("The download began.")

    machine(built=built)
    monkeypatch.setattr(forecast, "peak_flops", lambda device: 1e11 / forecast.CPU_EFFICIENCY)
    monkeypatch.setattr("transformer.data.corpora.corpus.find_shards", download)
    monkeypatch.setattr("transformer.runs.limits.check_room", lambda *arguments: None)
    said = command(
        "train", "wmt14-ende-base", "--out", tmp_path, "--set", f"machine.device={device}"
    )
    assert re.search(f"(?s)on a CPU.*about 109 days.*{cause}.*The download began", said.err)


@pytest.mark.parametrize(
    ("seconds", "words"), [(600, "10 minutes"), (19_800, "5.5 hours"), (864_000, "10 days")]
)
def test_durations(seconds, words):
    assert forecast.duration(seconds) == words


def test_unigram_perplexity_by_hand():
    train, valid = Sequences.from_lists([[4, 4, 4]]), Sequences.from_lists([[4]])
    # With one added to each of 5 counts, token 4 has 4 of 9 and END has 2 of 9.
    assert unigram_perplexity(train, valid, 5) == pytest.approx(math.sqrt(9 / 4 * 9 / 2))


def test_the_check_up_comes_once_and_changes_no_record(command, tiny_run, tmp_path):
    said = command.succeeds(
        "train", *TINY, "machine.check_up_after=0", "--out", tmp_path, "--steps", 12
    ).err
    for part in ("Step 1: validation", "gradient norm", "TFLOP/s", "to go, until", "frequencies"):
        assert said.count(part) == 1
    for key in ("loss", "gradient_norm", "valid_perplexity"):
        found, expected = ([r.get(key) for r in read_metrics(f)] for f in (tmp_path, tiny_run))
        assert found == expected
        assert any(found)


@pytest.mark.parametrize("precision", ["float32", "float16"])
@pytest.mark.parametrize("limit", [0.01, 1000.0])
def test_clipping_scales_only_a_gradient_above_the_limit(precision, limit):
    def gradient_after(changes):
        recipe = load_recipe("toy", {"machine.precision": precision, **changes})
        trainer = build_trainer(recipe, build_objective(recipe, 32, CPU), Ranks(CPU))
        trainer.scaler = torch.GradScaler("cpu", 64, enabled=precision == "float16")
        trainer.update(1, [make_batch([[5, 6, 7]], [[9, 10]])])
        parts = [parameter.grad.flatten() for parameter in trainer.objective.parameters()]
        return torch.cat(parts), trainer.gradient_norm

    (plain, norm), (clipped, reported) = map(gradient_after, ({}, {"optimizer.clip_norm": limit}))
    assert 0.01 < norm == reported < 64  # before clipping, and without the loss scale
    assert_close(plain.norm(), norm, rtol=1e-4, atol=0)
    assert_close(clipped, plain * min(limit / norm, 1))


def test_callbacks_get_each_record_once_its_checkpoint_is_written(tmp_path):
    seen = {}

    def note(report):
        assert report.saved == (tmp_path / f"checkpoints/step-{report.step:07d}.pt").exists()
        seen[report.step] = report

    recipe = load_recipe("toy", parse_changes(TINY[2:]) | {"training.steps": 5})
    train(recipe, tmp_path, quiet=True, callbacks=[note])
    assert {step: r.saved for step, r in seen.items()} == {1: False, 2: False, 4: True, 5: True}
    assert seen[5].metrics["valid_perplexity"] == read_metrics(tmp_path)[-1]["valid_perplexity"]
