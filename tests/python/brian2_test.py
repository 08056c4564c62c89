"""op: lif_exp against Brian2, spike for spike, under given kicks."""

import importlib
import os
import sys
import unittest
from pathlib import Path

import numpy as np
from scratch import ROOT
from support import FolderTest, peer

import neurotick

sys.path.append(str(ROOT / "tools"))
peer("brian2")
judge = importlib.import_module("peers.brian2_fly")
fly = importlib.import_module("bench_fly")
STEPS = 10


def random_kicks(activated, ticks):
    steps, which = np.nonzero(
        np.random.default_rng(0).random((ticks * STEPS, len(activated))) < 0.015
    )
    return np.stack([steps, activated[which]], 1)


def pairs_at_every_gap():
    """A pair's first neuron gets two kicks, whose gap crosses the second's refractory end."""
    edges, kicks = [], []
    for weight in (10000, 1000, 200):
        for gap in range(1, 40):
            first = 2 * len(edges)
            edges.append((first, first + 1, weight))
            kicks += [(gap % STEPS, first), (gap % STEPS + gap, first)]
    return np.array(edges), np.array(kicks)


class Brian2Test(FolderTest):
    def compare(self, size, edges, kicks, ticks, data, ids):
        """Returns the spikes of neurons that got no kicks."""
        activated = np.unique(kicks[:, 1])
        theirs, _ = judge.simulate(size, edges, activated, kicks, ticks * STEPS)
        trains = np.zeros((ticks, len(activated)), np.float32)
        np.add.at(
            trains,
            (kicks[:, 0] // STEPS, np.searchsorted(activated, kicks[:, 1])),
            1 << kicks[:, 0] % STEPS,
        )
        activate = {"ids": [ids[i] for i in activated], "train": "kicks"}
        overrides = {"inputs": {"kicks": len(activated)}, "nodes.brain.activate": activate}
        with neurotick.Engine(fly.FLYWIRE, data=data, overrides=overrides, backend="cpu") as engine:
            tick, neuron, step = engine.run(trains).spikes["brain"].T
        ours = np.stack([tick * STEPS + step, neuron], 1)
        np.testing.assert_array_equal(ours[np.lexsort(ours.T[::-1])], theirs)
        print(f"{len(ours)} spikes are equal")
        return np.count_nonzero(~np.isin(neuron, activated))

    def test_pairs_at_the_edges_of_refractoriness_and_a_random_network(self):
        random = np.random.default_rng(1)
        pairs, pair_kicks = pairs_at_every_gap()
        first, size = 2 * len(pairs), 2000
        ends = random.integers(first, size, (40000, 2))
        weights = np.ceil(random.lognormal(2, 1, len(ends))).astype(int) * np.where(
            ends[:, 0] % 3, 1, -2
        )
        edges = np.concatenate([pairs, np.column_stack([ends, weights])])
        kicks = np.concatenate([pair_kicks, random_kicks(np.arange(first, first + 100), 500)])
        np.savetxt(
            "connections.csv.gz",
            edges,
            "%d,%d,%d,ACH",
            header="pre,post,weight,nt_type",
            comments="",
        )
        classes = "gustatory,motor", "none,descending"
        rows = [f"{i},{classes[i % 2]}" for i in range(size)]
        np.savetxt("classification.csv.gz", rows, "%s", header="id,class,super_class", comments="")
        self.assertGreater(self.compare(size, edges, kicks, 500, ".", range(size)), 1000)

    @unittest.skipUnless(os.environ["TEST_DATA"], "there is no data")
    def test_a_busy_second_of_the_fly(self):
        data = Path(os.environ["TEST_DATA"], "data/flywire")
        neurons = fly.read_neurons(data)
        edges = np.array(fly.read_edges(data, neurons))
        kicks = random_kicks(np.array(fly.members(neurons, "olfactory")), 1000)
        ids = [row["root_id"] for row in neurons]
        self.assertGreater(self.compare(len(neurons), edges, kicks, 1000, data, ids), 300000)


if __name__ == "__main__":
    unittest.main()
