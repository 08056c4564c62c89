"""The whole-fly model in Brian2's C++ standalone, as its authors define it."""

import tempfile
import warnings

import brian2
import numpy as np
from brian2 import Hz, ms, mV
from numpy.typing import NDArray

warnings.simplefilter("ignore", DeprecationWarning)

Integers = NDArray[np.int64]
STEP = 0.1 * ms
KICK = 250 * 0.275 * mV
EQUATIONS = """
dv/dt = (-52*mV - v + g) / (20*ms) : volt (unless refractory)
dg/dt = -g / (5*ms) : volt (unless refractory)
pause : second
"""


def simulate(
    size: int, edges: Integers, activated: Integers, kicks: Integers | None, steps: int
) -> tuple[Integers, float]:
    """`kicks` has a row of step and neuron for each; without it they come at 150 Hz.

    Returns such rows for the spikes, and the seconds that the steps alone took.
    """
    brian2.set_device("cpp_standalone", build_on_run=False)
    brian2.device.reinit()
    brian2.device.activate(build_on_run=False)
    brian2.defaultclock.dt = STEP
    cells = brian2.NeuronGroup(
        size,
        EQUATIONS,
        "linear",
        threshold="v > -45*mV",
        reset="v = -52*mV; g = 0*mV",
        refractory="pause",
    )
    cells.v = -52 * mV
    cells.pause = np.where(np.isin(np.arange(size), activated), 0, 2.2) * ms
    synapses = brian2.Synapses(cells, cells, "w : volt", on_pre="g += w", delay=1.8 * ms)
    synapses.connect(i=edges[:, 0], j=edges[:, 1])
    synapses.w = edges[:, 2] * 0.275 * mV
    if kicks is None:
        sources = brian2.PoissonGroup(len(activated), 150 * Hz)
    else:
        sources = brian2.SpikeGeneratorGroup(
            len(activated), np.searchsorted(activated, kicks[:, 1]), kicks[:, 0] * STEP
        )
    drive = brian2.Synapses(sources, cells, on_pre="v += KICK", namespace={"KICK": KICK})
    drive.connect(i=np.arange(len(activated)), j=activated)
    monitor = brian2.SpikeMonitor(cells)
    brian2.Network(cells, synapses, sources, drive, monitor).run(steps * STEP)
    with tempfile.TemporaryDirectory() as folder:
        brian2.device.build(folder)
        spikes = np.stack([np.rint(monitor.t[:] / STEP), monitor.i[:]], 1).astype(np.int64)
    return spikes, float(brian2.device._last_run_time)
