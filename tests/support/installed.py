"""What each way to install must be able to do, in the current folder, with no checkout."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path

from scratch import ROOT

try:
    import numpy as np
    import onnxruntime
except ModuleNotFoundError as error:
    MISSING = f"{error}; tests/requirements.txt has it"
else:
    MISSING = None

BUILT = Path(os.environ["NEUROTICK"])
WITH_ONNX = (BUILT.parents[1] / "generated/onnx.pb-c.c").exists()
HORIZON = 10
POLICY = """version: 1
period: 2ms
inputs: {x: 6}
nodes: {policy: {op: onnx, file: policy.onnx, from: x}}
outputs: {y: policy}
"""
FORECAST = f"""version: 1
period: 1ms
inputs: {{x: 1}}
nodes: {{ahead: {{op: forecast, from: x, target: x, horizon: {HORIZON}ms}}}}
outputs: {{y: ahead}}
"""


def run_command(command, *words):
    outside = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "NEUROTICK"))}
    line = [command, "run", *words, "--free-run", "--no-socket", "--backend=cpu"]
    done = subprocess.run(line, env=outside, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def by_command(command):
    """A function that plays rows of `x` into a model's file, and returns those of `y`."""

    def play(model, rows):
        header = "x" if rows.shape[1] == 1 else ",".join(f"x.{k}" for k in range(rows.shape[1]))
        np.savetxt("in.csv", rows, delimiter=",", header=header, comments="")
        run_command(command, model, "--input=in.csv", f"--output={model}.csv")
        return np.loadtxt(f"{model}.csv", delimiter=",", skiprows=1, ndmin=2)[:, 1:]

    return play


def assert_runs_a_policy(play):
    """It gives ONNX Runtime's torques."""
    shutil.copy(ROOT / "examples/tutorials/policy.onnx", ".")
    Path("policy.yaml").write_text(POLICY)
    rows = np.random.default_rng(0).normal(size=(50, 6)).astype(np.float32)
    session = onnxruntime.InferenceSession("policy.onnx")
    name = session.get_inputs()[0].name
    right = np.concatenate([session.run(None, {name: row[None]})[0] for row in rows])
    np.testing.assert_allclose(play("policy.yaml", rows), right, atol=1e-3)


def assert_forecasts(play):
    """It learns two waves, far better than holding the last value."""
    Path("forecast.yaml").write_text(FORECAST)
    ticks = np.arange(1500)
    waves = np.sin(0.11 * ticks) + 0.5 * np.sin(0.043 * ticks)
    answers = play("forecast.yaml", waves[:, None].astype(np.float32))[:, 0]
    late = slice(1000, -HORIZON)
    labels = waves[1000 + HORIZON :]
    error, held = (np.sqrt(np.mean((told[late] - labels) ** 2)) for told in (answers, waves))
    assert error < held / 20, (error, held)


def assert_spikes(command, configs):
    """The shipped network gives the spikes that it gives in the checkout."""
    run_command(command, configs / "network.yaml", "--ticks=100", "--spikes=installed.csv")
    run_command(BUILT, ROOT / "configs/network.yaml", "--ticks=100", "--spikes=built.csv")
    spikes = Path("installed.csv").read_text()
    assert spikes.count("\n") > 1000 and spikes == Path("built.csv").read_text()


def assert_runs_each_kind(command, configs):
    assert_spikes(command, configs)
    if MISSING:
        raise unittest.SkipTest(MISSING)
    if WITH_ONNX:
        assert_runs_a_policy(by_command(command))
    assert_forecasts(by_command(command))


def assert_stands_alone(prefix, *sources):
    """No file or link under the prefix names one of the folders that it was made from."""
    # A static library is not stripped, so it may name its sources for a debugger.
    files = [path for path in prefix.rglob("*") if not path.is_dir() and path.suffix != ".a"]
    assert len(files) > 20
    for path in files:
        assert path.resolve().is_relative_to(prefix.resolve()), path
        data = path.read_bytes()
        assert not any(os.fsencode(f"{source}/") in data for source in sources), path
