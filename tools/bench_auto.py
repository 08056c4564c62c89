#!/usr/bin/env python3
"""Holds what `backend: auto` picks against both back ends, for the configs and for many widths.

A back end's cost is its median from inputs to outputs, plus any time by which a tick exceeds
the period. Other options go to `neurotick bench`.
"""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NEUROTICK = str(ROOT / "build/bin/neurotick")
WIDTHS = (16, 64, 128, 192, 256, 384, 512, 768, 1024)


def cost_us(line: list[str], backend: str) -> float:
    way = ["--backend", backend, "--launch", "on_time", "--ticks", "500", "--json"]
    result = json.loads(subprocess.check_output([NEUROTICK, "bench", *line, *way]))
    return float(
        result["response_us"]["p50"] + max(result["closed_tick_us"] - result["period_us"], 0)
    )


def main() -> None:
    cases = {path.stem: [str(path)] for path in sorted((ROOT / "configs").glob("*.yaml"))}
    for width in WIDTHS:
        cases[f"control, {width} units"] = [*cases["control"], "--set", f"nodes.core.units={width}"]
    print(f"{'':22}{'cpu':>9}{'cuda':>9}  auto")
    for name, model in cases.items():
        line = [*model, *sys.argv[1:]]
        costs = {backend: cost_us(line, backend) for backend in ("cpu", "cuda")}
        trial = subprocess.check_output([NEUROTICK, "run", *line, "--ticks", "0", "--json"])
        picked = json.loads(trial)["backend"]
        loss = costs[picked] / min(costs.values()) - 1
        print(
            f"{name:22}{costs['cpu']:9.1f}{costs['cuda']:9.1f}  {picked:5}{loss:+.0%}", flush=True
        )


if __name__ == "__main__":
    main()
