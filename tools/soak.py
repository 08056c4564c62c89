#!/usr/bin/env python3
"""Runs tools/soak.yaml at 1 kHz while it learns, streams to a reader, reloads and autosaves.

It fails if an edit or a save does, or if its memory or its open files grow. An empty model ticks
beside it on the CPU, to show what the machine does to any loop. Other options go to `run`.
"""

import argparse
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
NEUROTICK = os.environ.get("NEUROTICK", str(ROOT / "build/bin/neurotick"))
MODEL = ROOT / "tools/soak.yaml"
POLICY = ROOT / "examples/tutorials/policy.onnx"
EMPTY = "version: 1\nperiod: 1ms\ninputs: {x: 1}\nnodes: {y: {op: scale, from: x, by: 1}}\n"
# Each is made and then undone. Live ones and rebuilds take turns.
EDITS = (
    ("share: 1.0", "share: 0.9"),
    ("file: policy.onnx", "file: other.onnx"),
    ("forgetting: 0.9995", "forgetting: 0.999"),
    ("target: missing}", "target: missing, budget: 8us}"),
    ("min: -1, max: 1, horizon", "min: -0.8, max: 0.8, horizon"),
    ("horizon: 200ms", "horizon: 160ms"),
    ("rate: 6,", "rate: 6.2,"),
    ("indegree: 10", "indegree: 12"),
    ("amount: 0.42", "amount: 0.43"),
    ("[sensory, inter, motor]", "[inter, sensory, motor]"),
    ("learning_rate: 0.001", "learning_rate: 0.002"),
    ("from: even, units: 8", "from: even, units: 12"),
    ("period: 2Hz", "period: 3Hz"),
    ("length: 3", "length: 4"),
    ("cutoff: 30Hz", "cutoff: 20Hz"),
    ("per_channel: true, every: 10ms", "per_channel: true, every: 5ms"),
)
# The steps of `revert` and the allocator's pools fill in the first rounds of edits.
WARM_ROUNDS = 5
# The C library keeps some of what a rebuild frees, so resident memory wanders by several MB. Its
# peak is steadier.
MOST_GROWTH_MB = 3


def resident_mb(process: subprocess.Popen[bytes]) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1000


def open_files(process: subprocess.Popen[bytes]) -> int:
    return len(os.listdir(f"/proc/{process.pid}/fd"))


def start(*words: object) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [NEUROTICK, "run", *map(str, words), "--json", "--no-socket"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def finish(name: str, process: subprocess.Popen[bytes]) -> dict[str, Any]:
    process.send_signal(signal.SIGTERM)
    result: dict[str, Any] = json.loads(process.communicate()[0])
    counts = "ticks", "overruns", "updates", "reloads", "reload_errors", "saves", "save_errors"
    told = ", ".join(f"{result[count]} {count}" for count in (*counts, "stream_drops"))
    print(f"{name}: {told}, {result['tick_us']:.0f} us a tick, act", result["act_us"])
    return result


def versions(text: str) -> list[str]:
    """The model's text after each edit of one round."""
    assert all(text.count(old) == 1 for old, _ in EDITS)
    return [version for edit in EDITS for version in (text.replace(*edit), text)]


def faults(result: dict[str, Any], memory: list[float], files: list[int]) -> list[str]:
    """What is wrong with a run, given a sample of its memory and open files before each edit."""
    found = [f"{result[key]} {key}" for key in ("reload_errors", "save_errors") if result[key]]
    found += [f"no {key}" for key in ("updates", "reloads", "saves") if not result[key]]
    half = len(memory) // 2
    if half < WARM_ROUNDS * 2 * len(EDITS):
        print("The run is too short to show whether anything grows.")
        return found
    growth = max(memory[half:]) - max(memory[:half])
    if growth > MOST_GROWTH_MB:
        found.append(f"memory grew by {growth:.1f} MB")
    # Some samples catch a file that is being read or saved.
    before, after = min(files[half // 2 : half]), min(files[-half // 2 :])
    if after > before:
        found.append(f"open files went from {before} to {after}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--pause", type=float, default=2.5, help="the seconds between edits")
    parser.add_argument("--priority", help="tick both under SCHED_FIFO")
    parser.add_argument("--spin", default="20us", help="how long both spin before a deadline")
    given, options = parser.parse_known_args()
    both = ["--spin", given.spin, *(["--priority", given.priority] if given.priority else [])]
    text = MODEL.read_text()
    edits = itertools.islice(itertools.cycle(versions(text)), int(given.minutes * 60 / given.pause))
    with tempfile.TemporaryDirectory() as folder:
        model, empty, address = Path(folder, "m.yaml"), Path(folder, "e.yaml"), f"ipc://{folder}/s"
        model.write_text(text)
        empty.write_text(EMPTY)
        for name in "policy.onnx", "other.onnx":
            shutil.copy(POLICY, Path(folder, name))
        saving = "--save", f"{folder}/saved", "--autosave", f"{round(2000 * given.pause)}ms"
        soaked = start(model, "--watch", "--publish", address, *saving, *both, *options)
        beside = start(empty, *both)
        reader = subprocess.Popen([NEUROTICK, "listen", address], stdout=subprocess.DEVNULL)
        memory, files = [], []
        try:
            for version in edits:
                time.sleep(given.pause)
                memory.append(resident_mb(soaked))
                files.append(open_files(soaked))
                model.write_text(version)
            time.sleep(given.pause)
        finally:
            reader.terminate()
            reader.wait()
            finish("empty", beside)
            result = finish("model", soaked)
    tenth = max(len(memory) // 10, 1)
    print(
        "most MB in each tenth:",
        *(f"{max(memory[i : i + tenth]):.1f}" for i in range(0, len(memory), tenth)),
    )
    sys.exit("; ".join(faults(result, memory, files)) or None)


if __name__ == "__main__":
    main()
