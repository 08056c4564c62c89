#!/usr/bin/env python3
"""Writes FlyWire's two tables with several unconnected copies of the brain in them."""

import argparse
import csv
import gzip
from pathlib import Path

ID_COLUMNS = {
    "classification.csv.gz": ("root_id",),
    "connections.csv.gz": ("pre_root_id", "post_root_id"),
}
ID_STRIDE = 10**15  # more than FlyWire's ids span


def write_copies(source: Path, target: Path, copies: int) -> None:
    with gzip.open(source, "rt", newline="") as file:
        header, *rows = csv.reader(file)
    ids = [header.index(name) for name in ID_COLUMNS[source.name]]
    with gzip.open(target, "xt", compresslevel=1, newline="") as file:
        table = csv.writer(file)
        table.writerow(header)
        for _ in range(copies):
            table.writerows(rows)
            for row in rows:
                for column in ids:
                    row[column] = str(int(row[column]) + ID_STRIDE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the two Codex files")
    parser.add_argument("folder", type=Path, help="a new folder for the copies")
    parser.add_argument("--copies", type=int, default=10)
    given = parser.parse_args()
    given.folder.mkdir()
    for name in ID_COLUMNS:
        write_copies(given.data / name, given.folder / name, given.copies)


if __name__ == "__main__":
    main()
