"""Refuses modules that would compute or learn otherwise than their export.

The trace tries a few ordinary inputs, so it misses a hook that acts on others or on gradients.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import combinations

import torch
from torch import nn

from .errors import ModelError
from .lowering import SUPPORTED, Lowered, Modules, kind

FORWARD_HOOKS = ("forward_hooks", "forward_pre_hooks")
BACKWARD_HOOKS = ("backward_hooks", "backward_pre_hooks")
CALLS = ("forward", "_call_impl", "__call__")


def _walk(modules: Modules, label: str = "modules") -> Iterator[tuple[str, nn.Module]]:
    """Every module at any depth, containers included."""
    if isinstance(modules, list | tuple):
        for index, module in enumerate(modules):
            yield from _walk(module, f"{label}[{index}]")
    elif isinstance(modules, nn.Module):
        yield f"{label} ({type(modules).__name__})", modules
        for name, child in modules.named_children():
            yield from _walk(child, f"{label}[{name}]" if name.isdigit() else f"{label}.{name}")


def _is_patched(module: nn.Module, call: str) -> bool:
    """In the instance, or in its class. The function's globals see through `functools.wraps`."""
    home = getattr(getattr(type(module), call), "__globals__", {}).get("__name__", "")
    return call in vars(module) or not home.startswith(("torch.", "ncps."))


def _check_module(label: str, module: nn.Module, hooks: Collection[str], learns: bool) -> None:
    if nn.utils.parametrize.is_parametrized(module):
        raise ModelError(
            f"{label} is parametrized; fold that in with "
            "torch.nn.utils.parametrize.remove_parametrizations"
        )
    if not kind(module):
        raise ModelError(
            f"{label} is not supported. These are, but not their subclasses: {SUPPORTED}"
        )
    for name in hooks:
        if getattr(module, f"_{name}"):
            raise ModelError(
                f"{label} has {name.replace('_', ' ')}, which the engine cannot run; remove them"
            )
    for call in CALLS:
        if _is_patched(module, call):
            raise ModelError(f"{label} has a patched `{call}`, which the engine cannot run")
    for name, tensor in module.named_parameters(recurse=False):
        if tensor.dtype not in (torch.float32, torch.float64):
            raise ModelError(
                f"{label} has '{name}' as {tensor.dtype}, and the engine computes in f32; "
                "convert it with .float()"
            )
        if learns and (tensor._backward_hooks or tensor._post_accumulate_grad_hooks):
            raise ModelError(
                f"{label} has hooks on the gradient of '{name}', which the engine cannot run"
            )


def check_modules(modules: Modules, learns: bool) -> None:
    hooks = FORWARD_HOOKS + (BACKWARD_HOOKS if learns else ())
    for name in hooks:
        if getattr(nn.modules.module, f"_global_{name}"):
            raise ModelError(
                f"PyTorch has global {name.replace('_', ' ')}, which the engine cannot run; "
                "remove them"
            )
    for label, module in _walk(modules):
        _check_module(label, module, hooks, learns)


def _extent(tensor: torch.Tensor) -> tuple[int, int]:
    """The addresses of its first byte, and of the one past its last."""
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.data_ptr(), tensor.data_ptr() + (last + 1) * tensor.element_size()


def check_untied(lowered: Lowered, frozen: Collection[str]) -> None:
    """The engine would train each use of a shared tensor as a copy of its own."""
    uses = sorted(
        (_extent(part), name, {name, name.split(".")[0]}.isdisjoint(frozen))
        for name, parameter in lowered.parameters.items()
        for part in parameter.parts
        if not name.endswith(".mask")
    )
    for ((_, end), one, one_learns), ((start, _), other, other_learns) in combinations(uses, 2):
        if start < end and (one_learns or other_learns):
            raise ModelError(
                f"'{one}' and '{other}' are tied, or a module is used twice, and the engine would "
                "train them apart; freeze them, or give each a tensor of its own"
            )
