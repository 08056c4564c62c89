"""Gymnasium's Pendulum-v1, swung up by a planner that learns the dynamics as it goes.

It prints the mean return of episodes 3 to 10, beside the same planner's on the true equations.
"""

import argparse
import math
import statistics
from typing import Any

import gymnasium
import numpy as np

import neurotick

EPISODES = 10
UNSCORED = 2

LEARNED = {
    "cosine": {"op": "formula", "of": "cos(state[angle])"},
    "situation": {"op": "concat", "from": ["sine", "cosine", "speed", "plan"]},
    "scaled": {"op": "scale", "from": "situation", "spread": [1, 1, 8, 2]},
    "bends": {"op": "dense", "from": "scaled", "units": 96, "activation": "tanh"},
    "features": {"op": "concat", "from": ["scaled", "bends"]},
    "speed_before": {"op": "previous", "from": "speed"},
    "change": {"op": "formula", "of": "speed - speed_before"},
    "dynamics": {"op": "rls", "from": "features", "target": "change", "horizon": "50ms"},
    "new_speed": {"op": "formula", "of": "speed + dynamics"},
}

KNOWN = {
    "new_speed": {"op": "formula", "of": "clamp(speed + 0.05 * (15 * sine + 3 * plan), -8, 8)"}
}


def model_with(dynamics: dict[str, Any], seed: int) -> dict[str, Any]:
    cost = "atan2(sin(state[angle]), cos(state[angle]))^2 + 0.1 * speed^2 + 0.001 * plan^2"
    nodes = {
        "plan": {
            "op": "mppi",
            "from": "state",
            "next": "next",
            "cost": "cost",
            "min": -2,
            "max": 2,
        },
        "speed": {"op": "slice", "from": "state", "start": 1},
        "sine": {"op": "formula", "of": "sin(state[angle])"},
        **dynamics,
        "new_angle": {"op": "formula", "of": "state[angle] + 0.05 * new_speed"},
        "next": {"op": "concat", "from": ["new_angle", "new_speed"], "names": ["angle", "speed"]},
        "cost": {"op": "formula", "of": cost},
    }
    return {
        "version": 1,
        "period": "50ms",
        "seed": seed,
        "inputs": {"state": {"columns": ["angle", "speed"]}},
        "nodes": nodes,
        "outputs": {"torque": {"from": "plan", "min": -2, "max": 2}},
    }


def run_episode(engine: neurotick.Engine, seed: int) -> float:
    with gymnasium.make("Pendulum-v1") as pendulum:
        (cosine, sine, speed), _ = pendulum.reset(seed=seed)
        engine.reset_stream(0)
        total, over = 0.0, False
        while not over:
            torque = engine.step(np.array([math.atan2(sine, cosine), speed]))
            (cosine, sine, speed), reward, _, over, _ = pendulum.step(torque)
            total += float(reward)
    return total


def mean_return(dynamics: dict[str, Any], seed: int, overrides: dict[str, str]) -> float:
    with neurotick.Engine(model_with(dynamics, seed), overrides=overrides) as engine:
        returns = [run_episode(engine, seed * EPISODES + episode) for episode in range(EPISODES)]
    return statistics.mean(returns[UNSCORED:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    arguments = parser.parse_args()
    overrides = dict(text.split("=", 1) for text in arguments.overrides)
    print("seed  learned     true")
    rows = []
    for seed in range(1, arguments.seeds + 1):
        rows.append([mean_return(dynamics, seed, overrides) for dynamics in (LEARNED, KNOWN)])
        print(f"{seed:4} {rows[-1][0]:8.1f} {rows[-1][1]:8.1f}")
    print("mean {:8.1f} {:8.1f}".format(*np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
