"""Which parts of a model are the user's own. Every fast path asks here before it runs."""

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from torch import nn

from transformer.model.embedding import TiedEmbedding
from transformer.model.fast import FastDropout
from transformer.model.transformer import Transformer

# The homes of the modules that caches and packing were written for.
KNOWN = ("transformer.model.", "transformer.baselines.ablations")
# PyTorch's modules that treat each position alone, or only hold others.
POSITION_WISE = {nn.Linear, nn.Dropout, nn.Identity, nn.ReLU, nn.GELU, nn.SiLU, nn.LayerNorm}
POSITION_WISE |= {nn.RMSNorm, nn.ModuleList}
SETTINGS = ("heads", "scale", "eps", "pre_norm")  # attributes of our parts that change a result


def is_ours(code: Callable[..., Any]) -> bool:
    """Whether a class or a function was written in this package or in PyTorch."""
    # A function's globals tell, since a decorator copies the __module__ of what it wraps.
    homes = (
        getattr(each, "__globals__", {}).get("__name__") or getattr(each, "__module__", "")
        for each in (code, inspect.unwrap(code))
    )
    return all(str(home).partition(".")[0] in ("transformer", "torch") for home in homes)


@cache
def base_of(kind: type) -> type:
    """The nearest class of ours or of PyTorch's."""
    return nn.Dropout if kind is FastDropout else next(filter(is_ours, kind.__mro__))


@cache
def methods_of(base: type) -> list[str]:
    names = {name for name in set(dir(base)) - set(dir(nn.Module)) if not name.startswith("_")}
    names -= {"stepper", "reset_parameters", "kind"}  # these play no part in `forward`
    return sorted({"forward", "kernel", *names})


def own_methods(module: nn.Module) -> list[str]:
    """The methods, and the kernel, that the user has overridden or patched."""
    kind: type = type(module)
    found = {name: getattr(module, name, None) for name in methods_of(base_of(kind))}
    return [name for name, code in found.items() if callable(code) and not is_ours(code)]


def has_own_hooks(module: nn.Module) -> bool:
    hooks = [*module._forward_pre_hooks.values(), *module._forward_hooks.values()]
    return not all(is_ours(hook.func if isinstance(hook, partial) else hook) for hook in hooks)


def is_untouched(module: nn.Module) -> bool:
    return not (own_methods(module) or has_own_hooks(module))


def is_plain(model: nn.Module, *, encoder_too: bool = True) -> bool:
    """Whether this is the paper's Transformer, whose layers a fast path may take apart."""
    if not isinstance(model, Transformer):
        return False
    for name, module in model.named_modules():
        kind: type = type(module)
        known = base_of(kind) in POSITION_WISE or base_of(kind).__module__.startswith(KNOWN)
        if (encoder_too or not name.startswith("encoder")) and not (known and is_untouched(module)):
            return False
    return True


def runs_in_stages(model: nn.Module) -> bool:
    """Whether `forward` is still `encode`, then `decode`, then the product with the tied matrix."""
    output = getattr(model, "embedding", None)
    tied = isinstance(output, TiedEmbedding) and not own_methods(output)
    return tied and not has_own_hooks(model) and not {"forward", "encode"} & {*own_methods(model)}


def describe(module: nn.Module) -> str:
    """What a module computes, as far as its code, its settings and its shapes can tell."""
    kind: type = type(module)
    base, own = base_of(kind), own_methods(module)
    title = f"{kind.__name__} with its own {', '.join(own)}" if own else base.__name__
    words = []
    if base.__module__.startswith(KNOWN):
        words += [f"{name}={vars(module)[name]}" for name in SETTINGS if name in vars(module)]
    words += [f"{n} {list(p.shape)}" for n, p in module.named_parameters(recurse=False)]
    return f"{title} ({', '.join(words)})" if words else title


def differences(model: nn.Module, reference: nn.Module) -> dict[str, str]:
    """By name, each module that is unlike the reference's. The whole model's name is ""."""
    found, expected = (
        {name: describe(module) for name, module in each.named_modules(remove_duplicate=False)}
        for each in (model, reference)
    )
    changed: dict[str, str] = {}
    for name in found | expected:
        inside = any(not outer or name.startswith(f"{outer}.") for outer in changed)
        # A changed part is free to have other library modules inside it than the reference has.
        counts = not inside or (name in found and (name in expected or " own " in found[name]))
        if counts and found.get(name) != expected.get(name):
            changed[name] = found.get(name, "nothing")
    return changed
