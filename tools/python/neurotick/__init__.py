"""Runs a neural model inside a real-time loop, and trains it in the slack."""

from typing import TYPE_CHECKING

from ._core import version as __version__
from .engine import CONFIGS, Engine, Explanation, Recording
from .errors import (
    ArgumentError,
    DataError,
    DeviceError,
    Error,
    ModelError,
    OutOfMemoryError,
    RefusedError,
)
from .frames import Forecast, forecast
from .logs.reading import read_log
from .nir.importing import import_nir
from .pytorch import export, import_weights
from .stream import Record, Subscriber
from .trials import run_trials

if TYPE_CHECKING:
    from .forecaster import Forecaster
else:

    def __getattr__(name: str) -> object:
        """`Forecaster` imports river if that is installed, so it waits until it is asked for."""
        if name != "Forecaster":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .forecaster import Forecaster

        return Forecaster


__all__ = [
    "CONFIGS",
    "ArgumentError",
    "DataError",
    "DeviceError",
    "Engine",
    "Error",
    "Explanation",
    "Forecast",
    "Forecaster",
    "ModelError",
    "OutOfMemoryError",
    "Record",
    "Recording",
    "RefusedError",
    "Subscriber",
    "__version__",
    "export",
    "forecast",
    "import_nir",
    "import_weights",
    "read_log",
    "run_trials",
]
