"""Mixed precision and devices. All but the cases marked `gpu` run on any CPU."""

import json

import pytest
import torch
from torch.testing import assert_close

from tests.support import TINY, small_model
from transformer import Translator
from transformer.data.batch import make_batch
from transformer.data.batching import Batcher
from transformer.data.sequences import Sequences
from transformer.decoding.cache import CachedStepper
from transformer.model.fast import fused_attention
from transformer.recipes.reading import load_recipe
from transformer.runs.assembly import build_objective, build_trainer
from transformer.runs.metrics import read_metrics
from transformer.training.objective import TranslationLoss
from transformer.training.prefetch import updates
from transformer.training.ranks import Ranks

DEVICES = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
BATCHES = [make_batch([[5, 6, 7], [8]], [[9, 10], [11] * 5]), make_batch([[4] * 6], [[12, 13]])]


def trainer_on(device, **changes):
    recipe = load_recipe("toy", {key.replace("__", "."): value for key, value in changes.items()})
    device = torch.device(device)
    return build_trainer(recipe, build_objective(recipe, 32, device), Ranks(device))


def gradient(trainer):
    trainer.accumulate(1, BATCHES)
    flat = torch.cat([p.grad.flatten().cpu() for p in trainer.objective.parameters()])
    return flat / trainer.scaler.get_scale()


def weights(trainer):
    return [parameter.detach().clone() for parameter in trainer.objective.parameters()]


@DEVICES
@pytest.mark.parametrize(
    ("precision", "error"), [("float32", 1e-3), ("bfloat16", 0.1), ("float16", 0.05)]
)
def test_each_precision_gives_nearly_the_exact_gradient(device, precision, error):
    exact = gradient(trainer_on("cpu", machine__precision="float64"))
    trainer, seen = trainer_on(device, machine__precision=precision), set()
    trainer.scaler = torch.GradScaler(device, 1024, enabled=precision == "float16")
    layer = trainer.objective.model.encoder.layers[0].feed_forward
    layer.register_forward_hook(lambda module, inputs, output: seen.add(output.dtype))
    assert (gradient(trainer) - exact).norm() < error * exact.norm()
    assert seen == {getattr(torch, precision)}
    assert layer.w_1.weight.dtype == torch.float32


@DEVICES
@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_a_float16_overflow_skips_its_whole_update(device, optimizer):
    trainer = trainer_on(device, machine__precision="float16", optimizer__name=optimizer)
    trainer.scaler, before = torch.GradScaler(device, 1024), weights(trainer)
    one_matrix = trainer.objective.model.encoder.layers[0].feed_forward.w_1.weight
    with one_matrix.register_hook(lambda gradient: gradient * torch.inf):
        trainer.update(1, BATCHES)
    assert_close(weights(trainer), before, rtol=0, atol=0)
    assert trainer.scaler.get_scale() == 512
    trainer.update(2, BATCHES)
    assert not any(map(torch.equal, weights(trainer), before))


@DEVICES
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
@pytest.mark.slow
def test_a_mixed_precision_run_learns_and_resumes_in_float32(command, tmp_path, device, precision):
    train = ["train", "--out", tmp_path, *TINY, f"machine.device={device}"]
    command.succeeds(*train, f"machine.precision={precision}", "--steps", 10)
    records = [record for record in read_metrics(tmp_path) if "loss" in record]
    assert records[-1]["loss"] < records[0]["loss"] - 0.1
    assert ("loss_scale" in records[-1]) == (precision == "float16")
    command.succeeds(*train, "machine.device=cpu", "--steps", 11)


@pytest.mark.parametrize("learned", [False, True])
def test_an_update_runs_on_the_meta_device_where_reading_a_value_would_fail(learned):
    trainer = trainer_on("meta", model__learned_positions=learned, model__dropout=0.1)
    trainer.objective.model.decoder.layers[0].cross_attention.kernel = fused_attention
    assert trainer.accumulate(1, BATCHES).is_meta
    assert all(parameter.grad.is_meta for parameter in trainer.objective.parameters())


def test_the_hand_written_model_loss_and_cache_run_on_the_meta_device():
    model, batch = small_model().to("meta").eval(), BATCHES[0].to(torch.device("meta"))
    assert TranslationLoss(model)(batch).is_meta
    stepper = CachedStepper(model)
    state = stepper.encode(batch.source)
    for _ in range(2):
        logits, state = stepper.step(batch.target[:, 0], state)
        state = stepper.select(state, batch.real[:2])
    assert (logits.shape, logits.is_meta) == ((2, 20), True)


@pytest.mark.parametrize("device", ["meta", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_batches_prepared_ahead_are_the_same_batches(device):
    sentences = Sequences.from_lists([[4 + i] * (1 + i % 5) for i in range(30)])
    ahead = list(updates(Batcher(sentences, sentences, 20), range(3, 15), torch.device(device)))
    assert_close(ahead, [Batcher(sentences, sentences, 20).update(step) for step in range(3, 15)])
    assert ahead[0][0].source.is_pinned() == (device == "cuda")


@pytest.mark.slow
@DEVICES
@pytest.mark.parametrize(
    ("precision", "ablation", "error"),
    [("float32", "none", 1e-3), ("bfloat16", "none", 0.1), ("float32", "no-positions", 1e-3)],
)
def test_a_compiled_model_gives_the_same_gradient(device, precision, ablation, error, monkeypatch):
    compile_, compiled = torch.compile, []
    backend = "aot_eager" if device == "cpu" else "inductor"  # the first needs no C++ compiler
    monkeypatch.setattr(
        torch, "compile", lambda f, **k: compiled.append(f) or compile_(f, backend=backend, **k)
    )
    torch.compiler.reset()
    options = {"model__layers": 1, "variant__ablation": ablation}
    exact = gradient(trainer_on("cpu", machine__precision="float64", **options))
    trainer = trainer_on(device, machine__compile=True, machine__precision=precision, **options)
    assert len(compiled) == (
        3 if ablation == "none" else 1
    )  # two layers and the loss, or the whole
    assert (gradient(trainer) - exact).norm() < error * exact.norm()


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_a_step_never_waits_for_the_gpu(precision):
    trainer = trainer_on("cuda", machine__precision=precision, model__dropout=0.1)
    pinned = [type(batch)(*(tensor.pin_memory() for tensor in batch)) for batch in BATCHES]
    trainer.update(1, pinned)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = trainer.update(2, pinned)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_fused_attention_on_the_gpu_survives_a_row_of_padding(dtype):
    x = torch.randn(2, 4, 8, 64, device="cuda", dtype=dtype, requires_grad=True)
    mask = torch.tensor([True, False], device="cuda").view(2, 1, 1, 1).repeat(1, 1, 1, 8)
    (found := fused_attention(x, x, x, mask)).sum().backward()
    assert not found[1].any()
    assert x.grad.isfinite().all()


@pytest.mark.gpu
def test_the_gpu_translates_as_the_cpu_does():
    sentences = ["A dog runs on the beach.", "Two men play chess."]
    on_cpu, on_gpu = (Translator.load(device=device) for device in ("cpu", "cuda"))
    for beam in (1, 4):
        assert on_gpu.translate(sentences, beam) == on_cpu.translate(sentences, beam)


@pytest.mark.gpu
def test_the_toy_recipe_learns_on_the_gpu(command, tmp_path):
    assert "(cuda:0, " in command.succeeds("train", "toy", "--out", tmp_path).err
    assert json.loads((tmp_path / "scores.json").read_bytes())["test"]["bleu"] > 95


@pytest.mark.gpu
def test_a_full_gpu_names_the_setting_to_lower(command, tmp_path):
    huge = ["model.d_ff=100000", "training.batch_tokens=50000", "machine.micro_batch_tokens=50000"]
    torch.cuda.set_per_process_memory_fraction(2e9 / torch.cuda.mem_get_info()[1])
    try:
        outcome = command("train", "toy", "--out", tmp_path, "--steps", 1, "--set", *huge)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "machine.micro_batch_tokens=25000" in outcome.err


@pytest.mark.slow
def test_a_compiler_that_fails_is_explained(command, tmp_path, monkeypatch):
    def absent(graph, inputs):
        raise RuntimeError("no compiler")

    compile_ = torch.compile
    monkeypatch.setattr(torch, "compile", lambda m, **k: compile_(m, backend=absent, **k))
    outcome = command("train", *TINY, "machine.compile=true", "--out", tmp_path)
    assert "--set machine.compile=false" in outcome.err
