"""Times configs/control.yaml's tick in eager PyTorch on one core: act, backward and AdamW."""

import statistics
import time

import torch

PERIOD = 1e-3
TICKS = 3000


def main() -> None:
    torch.set_num_threads(1)
    drive, recurrent = torch.nn.Linear(21, 128), torch.nn.Linear(128, 128, bias=False)
    head = torch.nn.Sequential(torch.nn.LayerNorm(128), torch.nn.Linear(128, 7))
    tau = torch.nn.Parameter(torch.logspace(-2.7, -0.7, 128))
    parameters = [*drive.parameters(), *recurrent.parameters(), *head.parameters(), tau]
    optimizer = torch.optim.AdamW(parameters)
    state = torch.zeros(128)
    times = []
    for sample in torch.randn(TICKS, 28):
        start = time.perf_counter()
        decay = torch.exp(-PERIOD / tau.clamp_min(1e-6))
        state = state * decay + (1 - decay) * torch.tanh(drive(sample[:21]) + recurrent(state))
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(head(state), sample[21:]).backward()
        optimizer.step()
        state = state.detach()
        times.append(time.perf_counter() - start)
        while time.perf_counter() < start + PERIOD:
            pass
    print(f"PyTorch {torch.__version__}: p50 {statistics.median(times) * 1e6:.0f} us")


if __name__ == "__main__":
    main()
