"""Installs the build, moves it, and uses it from outside the tree in each documented way."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import installed
from scratch import ROOT, ScratchTest

BUILD = Path(os.environ["NEUROTICK"]).parents[1]
HOST = ROOT / "examples/least.c"

MODEL = """version: 1
period: 10us
plugins:
  source: {use: signal, size: 1, value: 8}
  smooth: {use: %s, from: source, size: 1, input: smoothed, rate: 0.5}
nodes: {copy: {op: scale, from: smoothed}}
outputs: {y: copy}
"""


def call(*line, **options):
    done = subprocess.run([*map(str, line)], capture_output=True, text=True, **options)
    if done.returncode:
        raise AssertionError(f"{line} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def build_project(folder, *definitions):
    call("cmake", "-S", folder, "-B", folder / "build", *definitions)
    call("cmake", "--build", folder / "build", "--parallel", os.cpu_count())
    return folder / "build"


def host_project(folder, finding, target):
    folder.mkdir()
    shutil.copy(HOST, folder)
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(host C)\n{finding}\n"
        f"add_executable(host least.c)\ntarget_link_libraries(host PRIVATE neurotick::{target})\n"
    )
    return folder


def link_statically(prefix, host):
    env = {**os.environ, "PKG_CONFIG_PATH": str(next(prefix.rglob("pkgconfig")))}
    flags = call("pkg-config", "--cflags", "--libs", "--static", "neurotick", env=env)
    call("cc", HOST, *flags.replace("-lneurotick", "-l:libneurotick.a").split(), "-o", host)
    return host


class PackageTest(ScratchTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.prefix = cls.folder / "moved"
        call("cmake", "--install", BUILD, "--prefix", cls.folder / "first")
        (cls.folder / "first").rename(cls.prefix)
        cls.finding = f"-DCMAKE_PREFIX_PATH={cls.prefix}"
        cls.libraries = next(cls.prefix.rglob("libneurotick.so")).parent
        cls.model = cls.folder / "model.yaml"
        cls.model.write_text(MODEL % "template")

    def assert_host_runs(self, host, **variables):
        shown = call(host, self.model, cwd="/", env={**os.environ, **variables})
        self.assertEqual(shown, "ran to tick 1000\n")

    def assert_demo_runs(self, prefix):
        demo = prefix / "share/neurotick/configs/demo.yaml"
        line = [prefix / "bin/neurotick", "run", demo, "--ticks", 9, "--json", "--no-socket"]
        self.assertIn("arm", json.loads(call(*line, cwd="/"))["plugins"])

    def assert_runs_each_kind(self, prefix):
        installed.assert_runs_each_kind(
            prefix / "bin/neurotick", prefix / "share/neurotick/configs"
        )

    def test_the_command_runs_an_installed_config_from_any_folder(self):
        self.assert_demo_runs(self.prefix)

    def test_the_command_runs_a_policy_a_forecast_and_a_network(self):
        self.assert_runs_each_kind(self.prefix)

    def test_a_host_builds_by_find_package(self):
        folder = host_project(
            self.folder / "shared", "find_package(neurotick 0.1 REQUIRED)", "neurotick"
        )
        self.assert_host_runs(build_project(folder, self.finding) / "host")
        self.assertIn("[libneurotick.so.0]", call("readelf", "-d", folder / "build/host"))

    def test_and_with_the_static_library(self):
        finding = "find_package(neurotick REQUIRED COMPONENTS static)"
        host = build_project(host_project(self.folder / "static", finding, "static"), self.finding)
        self.assert_host_runs(host / "host")

    @unittest.skipUnless(shutil.which("pkg-config"), "pkg-config is not installed")
    def test_and_by_pkg_config(self):
        env = {**os.environ, "PKG_CONFIG_PATH": f"{self.libraries}/pkgconfig"}
        flags = call("pkg-config", "--cflags", "--libs", "neurotick", env=env).split()
        call("cc", HOST, *flags, "-o", self.folder / "host")
        self.assert_host_runs(self.folder / "host", LD_LIBRARY_PATH=str(self.libraries))
        self.assert_host_runs(link_statically(self.prefix, self.folder / "host"))

    def test_a_copy_of_the_template_builds_and_runs(self):
        folder = Path(
            shutil.copytree(self.prefix / "share/neurotick/template", self.folder / "mine")
        )
        build_project(folder, self.finding)
        (folder / "model.yaml").write_text(MODEL % "build/template.so")
        line = [
            "run",
            folder / "model.yaml",
            "--ticks",
            3,
            "--output",
            "/dev/stdout",
            "--no-socket",
        ]
        shown = call(self.prefix / "bin/neurotick", *line, cwd="/")
        self.assertEqual(shown.split(), ["tick,y", "0,0", "1,4", "2,6"])

    def test_each_header_stands_alone_in_c_and_cpp(self):
        for header in (self.prefix / "include/neurotick").iterdir():
            for compiler, language in (("cc", "-xc -std=c11"), ("c++", "-xc++ -std=c++11")):
                flags = f"{language} -pedantic -Wall -Wextra -Werror -fsyntax-only -".split()
                call(compiler, "-I", header.parents[1], *flags, input=header.read_text())

    @unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "dpkg-dev is not installed")
    def test_the_debian_package_names_its_needs_and_runs(self):
        call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder / "packed")
        (package,) = (self.folder / "packed").glob("neurotick_*.deb")
        self.assertIn("libyaml", call("dpkg-deb", "--field", package, "Depends"))
        call("dpkg-deb", "--extract", package, self.folder / "unpacked")
        prefix = self.folder / "unpacked/usr"
        self.assert_demo_runs(prefix)
        installed.assert_stands_alone(prefix, BUILD, ROOT / "runtime", ROOT / "configs")
        host = link_statically(prefix, self.folder / "from_package")
        self.assert_host_runs(host)
        # A host that was linked on another machine looks where the package is installed.
        plugins = next(prefix.rglob("signal.so")).parent.relative_to(prefix)
        absent = self.folder / "absent.yaml"
        absent.write_text(MODEL % "absent")
        said = subprocess.run([host, absent], capture_output=True, text=True).stderr
        self.assertRegex(said, f":/usr/{plugins}[:.]")
        self.assert_runs_each_kind(prefix)

    @unittest.skipUnless(shutil.which("git"), "git is not installed")
    def test_a_host_builds_by_fetch_content(self):
        origin = self.folder / "origin"
        for part in ("cmake", "configs", "graphs", "kernels", "plugins", "runtime", "tools"):
            shutil.copytree(ROOT / part, origin / part)
        shutil.copy(ROOT / "CMakeLists.txt", origin)
        for line in ("init -b main", "add .", "-c user.name=test -c user.email=test commit -m all"):
            call("git", *line.split(), cwd=origin)
        finding = (
            f"include(FetchContent)\nFetchContent_Declare(neurotick GIT_REPOSITORY file://{origin} "
            "GIT_TAG main)\nFetchContent_MakeAvailable(neurotick)"
        )
        folder = host_project(self.folder / "fetched", finding, "neurotick")
        with (folder / "CMakeLists.txt").open("a") as project:
            project.write(
                "add_executable(static_host least.c)\n"
                "target_link_libraries(static_host PRIVATE neurotick::static)\n"
            )
        quicker = ["-GNinja"] if shutil.which("ninja") else []
        built = build_project(folder, "-DNEUROTICK_CUDA=OFF", *quicker)
        self.assert_host_runs(built / "host")
        self.assert_host_runs(built / "static_host")


class LocalGpusTest(ScratchTest):
    ALL = "75-real;80-real;87-real;90;100-real;120-real"

    def kept(self, answer, status=0):
        """The architectures of a machine whose nvidia-smi gives that answer."""
        Path("nvidia-smi").write_text(f"#!/bin/sh\nprintf '{answer}'\nexit {status}\n")
        Path("nvidia-smi").chmod(0o755)
        Path("ask.cmake").write_text(
            f'include("{ROOT}/cmake/local_gpus.cmake")\nset(kept {self.ALL})\n'
            'keep_local_architectures(kept)\nfile(WRITE kept "${kept}")\n'
        )
        call(
            "cmake",
            "-P",
            "ask.cmake",
            env=os.environ | {"PATH": f"{Path.cwd()}:{os.getenv('PATH')}"},
        )
        return Path("kept").read_text()

    def test_each_gpu_gets_its_generation(self):
        self.assertEqual(self.kept("9.0\n9.0\n"), "90")
        self.assertEqual(self.kept("12.0\n8.9\n"), "120-real;80-real;87-real")

    def test_one_that_is_not_known_gets_all(self):
        self.assertEqual(self.kept("9.0\n13.0\n"), self.ALL)

    @unittest.skipIf(any(Path("/dev").glob("nv[ghi]*")), "this machine has a GPU")
    def test_no_gpu_gets_none(self):
        self.assertEqual(self.kept("Driver 580.1 has found no device", status=6), "")


if __name__ == "__main__":
    unittest.main()
