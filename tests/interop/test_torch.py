"""PyTorch's own ways to capture a model, and the mark that tells type checkers to read us."""

import shutil
import zipfile

import pytest
import torch
from torch.export import Dim

from tests.support import ROOT, python, randomised, small_model
from transformer.model.fast import use_fast_kernels

SHAPES = [(3, 7, 5), (2, 4, 9), (6, 11, 2)]  # batch, source, target
OTHER = {"pre_norm": True, "learned_positions": True, "max_positions": 64, "d_k": 3}
OTHER |= {"attention_bias": True, "output_bias": True, "activation": "gelu"}


@pytest.fixture(params=["the paper's", "other options, fast kernels"])
def model(request):
    if request.param == "the paper's":
        return randomised(small_model(layers=1)).eval()
    use_fast_kernels(model := randomised(small_model(layers=1, **OTHER)).eval())
    return model


def ids(batch, source, target):
    source, target = (torch.randint(1, 20, (batch, length)) for length in (source, target))
    source[0, 2:] = 0
    return source, target


@pytest.mark.slow
def test_an_exported_program_takes_any_batch_and_length(model, tmp_path):
    batch = Dim("batch")
    shapes = [{0: batch, 1: Dim(name, max=64)} for name in ("source", "target")]
    program = torch.export.export(model, ids(*SHAPES[0]), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "model.pt2")
    captured = torch.export.load(tmp_path / "model.pt2").module()
    for shape in [*SHAPES, (1, 1, 1), (2, 64, 64)]:
        torch.testing.assert_close(captured(*(inputs := ids(*shape))), model(*inputs))


@pytest.mark.slow
def test_one_compiled_graph_serves_every_batch_and_length(model):
    graphs = []

    def keep(graph, inputs):  # a backend that needs no C++ compiler
        graphs.append(graph)
        return graph

    torch.compiler.reset()
    compiled = torch.compile(model, backend=keep, dynamic=True, fullgraph=True)
    for shape in SHAPES:
        torch.testing.assert_close(compiled(*(inputs := ids(*shape))), model(*inputs))
    assert len(graphs) == 1
    torch.compiler.reset()


@pytest.mark.slow
def test_a_wheel_holds_py_typed(tmp_path):
    shutil.copytree(ROOT / "transformer", tmp_path / "transformer")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    python("-m", "build", "--wheel", tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {"transformer/py.typed", "transformer/hub/download.py"} <= set(wheel.namelist())
