"""Trains a CfC offline to predict a pendulum's speed, and exports it. Usage: train.py FOLDER"""

import sys
from pathlib import Path

import torch
from ncps.torch import CfC

import neurotick

LEARN = {
    "horizon": "1ms",
    "window": "8ms",
    "every": "2ms",
    "replay": {"length": "1s", "windows": 8},
}


def new_model() -> CfC:
    """From the torque and the angle, to the speed after this step. It has to remember the rest."""
    return CfC(2, 32, proj_size=1, backbone_units=32)


def swing(mass: float, runs: int, steps: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The plant of main.c, under random torques. Returns the inputs and the labels."""
    angle, speed = torch.zeros(runs), torch.zeros(runs)
    inputs, labels = [], []
    for torque in torch.rand(steps, runs) * 2 - 1:
        inputs.append(torch.stack([torque, angle], 1))
        speed = 0.8 * speed + 0.6 * torque / mass - 0.1 * torch.sin(angle)
        angle = angle + 0.1 * speed
        labels.append(speed[:, None])
    return torch.stack(inputs, 1), torch.stack(labels, 1)


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = new_model()
    optimizer = torch.optim.AdamW(model.parameters(), 0.005)
    for _ in range(300):
        inputs, labels = swing(mass=1, runs=32, steps=32)
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(inputs)[0], labels).backward()
        optimizer.step()
    print(neurotick.export(model, Path(sys.argv[1]), learn=LEARN))


if __name__ == "__main__":
    main()
