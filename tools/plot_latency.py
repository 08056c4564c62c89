#!/usr/bin/env python3
"""Draws docs/latency.svg. Usage: plot_latency.py RESULTS SVG

RESULTS has lines of `neurotick bench --json`. It needs Matplotlib.
"""

import json
import sys
from pathlib import Path

from matplotlib import pyplot


def label(result: dict[str, str]) -> str:
    way = (
        "armed"
        if "armed" in result["device"]
        else "graphs off"
        if "off" in result["device"]
        else "on time"
    )
    return f"{Path(result['case']).stem}, {'CPU' if result['backend'] == 'cpu' else f'GPU {way}'}"


def main() -> None:
    results = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()][::-1]
    pyplot.rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(7, 1.2 + 0.3 * len(results)), layout="constrained")
    labels = [label(result) for result in results]
    shares = {"p50": "o", "p99": "s", "p999": "|"}
    times = {share: [result["response_us"][share] for result in results] for share in shares}
    axes.hlines(labels, times["p50"], times["p999"], "lightgrey", zorder=0)
    for share, marker in shares.items():
        axes.scatter(times[share], labels, marker=marker, label=share.replace("999", "99.9"))
    axes.set(xscale="log", xlabel="inputs to outputs at 1 kHz, µs")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(axis="x", which="both", alpha=0.2)
    figure.legend(loc="outside upper center", ncols=len(shares), frameon=False)
    figure.savefig(sys.argv[2], metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
