"""Puts an export's files in their folder, and keeps whatever else had their names."""

from __future__ import annotations

import hashlib
import itertools
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from .engine import Arrays

WEIGHTS, TRACE, MODEL = FILES = ("weights.safetensors", "trace.safetensors", "model.yaml")
DIGEST_KEY = "neurotick.export"


def _digest(weights: bytes, model: bytes) -> str:
    return hashlib.sha256(weights + model).hexdigest()


def _is_as_exported(folder: Path) -> bool:
    """Whether the files are still as an export wrote them. Its trace has their digest."""
    try:
        with safe_open(folder / TRACE, "numpy") as trace:
            noted = (trace.metadata() or {}).get(DIGEST_KEY)
        return bool(
            noted == _digest((folder / WEIGHTS).read_bytes(), (folder / MODEL).read_bytes())
        )
    except (SafetensorError, OSError):
        return False


def _write(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _keep_others(folder: Path) -> None:
    names = [name for name in FILES if (folder / name).exists()]
    if not names or _is_as_exported(folder):
        return
    places = (folder / f"previous{number}" for number in itertools.count(1))
    kept = next(place for place in places if not os.path.lexists(place))
    kept.mkdir()
    for name in names:
        _write(kept / name, (folder / name).read_bytes())
        shutil.copystat(folder / name, kept / name)
    warnings.warn(
        f"{folder} held work that no export wrote, so its {', '.join(names)} are kept in {kept}",
        stacklevel=4,
    )


def write_export(
    folder: Path, model: str, weights: Arrays, trace: Arrays, check: Callable[[Path], None]
) -> Path:
    """Replaces nothing unless `check` accepts a draft of the model. Returns the model's path."""
    contents = {WEIGHTS: save(weights), MODEL: model.encode()}
    contents[TRACE] = save(trace, {DIGEST_KEY: _digest(contents[WEIGHTS], contents[MODEL])})
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".export") as draft:
        for name in FILES:
            _write(Path(draft, name), contents[name])
        check(Path(draft, MODEL))
        _keep_others(folder)
        for name in FILES:
            os.replace(Path(draft, name), folder / name)
    return folder / MODEL
