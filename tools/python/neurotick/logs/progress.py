"""A line on the terminal that says how far a long job is."""

from __future__ import annotations

import shutil
import sys
import time

QUIET_S = 0.5
REFRESH_S = 0.1


class Progress:
    """Shows nothing for a short job, or if stderr is no terminal. It clears its line at the end."""

    def __init__(self, job: str) -> None:
        self.job = job
        self.is_terminal = sys.stderr is not None and sys.stderr.isatty()
        self.due = time.monotonic() + QUIET_S
        self.is_shown = False

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_shown:
            print("\r\033[K", end="", file=sys.stderr, flush=True)

    def show(self, share: float) -> None:
        if not self.is_terminal or time.monotonic() < self.due:
            return
        self.due = time.monotonic() + REFRESH_S
        self.is_shown = True
        line = f"{self.job}: {min(share, 1):.0%}"[1 - shutil.get_terminal_size().columns :]
        print(f"\r{line}\033[K", end="", file=sys.stderr, flush=True)
