"""Other people's libraries read and feed a model, knowing only what the manual says."""

import contextlib
import io
import itertools
import json
import signal
import struct
import sys
import threading
import time
import unittest
from pathlib import Path

from running import NEUROTICK, PATIENCE, Run, RunningTest, rows
from scratch import ROOT

sys.path.insert(0, str(ROOT / "examples"))
try:
    import pynng
    import safetensors.numpy
    import subscribe
    from mcap.exceptions import EndOfFile
    from mcap.reader import NonSeekingReader, SeekingReader
except ImportError as error:
    print(f"skipped: {error}")
    sys.exit(77)

TICKS = 60
# Enough for two pages, with ids that are neither their indices nor exact as doubles.
IDS = [str(720575940600000001 + 3 * index) for index in range(2500)]
NETWORK = """
version: 1
period: 10ms
inputs:
  wanted: {size: 2, kind: target}
nodes:
  brain:
    op: lif
    edges: edges.csv
    neurons: neurons.csv
    groups: {left: {side: left}, right: {side: right}, all: {}}
    noise: {kicks: 12, amount: 2}
    rates: {groups: [left, right]}
  head: {op: dense, from: brain.rates, units: 2}
outputs:
  rates: {from: brain.rates, columns: [left_hz, right_hz]}
  command: head
learn: {output: head, target: wanted}
"""
WIDE = """
version: 1
period: 200ms
inputs: {x: 1}
nodes:
  wide: {op: dense, from: x, units: 300000}
outputs: {y: wide}
"""
REMOTE = """
version: 1
period: 10ms
plugins:
  goal: {use: remote, address: "%s", size: 2, timeout: 3600s, fallback: 7}
nodes:
  same: {op: scale, from: goal}
outputs: {echo: same}
"""


def side(index):
    return "left" if index % 700 < 300 else "right"


def bits(values):
    return b"".join(struct.pack("<f", float(value)) for value in values)


def of(records, topic):
    return [record for record in records if record.topic == topic]


def message(*parts, version=1, kind=subscribe.SPIKES, value_type=0):
    """One of topic `t`. A part is its tick, total, offset and bytes."""
    packed = b"t\0" + struct.pack("<HBBIQQ", version, kind, value_type, 0, 0, 0)
    for tick, total, offset, data in parts:
        packed += struct.pack("<QqIII", tick, 0, total, offset, len(data)) + data
    return packed


def streamed(topic):
    """What a reader with no index gets of `topic`, from a recording that may be unfinished."""
    path, found = Path("r.mcap"), []
    reader = NonSeekingReader(io.BytesIO(path.read_bytes()), validate_crcs=True)
    with contextlib.suppress(EndOfFile, struct.error):
        for _, _, entry in reader.iter_messages(topics=[topic], log_time_order=False):
            found.append(json.loads(entry.data))
    return found


def indexed():
    return SeekingReader(io.BytesIO(Path("r.mcap").read_bytes()), validate_crcs=True)


def bodies(entries):
    return [json.loads(entry.data) for _, _, entry in entries]


def misfits(value, schema, path):
    """Where `value` has another shape than `schema`. A number that is not finite is null."""
    kinds = {dict: "object", list: "array", str: "string", bool: "boolean"}
    kind = kinds.get(type(value), "number")
    if kind != schema["type"]:
        yield f"{path} is {kind}, not {schema['type']}"
    elif kind == "array":
        for item in value:
            yield from misfits(item, schema["items"], f"{path}[]")
    elif kind == "object":
        for name in value.keys() & schema["properties"].keys():
            yield from misfits(value[name], schema["properties"][name], f"{path}.{name}")


def has_list_of_lists(schema):
    if schema["type"] == "array":
        return schema["items"]["type"] == "array" or has_list_of_lists(schema["items"])
    return any(map(has_list_of_lists, schema.get("properties", {}).values()))


class PeerTest(RunningTest):
    def setUp(self):
        super().setUp()
        self.url = f"ipc://{Path.cwd()}/m.pub"
        self.publish = ("--publish", self.url, "--await-subscribers", "1")
        Path("m.yaml").write_text(NETWORK)
        neurons = [f"{name},{side(i)},{i % 50},{i // 50}" for i, name in enumerate(IDS)]
        Path("neurons.csv").write_text("\n".join(["id,side,x,y", *reversed(neurons)]))
        edges = [f"{pre},{post},0.5" for pre, post in itertools.pairwise(IDS)]
        Path("edges.csv").write_text("\n".join(["pre,post,weight", *edges]))

    def spawn(self, *line):
        run = Run(line)
        self.addCleanup(run.kill)
        return run

    def run_briefly(self, *words):
        self.call("run", "m.yaml", "--ticks", str(TICKS), "--output", "out.csv", *words)

    def subscribe(self):
        """The example's records, from a socket that queues them until they are asked for."""
        socket = pynng.Sub0(
            topics="", recv_buffer_size=8192, recv_timeout=PATIENCE * 1000, reconnect_time_min=20
        )
        self.addCleanup(socket.close)
        socket.dial(self.url, block=False)
        return subscribe.records(iter(socket.recv, None))

    def read_until(self, stream, condition):
        """The records from `stream`, as soon as they meet the condition."""
        records, deadline = [], time.monotonic() + PATIENCE
        while not condition(records):
            self.assertLess(time.monotonic(), deadline)
            records.append(next(stream))
        return records


class ExampleTest(PeerTest):
    def test_spikes_and_outputs_equal_the_files(self):
        stream = self.subscribe()
        self.run_briefly(*self.publish, "--spikes", "spikes.csv")
        counts = {"spikes.brain": TICKS, "output.rates": TICKS, "output.command": TICKS}
        counts["neurons.brain"] = 2
        records = self.read_until(
            stream, lambda got: all(len(of(got, topic)) >= n for topic, n in counts.items())
        )

        ids = {}
        for page in of(records, "neurons.brain"):
            ids.update(enumerate(page.data["ids"], page.data["first"]))
        spikes = [[str(r.tick), ids[i]] for r in of(records, "spikes.brain") for i in r.data]
        self.assertGreater(len(spikes), TICKS)
        self.assertEqual(spikes, rows("spikes.csv"))

        for topic, columns in ("output.rates", slice(1, 3)), ("output.command", slice(3, 5)):
            self.assertEqual(
                [(record.tick, bits(record.data)) for record in of(records, topic)],
                [(int(row[0]), bits(row[columns])) for row in rows("out.csv")],
            )

    def test_pages_describe_the_neurons(self):
        stream = self.subscribe()
        self.start(*self.publish)
        records = self.read_until(
            stream, lambda got: of(got, "schema") and len(of(got, "neurons.brain")) >= 2
        )
        network = of(records, "schema")[0].data["networks"]["brain"]
        pages = [record.data for record in of(records, "neurons.brain")]
        self.assertEqual((network["neurons"], network["positions"]), (len(IDS), True))
        self.assertEqual([name for page in pages for name in page["ids"]], IDS)
        self.assertEqual(
            [position for page in pages for position in page["positions"]],
            [[i % 50, i // 50] for i in range(len(IDS))],
        )
        self.assertEqual([group["name"] for group in network["groups"]], ["left", "right", "all"])
        for at, group in enumerate(network["groups"]):
            runs = [run for page in pages for run in page["groups"][at]]
            members = [i for first, length in runs for i in range(first, first + length)]
            self.assertEqual(len(members), group["size"])
            wanted = [i for i in range(len(IDS)) if group["name"] in (side(i), "all")]
            self.assertEqual(members, wanted)

    def test_a_record_larger_than_a_message_arrives_whole(self):
        Path("m.yaml").write_text(WIDE)
        stream = self.subscribe()
        run = self.start(*self.publish, "--save", "m.safetensors")
        record = self.read_until(stream, lambda got: of(got, "output.y"))[-1]
        run.stop()
        # The input is 0, so the output is the bias.
        bias = safetensors.numpy.load_file("m.safetensors")["wide.bias"]
        self.assertGreater(bias.nbytes, 1 << 20)
        self.assertTrue(record.data == bias.ravel().tolist())

    def test_the_script_prints_records_until_interrupted(self):
        script = self.spawn(sys.executable, "-B", subscribe.__file__, self.url)
        watchdog = threading.Timer(PATIENCE, script.process.kill)
        watchdog.start()
        self.addCleanup(watchdog.cancel)
        self.run_briefly(*self.publish)
        last = f"{TICKS - 1} output.rates ["
        self.assertTrue(any(line.startswith(last) for line in script.process.stdout))
        script.process.send_signal(signal.SIGINT)
        self.assertEqual(script.process.wait(PATIENCE), 0)


class DecoderTest(unittest.TestCase):
    def decode(self, *messages):
        return [(record.tick, record.data) for record in subscribe.records(messages)]

    def test_spikes_as_in_the_manual(self):
        packed = message((5, 4, 0, bytes.fromhex("03 00 C8 01")), (6, 0, 0, b""))
        self.assertEqual(self.decode(packed), [(5, [3, 4, 205]), (6, [])])

    def test_every_type_of_value(self):
        cases = [("f", -0.5), ("d", 0.1), ("I", 2**32 - 1), ("q", -(2**62) - 1)]
        for value_type, (code, value) in enumerate(cases):
            data = struct.pack(f"<2{code}", value, 1)
            packed = message((0, len(data), 0, data), kind=subscribe.VALUES, value_type=value_type)
            self.assertEqual(self.decode(packed), [(0, [value, 1])])

    def test_a_record_with_a_lost_part_is_passed_over(self):
        parts = [message((tick, 3, offset, b"\0")) for tick in (1, 2) for offset in range(3)]
        for lost in range(3):
            self.assertEqual(self.decode(*parts[:lost], *parts[lost + 1 :]), [(2, [0, 1, 2])])
        self.assertEqual(self.decode(parts[0], *parts[4:]), [])

    def test_a_truncated_message_is_rejected(self):
        whole = message((5, 2, 0, b"\3\0"))
        for size in range(len(whole)):
            with self.assertRaisesRegex(ValueError, "truncated"):
                self.decode(whole[:size])
        with self.assertRaisesRegex(ValueError, "truncated"):
            self.decode(message((5, 1, 0, b"\xc8")))

    def test_another_kind_or_type_is_passed_over(self):
        odd = [message((4, 1, 0, b"\3"), kind=k, value_type=t) for k, t in ((3, 0), (0, 4))]
        self.assertEqual(self.decode(*odd, message((5, 1, 0, b"\3"))), [(5, [3])])

    def test_another_version_is_rejected(self):
        for version in 0, 2, 257:
            with self.assertRaisesRegex(ValueError, "version"):
                self.decode(message((5, 1, 0, b"\3"), version=version))


class RecordTest(PeerTest):
    def setUp(self):
        super().setUp()
        self.recorder = self.spawn(NEUROTICK, "record", self.url, "--output", "r.mcap")
        self.wait_for(Path("r.mcap").exists)

    def finish(self):
        self.recorder.process.send_signal(signal.SIGINT)
        self.assertEqual(self.recorder.process.wait(PATIENCE), 0)
        return indexed()

    def assert_starts_the_output(self, rates):
        self.assertTrue(rates)
        values = [(body["tick"], body["values"]) for body in rates]
        self.assertEqual(
            [(tick, bits([named["left_hz"], named["right_hz"]])) for tick, named in values],
            [(int(row[0]), bits(row[1:3])) for row in rows("out.csv")[: len(rates)]],
        )

    def assert_schemas_fit(self, reader):
        wrong = set()
        for schema, channel, entry in reader.iter_messages():
            self.assertEqual((schema.encoding, channel.message_encoding), ("jsonschema", "json"))
            shape = json.loads(schema.data)
            self.assertFalse(has_list_of_lists(shape), channel.topic)
            wrong.update(misfits(json.loads(entry.data), shape, channel.topic))
        self.assertEqual(wrong, set())

    def test_the_index_finds_what_the_run_wrote(self):
        self.run_briefly(*self.publish)
        topics = "/output/rates", "/output/command"
        self.wait_for(lambda: all(len(streamed(topic)) == TICKS for topic in topics))
        reader = self.finish()

        summary = reader.get_summary()
        self.assertTrue(summary.chunk_indexes)
        statistics, entries = summary.statistics, [entry for _, _, entry in reader.iter_messages()]
        self.assertEqual(statistics.message_count, len(entries))
        self.assertEqual(statistics.message_start_time, entries[0].log_time)
        self.assertEqual(statistics.message_end_time, entries[-1].log_time)
        self.assertEqual(
            statistics.channel_message_counts,
            {n: sum(entry.channel_id == n for entry in entries) for n in summary.channels},
        )

        rates = list(reader.iter_messages(topics=["/output/rates"]))
        self.assertEqual(len(rates), TICKS)
        self.assert_starts_the_output(bodies(rates))
        start, end = rates[20][2].log_time, rates[40][2].log_time
        commands = bodies(
            reader.iter_messages(topics=["/output/command"], starting_at=start, ending_before=end)
        )
        self.assertEqual(
            [(body["tick"], bits(body["values"])) for body in commands],
            [(int(row[0]), bits(row[3:5])) for row in rows("out.csv")[20:40]],
        )

    def test_every_message_fits_its_schema(self):
        Path("in.csv").write_text("tick,wanted.0,wanted.1\n0,,\n3,1,2\n")
        words = "--input", "in.csv", "--ticks", "1000000", "--set", "stream.topics={brain.v: 1s}"
        # Statistics from before the first tick have empty lists, which say nothing of their items.
        held = "--publish", self.url, "--await-subscribers", "2"
        self.spawn(NEUROTICK, "run", "m.yaml", *held, *words)
        self.wait_for(lambda: streamed("/stats"))
        self.subscribe()
        self.wait_for(lambda: streamed("/loss/learn"))
        self.call("ctl", "freeze")
        topics = "/event", "/input/wanted", "/tap/brain/v", "/neurons/brain"
        self.wait_for(lambda: all(map(streamed, topics)))
        self.wait_for(lambda: any(body["data"]["ticks"] for body in streamed("/stats")))
        self.assert_schemas_fit(self.finish())

    def test_sigint_leaves_an_index_while_the_model_goes_on(self):
        run = self.start(*self.publish, "--output", "out.csv")
        self.wait_for(lambda: streamed("/output/rates"))
        reader = self.finish()
        self.assertTrue(reader.get_summary().chunk_indexes)
        rates = bodies(reader.iter_messages(topics=["/output/rates"]))
        self.wait_for(lambda: self.stats()["ticks"] > len(rates))
        run.stop()
        self.assert_starts_the_output(rates)

    def test_sigkill_leaves_the_earlier_messages(self):
        run = self.start(*self.publish, "--output", "out.csv")
        self.wait_for(lambda: streamed("/output/rates"))
        earlier = streamed("/output/rates")
        self.recorder.kill()
        run.stop()
        rates = streamed("/output/rates")
        self.assertEqual(rates[: len(earlier)], earlier)
        self.assert_starts_the_output(rates)

    def test_an_edit_renames_columns(self):
        self.start(*self.publish)
        self.wait_for(lambda: self.stats()["ticks"] > 0)
        self.call("ctl", "set", "outputs.rates.columns=[port, starboard]")
        self.wait_for(lambda: any("port" in body["values"] for body in streamed("/output/rates")))
        ticks, names = [], []
        for schema, _, entry in self.finish().iter_messages(topics=["/output/rates"]):
            body, shape = json.loads(entry.data), json.loads(schema.data)
            self.assertEqual([*body["values"]], [*shape["properties"]["values"]["properties"]])
            ticks.append(body["tick"])
            names.append([*body["values"]])
        self.assertEqual(ticks, list(range(len(ticks))))
        self.assertEqual(
            [name for name, _ in itertools.groupby(names)],
            [["left_hz", "right_hz"], ["port", "starboard"]],
        )

    def test_an_existing_file_is_refused_and_survives(self):
        Path("old.mcap").write_text("precious")
        self.assertIn("old.mcap", self.call("record", self.url, "--output", "old.mcap", status=1))
        self.assertEqual(Path("old.mcap").read_text(), "precious")


class RemoteTest(PeerTest):
    def test_a_pynng_publisher_feeds_an_input(self):
        address = f"ipc://{Path.cwd()}/goal"
        Path("m.yaml").write_text(REMOTE % address)
        publisher = pynng.Pub0(listen=address)
        self.addCleanup(publisher.close)
        stream = self.subscribe()
        self.start(*self.publish)

        def echo():
            return bits(self.read_until(stream, lambda got: of(got, "output.echo"))[-1].data)

        # A publisher drops what it sends before the plugin has connected.
        def send_and_compare():
            publisher.send(b"goal\0" + struct.pack("<2f", 0.3, -1.2))
            return echo() == bits([0.3, -1.2])

        self.assertEqual(echo(), bits([7, 7]))
        self.wait_for(send_and_compare)


class CheckpointTest(PeerTest):
    def test_safetensors_opens_a_checkpoint(self):
        self.run_briefly("--free-run", "--save", "m.safetensors")
        with safetensors.safe_open("m.safetensors", framework="numpy") as file:
            metadata, names = file.metadata(), file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
        self.assertEqual((metadata["neurotick.checkpoint"], metadata["tick"]), ("2", str(TICKS)))
        self.assertEqual(metadata["role:head.weight"], "parameter")
        self.assertEqual(tensors["brain.v"].size, len(IDS))
        # With no labels nothing is learned, so the saved layer gives the last output.
        last = [float(cell) for cell in rows("out.csv")[-1]]
        command = tensors["head.weight"] @ last[1:3] + tensors["head.bias"]
        for got, wanted in zip(command, last[3:5], strict=True):
            self.assertAlmostEqual(got, wanted, places=5)


if __name__ == "__main__":
    # A shell's background job ignores SIGINT, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    unittest.main()
