#!/usr/bin/env python3
"""Runs compute-sanitizer's four tools over every CUDA kernel, and gives each kernel a verdict.

It fails unless every run is clean, and every kernel of the library ran under every tool.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TOOLS = "racecheck", "initcheck", "memcheck", "synccheck"
CASES = Path(__file__).parents[1] / "tests/sanitized_cases.txt"


@dataclass(frozen=True)
class Run:
    tool: str
    case: str
    fault: str
    """Empty if it was clean."""
    seconds: float
    output: str

    def kernels(self, verb: str) -> set[str]:
        return set(re.findall(rf"^{verb} kernel (\S+)$", self.output, re.MULTILINE))


def fault_of(status: int, output: str) -> str:
    """A test that is skipped, or a pattern that matches no case, is a fault too."""
    summary = re.search(r"^=+ \w+ SUMMARY: (\d+) .*$", output, re.MULTILINE)
    if not summary:
        return "the sanitizer gave no summary"
    if int(summary[1]):
        return summary[0].strip("= ")
    if "SKIPPED ]" in output or "OK ]" not in output:
        return "a case was skipped, or none ran"
    return f"it ended with status {status}" if status else ""


def sanitize(build: Path, tool: str, case: str, limit: float) -> Run:
    test, *arguments = case.split()
    line = ["compute-sanitizer", "--tool", tool, str(build / f"bin/{test}_test"), *arguments]
    began = time.monotonic()
    # timeout ends the test too, which is the sanitizer's child.
    done = subprocess.run(
        ["timeout", "--signal=KILL", str(limit), *line],
        env=os.environ | {"NEUROTICK_LIST_KERNELS": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    seconds = time.monotonic() - began
    fault = "it did not finish" if seconds >= limit else fault_of(done.returncode, done.stdout)
    return Run(tool, case, fault, seconds, done.stdout)


def readable(names: list[str]) -> list[str]:
    text = subprocess.check_output(["c++filt", "--no-params"], input="\n".join(names), text=True)
    return text.replace("(anonymous namespace)::", "").splitlines()


def report(runs: list[Run]) -> bool:
    """Prints what lacks a clean verdict, and returns whether nothing does."""
    kernels = sorted(set().union(*(run.kernels("has") for run in runs)))
    clean = {
        tool: set().union(*(r.kernels("runs") for r in runs if r.tool == tool and not r.fault))
        for tool in TOOLS
    }
    unproven = [kernel for kernel in kernels if any(kernel not in clean[tool] for tool in TOOLS)]
    for kernel, name in zip(unproven, readable(unproven), strict=True):
        print(f"{name}: no clean run under {', '.join(t for t in TOOLS if kernel not in clean[t])}")
    faults = sum(bool(run.fault) for run in runs)
    print(f"{len(kernels) - len(unproven)} of {len(kernels)} kernels are clean under every tool")
    print(f"{len(runs) - faults} of {len(runs)} runs are clean")
    return bool(kernels) and not unproven and not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build with CUDA and the tests")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many run at once")
    parser.add_argument("--limit", type=float, default=400, help="the seconds that each may take")
    parser.add_argument("--only", default="", help="a regular expression for the cases to run")
    arguments = parser.parse_args()
    lines = [line.partition("#")[0].strip() for line in CASES.read_text().splitlines()]
    cases = [line for line in lines if line and re.search(arguments.only, line)]
    logs = arguments.build / "sanitizer"
    logs.mkdir(exist_ok=True)

    def run_and_tell(tool: str, case: str) -> Run:
        run = sanitize(arguments.build, tool, case, arguments.limit)
        log = logs / f"{tool}-{re.sub(r'[^a-z0-9]+', '_', case)}.log"
        log.write_text(run.output)
        verdict = f"{run.fault}; see {log}" if run.fault else "clean"
        print(f"{tool:9} {run.seconds:5.0f} s  {case}: {verdict}", flush=True)
        return run

    began = time.monotonic()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        futures = [pool.submit(run_and_tell, tool, case) for tool in TOOLS for case in cases]
    passed = report([future.result() for future in futures])
    print(f"in {time.monotonic() - began:.0f} s")
    return not passed


if __name__ == "__main__":
    sys.exit(main())
