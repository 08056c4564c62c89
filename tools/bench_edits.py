#!/usr/bin/env python3
"""Times edits and autosaves of a running model, beside a quiet run of the same length."""

import argparse
import json
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

NEUROTICK = Path(__file__).resolve().parents[1] / "build/bin/neurotick"


class Run:
    def __init__(self, model: Path, options: list[str]) -> None:
        socket = model.with_suffix(".ctl")
        self.process = subprocess.Popen(
            [NEUROTICK, "run", model, "--json", "--socket", socket, *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        while not socket.exists():
            if self.process.poll() is not None:
                raise SystemExit(self.process.communicate()[1])
            time.sleep(0.05)

    def await_edit(self) -> None:
        assert self.process.stderr
        for line in self.process.stderr:
            if line.startswith("neurotick: ") and not line.startswith("neurotick: warning: "):
                if " at tick " not in line:
                    self.process.kill()
                    raise SystemExit(line)
                return
        raise SystemExit("the run has ended")

    def stop(self) -> dict[str, Any]:
        self.process.send_signal(signal.SIGTERM)
        return dict(json.loads(self.process.communicate()[0]))


def show(name: str, result: dict[str, Any], delays_ms: list[float]) -> None:
    boundary = result["boundary_us"]
    line = (
        f"{name:<11} {result['ticks']:>7} {100 * result['overruns'] / result['ticks']:>11.3f}"
        f" {boundary['p50']:>13.1f} {boundary['max']:>7.1f}"
    )
    if delays_ms:
        line += f" {statistics.median(delays_ms):>13.1f} {max(delays_ms):>7.1f}"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `run`.")
    parser.add_argument("model", type=Path)
    for kind in ("live", "structural"):
        parser.add_argument(f"--{kind}", nargs=2, metavar=("OLD", "NEW"), help="an edit's text")
    parser.add_argument("--seconds", type=float, default=20, help="for each row (default 20)")
    parser.add_argument("--every", type=float, default=0.5, help="seconds apart (default 0.5)")
    given, options = parser.parse_known_args()
    text = given.model.read_text()
    options = ["--data", str(given.model.parent), *options]
    print("                ticks  overruns %  boundary p50     max  after the save, p50 and max")
    print("                                             us      us            ms      ms")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.yaml"
        autosave = ["--save", f"{folder}/saved", "--autosave", f"{given.every}s"]
        for name, more in (("quiet", []), ("autosave", autosave)):
            model.write_text(text)
            run = Run(model, options + more)
            time.sleep(given.seconds)
            show(name, run.stop(), [])
        for name, edit in (("live", given.live), ("structural", given.structural)):
            if not edit:
                continue
            model.write_text(text)
            run = Run(model, [*options, "--watch"])
            delays: list[float] = []
            end = time.monotonic() + given.seconds
            while time.monotonic() < end:
                time.sleep(given.every)
                model.write_text(text if len(delays) % 2 else text.replace(*edit))
                saved = time.monotonic()
                run.await_edit()
                delays.append(1000 * (time.monotonic() - saved))
            show(name, run.stop(), delays)


if __name__ == "__main__":
    main()
