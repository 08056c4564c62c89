"""`neurotick listen` and `relay`, and what readers can do to a run: nothing."""

import contextlib
import json
import os
import random
import resource
import signal
import socket
import struct
import subprocess
import time
import unittest
from pathlib import Path

from running import NEUROTICK, PATIENCE, Run, rows
from streaming import URL, StreamingTest, free_port

GREETING = b"\0SP\0\0\x20\0\0"  # of a nanomsg publisher
SUBSCRIBER = b"\0SP\0\0\x21\0\0"


def lines(listener):
    return [json.loads(line) for line in listener.process.stdout]


def message(topic, kind, data, version=1, sequence=0):
    header = struct.pack("<HBBIQQ", version, kind, 0, 0, sequence, 0)
    return topic + b"\0" + header + struct.pack("<QqIII", 5, 6, len(data), 0, len(data)) + data


def resident_bytes(run):
    pages = Path(f"/proc/{run.process.pid}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGE_SIZE")


class ReadersTest(StreamingTest):
    def test_listen_has_every_spike_and_output_to_the_last_tick(self):
        spikes = self.spawn("listen", URL, "--topic", "spikes", "--count", "200")
        outputs = self.spawn("listen", URL, "--topic", "output", "--count", "200")
        pages = self.spawn("listen", URL, "--topic", "neurons")
        self.publish("--ticks=200", "--spikes=s.csv", "--output=o.csv", awaiting=3).process.wait()
        ids = json.loads(pages.process.stdout.readline())["data"]["ids"]
        heard = [[str(r["tick"]), ids[i]] for r in lines(spikes) for i in r["neurons"]]
        self.assertGreater(len(heard), 500)
        self.assertEqual(heard, rows("s.csv"))
        records = lines(outputs)
        written = [[*map(float, row)] for row in rows("o.csv")]
        self.assertEqual([[r["tick"], *r["values"]] for r in records], written)
        self.assertLess(abs(records[0]["time_ns"] / 1e9 - time.time()), 3600)
        self.assertEqual([run.process.wait() for run in (spikes, outputs)], [0, 0])

    def test_with_no_url_it_finds_the_only_model(self):
        self.assertIn("--publish auto", self.call("listen", status=1))
        first = self.start("--publish", "auto")
        found = json.loads(self.call("listen", "--topic", "schema", "--count", "1"))
        self.assertEqual(found["data"]["model"], "m.yaml")
        self.start("--publish", "auto")
        self.assertIn("several models", self.call("listen", status=2))
        first.kill()
        self.call("listen", "--count", "1")

    def test_with_no_url_it_follows_a_restart(self):
        first = self.start("--publish", "auto")
        listener = self.spawn("listen", "--topic", "schema")
        periods = (json.loads(line)["data"]["period_ns"] for line in listener.process.stdout)
        self.assertEqual(next(periods), 2_000_000)
        first.stop()
        self.start("--publish", "auto", "--set", "period=1ms")
        self.assertIn(1_000_000, periods)

    def test_check_and_bench_leave_a_running_models_address_alone(self):
        self.publish()
        for words in ["check"], ["bench", "--ticks=5", "--backend=cpu"]:
            self.call(*words, "m.yaml", f"--set=stream.address={URL}")
        for wrong in "stream.address=tcp://127.0.0.1:1", "stream.topics.net.w=2ms":
            self.assertIn(wrong, self.call("check", "m.yaml", "--set", wrong, status=1))

    def test_a_closed_pipe_ends_it_quietly_and_a_full_disk_does_not(self):
        self.publish()
        listener = self.spawn("listen", URL)
        listener.process.stdout.close()
        self.assertEqual(listener.process.wait(PATIENCE), 0)
        with open("/dev/full", "w") as full:
            line = [NEUROTICK, "listen", URL]
            done = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, timeout=PATIENCE)
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"No space left", done.stderr)

    def test_wrong_messages_are_rejected_and_counted(self):
        good = message(b"t", 0, struct.pack("<2f", 1.5, float("nan")))
        wrong = [
            good[:-1],
            message(b"t", 0, b"1234", version=2),
            message(b"t", 0, bytes(1 << 20)),
            message(b"j", 2, b'{"cut": '),
        ]
        last = [good, message(b"j", 2, b'{"a":\n1}', sequence=3)]
        with socket.socket(socket.AF_UNIX) as server:
            server.bind("s")
            server.listen()
            listener = self.spawn("listen", URL, "--count", "2")
            with server.accept()[0] as peer:
                frames = (b"\1" + struct.pack(">Q", len(m)) + m for m in wrong + last)
                peer.sendall(GREETING + b"".join(frames))
                heard = lines(listener)
        self.assertEqual([heard[0]["values"], heard[1]["data"]], [[1.5, None], {"a": 1}])
        listener.expect("2 messages were lost on the way and 4 rejected")

    def test_a_relay_republishes_on_tcp_and_its_death_is_nothing_to_the_run(self):
        address = f"tcp://127.0.0.1:{free_port()}"
        relay = self.spawn("relay", URL, "--to", address)
        run = self.publish("--output=o.csv")
        heard = lines(self.spawn("listen", address, "--topic", "output", "--count", "50"))
        self.assertIn("in use", self.call("relay", URL, "--to", address, status=1))
        relay.kill()
        ticks = self.stats()["ticks"]
        self.wait_for(lambda: self.stats()["ticks"] > ticks + 50)
        run.stop()
        written = rows("o.csv")
        self.assertEqual(len(heard), 50)
        for record in heard:
            self.assertEqual(record["values"], [*map(float, written[record["tick"]][1:])])

    def test_a_relay_sends_named_values_over_udp(self):
        with socket.socket(type=socket.SOCK_DGRAM) as plotter:
            plotter.bind(("127.0.0.1", 0))
            plotter.settimeout(PATIENCE)
            self.spawn("relay", URL, "--to", f"udp://127.0.0.1:{plotter.getsockname()[1]}")
            run = self.publish("--output=o.csv", "--spikes=s.csv")
            latest = {}
            while len(latest) < 3 or latest["spikes.net"]["tick"] < 100:
                datagram = json.loads(plotter.recv(65536))
                (topic,) = datagram.keys() - {"tick", "timestamp"}
                latest[topic] = datagram
        run.stop()
        rates, spikes = latest["output.rates"], latest["spikes.net"]
        written = map(float, rows("o.csv")[rates["tick"]][1:])
        self.assertEqual(rates["output.rates"], dict(zip(["in", "rest"], written, strict=True)))
        fired = [row for row in rows("s.csv") if int(row[0]) == spikes["tick"]]
        self.assertEqual(spikes["spikes.net"], {"count": len(fired)})
        self.assertIn("p99", latest["stats"]["stats"]["act_us"])
        self.assertLess(abs(rates["timestamp"] - time.time()), 3600)

    def test_the_schema_and_check_show_the_names_that_channels_inherit(self):
        Path("m.yaml").write_text(
            "version: 1\nperiod: 2ms\ninputs: {x: {columns: [hip, knee]}}\n"
            "nodes: {y: {op: gather, from: x, channels: [knee, hip]}}\noutputs: {y: y}"
        )
        self.publish()
        schema = json.loads(self.call("listen", URL, "--topic=schema", "--count=1"))["data"]
        self.assertEqual(schema["topics"]["output.y"]["names"], ["knee", "hip"])
        self.assertNotIn("columns", schema["topics"]["output.y"])
        self.assertRegex(self.call("check", "m.yaml"), r"names +knee, hip\n")

    def test_a_batch_has_a_name_for_each_stream(self):
        Path("m.yaml").write_text(
            "version: 1\nperiod: 2ms\nbatch: 2\ninputs: {x: 2}\n"
            "nodes: {y: {op: scale, from: x}}\noutputs: {y: {from: y, columns: [a, b]}}"
        )
        with socket.socket(type=socket.SOCK_DGRAM) as plotter:
            plotter.bind(("127.0.0.1", 0))
            plotter.settimeout(PATIENCE)
            address = f"udp://127.0.0.1:{plotter.getsockname()[1]}"
            self.spawn("relay", URL, "--topic=output", "--to", address)
            self.publish()
            named = json.loads(plotter.recv(65536))["output.y"]
        self.assertEqual(list(named), ["a@0", "b@0", "a@1", "b@1"])

    def test_eight_readers_one_stalled_and_one_killed_change_nothing(self):
        readers = [
            self.spawn("record", URL, "--topic=spikes", f"--output={i}.mcap") for i in range(8)
        ]
        wide = "nodes.wide={op: dense, from: wave, units: 2000}"
        more = ["--set", wide, "--set", "stream.topics.wide=2ms"]
        run = self.publish(*more, "--output=o.csv", "--spikes=s.csv", awaiting=8)
        self.wait_for(lambda: Path("o.csv").exists() and len(rows("o.csv")) > 1100)
        readers[0].process.send_signal(signal.SIGSTOP)
        before = resident_bytes(run)
        for life in range(5):
            readers[1].kill()
            readers[1] = self.spawn("record", URL, "--topic=spikes", f"--output=again{life}.mcap")
            self.wait_for(lambda life=life: len(rows("o.csv")) > 1500 + 400 * life)
        # The stalled one has been offered 16 MB. A sanitizer keeps what is freed.
        if not os.environ.get("SANITIZED"):
            self.assertLess(resident_bytes(run) - before, 2 << 20)
        ticks = str(run.stop()["ticks"])
        alone = ["--ticks", ticks, "--free-run", "--output=o2.csv", "--spikes=s2.csv"]
        self.call("run", "m.yaml", *alone)
        self.assertEqual(rows("o.csv"), rows("o2.csv"))
        self.assertEqual(rows("s.csv"), rows("s2.csv"))

    def connect(self, address, sent):
        peer = socket.socket(socket.AF_UNIX if address == "s" else socket.AF_INET)
        self.addCleanup(peer.close)
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        peer.settimeout(PATIENCE)
        peer.connect(address)
        peer.sendall(sent)
        return peer

    def test_leaked_subscribers_use_up_nothing_and_make_way_for_a_reader(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

        port = free_port()
        self.start("--publish", URL, "--save=c", preexec_fn=limit)
        relay = Run([NEUROTICK, "relay", URL, f"--to=tcp://127.0.0.1:{port}"], preexec_fn=limit)
        self.addCleanup(relay.kill)
        relay.expect("relaying")
        steady = self.spawn("listen", URL, "--topic=output")
        heard = [json.loads(steady.process.stdout.readline())["tick"]]
        chance = random.Random(1)
        for address in ("s", ("127.0.0.1", port)):
            for _ in range(chance.randrange(20, 28)):
                self.connect(address, chance.choice([SUBSCRIBER, SUBSCRIBER[:3]]))
        late = [
            self.spawn("listen", url, "--topic=output", "--count=1")
            for url in (URL, f"tcp://127.0.0.1:{port}")
        ]
        self.assertIn("saved", self.call("ctl", "save"))
        while any(run.process.poll() is None for run in late):
            heard.append(json.loads(steady.process.stdout.readline())["tick"])
            self.assertLess(len(heard), PATIENCE * 500)
        self.assertEqual([len(lines(run)) for run in late], [1, 1])
        self.assertEqual(heard, list(range(heard[0], heard[-1] + 1)))

    def test_a_peer_that_breaks_the_protocol_is_hung_up_on(self):
        port = free_port()
        run = self.start("--publish", URL)
        self.spawn("relay", URL, f"--to=tcp://127.0.0.1:{port}").expect("relaying")
        chance = random.Random(2)
        wrong = [GREETING, SUBSCRIBER + b"\1" + bytes(8), b"GET / HTTP/1.1\r\n\r\n"]
        wrong += [SUBSCRIBER + chance.randbytes(chance.randrange(1, 99)) for _ in range(5)]
        for address in ("s", ("127.0.0.1", port)):
            for sent in wrong:
                peer = self.connect(address, sent)
                with contextlib.suppress(ConnectionResetError):
                    while peer.recv(65536):
                        pass
        self.call("listen", f"tcp://127.0.0.1:{port}", "--count=1")
        run.stop()
        self.assertEqual(run.process.wait(), 0)

    def test_a_signal_ends_the_wait_for_subscribers(self):
        self.assertLessEqual(self.publish().stop()["ticks"], 1)
        self.assertFalse(Path("s").exists())

    def test_wrong_addresses_and_calls_are_explained(self):
        Path("it's #1").write_text("precious")
        self.publish()
        for words, status, part in (
            (["run", "m.yaml", "--publish", "ipc://it's #1"], 1, "it's #1: cannot listen"),
            (["relay", URL, "--to", "ipc://it's #1"], 1, "it's #1: cannot listen"),
            (["run", "m.yaml", "--publish", URL], 1, "s: cannot listen"),
            (["run", "m.yaml", "--publish", "ipc://" + "x" * 108], 1, "1 to 107 bytes"),
            (["run", "m.yaml", "--publish", "tcp://127.0.0.1:1"], 1, "neurotick relay"),
            (["run", "m.yaml", "--await-subscribers=1"], 1, "needs --publish"),
            (["listen", "s"], 2, "must be ipc://PATH or tcp://HOST:PORT"),
            (["record", URL], 2, "--output"),
            (["relay", URL], 2, "--to"),
            (["relay", URL, "--to", "udp://127.0.0.1"], 2, "udp://HOST:PORT"),
        ):
            self.assertIn(part, self.call(*words, status=status))
        self.assertEqual(Path("it's #1").read_text(), "precious")


if __name__ == "__main__":
    unittest.main()
