"""Picks the edges that carry the value of the step before, since NIR marks none.

A loop waits on its way back to the neurons that are nearest to the inputs, before any weights on
that way. The choice does not depend on names, or on the order of the edges.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence

from .node import NEURONS, WEIGHTED, Node

Edge = tuple[Node, Node]


def _is_neuron(node: Node) -> bool:
    return node.kind in NEURONS or node.kind == "Threshold"


def _reached_from(first: Node, delayed: set[Edge]) -> set[Node]:
    """Within one step. It includes `first` only if that is in a loop."""
    reached: set[Node] = set()
    waiting = [first]
    while waiting:
        node = waiting.pop()
        new = {target for target in node.targets if (node, target) not in delayed} - reached
        reached |= new
        waiting += new
    return reached


def _depths(nodes: Sequence[Node], neurons_only: bool) -> dict[Node, float]:
    """The fewest neurons, or nodes, between each node and an input."""
    depths = {node: math.inf if node.sources else 0 for node in nodes}
    waiting = deque(node for node in nodes if not node.sources)
    while waiting:
        node = waiting.popleft()
        depth = depths[node] + (_is_neuron(node) or not neurons_only)
        for target in node.targets:
            if depth < depths[target]:
                depths[target] = depth
                waiting.append(target)
    return depths


def _by_depth(chosen: Sequence[Node], depths: dict[Node, float]) -> Iterator[list[Node]]:
    for depth in sorted({depths[node] for node in chosen}):
        yield [node for node in chosen if depths[node] == depth]


def _relays_spikes(node: Node) -> bool:
    """Whether it has one neuron node's output, with no weights or other edges between."""
    passed = set()
    while not _is_neuron(node):
        if node.kind in WEIGHTED or len(node.sources) != 1 or node in passed:
            return False
        passed.add(node)
        node = node.sources[0]
    return True


def _ways_back(neuron: Node, delayed: set[Edge]) -> Iterator[Edge]:
    """For each loop through the neuron, its last edge that still carries plain spikes."""
    reached = _reached_from(neuron, delayed)
    waiting, seen = [neuron], {neuron}
    while waiting:
        node = waiting.pop()
        for source in node.sources:
            if source not in reached or (source, node) in delayed:
                continue
            if _relays_spikes(source):
                yield source, node
            elif source not in seen:
                seen.add(source)
                waiting.append(source)


def _closing_edges(node: Node, delayed: set[Edge]) -> set[Edge]:
    return {(source, node) for source in _reached_from(node, delayed).intersection(node.sources)}


def takes_a_step(node: Node, dt: float) -> bool:
    """Whether it is a Delay that can give one of its own steps to a loop."""
    return node.kind == "Delay" and node.delay_steps(dt).min() > 0


def delayed_edges(nodes: Sequence[Node], dt: float) -> set[Edge]:
    """They break every loop. A node that `takes_a_step` has all its edges among them, or none."""
    delayed: set[Edge] = set()
    for node in nodes:
        if takes_a_step(node, dt) and _closing_edges(node, delayed):
            delayed |= {(source, node) for source in node.sources}
    for neurons in _by_depth([*filter(_is_neuron, nodes)], _depths(nodes, neurons_only=True)):
        delayed |= {edge for neuron in neurons for edge in _ways_back(neuron, delayed)}
    # Any loop that is left has no neurons.
    for others in _by_depth(nodes, _depths(nodes, neurons_only=False)):
        delayed |= {edge for node in others for edge in _closing_edges(node, delayed)}
    return delayed
