"""Hands over to the `neurotick` command that the package holds. `convert` is written in Python."""

import os
import sys
from pathlib import Path

from .logs.command import convert


def main() -> None:
    if sys.argv[1:2] == ["convert"]:
        sys.exit(convert(sys.argv[2:]))
    os.execv(Path(__file__).parent / "bin/neurotick", ["neurotick", *sys.argv[1:]])


if __name__ == "__main__":
    main()
