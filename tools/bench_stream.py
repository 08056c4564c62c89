#!/usr/bin/env python3
"""Measures a spiking model's stream: what one subscriber gets, and what eight cost the ticks."""

import argparse
import array
import ctypes
import itertools
import json
import os
import signal
import subprocess
import tempfile
import time
import zlib
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[1] / "build"
NEUROTICK = str(BUILD / "bin/neurotick")
PATIENCE_NS = ctypes.c_int64(500_000_000)


class Record(ctypes.Structure):
    _fields_ = (
        ("topic", ctypes.c_char_p),
        ("kind", ctypes.c_int),
        ("type", ctypes.c_int),
        ("data", ctypes.c_void_p),
        ("count", ctypes.c_size_t),
        ("tick", ctypes.c_uint64),
        ("time_ns", ctypes.c_int64),
    )


def start(line: list[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def result_of(run: subprocess.Popen[bytes]) -> dict[str, Any]:
    text = run.communicate()[0]
    if run.returncode:
        raise SystemExit(f"this failed: {run.args!r}")
    return dict(json.loads(text))


def recorded_spikes(line: list[str], indices: dict[bytes, int]) -> dict[int, int]:
    """A checksum for each tick of a free run's `--spikes`."""
    run = start([*line, "--free-run", "--spikes", "/dev/stdout"])
    assert run.stdout
    rows = (row.rstrip().split(b",") for row in itertools.islice(run.stdout, 1, None))
    return {
        int(tick): zlib.crc32(array.array("I", [indices[row[1]] for row in fired]))
        for tick, fired in itertools.groupby(rows, lambda row: row[0])
    }


def one_subscriber(line: list[str], url: str) -> None:
    library = ctypes.CDLL(str(BUILD / "lib/libneurotick.so"))
    library.nt_subscribe.restype = ctypes.c_void_p
    subscriber = ctypes.c_void_p(library.nt_subscribe(url.encode(), None, None))
    run = start([*line, "--json", "--publish", url, "--await-subscribers", "1"])
    record = Record()
    into = (ctypes.byref(record), ctypes.c_size_t(ctypes.sizeof(record)), PATIENCE_NS)
    spikes: dict[int, int] = {}
    pages: set[bytes] = set()
    delays_ms = []
    while (came := library.nt_subscriber_next(subscriber, *into) & 1) or run.poll() is None:
        if came and record.topic.startswith(b"spikes."):
            delays_ms.append((time.time_ns() - record.time_ns) / 1e6)
            if record.count:
                spikes[record.tick] = zlib.crc32(ctypes.string_at(record.data, 4 * record.count))
        elif came and record.topic.startswith(b"neurons."):
            pages.add(ctypes.string_at(record.data))
    counts = (ctypes.c_uint64 * 5)()
    library.nt_subscriber_stats_read(subscriber, counts, ctypes.c_size_t(ctypes.sizeof(counts)))
    library.nt_unsubscribe(subscriber)
    _, received, lost, _, dropped = counts
    delays_ms.sort()
    p50, p99, most = (delays_ms[int(share * (len(delays_ms) - 1))] for share in (0.5, 0.99, 1))
    print(f"one subscriber: {len(delays_ms)} ticks, {lost} messages lost, {dropped} dropped")
    print(f"  {received / result_of(run)['seconds'] / 1e6:.2f} MB/s")
    print(f"  behind by {p50:.1f} ms at p50, {p99:.1f} at p99 and {most:.1f} at most", flush=True)
    indices = {
        name.encode(): page["first"] + i
        for page in map(json.loads, pages)
        for i, name in enumerate(page["ids"])
    }
    if spikes != recorded_spikes(line, indices):
        raise SystemExit("  its spikes differ from those of --spikes")
    print("  its spikes equal those of --spikes")


def show_act(name: str, result: dict[str, Any]) -> None:
    act = result["act_us"]
    print(f"{name}: act p50 {act['p50']} us, p99 {act['p99']}, {result['overruns']} overruns")


def eight_subscribers(line: list[str], url: str) -> None:
    """One is stalled, and one is killed and restarted every two seconds."""
    show_act("no stream", result_of(start([*line, "--json"])))
    listen = [NEUROTICK, "listen", url, "--topic", "event"]
    readers = [start(listen) for _ in range(8)]
    run = start([*line, "--json", "--publish", url, "--await-subscribers", "8"])
    subprocess.run([*listen, "--topic", "output", "--count", "1"], stdout=subprocess.DEVNULL)
    readers[0].send_signal(signal.SIGSTOP)
    megabytes = []
    while run.poll() is None:
        pages = int(Path(f"/proc/{run.pid}/statm").read_text().split()[1])
        megabytes.append(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)
        time.sleep(2)
        readers[1].kill()
        readers[1].wait()
        readers[1] = start(listen)
    for reader in readers:
        reader.kill()
    show_act("eight subscribers", result_of(run))
    print("  resident MB:", *(f"{size:.1f}" for size in megabytes[:: 1 + len(megabytes) // 8]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `run`.")
    parser.add_argument("model")
    parser.add_argument("--ticks", default="60000", help="for each run (default 60000)")
    parser.add_argument("--only", choices=("one", "eight"))
    given, options = parser.parse_known_args()
    line = [NEUROTICK, "run", given.model, "--ticks", given.ticks, "--no-socket", *options]
    with tempfile.TemporaryDirectory() as folder:
        if given.only != "eight":
            one_subscriber(line, f"ipc://{folder}/one")
        if given.only != "one":
            eight_subscribers(line, f"ipc://{folder}/eight")


if __name__ == "__main__":
    main()
