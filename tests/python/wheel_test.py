"""Installs the package into a new virtual environment outside the checkout, and runs it there."""

import json
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import installed
import numpy as np
from scratch import ROOT
from support import FolderTest

# The other tests cover CUDA and the optimiser, which take most of a build's time.
QUICK = {"CMAKE_ARGS": "-DNEUROTICK_CUDA=OFF", "SKBUILD_CMAKE_BUILD_TYPE": "None"}
SCRIPT = """
import neurotick
print(neurotick.CONFIGS / "demo.yaml")
print(len(neurotick.Engine(neurotick.CONFIGS / "stimuli.yaml").run(ticks=50).spikes["brain"]))
"""
PLAY = """
import sys, neurotick, numpy
numpy.save("y.npy", neurotick.Engine(sys.argv[1]).run({"x": numpy.load("x.npy")})["y"])
"""


def call(*words):
    outside = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYTHON", "NEUROTICK"))
    }
    return subprocess.check_output(words, env=outside | QUICK, text=True)


def play_in_python(model, rows):
    np.save("x.npy", rows)
    call("new/bin/python", "-c", PLAY, model)
    return np.load("y.npy")


@unittest.skipUnless(shutil.which("git"), "there is no git")
class WheelTest(FolderTest):
    def build_from_git(self):
        """`pip install URL` takes these same steps."""
        shutil.copytree(
            ROOT, "source", ignore=shutil.ignore_patterns(".*", "build", "build-*", "__pycache__")
        )
        git = "git", "-C", "source", "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        call(*git, "init", "--quiet")
        call(*git, "add", ".")
        call(*git, "commit", "--no-gpg-sign", "--message", "All")
        url = f"git+{Path('source').resolve().as_uri()}"
        call(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", url)
        shutil.rmtree("source")
        return next(Path().glob("neurotick-*.whl"))

    def test_a_wheel_from_a_git_url(self):
        call(sys.executable, "-m", "venv", "new")
        call("new/bin/pip", "install", "--quiet", self.build_from_git())
        demo, spikes = call("new/bin/python", "-c", SCRIPT).splitlines()
        self.assertTrue(Path(demo).is_relative_to(Path.cwd()))
        self.assertTrue((Path(demo).parents[1] / "py.typed").exists())
        self.assertGreater(int(spikes), 0)
        summary = call("new/bin/neurotick", "run", demo, "--free-run", "--ticks", "20", "--json")
        self.assertEqual(json.loads(summary)["ticks"], 20)
        installed.assert_runs_each_kind("new/bin/neurotick", Path(demo).parent)
        if installed.WITH_ONNX:
            installed.assert_runs_a_policy(play_in_python)
        installed.assert_forecasts(play_in_python)
        installed.assert_stands_alone(Path(demo).parents[1], Path("source").resolve())


if __name__ == "__main__":
    unittest.main()
