"""Signals, full disks, closed pipes and odd consoles."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices and signals")

PROGRAM = """
import ctypes, os, signal, time
from langrdp.cli.app import app, main
from langrdp.cli.console import out, print_json
from langrdp.core.files import atomic
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background run inherits SIG_IGN
@app.command()
def probe():
    {}
main(["probe"])
"""
KERNEL = """import numba, numpy, threading
    @numba.njit(nogil=True)
    def spin(flags):
        while not flags[0]:
            numpy.random.random()
        return flags.copy(), flags.copy()
    flags = numpy.ones(1)
    spin(flags)
    flags[0] = 0
    threading.Timer(0.1, lambda: (os.kill(os.getpid(), signal.SIGINT), flags.fill(1))).start()
    spin(flags)"""
CALLBACK = """ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()
    while True:
        time.sleep(0.01)"""


def run(body, folder=None, stdout=subprocess.PIPE, **environment):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])} | environment
    command = [sys.executable, "-c", PROGRAM.format(body)]
    return subprocess.run(
        command, cwd=folder, env=environment, stdout=stdout, stderr=subprocess.PIPE, timeout=100
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_file(number, tmp_path):
    result = run(f"with atomic('m.json'): signal.raise_signal({int(number)})", tmp_path)
    assert (result.returncode, result.stderr, list(tmp_path.iterdir())) == (128 + number, b"", [])


@pytest.mark.parametrize(
    "body",
    [
        KERNEL,
        CALLBACK,
    ],
    ids=["kernel", "callback"],
)
def test_ctrl_c_inside_compiled_code(body):
    result = run(body)
    assert (result.returncode, result.stderr) == (130, b"")


@pytest.mark.parametrize("body", ["out.print('x')", "print_json({})"])
def test_output_that_cannot_be_written_is_no_failed_property(body):
    with Path("/dev/full").open("w") as full:
        result = run(body, stdout=full)
    assert result.returncode == 2
    assert result.stderr == b"error: Cannot write the output: No space left on device.\n"
    reader, writer = os.pipe()
    os.close(reader)
    result = run(body, stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_a_bug_is_no_failed_property():
    assert run("1 / 0").returncode == 70


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_json_is_json_on_any_console(encoding):
    result = run("print_json({'a': ' café 🙂\\t' * 50})", PYTHONIOENCODING=encoding)
    assert json.loads(result.stdout) == {"a": " café 🙂\t" * 50}


def test_standard_output_can_be_named_as_a_file(tmp_path):
    (tmp_path / "all").write_text("old ")
    with (tmp_path / "all").open("a") as both:
        run("with atomic('/dev/stdout') as draft: draft.write_text('new')", stdout=both)
    assert (tmp_path / "all").read_text() == "old new"


def test_drawing_says_nothing():
    body = "import langrdp; out.print(len(langrdp.language('. .')._repr_svg_()) > 0)"
    result = run(body)
    assert (result.stdout, result.stderr) == (b"True\n", b"")


@pytest.mark.parametrize("command", [[], ["learn"], ["export"]])
def test_flags_show_no_type_in_the_help(cli, command):
    result = cli(*command, "--help")
    assert "--help" in result.out and "<bool>" not in result.out
