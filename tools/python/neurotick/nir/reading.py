"""Reads a file or a graph, and dissolves the graphs that are nested in it.

It works on the dicts that `nir` makes of both. That package's own classes reject sound graphs, such
as those with grouped convolutions, and do not say which node is at fault.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import h5py
import nir
from nir.serialization import hdf2dict

from ..engine import File
from ..errors import ArgumentError, DataError, ModelError
from .node import FIELDS, Node
from .shapes import stated_input

Stored = Mapping[str, Any]
Members = dict[str, "Node | Members"]

_WITHOUT_EFFECT = {"type", "metadata", "input_type", "output_type"}


def _read_file(path: File) -> Stored:
    try:
        with h5py.File(path, "r") as file:
            if not isinstance(file.get("node"), h5py.Group):
                raise DataError(f"{path} is no NIR graph, since it has no group 'node'")
            return dict(hdf2dict(file["node"]))
    except (OSError, RuntimeError, KeyError, TypeError, UnicodeError) as error:
        number = getattr(error, "errno", None)
        cause = os.strerror(number) if number else f"it cannot be read as HDF5 ({error})"
        raise DataError(f"{path}: {cause}") from None


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _stored_nodes(group: Stored) -> Iterator[tuple[str, object]]:
    """HDF5 makes nested groups of a name with a slash."""
    for name, item in group.items():
        parts = item.values() if isinstance(item, Mapping) else ()
        if parts and all(isinstance(part, Mapping) for part in parts):
            yield from ((f"{name}/{rest}", inner) for rest, inner in _stored_nodes(item))
        else:
            yield str(name), item


def _make_node(name: str, stored: Stored, is_nested: bool) -> Node:
    node = Node(name, _text(stored["type"]), stored)
    if node.kind not in FIELDS:
        raise node.error(f"is of a type that cannot be run; those are {', '.join(sorted(FIELDS))}")
    for field in sorted(stored.keys() - _WITHOUT_EFFECT - {*FIELDS[node.kind]}):
        raise node.error(f"has the unknown field {field!r}, which may change what it computes")
    node.is_inner = is_nested and node.kind in ("Input", "Output")
    return node


def _find(members: Members, name: str) -> Node | Members | None:
    """A dot may be part of a name, or lead into a nested graph."""
    if name in members:
        return members[name]
    for outer, member in members.items():
        if isinstance(member, dict) and name.startswith(f"{outer}."):
            found = _find(member, name[len(outer) + 1 :])
            if found is not None:
                return found
    return None


def _edge_end(members: Members, name: str, port_kind: str, edge: str) -> Node:
    found = _find(members, name)
    if found is None:
        raise ModelError(f"{edge} names {name!r}, and there is no such node")
    if isinstance(found, Node):
        return found
    ports = [port for port in found.values() if isinstance(port, Node) and port.kind == port_kind]
    if len(ports) != 1:
        raise ModelError(
            f"{edge} must name a port of the graph {name!r}, as {name + '.PORT'!r}, since that has "
            f"{len(ports)} {port_kind} nodes"
        )
    return ports[0]


def _connect(members: Members, edges: Iterable[Sequence[object]], graph: str) -> None:
    try:
        pairs = [(_text(source), _text(target)) for source, target in edges]
    except (TypeError, ValueError):
        raise ModelError(f"{graph} needs 'edges' that are pairs of names") from None
    for first, second in pairs:
        edge = f"the edge from {first!r} to {second!r} in {graph}"
        source = _edge_end(members, first, "Output", edge)
        target = _edge_end(members, second, "Input", edge)
        if source in target.sources:
            raise ModelError(f"{edge} is there twice")
        source.feed(target)


def _add_graph(stored: Stored, prefix: str, nodes: list[Node]) -> Members:
    graph = f"the graph {prefix[:-1]!r}" if prefix else "the graph"
    if not isinstance(stored.get("nodes"), Mapping) or not stored["nodes"]:
        raise ModelError(f"{graph} has no nodes")
    members: Members = {}
    # A file has its nodes in this order, so a graph gives the same model as its file.
    for name, item in sorted(_stored_nodes(stored["nodes"]), key=lambda pair: pair[0]):
        if not isinstance(item, Mapping) or "type" not in item:
            raise ModelError(f"node {prefix + name!r} has no 'type'")
        if _text(item["type"]) == "NIRGraph":
            members[name] = _add_graph(item, f"{prefix}{name}.", nodes)
        else:
            nodes.append(_make_node(prefix + name, item, bool(prefix)))
            members[name] = nodes[-1]
    if "edges" not in stored:
        raise ModelError(f"{graph} has no 'edges'")
    _connect(members, stored["edges"], graph)
    return members


def _close_ends(node: Node) -> Iterator[Node]:
    """The Input and Output that a loose end lacks, named as the `nir` package names them."""
    is_input = node.kind == "Input" and not node.is_inner
    if node.kind == "Output" and not node.sources:
        raise node.error("has no edge that leads to it")
    # An Input that edges lead to adds them to what the host gives.
    if is_input == bool(node.sources):
        shape = stated_input(node)
        if shape is None:
            raise node.error("has no edge that leads to it, and states no shape for an Input")
        added = Node(node.name if is_input else f"input_{node.name}", "Input", {"shape": shape})
        added.feed(node)
        node.is_inner |= is_input
        yield added
    if not node.targets and not is_input and (node.kind != "Output" or node.is_inner):
        added = Node(f"output_{node.name}", "Output", {})
        node.feed(added)
        yield added


def read_graph(source: File | nir.NIRNode) -> list[Node]:
    """Returns the nodes, with their edges."""
    if isinstance(source, nir.NIRNode):
        stored = source.to_dict()
    elif isinstance(source, str | os.PathLike):
        stored = _read_file(source)
    else:
        raise ArgumentError(f"give a path or a nir.NIRGraph, not a {type(source).__name__}")
    kind = _text(stored.get("type", "NIRGraph"))
    if kind != "NIRGraph":
        stored = {"nodes": {kind.lower(): stored}, "edges": []}
    nodes: list[Node] = []
    _add_graph(stored, "", nodes)
    return nodes + [added for node in nodes for added in _close_ends(node)]
