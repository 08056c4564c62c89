"""From a NIR graph to a model's files. The `nir` package is imported only by this call."""

from __future__ import annotations

import numbers
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..engine import Engine, File
from ..errors import ArgumentError, ModelError
from ..model_text import model_text
from .lowering import Lowered
from .node import NEURONS, Node
from .shapes import find_shapes

if TYPE_CHECKING:
    from nir import NIRNode


def _period_for(dt: float) -> str:
    """A dt outside this range is hardly in seconds."""
    if not 1e-6 <= dt < 0.1:
        return "1ms"
    nanoseconds = round(dt * 1e9)
    units = (("ms", 10**6), ("us", 10**3), ("ns", 1))
    return next(f"{nanoseconds // size}{unit}" for unit, size in units if nanoseconds % size == 0)


def _warn_of_divergence(nodes: Sequence[Node], dt: float) -> None:
    for node in nodes:
        for name in NEURONS.get(node.kind, ()):
            if name.startswith("tau") and dt > 2 * (least := node.array(name).min()):
                warnings.warn(
                    f"{node} has a '{name}' of {least:g}, so steps of dt = {dt:g} diverge; give "
                    "the dt at which the graph was exported, in the unit of its time constants",
                    stacklevel=3,
                )
                return


def _model(lowered: Lowered, period: str, batch: int, voltages: bool) -> dict[str, object]:
    from ..export_files import WEIGHTS

    neurons = [name for node, name in lowered.names.items() if node.kind in NEURONS]
    model: dict[str, object] = {"version": 1, "period": period}
    model |= {"batch": batch} if batch != 1 else {}
    model |= {"weights": WEIGHTS} if lowered.weights else {}
    model |= {"taps": [f"{name}.v" for name in neurons]} if voltages else {}
    return model | {"inputs": lowered.inputs, "nodes": lowered.nodes, "outputs": lowered.outputs}


def import_nir(
    graph: File | NIRNode,
    directory: File,
    *,
    dt: float,
    reset: Literal["value", "subtract"] = "value",
    period: str | None = None,
    batch: int = 1,
    voltages: bool = False,
) -> Path:
    """Writes a NIR file or graph as a model, with a forward Euler step a tick. Returns its path.

    `dt` is that step, in the unit of the graph's time constants. A spike sets a voltage to
    `v_reset`, or with `reset="subtract"` takes the threshold from it. `period` paces a run in real
    time, and changes no result. `voltages` taps those of every neuron node. Files that no export
    wrote, or that have changed since, are kept in a folder `previousN`.
    """
    try:
        from ..export_files import write_export
        from .reading import read_graph
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'{error}; NIR graphs need: pip install "neurotick[nir]"', name=error.name
        ) from None

    if not isinstance(dt, numbers.Real) or not 1e-30 <= dt <= 1e30:
        raise ArgumentError(f"`dt` must be a number above 0, such as 1e-4, and is {dt!r}")
    if reset not in ("value", "subtract"):
        raise ArgumentError(f"`reset` must be 'value' or 'subtract', and is {reset!r}")
    dt = float(dt)
    try:
        nodes = read_graph(graph)
        find_shapes(nodes)
        lowered = Lowered(nodes, dt, reset)
    except ModelError as error:
        where = f"{graph}: " if isinstance(graph, str | os.PathLike) else ""
        raise ModelError(f"{where}{error}") from None
    _warn_of_divergence(nodes, dt)
    model = _model(lowered, period or _period_for(dt), batch, voltages)
    return write_export(
        Path(directory),
        model_text(model, lowered.comments),
        lowered.weights,
        {},
        lambda draft: Engine(draft, backend="cpu").close(),
    )
