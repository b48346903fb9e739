"""A reader's own parts, through training, saving, loading, every search and recording."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, make_dataclass, replace
from functools import partial
from types import MethodType

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from tests.own_models import RotaryAttention, Whole, near, rotary, rotate
from tests.support import ROOT, assert_same_weights, randomised, small_model, snapshot, tiny
from transformer import (
    InputError,
    ModelConfig,
    MultiHeadAttention,
    Transformer,
    Translator,
    attention,
    load_checkpoint,
    load_recipe,
    record_attention,
    train,
)
from transformer.data.batch import pad
from transformer.data.tokens import END, PAD, START
from transformer.data.toy import toy_corpus
from transformer.decoding.cache import CachedStepper
from transformer.decoding.fast import fast_search, stepper_for
from transformer.decoding.search import length_penalty
from transformer.decoding.tree import TreeStepper
from transformer.model.multi_head import split_heads

pytestmark = pytest.mark.slow

SENTENCES = [pair.source for pair in toy_corpus(4, "valid")]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rotary") / "run"
    train(tiny(), folder, model=rotary, quiet=True)
    return folder


@torch.no_grad()
def assert_searches_agree_with_forward(model, sources):
    for beam in (1, 4, 17):
        found = fast_search(model, pad(sources), [9] * len(sources), beam, 0.6, min(beam, 3))
        for source, hypotheses in zip(sources, found, strict=True):
            assert len(hypotheses) == min(beam, 3)
            for tokens, score in hypotheses:
                logits = model(torch.tensor([source]), torch.tensor([[START, *tokens]]))[0]
                total = logits.log_softmax(-1)[range(len(tokens) + 1), [*tokens, END]].sum()
                assert score == pytest.approx(total / length_penalty(len(tokens) + 1, 0.6))
                if beam == 1:
                    logits[:, [PAD, START]], logits[0, END] = -torch.inf, -torch.inf
                    assert logits.argmax(-1).tolist()[: len(tokens)] == tokens


def test_a_trained_and_reloaded_model_searches_and_records_as_its_forward_computes(trained):
    translator = Translator.load(trained, "cpu", model=rotary)
    model = translator.model.double()
    sources = [[*translator.vocabulary.encode(text), END] for text in SENTENCES]
    assert_searches_agree_with_forward(model, sources)

    module, seen = model.decoder.layers[0].self_attention, []
    assert type(module) is RotaryAttention
    with module.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        maps = translator.attention(SENTENCES[0], SENTENCES[1])
    query, key = (rotate(split_heads(w(seen[0]), 2)) for w in (module.w_q, module.w_k))
    scores = query @ key.mT / 8**0.5
    later = torch.ones_like(scores, dtype=torch.bool).triu(1)
    assert scores.size(-1) > 8  # more keys than a value has features
    assert_close(maps.decoder, scores.masked_fill(later, -torch.inf).softmax(-1))


def test_the_cache_would_have_been_wrong_for_that_model(trained):
    model = Translator.load(trained, "cpu", model=rotary).model.double()
    model.stepper = partial(CachedStepper, model)  # a stepper of one's own is taken on trust
    with pytest.raises(AssertionError):
        assert_searches_agree_with_forward(model, [[5, 6, 7, END]])


class Smear(nn.Module):
    def forward(self, x):
        return x.cumsum(dim=1)


class Sharper(Transformer):
    def forward(self, source, target):
        return 3 * super().forward(source, target)


def own_attend(self, x, key, value, mask=None):
    return RotaryAttention.attend(self, x, key, value, mask)


def first(model):
    return model.decoder.layers[0]


CHANGES = {
    "kernel": lambda m, _: setattr(first(m).cross_attention, "kernel", near),
    "a partial of our kernel": lambda m, _: setattr(
        first(m).self_attention, "kernel", partial(attention, bias=torch.tensor(0.0))
    ),
    "a patched instance": lambda m, _: setattr(
        first(m).self_attention, "attend", MethodType(own_attend, first(m).self_attention)
    ),
    "a patched class": lambda _, patch: patch.setattr(
        MultiHeadAttention, "attend", torch.no_grad()(own_attend)
    ),
    "a layer that mixes positions": lambda m, _: setattr(first(m), "feed_forward", Smear()),
    "a hook": lambda m, _: first(m).register_forward_hook(lambda _, x, y: y.cumsum(dim=1)),
    "an attention shared with the encoder": lambda m, _: [
        setattr(layer, "self_attention", shared)
        for shared in [RotaryAttention(16, 4).double()]
        for layer in (m.encoder.layers[0], first(m))
    ],
    "a class added to the package": lambda m, _: setattr(
        first(m), "feed_forward", type("New", (Smear,), {"__module__": "transformer.model.new"})()
    ),
    "forward": lambda m, _: setattr(m, "__class__", Sharper),
    "logits": lambda m, _: setattr(m.embedding, "logits", lambda x: x @ m.embedding.weight.T * 2),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_every_way_to_change_a_model_is_noticed(change, monkeypatch):
    change(model := randomised(small_model()).eval(), monkeypatch)
    assert not isinstance(stepper_for(model, 4), TreeStepper)
    assert_searches_agree_with_forward(model, [[5, 6, 7, END], [8, END]])


def test_a_changed_encoder_keeps_the_cache():
    model = randomised(small_model()).eval()
    model.encoder.layers[0].self_attention.kernel = near
    assert isinstance(stepper_for(model, 4), TreeStepper)
    assert_searches_agree_with_forward(model, [[5, 6, 7, END], [8, END]])


def test_a_run_resumes_exactly_and_only_with_its_own_class(trained, tmp_path):
    train(tiny(8), tmp_path, model=rotary, quiet=True)
    with pytest.raises(InputError, match="positions is NoPositions.*\nPass the class"):
        train(tiny(), tmp_path, quiet=True)
    train(tiny(), tmp_path, model=rotary, quiet=True)
    assert_same_weights(trained, tmp_path)


def test_a_run_of_the_papers_model_is_not_resumed_with_another(run):
    with pytest.raises(InputError, match="Leave model=... out"):
        train(tiny(16), run, model=rotary, quiet=True)


def test_a_saved_model_asks_for_its_class(command, trained):
    assert "Pass the class" in command.refuses("translate", "--model", trained, __file__)

    def without_rotation(config):
        first(model := rotary(config)).self_attention = MultiHeadAttention(16, 2)
        return model

    with pytest.raises(InputError, match="self_attention is RotaryAttention with its own attend"):
        Translator.load(trained, "cpu", model=without_rotation)
    with pytest.raises(InputError, match="Pass the class"):
        load_checkpoint(trained, 10, "cpu")


def test_a_module_may_be_passed_in_place_of_its_class(trained):
    loaded = Translator.load(trained, "cpu", model=rotary)
    module = rotary(loaded.model.config)
    assert Translator.load(trained, "cpu", model=module).model is module
    assert_close(module.state_dict(), loaded.model.state_dict())
    with pytest.raises(InputError, match="d_ff = 16"):
        Translator.load(trained, "cpu", model=lambda config: rotary(replace(config, d_ff=8)))


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (lambda model: setattr(first(model).self_attention, "kernel", near), "self_attention"),
        (lambda model: setattr(model.embedding, "scale", 1.0), "scale=1.0"),
        (lambda model: setattr(first(model).feed_forward, "activation", nn.Tanh()), "Tanh"),
        (lambda model: setattr(first(model).feed_forward, "w_1", nn.Linear(16, 16, False)), "w_1"),
    ],
)
def test_a_change_is_never_lost_by_saving(tiny_run, tmp_path, change, name):
    change((translator := Translator.load(tiny_run, "cpu")).model)
    translator.save(tmp_path)
    with pytest.raises(InputError, match=name):
        Translator.load(tmp_path, "cpu")


def test_a_subclass_that_changes_nothing_is_saved_as_the_papers_model(tmp_path):
    train(tiny(2), tmp_path, model=type("Same", (Transformer,), {}), quiet=True)
    assert json.loads((tmp_path / "config.json").read_bytes())["format_version"] == 1


def test_a_whole_module_trains_with_muon_and_averaging_and_comes_back(tmp_path):
    scores = train(tiny(optimizer__name="muon"), tmp_path, model=Whole, quiet=True)
    translator = Translator.load(tmp_path, "cpu", model=Whole)
    example = scores["valid"]["examples"][0]
    assert translator.translate([example["source"]], beam=1) == [example["translation"]]
    assert (model := translator.model.double()).output.weight is model.table.weight
    assert model.updates == load_checkpoint(tmp_path, model=Whole).model.updates > 12
    assert_searches_agree_with_forward(model, [[5, 6, 7, END], [8, END]])
    with record_attention(model) as weights:
        model(torch.tensor([[5, 6, END]]), torch.tensor([[START, 7]]))
    assert weights["across"].shape == (1, 2, 2, 3)
    with pytest.raises(InputError, match="record_attention finds"):
        translator.attention("A dog.")


def test_packing_steps_aside(trained, tmp_path):
    train(tiny(machine__packing="always"), tmp_path, model=rotary, quiet=True)
    assert_same_weights(trained, tmp_path)


def test_trained_weights_can_be_fine_tuned_with_a_new_kernel(tiny_run, tmp_path, caplog):
    def nearsighted(config):
        first(model := Transformer(config)).self_attention.kernel = near
        return model

    for steps in (2, 4):
        train(tiny(steps, training__init=str(tiny_run)), tmp_path, model=nearsighted, quiet=True)
    assert "now runs with yours" in caplog.text
    assert first(Translator.load(tmp_path, model=nearsighted).model).self_attention.kernel is near


def test_a_translator_takes_a_compiled_model_and_leaves_a_kernel_alone(tiny_run):
    plain = Translator.load(tiny_run, "cpu")
    first(plain.model).self_attention.kernel = near
    compiled = Translator(torch.compile(plain.model, backend="eager"), plain.vocabulary)
    assert first(compiled.model).self_attention.kernel is near
    assert compiled.n_best(SENTENCES[:1]) == plain.n_best(SENTENCES[:1])


def test_a_model_in_training_mode_is_used_without_dropout_and_stays_in_that_mode(tiny_run):
    translator = Translator.load(tiny_run, "cpu")

    def use(sentence):
        return (
            translator.n_best([sentence], 1, 1),
            translator.attention(sentence, "Der Hund.").cross.tolist(),
            translator.log_probabilities([sentence], ["Der Hund."]),
        )

    expected = list(map(use, SENTENCES))
    translator.model.train().encoder.eval()
    modes = [module.training for module in translator.model.modules()]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(use, 4 * SENTENCES)) == 4 * expected
    assert [module.training for module in translator.model.modules()] == modes


def with_kernel(kernel, config):
    first(model := Transformer(config)).self_attention.kernel = kernel
    return model


def hooked(config):
    first(model := Transformer(config)).register_forward_hook(lambda _, x, y: 2 * y)
    return model


def wide(width, config):
    first(model := Transformer(config)).feed_forward = nn.Sequential(
        nn.Linear(16, width), nn.Linear(width, 16)
    )
    return model


@pytest.mark.parametrize(
    ("one", "other", "cause"),
    [
        (partial(with_kernel, near), partial(with_kernel, partial(attention)), "kernel near"),
        (hooked, None, "its own hooks"),
        (partial(wide, 8), partial(wide, 9), "does not fit"),
    ],
)
def test_a_slightly_different_model_is_refused_on_loading_and_resuming(tmp_path, one, other, cause):
    train(tiny(2), tmp_path, model=one, quiet=True)
    Translator.load(tmp_path, model=one)
    with pytest.raises(InputError, match=cause):
        Translator.load(tmp_path, model=other)
    with pytest.raises(InputError, match=cause):
        train(tiny(4), tmp_path, model=other, quiet=True)


def test_a_model_of_a_patched_class_is_not_loaded_without_the_patch(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(MultiHeadAttention, "attend", own_attend)
        Translator.load(run, "cpu").save(run)
        Translator.load(run, "cpu", model=Transformer)
    with pytest.raises(InputError, match="its own attend own_attend"):
        Translator.load(run, "cpu")


def test_a_table_that_grows_in_a_search_can_still_be_trained_with(tiny_run):
    class Growing(nn.Module):
        table = torch.ones(0, 1)

        def forward(self, x, start=0):
            if x.size(1) > len(self.table):
                self.table = torch.ones(x.size(1), 1)
            return x * self.table[: x.size(1)]

    translator = Translator.load(tiny_run, "cpu")
    translator.model.positions = Growing()
    translator.translate(SENTENCES[:1], beam=2)
    translator.model(torch.tensor([[5, END]]), torch.tensor([[START]])).sum().backward()
    assert translator.model.embedding.weight.grad.any()


def test_a_config_may_be_extended(tmp_path):
    extended = make_dataclass("Grouped", [("groups", int, 1)], bases=(ModelConfig,), frozen=True)

    def model(config):
        return Transformer(extended(**asdict(config)))

    train(tiny(2), tmp_path, model=model, quiet=True)
    assert Translator.load(tmp_path, model=model).model.config.groups == 1


def test_an_attention_that_cannot_be_recorded_says_so():
    layer, x = MultiHeadAttention(8, 2), torch.randn(1, 3, 8)
    layer.forward = lambda x, memory, mask=None: layer.w_o(x)
    with record_attention(layer), pytest.raises(TypeError, match="must call w_v and w_o"):
        layer(x, x)


def test_the_saved_example_of_version_3_is_not_changed_by_a_refusal(tmp_path):
    run = shutil.copytree(ROOT / "tests/formats/v3/run", tmp_path / "run")
    before = snapshot(run)
    with pytest.raises(InputError, match="Pass the class"):
        train(load_recipe(run / "recipe.toml"), run, quiet=True)
    assert snapshot(run) == before


def test_the_manuals_page_runs(tmp_path, monkeypatch, capsys):
    page = (ROOT / "book/own-model.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.S)), names := {"__name__": "reader"})
    train(tiny(2), "outline", model=names["with_my_attention"], quiet=True)
    assert re.search(r"Difference: BLEU [+-]\d.* \(p = [01]\.\d+\)", capsys.readouterr().out)
    assert json.loads((tmp_path / "runs/short/scores.json").read_bytes())["valid"]["step"] < 1200
