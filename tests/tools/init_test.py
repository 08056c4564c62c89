"""`neurotick init` on logs and edge lists, as people have them."""

import gzip
import math
import os
import re
import shutil
import unittest
from pathlib import Path

from running import rows
from starting import ODD_NAMES, StartingTest, quoted

DATA = Path(os.environ.get("TEST_DATA", ""), "data")
TARGET = ("--target", "force", "--horizon", "100ms")


def drive(row):
    return math.sin(row / 5) + math.sin(row / 13)


def log(header="time,drive,force", stamp=lambda row: f"{row / 100:.2f}", count=200):
    """The force follows the drive by 10 rows."""
    lines = (f"{stamp(row)},{drive(row):.4f},{3 * drive(row - 10):.4f}" for row in range(count))
    return "".join(f"{line}\n" for line in (header, *lines))


def without_time(text):
    return re.sub(r"(?m)^[^,\n]*,", "", text)


def with_column(text, name, cell):
    header, body = re.split(r"\n(?=\d)", text, maxsplit=1)
    lines = body.splitlines()
    return f"{header},{name}\n" + "".join(f"{line},{cell(i)}\n" for i, line in enumerate(lines))


def key(model, name):
    return re.search(rf"(?m)^ *{name}: (.*?)( #.*)?$", model)[1]


class LogTest(StartingTest):
    def start(self, text, *words):
        Path("log.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.init("log.csv", *words)

    def test_the_first_output_is_the_target_a_horizon_ahead(self):
        model = self.start(log(count=1500), *TARGET)
        self.assertEqual((key(model, "period"), key(model, "columns")), ("10ms", "[drive, force]"))
        self.run_suggested("--output out.csv")
        errors = [float(row[1]) - 3 * drive(int(row[0])) for row in rows("out.csv")[1000:]]
        self.assertEqual(len(errors), 500)
        self.assertLess(max(map(abs, errors)), 0.05)

    def test_each_way_of_saving_a_log_gives_the_same_forecasts(self):
        def forecasts(text):
            self.start(text, *TARGET)
            self.run_suggested("--output out.csv")
            return rows("out.csv")

        plain = log()
        header, body = plain.split("\n", 1)
        indexed = "".join(f"{i},{line}\n" for i, line in enumerate(body.splitlines()))
        forms = {
            "gzip": gzip.compress(plain.encode()),
            "utf-16": plain.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
            "decimal commas": plain.replace(",", ";").replace(".", ","),
            "numpy": "# " + plain.replace(",", " "),
            "title and units": f"Rig 2\n\n{header}\ns,V,N\n{body}",
            "latin-1 units": log("Time (s),Drive (°),Force [µN]").encode("latin-1"),
            "pandas' index": f",{header}\n{indexed}",
            "total": plain + "Total,1,2\n",
            "cut": plain + "2.00,0.5,-",
            "text": with_column(plain, "mode", lambda row: "auto"),
            "counter": with_column(plain, "seq", lambda row: 7 + row),
            "empty": with_column(plain, "spare", lambda row: ""),
            "failed": with_column(plain, "spare", lambda row: "nan"),
            "late": with_column(plain, "fix", lambda row: row % 3 if row > 150 else ""),
            "twins": with_column(with_column(plain, "x", drive), "x", drive),
            "second clock": with_column(plain, "rx", lambda row: 17 * 10**17 + row**3 * 999),
        }
        right = forecasts(plain)
        self.assertEqual(len(right), 200)
        for name, text in forms.items():
            with self.subTest(name):
                self.assertEqual(forecasts(text), right)

    def test_the_period_comes_from_the_clock(self):
        clocks = [
            ("t", lambda row: row / 1000 + row % 3 * 1e-4, "1ms"),
            ("time", lambda row: f"{row / 60:.4f}", "60Hz"),
            ("time", lambda row: row / 2, "500ms"),
            ("time", lambda row: row / 50 + 3 * (row > 90), "20ms"),
            ("TimeUS", lambda row: 5_000_000 + 2500 * row, "2500us"),
            ("stamp", lambda row: 17 * 10**17 + 4_000_000 * row, "4ms"),
            ("when", lambda row: f"2024-05-01T10:{row // 60:02}:{row % 60:02}", "1s"),
            ("when", lambda row: f"2024-05-{1 + row // 24:02} {row % 24:02}:00", "3600s"),
            ("sec,nanosec", lambda row: f"{50 + row // 20},{row % 20 * 50_000_000}", "50ms"),
            ("tick,time", lambda row: f"{row},{row / 200}", "5ms"),
        ]
        for name, stamp, period in clocks:
            with self.subTest(name, period=period):
                model = self.start(log(f"{name},drive,force", stamp), "--target", "force")
                self.assertEqual(key(model, "period"), period)
                self.assertEqual(key(model, "columns"), "[drive, force]")
                self.assertNotIn("taken to", self.said)
                self.assertEqual(self.run_suggested()["ticks"], 200)

    def test_a_guess_is_told_and_an_option_settles_it(self):
        self.assertEqual(key(self.start(without_time(log()), *TARGET), "period"), "1ms")
        self.assertIn("give --period", self.said)
        self.assertEqual(key(self.init("log.csv", *TARGET, "--period", "50Hz"), "period"), "20ms")
        self.assertNotIn("--period", self.said)
        self.assertEqual(key(self.start(log(stamp=lambda row: 4 * row)), "period"), "4ms")
        self.assertIn("--time-unit settles", self.said)
        self.assertEqual(key(self.init("log.csv", "--time-unit", "s"), "period"), "4s")
        self.assertEqual(self.run_suggested()["ticks"], 200)
        model = self.start(log("Zeit ms,drive,force", lambda row: 5 * row), "--time", "Zeit ms")
        self.assertEqual((key(model, "period"), self.run_suggested()["ticks"]), ("5ms", 200))
        self.start(log(), "--horizon", "104ms")
        self.assertIn("104ms becomes 100 ms", self.said)

    def test_the_options_choose_the_columns(self):
        def chosen(*words):
            model = self.start(with_column(log(), '"a,b"', drive), *words)
            self.run_suggested()
            return re.findall(r"columns: \[(.*)\]", model)

        every = 'drive, force, "a,b"'
        self.assertEqual(chosen(), [every, every])
        self.assertEqual(chosen("--target", "FORCE,drive"), [every, "force, drive"])
        self.assertEqual(chosen("--target", "a,b", "--horizon", "0"), ["drive, force", '"a,b"'])
        self.assertEqual(chosen("--target", "force", "--from", "drive"), ["drive", "force"])

    def test_a_log_is_not_taken_for_edges(self):
        modes = log("mode,wanted,drive,force", lambda row: f"m{row % 2},m{row % 3}")
        for text in log("time,source,target"), modes:
            self.assertEqual(key(self.start(text), "op"), "forecast")

    def test_a_log_with_no_header_goes_by_numbers(self):
        model = self.start(log(count=1000).split("\n", 1)[1], "--target", "3", "--horizon", "100ms")
        self.assertEqual(key(model, "period"), "10ms")
        (prediction,) = self.run_suggested()["predictions"]["channels"]
        self.assertEqual(prediction["target"], "column_3")
        self.assertLess(max(prediction["error"]["latest"][-200:]), 0.1)
        self.assertIn("from 1 to 3", self.refusal("log.csv", *TARGET))

    def test_names_stay_text(self):
        text = log()
        for name in ODD_NAMES:
            text = with_column(text, quoted(name), drive)
        for file in "-it's $(touch owned).csv", "two\nlines; touch owned #.csv":
            Path(file).write_text(text)
            model = self.init(f"./{file}", *(f"--target={n}" for n in ODD_NAMES), to="a b.yaml")
            self.assertNotRegex(model + self.said, "[\x1b\x85\u2028]")
            self.assertIn("#   " + self.said.split("next: ")[1], model)
            predictions = self.run_suggested()["predictions"]["channels"]
            self.assertEqual([p["target"] for p in predictions], ODD_NAMES)

    def test_a_refusal_names_the_place_and_the_cause(self):
        lines = log().splitlines(keepends=True)
        days = log(stamp=lambda row: f"{1900 + row}-01-01 00:00")
        cases = [
            (log(), ("--target", "forse"), r"log.csv:1:1: .*'forse' \(did you mean 'force'"),
            (
                log().replace(lines[7], "0.06,1,ERR\n"),
                TARGET,
                "log.csv:8: column 'force' has 'ERR'",
            ),
            (log().replace(lines[7], "0.06,1,2,3\n"), TARGET, "log.csv:8:.* 4 fields"),
            (lines[0], TARGET, "log.csv:1:1: .*no rows"),
            ("", TARGET, "log.csv.*empty"),
            (log(), ("--horizon", "5s"), "200 ticks of 10ms, and the horizon is 500"),
            (days, (), "log.csv: .*--time none --period 1s"),
            (log(), ("--time", "force"), "'force' does not hold numbers or dates that rise"),
            (",".join(f"c{i}" for i in range(2000)) + "\n1" + ",1" * 1999, (), "1024.*--from"),
            ("PAR1....", TARGET, "Parquet.*neurotick convert"),
            ("PK\3\4....", (), "zip archive"),
            ("root_id,x\n1,2\n2,5\n", (), "table of neurons.*--neurons"),
        ]
        for text, words, cause in cases:
            with self.subTest(cause):
                Path("log.csv").write_text(text)
                self.assertRegex(self.refusal("log.csv", *words), cause)
        self.assertIn("absent.csv: cannot be read", self.refusal("absent.csv"))
        self.assertIn("is a folder", self.refusal("."))
        os.mkfifo("pipe")
        self.assertIn("no regular file", self.refusal("pipe"))
        Path("log.csv").write_text(log())
        for words, cause in [
            (("--horizon", "100"), "needs a duration"),
            (("--horizon", "0"), "needs --target"),
            (("--period", "0"), "above 0"),
            ((*TARGET, "--stimulate", "a"), "--stimulate is for an edge list"),
        ]:
            self.assertIn(cause, self.refusal("log.csv", *words, status=2))

    @unittest.skipUnless((DATA / "suite").is_dir(), "there is no real data")
    @unittest.skipIf(os.environ.get("SANITIZED"), "it is slow, and the other cases run that code")
    def test_the_real_logs(self):
        timed = [DATA / "emps/joint.csv", DATA / "crazyflie/flight.csv"]
        for path in *timed, *DATA.glob("suite/*.csv.gz"):
            with self.subTest(path.name):
                self.init(path)
                self.assertEqual("No column gives the time" in self.said, path not in timed)
                self.assertNotIn("left out", self.said)
                data = self.run_suggested("--ticks 300")
                self.assertEqual(data["period_ns"], 1_000_000)
                self.assertGreater(data["predictions"]["channels"][0]["labels"], 200)


CHAIN = [("a", "b", 40), ("a", "c", 40), ("b", "d", 40), ("c", "d", 40), ("e", "a", 2)]


def edges(header="pre,post,weight\n", line="{},{},{}\n", chain=CHAIN):
    return header + "".join(line.format(*edge) for edge in chain)


class NetworkTest(StartingTest):
    def fired(self):
        self.run_suggested()
        return {row[0] for row in rows("rates.csv") if int(row[1])}

    def test_each_form_is_known_and_the_stimulus_is_answered(self):
        weights = {(pre, post): weight for pre, post, weight in CHAIN}
        matrix = [[pre, *(str(weights.get((pre, post), 0)) for post in "abcde")] for pre in "abcde"]
        forms = {
            "plain": edges(),
            "other names": edges("Source\tTarget\tsyn_count\n", "{}\t{}\t{}\n"),
            "no header": edges("", "{} {} {}\n"),
            "no weights": edges("pre,post\n", "{},{}\n"),
            "small weights": edges(line="{},{},{}e-3\n"),
            "matrix": ",a,b,c,d,e\n" + "".join(",".join(row) + "\n" for row in matrix),
        }
        for name, text in forms.items():
            with self.subTest(name):
                Path("e.csv").write_text(text)
                self.init("e.csv")
                self.assertEqual(self.fired(), set("abc"))
        bare = "".join(",".join(row[1:]) + "\n" for row in matrix)
        for text in bare, edges("").translate(str.maketrans("abcde", "01234")):
            Path("e.csv").write_text(text)
            self.init("e.csv")
            self.assertEqual(self.fired(), set("012"))

    def test_a_key_settles_what_the_reader_asks(self):
        Path("e.csv").write_text(edges("one,other,contacts\n"))
        self.assertRegex(self.refusal("e.csv"), "e.csv:1:1: .*no 'pre' column.*--key")
        self.init("e.csv", "--key", "columns: {pre: one, post: other, weight: contacts}")
        self.assertEqual(self.fired(), set("abc"))

    def test_neuron_tables_give_signs_and_groups(self):
        Path("e.csv").write_text(edges())
        Path("neurons.csv").write_text("id,class,nt\na,in,ACH\nb,all,GABA\nc,all,GABA\nd,out,ACH\n")
        self.init("e.csv", "--stimulate", "class=all")
        self.assertRegex(self.said, "(?s)is used: neurons.csv.*are added")
        self.assertEqual(self.fired(), set("bc"))
        groups = self.run_suggested()["networks"][0]["groups"]
        self.assertEqual([group["size"] for group in groups], [2, 5, 1, 2, 1])
        self.assertIn("'z'", self.refusal("e.csv", "--stimulate", "a,z"))
        self.assertIn("'clas'", self.refusal("e.csv", "--stimulate", "clas=in"))
        self.assertIn("n.csv: cannot be read", self.refusal("e.csv", "--neurons", "n.csv"))
        Path("neurons.csv").write_text("id,class\nx,in\ny,out\n")
        self.init("e.csv", "--stimulate", "b,c")
        self.assertIn("neurons.csv is not used", self.said)
        self.assertEqual(self.fired(), set("bcd"))

    def test_the_model_finds_its_data_from_where_it_is_saved(self):
        for folder in "project/data", "elsewhere":
            os.makedirs(folder)
        Path("project/data/e.csv").write_text(edges())
        self.assertEqual(
            key(self.init("project/data/e.csv", to="project/m"), "edges"), "data/e.csv"
        )
        self.assertEqual(self.fired(), set("abc"))
        self.init("project/data/e.csv", to="elsewhere/redirected")
        Path("elsewhere/piped").write_text(self.call("init", "project/data/e.csv").stdout)
        shutil.copytree("project", "moved")
        os.chdir("elsewhere")
        for model in "redirected", "piped", "../moved/m":
            self.call("check", model)

    def test_names_stay_text(self):
        names = [quoted(name) for name in ODD_NAMES]
        file = "e: #1\n.csv"
        Path(file).write_text(edges(chain=[(names[1], name, 40) for name in names]))
        Path("n.csv").write_text("id,cell: class\n" + "".join(f"{n},{n}\n" for n in names))
        self.init(file, "--neurons", "n.csv")
        (network,) = self.run_suggested()["networks"]
        self.assertCountEqual([row["id"] for row in network["responders"]["rows"]], ODD_NAMES)
        self.assertEqual([group["size"] for group in network["groups"][2:]], [1] * len(names))

    @unittest.skipUnless((DATA / "celegans").is_dir(), "there is no real data")
    def test_the_real_worms(self):
        for name in "edges", "herm_full_edgelist", "aconnectome_white_1986_whole":
            with self.subTest(name):
                model = self.init(DATA / f"celegans/{name}.csv")
                self.assertEqual(key(model, "inhibitory"), "[GABA]")
                self.assertGreater(len(self.fired()), 20)
                self.init(shutil.copy(DATA / f"celegans/{name}.csv", "."))
                self.assertGreater(len(self.fired()), 20)


if __name__ == "__main__":
    unittest.main()
