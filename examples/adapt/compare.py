"""Scores weights on the heavy pendulum, back in PyTorch. Usage: compare.py FILE..."""

import sys

import torch
from train import new_model, swing

import neurotick


def main() -> None:
    torch.manual_seed(1)
    inputs, labels = swing(mass=2, runs=64, steps=200)
    model = new_model()
    for path in sys.argv[1:]:
        neurotick.import_weights(path, model)
        error = torch.nn.functional.mse_loss(model(inputs)[0], labels).item()
        print(f"{path}: squared error {error:.5f}")


if __name__ == "__main__":
    main()
