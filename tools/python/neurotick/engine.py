"""A model that is open."""

from __future__ import annotations

import json
import math
import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from .arrays import doubt_of_time
from .errors import ArgumentError
from .neurons import neuron_table

if TYPE_CHECKING:
    import pandas as pd

CONFIGS = Path(__file__).parent / "configs"
PLUGINS = Path(__file__).parent / "lib/neurotick"

File = str | os.PathLike[str]
Arrays = dict[str, NDArray[Any]]

# As neurotick.h numbers them.
_INPUT, _OUTPUT = range(2)
_PARAMETER, _STATE = range(1, 3)
_RELOAD, _SET, _UNSET, _REVERT = range(4)
_GET = 7


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise ArgumentError(f"a model cannot hold a {type(value).__name__}")


def as_yaml(value: object, indent: int | None = None) -> str:
    """JSON is YAML too."""
    return json.dumps(value, indent=indent, default=_plain, ensure_ascii=False)


def _text(path: File) -> str:
    text = os.fspath(path)
    if "\0" in text:
        raise ArgumentError(f"the path {text!r} has a NUL in it")
    return text


@dataclass(frozen=True)
class Recording:
    """What `Engine.run` saw. `recording[name]` is an output or a tap, with a row for each tick."""

    outputs: Arrays
    spikes: Arrays
    """For each spiking node, a row for each spike: tick, neuron, step if it has steps, and in a
    batch its stream."""
    losses: Arrays
    """For `learn` and each rls node, the loss of each tick's label, or NaN if it had none."""
    ticks: range
    period: float

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.outputs[name]


@dataclass(frozen=True)
class Explanation:
    """What a `forecast` node has learned of one target."""

    labels: int
    error: float
    """The mean square, of predictions that were made before their labels came."""
    trivial_error: float
    """The same for the last label that was known, or for the mean label if that does better."""
    coverage: float
    """The share of labels that lay within two spreads."""
    shares: dict[Hashable, float]
    """For each input, the part of what a linear fit explains that would be lost without it."""

    @property
    def score(self) -> float:
        """The error over that of the trivial answer."""
        return self.error / self.trivial_error if self.trivial_error else math.nan

    def __str__(self) -> str:
        greatest = sorted(self.shares.items(), key=lambda item: -item[1])[:5]
        return (
            f"{self.score:.3g} of the trivial answer's squared error after {self.labels} labels, "
            f"{self.coverage:.1%} within two spreads; shares: "
            + ", ".join(f"{name} {share:.2g}" for name, share in greatest)
        )


class Engine(_core.Engine):
    """Opens a model's file, or a dict with the same keys.

    `engine[name]` is a copy of any tensor, and can be assigned to. One thread at a time may use it.
    """

    partial_recording: Recording | None = None
    """What the latest `run` that raised had recorded. Its exception has this as `recording`."""

    def __init__(
        self,
        model: File | Mapping[str, object],
        *,
        data: File | None = None,
        backend: str | None = None,
        overrides: Mapping[str, object] | None = None,
        threads: int = 1,
        device: int = 0,
        wait_for_updates: bool = True,
        plugin_path: File | Iterable[File] = (),
    ) -> None:
        if isinstance(plugin_path, str | os.PathLike):
            plugin_path = [plugin_path]
        from_environment = os.environ.get("NEUROTICK_PLUGIN_PATH", "").split(":")
        folders = [*plugin_path, *filter(os.path.isabs, from_environment), PLUGINS]
        super().__init__(
            "model" if isinstance(model, Mapping) else _text(model),
            as_yaml(model, 1) if isinstance(model, Mapping) else None,
            None if data is None else _text(data),
            backend,
            [f"{path}={as_yaml(value)}" for path, value in (overrides or {}).items()],
            threads,
            device,
            wait_for_updates,
            ":".join(map(_text, folders)),
        )
        if names := self._fresh_nodes():
            warnings.warn(f"not in 'weights', so starting fresh: {names}", stacklevel=2)
        for line in self._warnings().splitlines():
            warnings.warn(line, stacklevel=2)

    def __enter__(self) -> Engine:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def fresh_nodes(self) -> list[str]:
        """Those that the model's `weights` left out."""
        return self._fresh_nodes().replace(",", " ").split()

    @property
    def inputs(self) -> dict[str, int]:
        """The channels of each."""
        return self._ports(_INPUT)

    @property
    def outputs(self) -> dict[str, int]:
        return self._ports(_OUTPUT)

    def run(
        self,
        inputs: ArrayLike | dict[str, ArrayLike] | None = None,
        *,
        ticks: int | None = None,
        real_time: bool = False,
        spikes: bool = True,
    ) -> Recording:
        """Runs a tick for each row of the inputs, or `ticks`, while other threads go on."""
        if doubt := doubt_of_time(inputs, self.period):
            advice = "`read_log` and `neurotick run --input` place rows by their time"
            warnings.warn(f"{doubt}, yet each row is run as one tick; {advice}", stacklevel=2)
        inputs = self._arrange(inputs, False)
        if ticks is None:
            leading = next(iter(inputs.values()), None) if isinstance(inputs, dict) else inputs
            if leading is None or not np.shape(leading):
                raise ArgumentError("give inputs with a row for each tick, or `ticks`")
            ticks = np.shape(leading)[0]
        if ticks < 0:
            raise ArgumentError(f"cannot run {ticks} ticks")
        first, period = self.tick, self.period
        recorded: Future[Recording] = Future()

        def record() -> None:
            outputs, fired, losses, done, error = self._run(inputs, ticks, real_time, spikes)
            outputs = {name: rows[:done] for name, rows in outputs.items()}
            losses = {name: rows[:done] for name, rows in losses.items()}
            recorded.set_result(
                Recording(outputs, fired, losses, range(first, first + done), period)
            )
            if error:
                raise error

        try:
            self._call_interruptibly(record)
            return recorded.result()
        except BaseException as error:
            # After a second Ctrl-C, the run may still be ending.
            recorded.add_done_callback(partial(self._keep_partial, error))
            raise

    def _call_interruptibly(self, run: Callable[[], None]) -> None:
        self._set_stopping(False)
        # This thread only waits, so that Ctrl-C reaches it.
        with ThreadPoolExecutor(1) as pool:
            # The pool does not wait for a thread whose start was interrupted, so start it first.
            pool.submit(lambda: None)
            try:
                pool.submit(run).result()
            finally:
                self._set_stopping(True)

    def _keep_partial(self, error: BaseException, recorded: Future[Recording]) -> None:
        self.partial_recording = vars(error)["recording"] = recorded.result()

    def parameters(self) -> Arrays:
        return {name: self[name] for name in self._tensors(_PARAMETER)}

    def state(self) -> Arrays:
        return {name: self[name] for name in self._tensors(_STATE)}

    def neuron_table(self, node: str | None = None) -> pd.DataFrame:
        """A row for each neuron, in order: its id as `neuron`, and the columns of the network's
        neuron tables, or else the `groups` that it is in. All are categories of text."""
        return neuron_table(self, node)

    def stats(self) -> dict[str, Any]:
        """What `neurotick ctl stats` gives."""
        return dict(json.loads(self._stats()))

    def explain(self, node: str, channel: int = 0, *, stream: int = 0) -> Explanation:
        """What a `forecast` node has learned of one channel of its output."""
        if channel < 0 or stream < 0:
            raise ArgumentError("`channel` and `stream` count from 0")
        labels, error, trivial_error, coverage, shares = self._explain(node, stream, channel)
        return Explanation(labels, error, trivial_error, coverage, dict(enumerate(shares)))

    def save(self, path: File) -> None:
        self._save(_text(path))

    def load(self, path: File) -> None:
        self._load(_text(path))

    def save_integers(self, path: File) -> None:
        self._save_integers(_text(path))

    def save_onnx(self, path: File, node: str | None = None) -> None:
        """Writes an `onnx` node's graph with its present weights."""
        self._save_onnx(_text(path), _text(node or ""))

    def reload(self, model: Mapping[str, object] | None = None) -> str:
        """Reads the file again, or takes a new dict. Returns the report of what was kept."""
        return self._command(_RELOAD, None if model is None else as_yaml(model, 1))

    def set(self, path: str, value: object) -> str:
        """Overrides one key, such as "learn.learning_rate"."""
        return self._command(_SET, f"{path}={as_yaml(value)}")

    def _get(self, path: str) -> str:
        return self._command(_GET, path)

    def unset(self, path: str) -> str:
        return self._command(_UNSET, path)

    def revert(self) -> str:
        """Goes back to the model and weights from before the last edit."""
        return self._command(_REVERT, None)
