#!/usr/bin/env python3
"""Times the act of the quadruped's whole model beside that of its policy alone.

They take turns, so that both see the same machine. The times are the engine's own, and leave
Python out. It needs the neurotick package.
"""

import argparse
import statistics
from pathlib import Path

import numpy as np

import neurotick

MODEL = Path(__file__).resolve().parent.parent / "examples/quadruped/model.yaml"
TICKS = 1000


def median_act_us(engine: neurotick.Engine, random: np.random.Generator) -> float:
    inputs = {name: random.normal(0, 0.3, (TICKS, size)) for name, size in engine.inputs.items()}
    for tick in range(TICKS):
        engine.act({name: rows[tick] for name, rows in inputs.items()})
        engine.settle()
    return float(engine.stats()["act_us"]["p50"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", type=Path)
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--rounds", type=int, default=60)
    arguments = parser.parse_args()
    overrides = {"nodes.policy.file": str(arguments.policy.resolve()), "stream": None}
    random = np.random.default_rng(1)
    rounds = []
    # Where the weights fall in the caches differs from one engine to the next.
    for _ in range(arguments.rounds):
        with (
            neurotick.Engine(arguments.policy, backend=arguments.backend) as alone,
            neurotick.Engine(MODEL, overrides=overrides, backend=arguments.backend) as whole,
        ):
            rounds.append((median_act_us(alone, random), median_act_us(whole, random)))
    print(f"policy alone  {statistics.median(policy for policy, _ in rounds):.2f} us")
    print(f"whole model   {statistics.median(model for _, model in rounds):.2f} us")
    print(f"ratio         {statistics.median(model / policy for policy, model in rounds):.3f}")


if __name__ == "__main__":
    main()
