"""Circuits in NEST: one from a table of synapses, and configs/microcircuit.yaml for timing.

Given a scale as its argument, it prints NEST's seconds for a model second, on one thread.
"""

import json
import math
import os
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

os.environ.setdefault("PYNEST_QUIET", "1")

import nest
import numpy as np
import yaml  # type: ignore[import-untyped]
from numpy.typing import NDArray

STEP = 0.1
MICROCIRCUIT = Path(__file__).parents[2] / "configs/microcircuit.yaml"


def start() -> None:
    nest.ResetKernel()
    nest.verbosity = nest.VerbosityLevel.ERROR
    nest.resolution = STEP


def simulate(
    model: str, neurons: list[dict[str, float]], synapses: NDArray[np.float64], ms: float
) -> NDArray[np.int64]:
    """`synapses` has rows of source, target, weight and delay. Returns rows of step and neuron."""
    start()
    cells = nest.Create(model, len(neurons), params=neurons)
    sources, targets = (synapses[:, :2].astype(np.int64) + 1).T.copy()
    weights, delays = synapses[:, 2:].T.copy()
    nest.Connect(sources, targets, "one_to_one", {"weight": weights, "delay": delays})
    recorder = nest.Create("spike_recorder")
    nest.Connect(cells, recorder)
    nest.Simulate(ms)
    # NEST gives a spike the time at which its step ends.
    steps = np.rint(np.asarray(recorder.events["times"]) / STEP) - 1
    spikes = np.stack([steps, np.asarray(recorder.events["senders"]) - 1], 1).astype(np.int64)
    return np.asarray(spikes[np.lexsort(spikes.T[::-1])], np.int64)


def milliseconds(text: str) -> float:
    return float(text.removesuffix("ms"))


def build_microcircuit(node: Mapping[str, Any], scale: float) -> int:
    """With Poisson input, and as many of its inputs as of its neurons. Returns its size."""
    root, full = math.sqrt(scale), node["populations"]
    synapse_tau = milliseconds(node["synapse_tau"])
    constants = {
        "E_L": node["rest"],
        "V_reset": node["reset"],
        "V_th": node["threshold"],
        "C_m": node["capacitance"],
        "tau_m": milliseconds(node["tau"]),
        "t_ref": milliseconds(node["refractory"]),
        "tau_syn_ex": synapse_tau,
        "tau_syn_in": synapse_tau,
    }
    cells, mean_input = {}, dict.fromkeys(full, 0.0)
    for name, population in full.items():
        cells[name] = nest.Create(
            "iaf_psc_exp",
            round(scale * population["size"]),
            {key: float(value) for key, value in constants.items()},
        )
        cells[name].V_m = nest.random.normal(*population["first_voltage"].values())
    for p in node["projections"]:
        source, target = full[p["from"]], full[p["to"]]
        total = math.log1p(-p["coverage"]) / math.log1p(-1 / (source["size"] * target["size"]))
        mean, sd = p["weight"]["mean"], p["weight"]["sd"]
        mean_input[p["to"]] += mean * source["full_scale_rate"] * total / target["size"]
        delay = nest.random.normal(*map(milliseconds, p["delay"].values()))
        nest.Connect(
            cells[p["from"]],
            cells[p["to"]],
            {"rule": "fixed_total_number", "N": round(scale * scale * total)},
            {
                "weight": nest.random.normal(mean / root, sd / root),
                "delay": nest.math.redraw(delay, min=STEP / 2, max=math.inf),
            },
        )
    for entry in node["poisson"]:
        name, rate = entry["group"], float(entry["rate"])
        trains = nest.Create(
            "poisson_generator", params={"rate": rate * round(scale * entry["sources"])}
        )
        nest.Connect(trains, cells[name], syn_spec={"weight": entry["weight"] / root, "delay": 1.5})
        mean_input[name] += rate * entry["sources"] * entry["weight"]
        cells[name].I_e = 0.001 * synapse_tau * (1 - root) * mean_input[name]
    return sum(map(len, cells.values()))


def time_microcircuit(scale: float, seconds: float = 1) -> dict[str, float]:
    start()
    size = build_microcircuit(yaml.safe_load(MICROCIRCUIT.read_text())["nodes"]["cortex"], scale)
    nest.Simulate(500.0)
    began, processor = time.perf_counter(), time.process_time()
    nest.Simulate(1000.0 * seconds)
    return {
        "factor": (time.perf_counter() - began) / seconds,
        "processor_factor": (time.process_time() - processor) / seconds,
        "rate_hz": nest.local_spike_counter / size / seconds,
    }


if __name__ == "__main__":
    print(json.dumps(time_microcircuit(float(sys.argv[1]))))
