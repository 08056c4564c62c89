"""Finds the definition of a bag's message type: in the bag, in .msg files, or among ROS's own."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)
from rosbags.typesys.store import Typestore

from .bag_files import Channel
from .streams import Request


def full_name(name: str) -> str:
    """ROS 1 has no `msg` in its names."""
    return name.replace("/", "/msg/") if name.count("/") == 1 else name


def _embedded(channel: Channel) -> dict[str, Any]:
    if not channel.definition.strip():
        return {}
    if not channel.is_idl:
        return dict(get_types_from_msg(channel.definition, full_name(channel.type)))
    parts = re.split(r"^=+\nIDL: .*\n", channel.definition, flags=re.MULTILINE)
    return {k: v for part in parts if part.strip() for k, v in get_types_from_idl(part).items()}


class Definitions:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.files: dict[str, Path] = {}
        if request.definitions:
            found = sorted(request.definitions.resolve().glob("**/*.msg"))
            self.files = {f"{p.parent.parent.name}/msg/{p.stem}": p for p in found}
            if not found:
                raise request.error(f"there is no .msg file in {request.definitions}")

    @cached_property
    def _standard(self) -> dict[str, Any]:
        # Humble is the last release whose bags hold no definitions.
        return dict(get_typestore(Stores.ROS2_HUMBLE).fielddefs)

    def _from_elsewhere(self, name: str) -> Any:  # noqa: ANN401
        if name not in self.files:
            return self._standard[name]
        try:
            return get_types_from_msg(self.files[name].read_text(errors="replace"), name)[name]
        except TypesysError:
            raise self.request.error(f"{self.files[name]} is no valid definition") from None

    def store_for(self, channel: Channel) -> Typestore:
        """Raises KeyError with the name of a type that is nowhere defined."""
        embedded, needed = _embedded(channel), {}
        pending = [full_name(channel.type)]
        while pending:
            if (name := pending.pop()) in needed:
                continue
            needed[name] = embedded.get(name) or self._from_elsewhere(name)
            for _, (kind, detail) in needed[name][1]:
                if kind in (Nodetype.ARRAY, Nodetype.SEQUENCE):
                    kind, detail = detail[0]
                if kind == Nodetype.NAME:
                    pending.append(detail)
        store = get_typestore(Stores.EMPTY)
        store.register(needed)
        return store
