"""What several test files share."""

import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from safetensors.torch import load_file

from transformer import ModelConfig, Transformer, load_recipe
from transformer.cli import main
from transformer.recipes.reading import parse_changes

ROOT = Path(__file__).parent.parent

POSIX_ONLY = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

# About 7 updates an epoch, with dropout, several micro-batches an update, and averaging.
TINY = [
    "toy",
    "--set",
    *("data.toy_pairs=60", "vocabulary.size=330", "machine.device=cpu"),
    *("model.layers=1", "model.d_model=16", "model.d_ff=16", "model.heads=2", "model.dropout=0.2"),
    *("training.batch_tokens=400", "training.buckets=2", "machine.micro_batch_tokens=150"),
    *("training.average=3", "training.average_every=2", "optimizer.warmup=4"),
    *("machine.save_every=4", "machine.log_every=2", "evaluation.beam=1", "evaluation.test=false"),
    "machine.bleu_sentences=10",
]


def tiny(steps=12, **changes):
    """That recipe, for Python. Write a key as section__key."""
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return load_recipe("toy", parse_changes(TINY[2:]) | {"training.steps": steps} | changes)


def unavailable(reason):
    """Skip, unless this is a machine that has promised to have everything."""
    (pytest.fail if os.environ.get("TRANSFORMER_TESTS_MUST_RUN") else pytest.skip)(reason)


def small_model(**options):
    sizes = {"vocab_size": 20, "layers": 2, "d_model": 16, "d_ff": 24, "heads": 4}
    return Transformer(ModelConfig(**sizes | options))


def randomised(module):
    """The module in float64, with no gain or bias left at a value that could hide a slip."""
    with torch.no_grad():
        for parameter in module.double().parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return module


def snapshot(folder):
    return {p: p.read_bytes() for p in Path(folder).rglob("*") if p.is_file() and p.name != ".lock"}


def assert_same_weights(one, other, tolerance=0.0):
    first, second = (load_file(Path(folder) / "model.safetensors") for folder in (one, other))
    torch.testing.assert_close(first, second, rtol=0, atol=tolerance)


def python(*arguments, **options):
    """Run Python in a new process."""
    options = {"capture_output": True, "encoding": "utf-8", "timeout": 600} | options
    return subprocess.run([sys.executable, *map(str, arguments)], **options)


def start(*arguments, **options):
    """Start Python in a new process, and do not wait."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options
    return subprocess.Popen([sys.executable, *map(str, arguments)], **options)


def wait_for(condition, process, seconds=300):
    """Poll until something holds, while a process is still running."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.0002)


class Quiet:
    """Mixed into a request handler, it keeps the log out of the tests' output."""

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(handler):
    """An HTTP server on loopback, with its `url` and a list for `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Command:
    """The `transformer` command, run in this process."""

    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, *arguments):
        self.capsys.readouterr()
        return Outcome(main([str(argument) for argument in arguments]), *self.capsys.readouterr())

    def succeeds(self, *arguments):
        outcome = self(*arguments)
        assert outcome.status == 0, outcome.err
        return outcome

    def refuses(self, *arguments):
        """The message of a command that must fail briefly."""
        status, out, err = self(*arguments)
        assert (status, out) == (1, "")
        assert len(err.splitlines()) <= 2, err
        return err
