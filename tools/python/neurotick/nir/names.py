"""The names that a graph's nodes have in its model."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

from .node import Node

_LONGEST = 64


def _cleaned(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_LONGEST] or "_"


class Names(dict[Node, str]):
    """A name that a model can have stays as it is. No two are the same."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._taken = {"tick"}
        for node in sorted(nodes, key=lambda n: (n.is_inner, _cleaned(n.name) != n.name)):
            self[node] = self.new(node.name)

    def new(self, wanted: str) -> str:
        endings = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
        choices = (_cleaned(wanted)[: _LONGEST - len(ending)] + ending for ending in endings)
        name = next(choice for choice in choices if choice not in self._taken)
        self._taken.add(name)
        return name
