"""Runs the manual's snippets, follows its links, and holds its models against the JSON Schema."""

import importlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from log_files import arm, write_bag
from scratch import ROOT
from support import FolderTest, peer

import neurotick

sys.path.append(str(ROOT / "tests/tools"))
running = importlib.import_module("running")
yaml = peer("yaml")
jsonschema = peer("jsonschema")

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BUILD = Path(running.NEUROTICK).parents[1]

# What a piece of a model, or a command, may refer to.
SURROUNDINGS = """
version: 1
period: 1ms
inputs: {joints: 2, desired: 2, measured: 2, force: 2, applied_torque: 2,
         light: 1, reward: 1, odour_hz: 1, kicks: 1}
nodes:
  core: {op: cfc, from: desired, units: 3}
  head: {op: dense, from: core, units: 2, quantize: 64}
  torque: {op: scale, from: head, by: 2}
  brain:
    op: lif_exp
    edges: connections.csv.gz
    neurons: classification.csv.gz
    groups: {sugar: [0], antenna: [1], descending: [2], inhibitors: [3], l1: [4, 5]}
    rates: {groups: [sugar, antenna]}
outputs: {y: head}
"""

# These need a second process, earlier results, a robot's folders or the fly. tests/tools has their
# like.
NOT_RUN = re.compile(r"neurotick (compare|ctl|view)|&$|fly\.yaml")


def snippets(language):
    found = [
        (page.name, text)
        for page in PAGES
        for text in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    ]
    assert found, language
    return found


def call(*words):
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{words}: {done.stderr}"
    return done.stdout


def completed(piece):
    model = yaml.safe_load(SURROUNDINGS)
    if "version" in piece:
        return piece
    if "activate" in piece:
        model["nodes"]["brain"] |= piece
        return model
    return model | {
        key: model[key] | value if key in model else value for key, value in piece.items()
    }


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


class ManualTest(FolderTest):
    def setUp(self):
        super().setUp()
        os.symlink(ROOT / "configs", "configs")
        running.write_small_fly()
        write_bag("arm_bag", arm(50)[0])
        os.mkdir("fly")
        for table in Path().glob("*.csv.gz"):
            shutil.copy(table, "fly")
        Path("column_assignment.csv.gz").write_text("root_id,x,y,p,q\n4,0,0,0,0\n5,1,1,1,1\n")
        shutil.copy("connections.csv.gz", "connections_princeton.csv.gz")
        Path("consolidated_cell_types.csv.gz").write_text("root_id,primary_type\n3,L1\n9,L1\n")
        Path("synapses.csv").write_text("pre,post,weight,delay\n0,1,2.5,1.5\n")
        Path("cells.csv").write_text("id,type\n0,pyramidal\n1,basket\n")
        shutil.copy(ROOT / "tests/files/onnx/torch_mlp.onnx", "policy.onnx")
        shutil.copy(ROOT / "tests/files/onnx/torch_lstm.onnx", "recurrent.onnx")
        Path("tuning.yaml").write_text(next(t for _, t in snippets("yaml") if "train:" in t))
        for name in ("arm", "model"):
            Path(f"{name}.yaml").write_text(SURROUNDINGS)
            neurotick.Engine(f"{name}.yaml").save(f"{name}.safetensors")
        self.schema = jsonschema.Draft7Validator(
            json.loads((ROOT / "docs/model.schema.json").read_text())
        )

    def test_each_model_opens_and_fits_the_schema(self):
        call(
            "cc",
            "-shared",
            "-fPIC",
            f"-I{ROOT}/runtime/include",
            ROOT / "plugins/template/template.c",
            "-o",
            "smooth.so",
        )
        for page, text in snippets("yaml"):
            with self.subTest(page, text=text):
                if "use: ros2" in text and not (BUILD / "lib/neurotick/ros2.so").exists():
                    self.skipTest("the ros2 plugin was not built")
                model = completed(yaml.safe_load(text.replace("/run/robot", os.getcwd())))
                self.schema.validate(model)
                Path("m.yaml").write_text(json.dumps(model))
                call(running.NEUROTICK, "check", "m.yaml")

    def test_the_schema_is_current_takes_the_configs_and_finds_mistakes(self):
        self.assertEqual(json.loads(call(running.NEUROTICK, "schema")), self.schema.schema)
        self.schema.check_schema(self.schema.schema)
        for path in [*ROOT.glob("configs/*.yaml"), *ROOT.glob("examples/*/*.yaml")]:
            # As in YAML 1.2, an exponent needs no point.
            self.schema.validate(
                yaml.safe_load(
                    re.sub(
                        r"\b(\d+)e([-+]?\d+)\b", lambda m: f"{float(m[0]):.20f}", path.read_text()
                    )
                )
            )
        mistakes = {
            "units: 3": "unit: 3",
            "quantize: 64": "quantize: 0",
            "op: cfc": "op: ltc",
            "1ms": "1",
            "joints: 2": "joints: two",
        }
        for right, wrong in mistakes.items():
            self.assertFalse(
                self.schema.is_valid(yaml.safe_load(SURROUNDINGS.replace(right, wrong))), wrong
            )

    def test_each_command_runs(self):
        lines = [
            line for _, text in snippets("sh") for line in text.replace("\\\n", " ").splitlines()
        ]
        commands = [
            shlex.split(line, comments=True)
            for line in lines
            if line.startswith("neurotick ") and not NOT_RUN.search(line)
        ]
        self.assertGreater(len(commands), 7)
        for _, verb, *words in commands:
            call(
                running.NEUROTICK,
                verb,
                *words,
                *(["--ticks", "5"] if verb in ("run", "bench") else []),
            )
        for script in re.findall(r"\b(?:tools|examples)/[\w/.-]+", "\n".join(lines)):
            self.assertTrue((ROOT / script).exists(), script)

    def test_the_python_runs(self):
        for page, text in snippets("python"):
            with self.subTest(page, text=text):
                if "pynng" in text:
                    text = "import pynng, struct, time\n" + text.replace(
                        "/run/robot", os.getcwd()
                    ).replace("while True", "for _ in range(2)")
                try:
                    exec(text, {})
                except ModuleNotFoundError as error:
                    self.skipTest(str(error))

    def test_the_c_runs(self):
        Path("model.yaml").write_text(snippets("yaml")[0][1])
        for page, text in snippets("c"):
            with self.subTest(page, text=text):
                opened = (
                    ""
                    if "nt_open" in text
                    else 'nt_engine *engine = nt_open("model.yaml", NULL, NULL);'
                )
                body = text.replace("/run/robot", os.getcwd())
                Path("s.c").write_text(
                    f"int main(void) {{\n{opened}\n{body}\nreturn *nt_last_error(engine);\n}}\n"
                )
                headers = f"-I{ROOT}/runtime/include", "-include", ROOT / "tests/files/snippets.h"
                call(
                    "cc",
                    "-Werror",
                    *headers,
                    "s.c",
                    f"-L{BUILD}/lib",
                    "-lneurotick",
                    f"-Wl,-rpath,{BUILD}/lib",
                )
                call("./a.out")

    def test_each_link_leads_somewhere(self):
        for page in [*PAGES, *ROOT.glob("docs/tutorials/*.md")]:
            for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / path if path else page
                self.assertTrue(
                    target.exists() and (not anchor or anchor in anchors(target)),
                    f"{page.name}: {path}#{anchor}",
                )


if __name__ == "__main__":
    unittest.main()
