"""Hands over to the `neurotick` command that the package holds."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).parent / "bin/neurotick", ["neurotick", *sys.argv[1:]])


if __name__ == "__main__":
    main()
