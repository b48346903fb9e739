"""The WMT14 recipes, scaled down, against a local stand-in for the hub."""

import hashlib
import io
import json
import shutil
from http.server import BaseHTTPRequestHandler
from itertools import islice
from urllib.parse import unquote, urlparse

import pyarrow
import pyarrow.parquet
import pytest

from tests.support import Quiet, serving
from transformer import InputError
from transformer.data.corpora.wmt14 import REVISION, find_shards, read_shards
from transformer.data.prepared import open_prepared
from transformer.data.reading.text import iter_pairs
from transformer.data.toy import toy_corpus
from transformer.recipes.reading import load_recipe
from transformer.runs.limits import count_parameters
from transformer.runs.run import train

SMALL = [
    *("--steps", 4, "--set", "machine.device=cpu", "machine.bleu_sentences=5"),
    *("model.layers=1", "model.d_model=16", "model.d_ff=16", "model.heads=2"),
    *("vocabulary.size=600", "vocabulary.sample_pairs=500", "data.max_length=100"),
    *("training.batch_tokens=1000", "training.average_every=1", "optimizer.warmup=2"),
]
DIRT = [
    ("a carriage\rreturn", "ein Wagen\rrücklauf"),
    ("a line\u2028separator", "ein Zeilen\x85trenner"),
    ("Это не английский.", "这不是德语"),  # the wrong language stays, as in the paper
    ("", "leer"),
    ("missing", None),
    ("long " * 300, "lang"),
]


def parquet(pairs, language):
    rows, file = [{language: other, "en": english} for english, other in pairs], io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({"translation": rows}), file, row_group_size=100)
    return file.getvalue()


def layout(language, train, valid, test):
    """The hub's files: three training shards in corpus order, and one for each other split."""
    third = len(train) // 3 + 1
    splits = {f"train-{i:05d}-of-00003": train[i * third : (i + 1) * third] for i in range(3)}
    splits |= {"validation-00000-of-00001": valid, "test-00000-of-00001": test}
    return {f"{language}-en/{name}.parquet": parquet(p, language) for name, p in splits.items()}


class Hub(Quiet, BaseHTTPRequestHandler):
    """Lists and serves `server.files`. `server.faults` says what goes wrong with each download."""

    def do_GET(self):
        path, files = unquote(urlparse(self.path).path), self.server.files
        name = path.removeprefix(f"/datasets/wmt/wmt14/resolve/{REVISION}/")
        if path.startswith(f"/api/datasets/wmt/wmt14/tree/{REVISION}/"):
            listing = [self.entry(name) for name in files if name.startswith(path.split("/")[-1])]
            return self.answer(200, json.dumps(listing).encode())
        if name not in files:
            return self.answer(404, b"")
        headers = {"ETag": self.entry(name)["lfs"]["oid"], "X-Repo-Commit": REVISION}
        if self.command == "HEAD":
            return self.answer(200, files[name], headers, sent=0)
        self.server.requests.append(name)
        fault = (self.server.faults.get(name) or [None]).pop(0)
        offset = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")[0])
        body = files[name][offset:][:: -1 if fault == "garbled" else 1]
        if fault == "refused":
            return self.answer(403, b"")
        self.answer(
            206 if offset else 200, body, headers, len(body) // 2 if fault == "cut" else None
        )

    do_HEAD = do_GET

    def entry(self, name):
        content = self.server.files[name]
        lfs = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 134}
        return {"type": "file", "path": name, "size": len(content), "oid": "0" * 40, "lfs": lfs}

    def answer(self, status, body, headers=(), sent=None):
        self.send_response(status)
        for header in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body[:sent])


@pytest.fixture
def hub(monkeypatch, tmp_path):
    monkeypatch.setenv("TRANSFORMER_CACHE", str(tmp_path / "cache"))
    pairs = [(pair.source, pair.target) for pair in toy_corpus(30)]
    with serving(Hub) as server:
        server.pairs, server.faults = pairs, {}
        server.files = layout("de", pairs, pairs[:2], pairs[:3])
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        yield server


@pytest.fixture
def no_local_copy(monkeypatch):
    monkeypatch.delenv("TRANSFORMER_DATA", raising=False)


@pytest.mark.parametrize(
    ("name", "vocabulary", "dropout", "steps", "average", "every", "bleu"),
    [
        ("ende-base", 37_000, 0.1, 100_000, 5, 1500, 27.3),
        ("ende-big", 37_000, 0.3, 300_000, 20, 600, 28.4),
        ("enfr-base", 32_000, 0.1, 100_000, 5, 1500, 38.1),
        ("enfr-big", 32_000, 0.1, 300_000, 20, 600, 41.8),
    ],
)
def test_the_recipes_have_the_papers_numbers(
    name, vocabulary, dropout, steps, average, every, bleu
):
    recipe, big = load_recipe(f"wmt14-{name}"), name.endswith("big")
    training, evaluation = recipe.training, recipe.evaluation
    at_37000 = count_parameters(recipe.model) + (37_000 - vocabulary) * recipe.model.d_model
    assert (at_37000, recipe.model.heads) == ((214_171_648, 16) if big else (63_045_632, 8))
    assert (recipe.model.dropout, training.steps, training.batch_tokens) == (dropout, steps, 25_000)
    assert (training.average, training.average_every) == (average, every)
    assert (evaluation.beam, evaluation.alpha, evaluation.published) == (4, 0.6, bleu)
    assert recipe.optimizer == type(recipe.optimizer)()
    assert load_recipe(f"wmt14-{name}", {"model.layers": 1}).evaluation.published is None


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ende-base", "ende-big", "enfr-base", "enfr-big", "ende-colab"])
def test_a_recipe_runs_from_download_to_both_bleus(
    command, hub, real_file, monkeypatch, tmp_path, name
):
    language, whole = name[2:4], name == "ende-base"  # once, score all of newstest2014

    def pairs(stem, ending, count):
        files = (real_file(f"{stem}.{side}{ending}") for side in ("en", language))
        return list(islice(iter_pairs(*files), count))

    train = pairs(f"wmt-sample/en-{language}", ".gz", 1500)
    valid = pairs(f"wmt14-test/en-{language}/newstest2013", "", 10)
    test = pairs(f"wmt14-test/en-{language}/newstest2014", "", None if whole else 10)
    monkeypatch.delenv("TRANSFORMER_DATA")
    hub.files = layout(language, DIRT + train, valid, test)
    hub.faults = {f"{language}-en/train-00001-of-00003.parquet": ["cut"] * whole}
    out, search = tmp_path / "run", f"evaluation.beam={1 if whole else 4}"
    printed = command.succeeds(
        "train", f"wmt14-{name}", "--out", out, *SMALL, search, "evaluation.published=27.3"
    )

    assert f"newstest2014 en-{language}" in printed.out
    assert "the paper reports 27.3" in printed.out
    assert "Averaging the weights" in printed.err
    scores = json.loads((out / "scores.json").read_bytes())["test"]
    assert scores["sentences"] == scores["paper"]["sentences"] == (3003 if whole else 10)
    summary, data = (
        json.loads((out / "data/summary.json").read_bytes()),
        open_prepared(out / "data"),
    )
    assert summary["pairs"] + sum(summary["dropped"].values()) == len(DIRT + train)
    blank = sum(not (source.strip() and target.strip()) for source, target in train)
    assert summary["dropped"]["blank on one side or both"] == 2 + blank
    first = [data.vocabulary.decode(data.targets[i]) for i in range(3)]
    assert first == ["ein Wagen rücklauf", "ein Zeilen trenner", "这不是德语"]


@pytest.mark.parametrize(
    ("faults", "cause"), [(["cut", "refused"], "403"), (["garbled"], "wrong SHA-256")]
)
def test_a_failed_download_keeps_finished_shards_and_goes_on(
    hub, no_local_copy, tmp_path, faults, cause
):
    first, second, *_ = hub.files
    hub.faults = {second: list(faults)}
    with pytest.raises(InputError, match=f"(?s){cause}.*by hand"):
        find_shards("en", "de")
    assert list((tmp_path / "cache/wmt14/de-en").iterdir()) == [tmp_path / "cache/wmt14" / first]
    assert list(read_shards(find_shards("en", "de")["train"], "en", "de")) == hub.pairs
    assert hub.requests.count(first) == 1


def test_shards_at_hand_need_no_hub_and_serve_either_direction(
    hub, no_local_copy, monkeypatch, tmp_path
):
    find_shards("en", "de")
    hub.files = {}
    assert next(read_shards(find_shards("de", "en")["test"], "de", "en")) == hub.pairs[0][::-1]
    monkeypatch.setenv("TRANSFORMER_DATA", str((tmp_path / "cache").rename(tmp_path / "mine")))
    [shard] = find_shards("en", "de")["test"]
    assert shard.is_relative_to(tmp_path / "mine")
    shard.write_bytes(shard.read_bytes()[:-20])
    with pytest.raises(InputError, match="test-00000-of-00001.parquet is damaged"):
        list(read_shards([shard], "en", "de"))


def test_free_disk_is_checked_before_the_download(hub, no_local_copy, monkeypatch, tmp_path):
    full = shutil.disk_usage(tmp_path)._replace(free=10)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: full)
    with pytest.raises(InputError, match="The download needs about"):
        find_shards("en", "de")
    assert hub.requests == []


def test_a_hub_out_of_reach_is_explained(no_local_copy, tmp_path, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # the hub's library waits and retries
    with pytest.raises(InputError, match="(?s)connection failed.*HF_ENDPOINT"):
        train(load_recipe("wmt14-ende-colab", {"model.layers": 1}), tmp_path / "run")
    assert not (tmp_path / "run").exists()
