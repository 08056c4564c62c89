#!/usr/bin/env python3
"""Times each ONNX file in a folder on one core, in neurotick and in ONNX Runtime's C library.

It builds tools/peers/onnx_tick.c, which checks that both give the same answers before it times
them. docs/performance.md has the method. The exit status is 1 if any file fails.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = [ROOT / "tools/peers/onnx_tick.c", ROOT / "tools/peers/ort_policy.c"]
PACES = ("free_us", "paced_us")


def folder_with(name: str, under: Path) -> Path:
    found = min(under.rglob(name), default=None)
    if found is None:
        sys.exit(f"there is no {name} under {under}")
    return found.resolve().parent


def build(program: Path, ours: Path, theirs: Path) -> None:
    headers = folder_with("onnxruntime_c_api.h", theirs / "include")
    line = [os.environ.get("CC", "cc"), "-std=c11", "-O2", "-D_GNU_SOURCE", "-o", str(program)]
    line += [f"-I{ROOT}", f"-I{ROOT}/runtime/include", f"-isystem{headers}", *map(str, SOURCES)]
    for library, prefix in (("neurotick", ours), ("onnxruntime", theirs)):
        folder = folder_with(f"lib{library}.so", prefix / "lib")
        line += [f"-L{folder}", f"-Wl,-rpath,{folder}", f"-l{library}"]
    if subprocess.run([*line, "-lm"]).returncode:
        sys.exit("the benchmark did not build")


def print_row(name: str, times: list[tuple[float, float]], note: str = "") -> None:
    cells = "".join(f"{ours:11.2f}{peer:9.2f}{peer / ours:7.2f}" for ours, peer in times)
    print(f"{name:24}{cells}{note}", flush=True)


def print_head(version: str, device: str) -> None:
    print(f"neurotick ({device}) and ONNX Runtime {version}; medians in us")
    print(f"{'':24}{'back to back':>27}{'at 50 Hz':>27}")
    print(f"{'':24}" + len(PACES) * f"{'ours':>11}{'theirs':>9}{'ratio':>7}" + f"{'error':>10}")


def time_files(program: Path, files: list[Path], options: list[str]) -> bool:
    rows: list[list[tuple[float, float]]] = []
    for file in files:
        done = subprocess.run([program, file.resolve(), *options], capture_output=True, text=True)
        if done.returncode:
            print(f"{file.stem:24}FAILED: {done.stderr.strip()}", flush=True)
            continue
        result = json.loads(done.stdout)
        if not rows:
            print_head(result["version"], result["device"])
        rows.append([(result["ours"][pace], result["peer"][pace]) for pace in PACES])
        print_row(file.stem, rows[-1], f"{result['error']:10.1e}")
    if rows:
        mean = statistics.geometric_mean
        means = [
            (mean(ours for ours, _ in column), mean(peer for _, peer in column))
            for column in zip(*rows, strict=True)
        ]
        print_row(f"geometric mean of {len(rows)}", means)
    return len(rows) == len(files)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--onnxruntime", type=Path, required=True, help="the folder with its include/ and lib/"
    )
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="neurotick's")
    parser.add_argument("--cpu", type=int, default=max(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=10, help="each takes about 1.2 s a file")
    parser.add_argument("--simd", help="neurotick's instruction set; the peer keeps its best")
    arguments = parser.parse_args()
    files = sorted(arguments.folder.glob("*.onnx"))
    if not files:
        parser.error(f"{arguments.folder} has no .onnx file")
    if arguments.cpu not in os.sched_getaffinity(0):
        parser.error(f"this process may not use CPU {arguments.cpu}")
    options = [str(arguments.rounds), *([arguments.simd] if arguments.simd else [])]
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "onnx_tick")
        build(program, arguments.build, arguments.onnxruntime)
        os.sched_setaffinity(0, {arguments.cpu})
        return not time_files(program, files, options)


if __name__ == "__main__":
    sys.exit(main())
