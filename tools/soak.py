#!/usr/bin/env python3
"""Runs configs/demo.yaml at 1 kHz while it learns, streams to a reader, reloads and autosaves.

An empty model ticks beside it on the CPU, to show what the machine does to any loop. Other
options go to `run`.
"""

import argparse
import itertools
import json
import signal
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NEUROTICK = str(ROOT / "build/bin/neurotick")
EMPTY = "version: 1\nperiod: 1ms\ninputs: {x: 1}\nnodes: {y: {op: scale, from: x, by: 1}}\n"
EDITS = (("amount: 0.42", "amount: 0.43"), ("[sensory, inter, motor]", "[inter, sensory, motor]"))


def resident_mb(process: subprocess.Popen[bytes]) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1000


def start(*words: object) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [NEUROTICK, "run", *map(str, words), "--json", "--no-socket"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def report(name: str, process: subprocess.Popen[bytes]) -> None:
    process.send_signal(signal.SIGTERM)
    result = json.loads(process.communicate()[0])
    counts = "ticks", "overruns", "reloads", "reload_errors", "saves", "save_errors", "stream_drops"
    print(f"{name}:", ", ".join(f"{result[count]} {count}" for count in counts), result["act_us"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--priority", help="tick both under SCHED_FIFO")
    given, options = parser.parse_known_args()
    both = ["--priority", given.priority] if given.priority else []
    text = (ROOT / "configs/demo.yaml").read_text()
    with tempfile.TemporaryDirectory() as folder:
        model, empty, address = Path(folder, "m.yaml"), Path(folder, "e.yaml"), f"ipc://{folder}/s"
        model.write_text(text)
        empty.write_text(EMPTY)
        saving = "--save", f"{folder}/saved", "--autosave", "5s"
        runs = {
            "demo": start(model, "--watch", "--publish", address, *saving, *both, *options),
            "empty": start(empty, *both),
        }
        reader = subprocess.Popen([NEUROTICK, "listen", address], stdout=subprocess.DEVNULL)
        memory = []
        try:
            for edit in itertools.islice(itertools.cycle(EDITS), int(given.minutes * 12)):
                for version in (text.replace(*edit), text):
                    time.sleep(2.5)
                    memory.append(resident_mb(runs["demo"]))
                    model.write_text(version)
        finally:
            reader.terminate()
            for name, run in runs.items():
                report(name, run)
    tenth = max(len(memory) // 10, 1)
    print(
        "most MB in each tenth:",
        *(f"{max(memory[i : i + tenth]):.1f}" for i in range(0, len(memory), tenth)),
    )


if __name__ == "__main__":
    main()
