"""What the assignments' test cells need. book/assignments.md shows how to use it.

It catches shortcuts. It cannot stop a student who sets out to deceive it from the same process.
"""

import inspect
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from importlib import import_module
from types import FrameType, SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from transformer.exercises.compare import difference, kind, wrong_values

__all__ = ["expect", "parameter_shapes", "run_test", "scrambled", "the_book"]

ATOL = 1e-4

_MODEL = "attention config embedding feed_forward layers masks multi_head norm positions residual"
_HOMES = [f"model.{name}" for name in [*_MODEL.split(), "stacks", "transformer"]]
_HOMES += ["training.loss", "training.schedule", "decoding.beam", "decoding.greedy"]
_BOOK = {
    name: part
    for module in (import_module(f"transformer.{home}") for home in _HOMES)
    for name, part in vars(module).items()
    if getattr(part, "__module__", None) == module.__name__
}

# Python functions, by module and name. The package's data and sizes are free to use.
_READY_MADE_CODE = re.compile(
    r"transformer\.(?!exercises\.co(ursework|mpare)\.|data\.|model\.config\.|__)|transformers\.|torch\.masked\."
    r"|torch\.nn\.(attention\.|modules\.transformer\.|modules\.activation\.MultiheadAttention)"
)
# PyTorch's operations, which have no Python frame and go by many names.
_READY_MADE_OPERATION = re.compile(
    r"attention|transformer|(masked|safe)_softmax|cross_entropy|(layer|rms|group|instance|batch)_norm"
)


def _is_internal(frame: FrameType | None) -> bool:
    """Whether a call was made by the package or by an import, and not by the student."""
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if not module.startswith("torch.") and module != __name__:
            return module.startswith(("transformer.", "importlib."))
        frame = frame.f_back
    return False


class _Watch(TorchFunctionMode):
    """Notes each ready-made part that runs, under whatever name it was called."""

    def __init__(self, allowed: set[str]) -> None:
        super().__init__()
        self.allowed = allowed
        self.caught: list[str] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if _READY_MADE_OPERATION.search(name) and not _is_internal(sys._getframe()):
            self.caught.append(f"PyTorch's {name}")
        return func(*args, **(kwargs or {}))

    def profile(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "call" and frame.f_code.co_flags & inspect.CO_OPTIMIZED:  # not a module's body
            module, part = frame.f_globals.get("__name__"), frame.f_code.co_qualname.split(".")[0]
            if not _READY_MADE_CODE.match(f"{module}.{part}") or _is_internal(frame.f_back):
                return
            if not (str(module).startswith("transformer.") and part in self.allowed):
                self.caught.append(f"{module}.{part}")


_watches: list[_Watch] = []


@contextmanager
def _watching(names: list[str]) -> Iterator[None]:
    """Fail at the end, where no `except` in the answer can swallow the failure."""
    bases = [base.__name__ for name in names for base in getattr(_BOOK.get(name), "__mro__", [])]
    watch, profile = _Watch({*names, *bases}), sys.getprofile()
    _watches.append(watch)
    try:
        with watch:
            sys.setprofile(watch.profile)
            yield
    finally:
        sys.setprofile(profile)
        _watches.pop()
        if watch.caught:
            message = f"The answer uses {watch.caught[0]}, which is ready-made. Write it yourself."
            raise AssertionError(message) from None


@contextmanager
def _standing_in(namespace: dict[str, Any], names: list[str]) -> Iterator[None]:
    """Put the book's parts in place of the student's, so that no mistake costs marks twice."""
    parts = {name: _BOOK[name] for name in names if name in _BOOK}
    theirs = {name: namespace[name] for name in parts if name in namespace}
    namespace.update(parts)
    try:
        yield
    finally:
        for name in parts:
            namespace.pop(name, None)
        namespace.update(theirs)


@contextmanager
def _plain_settings() -> Iterator[None]:
    """The same seed and defaults for everyone, whatever their other cells have set."""
    dtype = torch.get_default_dtype()
    # nbgrader gives no marks to a cell that writes to stderr, as a harmless warning does.
    with torch.random.fork_rng(devices=[]), torch.enable_grad(), redirect_stderr(sys.stdout):
        torch.default_generator.manual_seed(0)
        torch.set_default_dtype(torch.float32)
        try:
            yield
        finally:
            torch.set_default_dtype(dtype)


def run_test(uses: str = "") -> Callable[[Callable[[], None]], None]:
    """A decorator that runs a test at once, and fails it if a ready-made part does the work.

    `uses` names the earlier parts that the answer may call. The book's versions stand in for them.
    """

    def run(test: Callable[[], None]) -> None:
        names = uses.split()
        with _plain_settings(), _standing_in(test.__globals__, names), _watching(names):
            test()
        print("Passed.")

    return run


@contextmanager
def the_book() -> Iterator[SimpleNamespace]:
    """The book's parts, by name. Inside this block a test may call anything ready-made."""
    counts = [(watch, len(watch.caught)) for watch in _watches]
    try:
        yield SimpleNamespace(**_BOOK)
    finally:
        for watch, count in counts:
            del watch.caught[count:]


def parameter_shapes(module: nn.Module) -> dict[str, tuple[int, ...]]:
    """The name and shape of each parameter."""
    return {name: tuple(parameter.shape) for name, parameter in module.named_parameters()}


def scrambled(module: nn.Module) -> Any:
    """The module in eval mode, with random parameters that depend only on name and shape."""
    with torch.no_grad():
        for name, parameter in module.named_parameters():
            generator = torch.Generator().manual_seed(zlib.crc32(name.encode()))
            noise = torch.randn(parameter.shape, generator=generator)
            size = parameter.size(-1) ** -0.5 if parameter.dim() > 1 else 0.3
            parameter.copy_(noise * size + name.endswith("gain"))
    return module.eval()


def _tensor_difference(found: Any, wanted: Tensor) -> str:
    """The exercises' verdict, with the first wrong value. Here 1 is as good as 1.0."""
    if isinstance(found, Tensor):
        found, wanted = (t if t.dtype == torch.bool else t.double() for t in (found, wanted))
    fault = difference(wanted, found, ATOL) or ""
    if fault and kind(found) == kind(wanted) and found.shape == wanted.shape:
        wrong = wrong_values(wanted, found, ATOL)
        fault += f" Expected {wanted[wrong][0].item():.5g}, but found {found[wrong][0].item():.5g}."
    return fault


def _difference(found: Any, wanted: Any) -> str:
    if isinstance(found, Tensor) or isinstance(wanted, Tensor):
        return _tensor_difference(found, torch.as_tensor(wanted))
    if isinstance(found, dict) and isinstance(wanted, dict):
        pairs = ((key, wanted.get(key), found.get(key)) for key in wanted | found)
        return next((f"{key}: expected {a}, but found {b}." for key, a, b in pairs if a != b), "")
    same = isinstance(found, type(wanted)) and found == wanted
    return "" if same else f"Expected {wanted!r:.200}, but found {found!r:.200}."


def expect(found: Any, wanted: Any, hint: str) -> None:
    """Fail with the hint and the first difference. Tensors must agree to about four decimals."""
    if difference := _difference(found, wanted):
        raise AssertionError(f"{hint}\n{difference}")
