"""The `neurotick` command, run as a user would run it."""

import csv
import json
import os
import pty
import signal
import struct
import subprocess
import time
import unittest
from collections import Counter
from pathlib import Path

from running import NEUROTICK, write_small_fly
from scratch import ROOT, ScratchTest

MODEL = """\
version: 1
period: 1ms
inputs:
  x: {size: 2}
  named: {columns: [left, "right, far"], max: 3.4028234e38}
  label: {size: 1, kind: target}
nodes:
  net:
    op: lif
    edges: edges.csv
    groups: {both: {}}
    refractory: 0ms
    drive: {from: x, group: both}
outputs:
  echo: x
  sides: {from: named, columns: [l, "r, far"]}
  label: label
"""
HEADER = 'x.0,x.1,left,"right, far",label'


class CommandTest(ScratchTest):
    def setUp(self):
        super().setUp()
        Path("m.yaml").write_text(MODEL)
        Path("edges.csv").write_text('pre,post,weight\n720575940596125868,"b,c",0\n')

    def call(self, line, status=0):
        done = subprocess.run([NEUROTICK, *line.split()], capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def rows(self, path):
        with open(path, newline="") as file:
            return list(csv.reader(file))

    def test_help_and_version(self):
        self.assertRegex(self.call("--version").stdout, r"^neurotick \d+\.\d+\.\d+\n$")
        self.assertIn("neurotick run", self.call("--help").stdout)
        self.assertIn("--free-run", self.call("run --help").stdout)

    def test_wrong_calls_exit_2(self):
        for line, message in [
            ("", "neurotick run"),
            ("rnu m.yaml", "did you mean 'run'?"),
            ("run", "name a model file"),
            ("run m.yaml --tick 3", "did you mean '--ticks'?"),
            ("run m.yaml --ticks", "--ticks needs a value"),
            ("run m.yaml --ticks -1", "--ticks needs a whole number"),
            ("run m.yaml --backend tpu", "--backend cannot be 'tpu'"),
            ("run m.yaml --set period", "PATH=VALUE"),
            ("check m.yaml m.yaml", "one argument too many"),
        ]:
            with self.subTest(line):
                done = self.call(line, 2)
                self.assertIn(message, done.stderr)
                self.assertEqual(done.stdout, "")

    def test_an_error_that_an_override_causes_in_the_file_names_it(self):
        Path("m.yaml").write_text(
            "version: 1\nperiod: 1ms\ninputs: {x: 2}\n"
            "nodes: {a: {op: scale, from: x}}\noutputs: {y: {from: a, columns: [p, q]}}\n"
        )
        for command in ("check m.yaml", "run m.yaml --ticks 1"):
            self.call(command)
            said = self.call(f"{command} --set inputs.x=3", 1).stderr
            self.assertIn("m.yaml:5:", said)
            self.assertIn("the cause may be the override 'inputs.x=3'", said)
            said = self.call(f"{command} --set inputs.x=many", 1).stderr
            self.assertEqual(said.count("inputs.x=many"), 1, said)

    def test_check_shows_the_model_or_its_fault(self):
        shown = self.call("check m.yaml").stdout
        for part in ["2 neurons, 1 edges", "back end  cpu", "f32 [2], input", "memory"]:
            self.assertIn(part, shown)
        Path("m.yaml").write_text(MODEL.replace("refractory", "refactory"))
        self.assertIn("m.yaml:12:5: unknown key 'refactory'", self.call("check m.yaml", 1).stderr)

    def test_data_is_found_in_the_data_folder_first(self):
        Path("data").mkdir()
        Path("data/edges.csv").write_text("pre,post,weight\na,b,1\nb,a,1\n")
        self.assertIn("2 edges", self.call("check m.yaml --data data").stdout)
        self.assertIn("1 edges", self.call("check m.yaml --data elsewhere").stdout)

    def test_rows_hold_until_the_next_and_floats_round_trip(self):
        Path("in.csv").write_text(
            f"unused,tick,{HEADER}\nq,1,2,0.1,1e-40,16777216,\nq,3,0,2,3.4028235e38,-0.3,7\n"
        )
        self.call("run m.yaml --free-run --input in.csv --output out.csv --spikes s.csv")
        header, *rows = self.rows("out.csv")
        self.assertEqual(header, ["tick", "echo.0", "echo.1", "l", "r, far", "label"])
        held = [2, 0.1, 1e-40, 16777216, float("nan")]
        expected = [[0, 0, 0, 0, float("nan")], held, held, [0, 2, 3.4028234e38, -0.3, 7]]
        self.assertEqual([row[0] for row in rows], ["0", "1", "2", "3"])
        for row, values in zip(rows, expected, strict=True):
            self.assertEqual(struct.pack("5f", *map(float, row[1:])), struct.pack("5f", *values))
        first = "720575940596125868"
        self.assertEqual(
            self.rows("s.csv"), [["tick", "neuron"], ["1", first], ["2", first], ["3", "b,c"]]
        )

    def test_a_bad_input_log_leaves_the_old_output(self):
        Path("out.csv").write_text("precious")
        for log, message in [
            ("x.0,x.1,left\n1,2,3\n", "in.csv:1:1: there is no column 'right, far'"),
            (f"{HEADER}\n1,2,3,4,5\n1,oops,3,4,5\n", "in.csv:3:3: 'oops' in column 'x.1'"),
            (f"{HEADER}\n1,2,3\n1,2,3,4,5\n", "in.csv:2:1: this row has 3 fields"),
            (f"tick,{HEADER}\n4,1,2,3,4,5\n4,1,2,3,4,5\n", "in.csv:3:1: tick 4 does not come"),
            (f"{HEADER}\n", "no rows"),
        ]:
            Path("in.csv").write_text(log)
            self.assertIn(
                message, self.call("run m.yaml --input in.csv --output out.csv", 1).stderr
            )
        self.assertEqual(Path("out.csv").read_text(), "precious")

    def test_a_recording_that_cannot_be_kept_is_an_error(self):
        self.assertIn("overwrite", self.call("run m.yaml --ticks 1 --output m.yaml", 1).stderr)
        self.assertEqual(Path("m.yaml").read_text(), MODEL)
        self.assertIn("No space", self.call("run m.yaml --free-run --output /dev/full", 1).stderr)

    def test_free_running_drops_nothing(self):
        self.call("run m.yaml --free-run --ticks 100000 --output out.csv")
        self.assertEqual([int(row[0]) for row in self.rows("out.csv")[1:]], list(range(100000)))

    def test_json_has_the_fixed_fields(self):
        result = json.loads(self.call("run m.yaml --ticks=20 --json").stdout)
        self.assertEqual((result["ticks"], result["backend"]), (20, "cpu"))
        act = result["act_us"]
        self.assertTrue(0 < act["p50"] <= act["p99"] <= act["p999"] <= act["max"])
        self.assertGreaterEqual(result["seconds"], 0.019)
        for name in ["tick_us", "overruns", "late_updates", "reloads", "reload_errors"]:
            self.assertIn(name, result)
        self.assertEqual(json.loads(self.call("run m.yaml --ticks 0 --json").stdout)["ticks"], 0)

    def test_a_terminal_shows_status_and_ctrl_c_ends_cleanly(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        line = [NEUROTICK, "run", "m.yaml", "--output", "out.csv"]
        process = subprocess.Popen(line, stderr=theirs)
        self.addCleanup(process.kill)
        os.close(theirs)
        shown = b""
        while b"overruns" not in shown:
            shown += os.read(ours, 4096)
        self.assertIn(b"loading edges.csv", shown)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(60), 0)
        time.sleep(0.1)
        summary = os.read(ours, 65536).decode()
        self.assertIn(f"{len(self.rows('out.csv')) - 1} ticks in", summary)
        self.assertIn("p99.9", summary)

    def test_bench_checks_and_then_times(self):
        shown = self.call("bench m.yaml --ticks 50").stdout
        self.assertRegex(shown, r"(?s)agrees with the scalar twin.*p99\.9.*free-running")
        result = json.loads(self.call("bench fly-sized --ticks 20 --json").stdout)
        self.assertEqual((result["case"], result["ticks"]), ("fly-sized", 20))

    def test_run_reports_the_loss_as_it_falls(self):
        os.symlink(ROOT / "configs/hybrid.yaml", "hybrid.yaml")
        line = "run hybrid.yaml --free-run --ticks 3000"
        self.assertIn("loss of 'learn', per 250 labelled ticks: ", self.call(line).stderr)
        learning = json.loads(self.call(f"{line} --json").stdout)
        self.assertEqual((learning["updates"], learning["late_updates"]), (374, 0))
        means = learning["loss"]["learn"]["means"]
        self.assertEqual(len(means), 12)
        self.assertLess(max(means[-4:]), means[0])
        self.assertEqual(json.loads(self.call(f"{line} --json --no-learning").stdout)["updates"], 0)

    def test_a_batch_has_columns_for_each_stream(self):
        Path("b.yaml").write_text(
            "version: 1\nperiod: 1ms\nbatch: 2\ninputs: {x: {columns: [a, b]}}\n"
            "nodes: {y: {op: scale, from: x, by: [1, 10]}}\noutputs: {y: y}"
        )
        Path("in.csv").write_text("b@1,a@1,b@0,a@0\n4,3,2,1\n")
        self.call("run b.yaml --input in.csv --output out.csv")
        self.assertEqual(
            self.rows("out.csv"),
            [["tick", "y.0@0", "y.1@0", "y.0@1", "y.1@1"], ["0", "1", "20", "3", "40"]],
        )

    def test_bench_times_nothing_that_it_could_not_check(self):
        head = (
            "version: 1\nperiod: 1ms\ninputs: {x: 2}\nnodes:\n  a: {op: scale, from: x, by: 1e30}\n"
        )
        Path("silent.yaml").write_text(head)
        Path("huge.yaml").write_text(head + "  b: {op: scale, from: a, by: 1e30}\noutputs: {y: b}")
        self.assertIn("no outputs or spikes", self.call("bench silent.yaml", 1).stderr)
        self.assertIn("'y' is not finite", self.call("bench huge.yaml", 1).stderr)

    def test_bench_pins_each_kind_of_case(self):
        self.assertIn("plugin_us", json.loads(self.call("bench idle-plugin --json").stdout))
        self.assertIn("cannot pin", self.call("bench idle-plugin --cpu 999", 1).stderr)

    @unittest.skipIf(os.environ["SANITIZED"] or os.environ["EMULATED"], "slow")
    def test_bench_checks_and_times_the_sparse_network(self):
        result = json.loads(self.call("bench sparse --backend cpu --ticks 5 --json").stdout)
        self.assertGreater(result["step_us"], result["act_us"])

    def test_a_run_that_cannot_start_leaves_the_recordings(self):
        line = "run m.yaml --output old.csv --rates rates.csv --spikes new.csv"
        for name in ("old.csv", "rates.csv"):
            Path(name).write_text("kept\n" * 100)
        for fault in ("--cpu 999", "--save old.csv", "--socket missing/s"):
            self.call(f"{line} {fault}", 1)
            self.assertEqual(self.rows("old.csv") + self.rows("rates.csv"), [["kept"]] * 200)
            self.assertFalse(Path("new.csv").exists())
        self.call(f"{line} --ticks 0")
        self.assertEqual([len(self.rows(f"{n}.csv")) for n in ("old", "rates", "new")], [1, 1, 1])

    def test_an_empty_row_is_not_passed_over_where_it_could_be_a_tick(self):
        Path("t.yaml").write_text(
            "version: 1\nperiod: 1ms\ninputs: {a: {size: 2, kind: target}}\n"
            "nodes: {y: {op: scale, from: a}}\noutputs: {y: y}"
        )
        Path("in.csv").write_text("a.0,a.1\n1,1\n,\n3,3\n")
        self.assertIn(
            "in.csv:3:1: this row is empty", self.call("run t.yaml --input in.csv", 1).stderr
        )
        for text in ("tick,a.0,a.1\n0,1,1\n1,,\n\n2,3,3\n", "a.0,a.1\n1,1\n2,\n3,3\n,\n\n"):
            Path("in.csv").write_text(text)
            self.call("run t.yaml --input in.csv --output out.csv")
            self.assertEqual(self.rows("out.csv")[3:], [["2", "3", "3"]])

    def test_a_full_stdout_is_an_error(self):
        with open("/dev/full", "w") as full:
            for word in ("schema", "keys", "--version"):
                done = subprocess.run([NEUROTICK, word], stdout=full, stderr=subprocess.PIPE)
                self.assertEqual(done.returncode, 1, word)

    def test_bench_times_learning(self):
        result = json.loads(self.call("bench control --ticks 20 --json").stdout)
        self.assertEqual(result["updates"], 20)
        self.assertGreater(result["learned_us"]["p50"], 0)

    def test_every_shipped_config_runs(self):
        configs = sorted((ROOT / "configs").glob("*.yaml"))
        self.assertTrue(configs)
        write_small_fly()
        for config in configs:
            with self.subTest(config.name):
                os.symlink(config, config.name)
                self.call(f"run {config.name} --free-run --ticks 100 --output out.csv")
                last = [float(value) for value in self.rows("out.csv")[-1]]
                self.assertEqual(last[0], 99)
                self.assertTrue(all(abs(value) < 1e6 for value in last))

    def test_rates_count_the_spikes_and_spikes_keep_their_steps(self):
        write_small_fly()
        for name, columns in (("flywire", ["step"]), ("stimuli", [])):
            os.symlink(ROOT / f"configs/{name}.yaml", f"{name}.yaml")
            self.call(f"run {name}.yaml --free-run --ticks 500 --spikes s.csv --rates r.csv")
            (header, *spikes), (titles, *rates) = self.rows("s.csv"), self.rows("r.csv")
            self.assertEqual(
                (header, titles), (["tick", "neuron", *columns], ["neuron", "spikes", "rate_hz"])
            )
            counts = Counter(row[1] for row in spikes)
            self.assertGreaterEqual(len(counts), 30)
            self.assertEqual(
                rates,
                [[str(i), str(counts[str(i)]), str(2 * counts[str(i)])] for i in range(len(rates))],
            )
            self.assertEqual(
                {step for row in spikes for step in row[2:]}, set("0123456789" if columns else "")
            )
        self.assertIn(
            "overwrite", self.call("run flywire.yaml --rates connections.csv.gz", 1).stderr
        )

    def test_a_list_of_indices_is_one_column(self):
        Path("s.yaml").write_text(
            "version: 1\nperiod: 1ms\ninputs: {seen: {size: 3, indices: 9}}\n"
            "nodes: {wide: {op: sparse, from: seen, units: 1}}\noutputs: {y: wide}\n"
        )
        Path("in.csv").write_text("tick,seen\n0,\n1,4\n2,7\n3,4 7 4\n4,9 7\n")
        summary = json.loads(self.call("run s.yaml --input in.csv --output out.csv --json").stdout)
        none, four, seven, mixed, skipping = (float(row[1]) for row in self.rows("out.csv")[1:])
        self.assertNotEqual(four, seven)
        self.assertAlmostEqual(mixed, 2 * four + seven - 2 * none, 6)
        self.assertEqual((skipping, summary["skipped_indices"]), (seven, 1))
        Path("in.csv").write_text("seen\n1 2 3 4\n")
        self.assertIn("in.csv:2", self.call("run s.yaml --input in.csv", 1).stderr)

    def test_ids_and_names_are_quoted_and_cannot_run_as_formulas(self):
        ids = ["+x", "-5", "-a", "=1+1", "@b", 'c,"d"', "e;f"]
        with open("e.csv", "w", newline="") as file:
            csv.writer(file).writerows([["pre", "post", "weight"], *([i, i, 1] for i in ids)])
        Path("s.yaml").write_text(
            "version: 1\nperiod: 1ms\ninputs: {x: 1}\noutputs: {y: {from: x, columns: '=A1'}}\n"
            "nodes: {net: {op: lif, edges: e.csv, threshold: 0}}\n"
        )
        Path("in.csv").write_bytes("A title\r\nTICK;X\r\n0;0,5\r\n".encode("utf-16"))
        self.call("run s.yaml --input in.csv --output o.csv --spikes s.csv --rates r.csv")
        safe = ["'+x", "-5", "'-a", "'=1+1", "'@b", *ids[5:]]
        self.assertEqual([row[1] for row in self.rows("s.csv")[1:]], safe)
        self.assertEqual([row[0] for row in self.rows("r.csv")[1:]], safe)
        self.assertEqual(self.rows("o.csv"), [["tick", "'=A1"], ["0", "0.5"]])

    def test_the_key_reference_is_current(self):
        self.assertEqual((ROOT / "docs/keys.md").read_text(), self.call("keys").stdout)


if __name__ == "__main__":
    unittest.main()
