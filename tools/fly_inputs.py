#!/usr/bin/env python3
"""Writes a second of inputs for tools/fly.yaml to stdout, as a CSV log.

Every 50 ticks the eye gets new noise, and there may be a reward and a pulse to the dopamine
neurons. A seed always gives the same file.
"""

import argparse
import csv
import random
import sys

EYE_CHANNELS = 1579
MAX_DRIVE = 0.2
TICKS = 1000
TICKS_PER_PICTURE = 50
PULSE_TICKS = (0, 30, 80)
REWARDS = (-1, 0, 0.5, 1.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    # Of a generator's methods, only `random` keeps its sequence across Python's versions.
    draw = random.Random(parser.parse_args().seed).random
    log = csv.writer(sys.stdout, lineterminator="\n")
    log.writerow(["tick", "pulse", "reward", *(f"eye.{k}" for k in range(EYE_CHANNELS))])
    for tick in range(0, TICKS, TICKS_PER_PICTURE):
        picture = [f"{MAX_DRIVE * draw():.3f}" for _ in range(EYE_CHANNELS)]
        events = [choices[int(len(choices) * draw())] for choices in (PULSE_TICKS, REWARDS)]
        log.writerow([tick, *events, *picture])
    # A log ends at its last row, so this one gives the last picture its full time.
    log.writerow([TICKS - 1, 0, 0, *picture])


if __name__ == "__main__":
    main()
