"""Circuits against NEST, spike for spike."""

import importlib
import sys
import unittest

import numpy as np
from scratch import ROOT
from support import FolderTest, peer

import neurotick

sys.path.append(str(ROOT / "tools"))
peer("nest")
judge = importlib.import_module("peers.nest_circuit")

SIZE, MS = 120, 1000
POPULATIONS = {
    "regular": {
        "rest": -65,
        "reset": -65,
        "threshold": -50,
        "capacitance": 250,
        "tau": 10,
        "refractory": 2,
    },
    "quick": {
        "rest": -60,
        "reset": -68,
        "threshold": -52,
        "capacitance": 140,
        "tau": 6,
        "refractory": 0.3,
    },
}
NEST_NAMES = {
    "rest": "E_L",
    "reset": "V_reset",
    "threshold": "V_th",
    "capacitance": "C_m",
    "tau": "tau_m",
    "refractory": "t_ref",
    "synapse_tau": "tau_syn_ex",
    "inhibitory_tau": "tau_syn_in",
}
DURATIONS = "tau", "refractory", "synapse_tau", "inhibitory_tau"


class NestTest(FolderTest):
    def compare(self, model, synapse, weight, shared):
        """Each neuron's current is near its threshold, so its synapses decide when it fires."""
        random = np.random.default_rng(1)
        names = [list(POPULATIONS)[i % 3 == 0] for i in range(SIZE)]
        currents = np.where(np.equal(names, "regular"), 375, 187) * random.uniform(0.97, 1.3, SIZE)
        currents = currents.astype(np.float32)
        ends = random.integers(0, SIZE, (20 * SIZE, 2))
        weights = weight * random.uniform(0.5, 1.5, len(ends)) * np.where(ends[:, 0] % 4, 1, -4)
        synapses = np.column_stack([ends, weights, random.integers(1, 80, len(ends)) / 10])
        neurons = [
            {NEST_NAMES[key]: float(value) for key, value in (POPULATIONS[name] | shared).items()}
            | {"I_e": float(current), "V_m": float(POPULATIONS[name]["rest"])}
            for name, current in zip(names, currents, strict=True)
        ]
        theirs = judge.simulate(model, neurons, synapses, MS)
        alone = judge.simulate(model, neurons, synapses * [1, 1, 0, 1], MS)
        self.assertGreater(len(theirs), 2000)
        self.assertLess(len(set(map(tuple, theirs)) & set(map(tuple, alone))), len(theirs) / 10)

        np.savetxt(
            "synapses.csv",
            synapses,
            "%d,%d,%.17g,%.1f",
            header="pre,post,weight,delay",
            comments="",
        )
        node = {
            "op": "lif_exp",
            "refractory_rule": "nest",
            "synapse": synapse,
            "edges": "synapses.csv",
            "columns": {"delay": "delay"},
            "synapse_scale": 1,
            "drive": "current",
            "groups": {name: np.flatnonzero(np.equal(names, name)) for name in POPULATIONS},
            "populations": {
                name: {
                    key: f"{value}ms" if key in DURATIONS else value
                    for key, value in (own | shared).items()
                }
                for name, own in POPULATIONS.items()
            },
        }
        for period in 1, 20:
            text = {
                "version": 1,
                "period": f"{period}ms",
                "inputs": {"current": SIZE},
                "nodes": {"net": node},
            }
            with neurotick.Engine(text, backend="cpu") as engine:
                tick, neuron, step = (
                    engine.run(np.tile(currents, (MS // period, 1))).spikes["net"].T
                )
            ours = np.stack([tick * 10 * period + step, neuron], 1)
            np.testing.assert_array_equal(ours[np.lexsort(ours.T[::-1])], theirs)
        print(f"{len(theirs)} spikes are equal")

    def test_exponential_synapses_with_mixed_delays(self):
        self.compare("iaf_psc_exp", "exponential", 60, {"synapse_tau": 0.5, "inhibitory_tau": 1.2})

    def test_delta_synapses_with_mixed_delays(self):
        self.compare("iaf_psc_delta", "delta", 0.2, {})


if __name__ == "__main__":
    unittest.main()
