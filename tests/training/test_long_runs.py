"""Runs that are killed, interrupted, starved or diverge."""

import errno
import json
import math
import os
import shutil
import signal
import time
from random import Random

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.support import POSIX_ONLY, TINY, assert_same_weights, snapshot, start, wait_for
from transformer.runs.checkpoints import Checkpoints
from transformer.runs.metrics import read_metrics
from transformer.runs.stopping import Health
from transformer.runs.validation import Validation
from transformer.training.objective import TranslationLoss
from transformer.training.parallel import ParallelTrainer

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("TRANSFORMER_TEST_KILLS", 3))


def saved(folder):
    return Checkpoints(folder / "checkpoints").steps()


def before_update(monkeypatch, action):
    """Have `action(trainer, step)` happen before every update."""
    update = ParallelTrainer.update

    def patched(self, step, batches):
        action(self, step)
        return update(self, step, batches)

    monkeypatch.setattr(ParallelTrainer, "update", patched)


@POSIX_ONLY
def test_sigkills_at_random_moments_end_in_the_weights_of_an_unbroken_run(command, tmp_path):
    train = ["train", *TINY, "machine.threads=1", "--steps", 60 * KILLS, "--out"]
    folder, rng, torn = tmp_path / "killed", Random(0), 0
    for kill in range(KILLS):
        before, process = saved(folder), start("-m", "transformer", *train, folder)
        wait_for(lambda before=before: saved(folder)[-1:] > before[-1:], process)
        if kill % 2:
            time.sleep(rng.uniform(0, 0.1))
        while not kill % 2:  # freeze it until it is caught in the middle of a save
            wait_for(lambda: list(folder.glob("checkpoints/step*.partial")), process)
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)
            if list(folder.glob("checkpoints/step*.partial")):
                break
            process.send_signal(signal.SIGCONT)
        process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        torn += bool(list(folder.glob("checkpoints/*.partial")))
    assert torn >= KILLS / 2
    for process in [
        start("-m", "transformer", *train, out) for out in (folder, tmp_path / "whole")
    ]:
        output = process.communicate(timeout=600)[0]
        assert process.returncode == 0, output
    assert_same_weights(folder, tmp_path / "whole")
    assert not list(folder.rglob("*.partial"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_a_signal_saves_and_exits(command, tiny_run, tmp_path, monkeypatch, number):
    handler, train = signal.getsignal(number), ["train", *TINY, "--out", tmp_path, "--steps", 12]
    before_update(monkeypatch, lambda trainer, step: step == 7 and signal.raise_signal(number))
    stopped = command(*train)
    assert (stopped.status, saved(tmp_path)) == (128 + number, [4, 7])
    assert "Saved step 7" in stopped.err
    assert signal.getsignal(number) is handler
    command.succeeds(*train)
    assert_same_weights(tmp_path, tiny_run)


def test_a_second_process_in_the_same_folder_is_refused(command, tmp_path):
    train = ["train", *TINY, "--out", tmp_path, "--steps", 10**6]
    first = start("-m", "transformer", *train)
    try:
        wait_for(lambda: saved(tmp_path), first)
        assert "Another process" in command.refuses(*train)
    finally:
        first.terminate()
    assert "Saved step" in first.communicate(timeout=120)[0]


def test_a_full_disk_loses_no_checkpoint(command, run, monkeypatch):
    before, fsync = snapshot(run / "checkpoints"), os.fsync

    def full(descriptor):
        if list(run.glob("checkpoints/step*.partial")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        failed = command("train", *TINY, "--out", run, "--steps", 13)
    assert failed.status == 1
    assert "No space left" in failed.err.splitlines()[-1]
    assert snapshot(run / "checkpoints") == before
    assert "from step 12" in command.succeeds("train", *TINY, "--out", run, "--steps", 13).err


def test_too_little_disk_is_refused_before_any_work(command, tmp_path, monkeypatch):
    full = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: full)
    assert "Saving the run needs" in command.refuses("train", *TINY, "--out", tmp_path / "run")


def test_old_checkpoints_are_pruned(command, run):
    command.succeeds("train", *TINY, "--out", run, "--steps", 24)
    names = sorted(path.name.replace("00000", "") for path in (run / "checkpoints").iterdir())
    weights = [f"weights-{step}.safetensors" for step in range(16, 25, 2)]
    assert names == ["step-20.pt", "step-24.pt", *weights]


@pytest.mark.parametrize("factor", [math.nan, 30.0], ids=["to NaN", "to a high loss"])
def test_a_diverged_run_keeps_its_checkpoint_and_goes_on_lower(command, run, monkeypatch, factor):
    train = ["train", *TINY, "--out", run, "--steps", 44]

    def blow_up(trainer, step):
        if step == 31:
            trainer.objective.model.embedding.weight.data *= factor

    with monkeypatch.context() as patch:
        before_update(patch, blow_up)
        failed = command(*train)
    assert (failed.status, saved(run)) == (1, [24, 28])
    assert "step 28 at a lower rate, add --set optimizer.rate_scale=0.5" in failed.err
    command.succeeds(*train, "--set", "optimizer.rate_scale=0.5")
    records = read_metrics(run)
    assert [r for r in records if "rate_scale" in r] == [{"step": 29, "rate_scale": 0.5}]
    assert records[-2]["rate"] == pytest.approx(0.5 * 5e-3 * (4 / 44) ** 0.5)
    assert "rate_scale = 0.5" in (run / "recipe.toml").read_text()
    assert "rate_scale was 0.5" in command.refuses(*train)


def test_a_spike_or_a_stray_overflow_is_no_divergence():
    calm = [3.0] * 30
    assert not Health().has_diverged([*calm, 9.0, *calm], 2.0, may_overflow=False)
    assert not Health().has_diverged([*calm, math.inf, *calm], 2.0, may_overflow=True)
    assert Health().has_diverged([*calm, *[math.inf] * 11], 2.0, may_overflow=True)
    assert Health().has_diverged([*calm, *[7.0] * 11], 2.0, may_overflow=False)


def test_out_of_memory_names_the_setting_and_the_run_resumes_with_it_lowered(
    command, run, monkeypatch
):
    forward = TranslationLoss.forward

    def hungry(self, batch):
        too_large = len(batch.target) > 1 and batch.target.numel() > 75
        torch.empty(2**60 if too_large else 0, dtype=torch.uint8)
        return forward(self, batch)

    monkeypatch.setattr(TranslationLoss, "forward", hungry)
    train = ["train", *TINY, "--out", run, "--steps", 14]
    assert "--set machine.micro_batch_tokens=75" in command(*train).err
    assert "from step 12" in command.succeeds(*train, "--set", "machine.micro_batch_tokens=75").err


def test_validation_comes_at_intervals_and_reaches_tensorboard(command, tiny_run, tmp_path):
    options = ["machine.validate_every=5", "machine.tensorboard=true"]
    command.succeeds("train", *TINY, *options, "--out", tmp_path, "--steps", 12)
    scores = [record for record in read_metrics(tmp_path) if "valid_bleu" in record]
    assert [record["step"] for record in scores] == [5, 10, 12]
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("valid_perplexity")
    assert [event.value for event in board] == pytest.approx(
        [r["valid_perplexity"] for r in scores]
    )
    assert_same_weights(tmp_path, tiny_run)  # looking changes nothing


def test_runs_can_share_prepared_data_but_not_by_mistake(command, tmp_path):
    train = ["train", "--steps", 1, *TINY, f"machine.data_folder={tmp_path / 'data'}"]
    assert "Kept" in command.succeeds(*train, "--out", tmp_path / "a").err
    assert "Kept" not in command.succeeds(*train, "model.d_ff=8", "--out", tmp_path / "b").err
    before, other = snapshot(tmp_path), ["--out", tmp_path / "c"]
    assert "another vocabulary.size" in command.refuses(*train, "vocabulary.size=331", *other)
    assert "other files" in command.refuses(*train, f"machine.data_folder={tmp_path}", *other)
    assert snapshot(tmp_path) == before


def test_plot_draws_a_run_and_refuses_another_folder(command, run, tmp_path):
    assert command.succeeds("plot", run).out == f"{run / 'curves.png'}\n"
    assert (run / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert "no records" in command.refuses("plot", tmp_path)
    assert "must end in" in command.refuses("plot", run, "--out", run / "config.json")


def test_a_stop_during_a_spike_saves_as_soon_as_the_loss_is_back(command, run, monkeypatch):
    update = ParallelTrainer.update

    def spiky(self, step, batches):
        if step == 25:
            signal.raise_signal(signal.SIGTERM)
        return update(self, step, batches) + 5 * (step in (25, 26))

    monkeypatch.setattr(ParallelTrainer, "update", spiky)
    assert "Saved step 27" in command("train", *TINY, "--out", run, "--steps", 40).err
    assert saved(run) == [24, 27]


def test_a_failure_in_validation_costs_no_checkpoint(command, run, monkeypatch):
    monkeypatch.setattr(Validation, "__call__", lambda self: torch.empty(2**60, dtype=torch.uint8))
    assert "Out of memory" in command("train", *TINY, "--out", run, "--steps", 13).err
    assert saved(run) == [12, 13]


@pytest.mark.parametrize("save_every", [1, 4, 100])
def test_a_rate_that_ruins_the_first_steps_stops_the_run_and_the_advice_works(
    command, tmp_path, save_every
):
    train = ["train", *TINY, "optimizer.peak_rate=30", f"machine.save_every={save_every}"]
    train += ["--out", tmp_path, "--steps", 19]
    failed = command(*train)
    assert (failed.status, saved(tmp_path)) == (1, [])
    assert not (tmp_path / "model.safetensors").exists()
    command.succeeds(*train, "--set", failed.err.split("add --set ")[1].strip())
    losses = [record["loss"] for record in read_metrics(tmp_path) if "loss" in record]
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("damage", [os.unlink, lambda path: os.truncate(path, 100)])
def test_lost_weights_are_left_out_of_the_average_with_a_notice(command, run, damage):
    checkpoints = Checkpoints(run / "checkpoints")
    rest = checkpoints.load_weights(8), checkpoints.load(12)["weights"]
    damage(run / "checkpoints/weights-0000010.safetensors")
    notices = command.succeeds("train", *TINY, "--out", run, "--steps", 12).err
    assert "weights-0000010.safetensors is missing or damaged" in notices
    found = load_file(run / "model.safetensors")["embedding.weight"]
    torch.testing.assert_close(found, sum(each["model.embedding.weight"] for each in rest) / 2)


def test_old_scores_never_stand_beside_a_new_model(command, run, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    assert json.loads((run / "scores.json").read_bytes())["valid"]["step"] == 12
    monkeypatch.setattr("transformer.runs.translation.evaluate", interrupt)
    assert command("train", *TINY, "--out", run, "--steps", 14).status == 130
    assert [path.name for path in (*run.glob("scores*"), *run.glob("*.txt"))] == []


def test_an_empty_vocabulary_file_is_named(command, run):
    (run / "data/sentencepiece.model").write_bytes(b"")
    refusal = command.refuses("train", *TINY, "--out", run, "--steps", 14)
    assert "sentencepiece.model: it is not a SentencePiece model" in refusal


def test_a_corpus_that_shrinks_between_the_passes_is_named(command, tmp_path, monkeypatch):
    def write(count):
        for side in ("en", "de"):
            (tmp_path / f"a.{side}").write_text("".join(f"{side} {n}\n" for n in range(count)))

    write(60)
    monkeypatch.setattr("transformer.data.prepared.check_disk", lambda *_: write(30))
    files = "--train", tmp_path / "a.en", tmp_path / "a.de"
    failed = command("train", *TINY, *files, "--out", tmp_path / "run")
    assert failed.status == 1
    assert "it had 60 pairs, and then" in failed.err
    assert "a.en" in failed.err.splitlines()[-1]
