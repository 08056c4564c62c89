"""Writes an exporter's graph into this folder."""

import sys
from pathlib import Path

import onnx

FOLDER = Path(__file__).resolve().parent


def is_wanted(name):
    """A script's arguments are the starts of names. With none, it writes every file."""
    return len(sys.argv) == 1 or name.startswith(tuple(sys.argv[1:]))


def strip_notes(message):
    """Exporters put stack traces, and so paths, in doc strings and in the nodes' metadata."""
    for field, value in message.ListFields():
        is_trace = field.name == "metadata_props" and not isinstance(message, onnx.ModelProto)
        if is_trace or field.name == "doc_string":
            message.ClearField(field.name)
        elif field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                strip_notes(part)


def save(model, name, external=False):
    strip_notes(model)
    onnx.checker.check_model(model)
    data = FOLDER / f"{name}.onnx.data"
    # onnx appends to a file that is there.
    data.unlink(missing_ok=True)
    onnx.save(
        model,
        FOLDER / f"{name}.onnx",
        save_as_external_data=external,
        location=data.name,
        size_threshold=100,
    )
