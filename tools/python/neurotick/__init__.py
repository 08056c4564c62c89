"""Runs a neural model inside a real-time loop, and trains it in the slack."""

from ._core import version as __version__
from .engine import CONFIGS, Engine, Recording
from .errors import (
    ArgumentError,
    DataError,
    DeviceError,
    Error,
    ModelError,
    OutOfMemoryError,
    RefusedError,
)
from .logs.reading import read_log
from .pytorch import export, import_weights
from .stream import Record, Subscriber

__all__ = [
    "CONFIGS",
    "ArgumentError",
    "DataError",
    "DeviceError",
    "Engine",
    "Error",
    "ModelError",
    "OutOfMemoryError",
    "Record",
    "Recording",
    "RefusedError",
    "Subscriber",
    "__version__",
    "export",
    "import_weights",
    "read_log",
]
