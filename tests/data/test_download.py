import hashlib
from http.server import BaseHTTPRequestHandler

import pytest

from tests.support import Quiet, serving
from tools.quickstart import choose_recipe, train_or_resume
from transformer.data.corpora.download import DownloadError, fetch
from transformer.data.corpora.multi30k import SHA256, multi30k

CONTENT = b"a sentence\n" * 500
HASH = hashlib.sha256(CONTENT).hexdigest()


class Handler(Quiet, BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        kind = self.path.split("/")[1]
        body = b"<html>Please log in</html>" if kind == "page" else CONTENT
        self.send_response(404 if kind == "missing" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if kind == "half" else body)


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.delenv("TRANSFORMER_MIRROR")
    monkeypatch.delenv("TRANSFORMER_DATA", raising=False)
    monkeypatch.setenv("TRANSFORMER_CACHE", str(tmp_path))
    with serving(Handler) as server:
        yield server


def test_a_file_is_downloaded_once_and_again_if_damaged(server):
    for _ in range(2):
        path = fetch("corpus/a.txt", f"{server.url}/good", HASH)
    assert (path.read_bytes(), len(server.requests)) == (CONTENT, 1)
    path.write_bytes(b"damaged")
    assert fetch("corpus/a.txt", f"{server.url}/good", HASH).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("kind", "cause"), [("missing", "404"), ("page", "wrong SHA-256"), ("half", "broke off")]
)
def test_a_bad_answer_is_explained_and_leaves_nothing(server, tmp_path, kind, cause):
    with pytest.raises(DownloadError, match=cause) as error:
        fetch("corpus/a.txt", f"{server.url}/{kind}", HASH)
    assert str(tmp_path / "corpus" / "a.txt") in str(error.value)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_mirror_replaces_the_address(server, monkeypatch):
    monkeypatch.setenv("TRANSFORMER_MIRROR", f"{server.url}/good/")
    fetch("corpus/a.txt", f"{server.url}/missing", HASH)
    assert server.requests == ["/good/corpus/a.txt"]


def test_the_users_own_copy_comes_first_even_unpacked(server, monkeypatch, tmp_path):
    (tmp_path / "a.txt").write_bytes(CONTENT)
    monkeypatch.setenv("TRANSFORMER_DATA", str(tmp_path))
    assert fetch("a.txt.gz", f"{server.url}/good", HASH) == tmp_path / "a.txt"
    assert not server.requests


def test_make_run_falls_back_on_the_toy_recipe(monkeypatch, capsys):
    monkeypatch.delenv("TRANSFORMER_DATA", raising=False)
    assert choose_recipe() == "toy"
    assert "neither found nor downloaded" in capsys.readouterr().err


def test_make_run_keeps_the_recipe_of_a_run_that_has_begun(run, command):
    assert str(run / "recipe.toml") in command.refuses("train", "toy", "--out", run)
    weights = (run / "model.safetensors").read_bytes()
    assert train_or_resume("toy", run) == 0
    assert (run / "model.safetensors").read_bytes() == weights


def test_multi30k_has_the_known_hashes_and_sizes_in_any_direction(real_file):
    for name, expected in SHA256.items():
        assert hashlib.sha256(real_file(f"multi30k/{name}.gz").read_bytes()).hexdigest() == expected
    sizes = [len(multi30k(split, "fr", "de")) for split in ("train", "valid", "test")]
    assert sizes == [29_000, 1014, 1000]
    assert multi30k("test", "de", "en") == [(de, en) for en, de in multi30k("test")]
    assert choose_recipe() == "multi30k-quick"
