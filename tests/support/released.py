"""The files of tests/files/0.1.0, and the inputs that they were made from.

Run as a program, with the build folder of a release as its argument, it writes those files.
"""

import csv
import json
import math
import random
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "files/0.1.0"
TICKS_AFTER = 40
STREAMED_TICKS = 12

# Each checkpoint's model and tick.
CHECKPOINTS = {
    "fit_few": ("fit", 9),
    "fit_warming": ("fit", 150),
    "fit_trained": ("fit", 4000),
    "gradient_trained": ("gradient", 3001),
    "gradient_fading": ("gradient", 3011),
    "spiking_trained": ("spiking", 601),
}


def motion(tick):
    noise = random.Random(tick)
    return [
        offset + size * (math.sin(tick * speed) + 0.3 * (noise.random() - 0.5))
        for offset, size, speed in ((0, 1, 0.11), (5, 2, 0.043), (-1, 0.5, 0.23))
    ]


def sample(tick):
    """The value of each column. The labels follow from the motion of five ticks before."""
    a, b, c = motion(tick - 5)
    labels = [a + 0.2 * b - 1, 0.5 * b - c - 3, a - 2 * c - 2]
    values = dict(zip("abc", motion(tick), strict=True))
    values |= {f"label.{k}": label for k, label in enumerate(labels)}
    values["reward"] = 0.5 * (tick % 17 == 0)
    return {name: round(value, 4) for name, value in values.items()}


def write_log(path, ticks):
    """It has the columns of one stream, and those of a batch of two."""
    with open(path, "w", newline="") as file:
        log = csv.writer(file)
        log.writerow(["tick", *(name + at for at in ("", "@0", "@1") for name in sample(0))])
        for tick in ticks:
            first, second = sample(tick).values(), sample(tick + 70).values()
            log.writerow([tick, *first, *first, *second])


def read_tensors(path):
    """A safetensors file's metadata, and each tensor's type, shape and bytes."""
    data = Path(path).read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    notes = header.pop("__metadata__")
    return notes, {
        name: (entry["dtype"], entry["shape"], data[start:][slice(*entry["data_offsets"])])
        for name, entry in header.items()
    }


def capture_stream(command, folder):
    """All that a run of the spiking model sends to a subscriber, after its greeting."""
    write_log(folder / "streamed.csv", range(STREAMED_TICKS))
    line = [command, "run", FOLDER / "spiking.yaml", "--input", "streamed.csv", "--backend", "cpu"]
    line += ["--publish", "ipc://s", "--await-subscribers", "1", "--set", "stream.steps=1ms"]
    line += ["--set", "stream.loss=2ms", "--set", "stream.stats=10ms", "--no-socket"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(line, cwd=folder, **quiet) as run, socket.socket(socket.AF_UNIX) as peer:
        while peer.connect_ex(str(folder / "s")) and run.poll() is None:
            time.sleep(0.01)
        peer.sendall(b"\0SP\0\0\x21\0\0")
        return b"".join(iter(lambda: peer.recv(1 << 16), b""))[8:]


def listen_to(command, folder, stream, count):
    """The first records that `listen` prints of those bytes."""
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(folder / "replay"))
        server.listen()
        line = [command, "listen", "ipc://replay", "--count", str(count)]
        with (
            subprocess.Popen(line, cwd=folder, stdout=subprocess.PIPE, text=True) as listener,
            server.accept()[0] as peer,
        ):
            peer.sendall(b"\0SP\0\0\x20\0\0" + stream)
            printed = listener.communicate(timeout=60)[0]
    (folder / "replay").unlink()
    return printed


def count_records(stream):
    count = at = 0
    while at < len(stream):
        end = at + 9 + int.from_bytes(stream[at + 1 : at + 9], "big")
        at = stream.index(b"\0", at + 9) + 1 + 24
        while at < end:
            total, offset, size = struct.unpack_from("<III", stream, at + 16)
            count += offset + size == total
            at += 28 + size
    return count


def save_while_fading(build, tick):
    """An edit starts the fade."""
    sys.path.insert(0, str(build / "python"))
    import neurotick

    with neurotick.Engine(FOLDER / "gradient.yaml", backend="cpu") as engine:
        engine.load(FOLDER / "gradient_trained.safetensors")
        while engine.tick < tick:
            if engine.tick == tick - 2:
                engine.set("nodes.head.activation", "tanh")
                engine.unset("nodes.head.activation")
            streams = [[*sample(engine.tick + shift).values()] for shift in (0, 70)]
            engine.step({"x": [s[:3] for s in streams], "label": [s[3:6] for s in streams]})
        engine.save(FOLDER / "gradient_fading.safetensors")


def write_files(build, folder):
    command = build / "bin/neurotick"

    def run(model, ticks, *words):
        write_log(folder / "in.csv", ticks)
        line = [command, "run", FOLDER / f"{model}.yaml", "--free-run", "--backend", "cpu"]
        subprocess.run([*line, "--input", folder / "in.csv", *words], check=True)

    for name, (model, tick) in CHECKPOINTS.items():
        checkpoint = FOLDER / f"{name}.safetensors"
        if name == "gradient_fading":
            save_while_fading(build, tick)
        else:
            run(model, range(tick), "--save", checkpoint)
        after = range(tick, tick + TICKS_AFTER)
        run(model, after, "--load", checkpoint, "--output", FOLDER / f"{name}.csv")
    line = [command, "export", FOLDER / "spiking.yaml", "--output", FOLDER / "export.safetensors"]
    subprocess.run([*line, "--load", FOLDER / "spiking_trained.safetensors"], check=True)
    stream = capture_stream(command, folder)
    (FOLDER / "stream.bin").write_bytes(stream)
    (FOLDER / "stream.jsonl").write_text(listen_to(command, folder, stream, count_records(stream)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_files(Path(sys.argv[1]).resolve(), Path(scratch))
