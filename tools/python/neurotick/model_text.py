"""Writes a model as YAML that a person can read and edit."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .engine import as_yaml

_WORD_OR_DURATION = re.compile(r"[a-z_][\w.]*|\d+([mun]?s|ticks)", re.IGNORECASE)
_NOT_TEXT = {"null", "true", "false", "yes", "no", "on", "off"}


def _flow(value: object) -> str:
    """YAML on one line, with quotes only where they matter."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str) and _WORD_OR_DURATION.fullmatch(value):
        return as_yaml(value) if value.lower() in _NOT_TEXT else value
    return as_yaml(value)


def model_text(model: Mapping[str, object], comments: Mapping[str, str] | None = None) -> str:
    """`comments` has a line's comment under the name of its input, node or output."""
    lines = []
    for key, value in model.items():
        if not isinstance(value, Mapping) or not value:
            lines.append(f"{key}: {_flow(value)}")
            continue
        lines += ["", f"{key}:"]
        for name, item in value.items():
            comment = f"  # {comments[name]}" if comments and name in comments else ""
            lines.append(f"  {_flow(name)}: {_flow(item)}{comment}")
    return "\n".join(lines) + "\n"
