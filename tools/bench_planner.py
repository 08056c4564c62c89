#!/usr/bin/env python3
"""Times a tick of tools/rollouts.yaml beside pytorch-mppi with the same network, on one core.

They take turns, so that both see the same machine. It needs neurotick and pytorch-mppi.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from pytorch_mppi import MPPI
from torch import Tensor, nn

import neurotick

STATES = 12
ACTIONS = 4


def peer_of(engine: neurotick.Engine, rollouts: int, steps: int) -> MPPI:
    network = nn.Sequential(
        nn.Linear(16, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, STATES)
    )
    layers = {"0": "first", "2": "second", "4": "rate"}
    network.load_state_dict(
        {
            f"{place}.{tensor}": torch.from_numpy(engine[f"{node}.{tensor}"])
            for place, node in layers.items()
            for tensor in ("weight", "bias")
        }
    )

    def dynamics(state: Tensor, action: Tensor) -> Tensor:
        rate: Tensor = network(torch.cat([state, action], 1))
        return state + 0.02 * rate

    def cost(state: Tensor, action: Tensor) -> Tensor:
        return state.square().sum(1) + 0.1 * action.square().sum(1)

    bound = torch.full([ACTIONS], 2.0)
    return MPPI(
        dynamics,
        cost,
        STATES,
        torch.eye(ACTIONS),
        num_samples=rollouts,
        horizon=steps,
        u_min=-bound,
        u_max=bound,
    )


def microseconds(tick: Callable[[], object]) -> float:
    start = time.perf_counter()
    tick()
    return (time.perf_counter() - start) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollouts", type=int, default=512)
    parser.add_argument("--steps", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=300)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    overrides = {
        "nodes.plan.rollouts": arguments.rollouts,
        "nodes.plan.horizon": f"{arguments.steps}ms",
    }
    state = np.random.default_rng(1).normal(size=STATES).astype(np.float32)
    model = Path(__file__).with_name("rollouts.yaml")
    with (
        neurotick.Engine(model, overrides=overrides, backend="cpu", threads=1) as engine,
        torch.no_grad(),
    ):
        peer = peer_of(engine, arguments.rollouts, arguments.steps)
        ticks = [lambda: engine.step(state), lambda: peer.command(torch.from_numpy(state))]
        rounds = [[microseconds(tick) for tick in ticks] for _ in range(arguments.rounds)]
    ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"neurotick     {ours:.0f} us")
    print(f"pytorch-mppi  {theirs:.0f} us")
    print(f"ratio         {theirs / ours:.2f}")


if __name__ == "__main__":
    main()
