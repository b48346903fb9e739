"""A program written against a release keeps working. tools/released.py wrote each list."""

import json
from importlib import import_module
from pkgutil import resolve_name

import pytest

from tests.support import ROOT, python
from tools.released import parameters, texts
from transformer.aliases import MOVED
from transformer.results import load_result

RELEASES = sorted((ROOT / "tests/released").glob("*.json"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_every_released_name_takes_the_calls_that_it_took(release):
    for name, before in json.loads(release.read_bytes()).items():
        now = parameters(resolve_name(name))
        by_position = [p.rstrip("=") for p in before if not p.startswith("*")]
        assert [p.rstrip("=") for p in now[: len(by_position)]] == by_position, name
        assert {p.strip("*=") for p in before} <= {p.strip("*=") for p in now}, name
        required = [{p.strip("*") for p in ps if not p.endswith("=")} for ps in (now, before)]
        assert required[0] <= required[1], name


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_an_old_path_is_the_very_module_that_moved(old, new):
    assert import_module(f"transformer.{old}") is import_module(f"transformer.{new}")


def test_old_imports_work_in_every_form_in_a_new_process():
    code = """
import inspect, transformer.training.run
from transformer import coursework
from transformer.descendants.bert import GAP, MASK
from transformer.baselines.rival import Rival
assert transformer.training.run.train and coursework.expect and GAP == MASK
assert inspect.getsource(Rival).startswith("class Baseline")"""
    done = python("-c", code)
    assert done.returncode == 0, done.stderr


def test_the_results_that_only_released_chapters_read_still_load():
    assert {"costs", "lstm, 100%, test", "convs2s, 10%, test"} <= set(load_result("race")["runs"])
    assert {"base", "seed 1", "dropout 0.0", "BatchNorm"} <= set(load_result("sweep")["runs"])
    assert {"hardware", "trees", "test", "test_greedy", "own"} <= set(load_result("parsing"))


def test_the_book_uses_only_the_new_paths():
    book = "\n".join(texts())
    assert [old for old in MOVED if f"transformer.{old} " in book] == []
