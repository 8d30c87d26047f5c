"""What only a process of its own shows: its imports, its compiling, its terminal and Ctrl-C."""

import os
import signal
import subprocess
import sys

import pytest

import langrdp

HEAVY = "import sys; print(*{'numba', 'polars', 'sympy'} & set(sys.modules), file=sys.stderr)"
COMPILE = """
import logging, numba.core.caching
logging.basicConfig(level=logging.INFO)
{}
from langrdp.core.kernels import warm_up
print(warm_up(), len(warm_up.signatures))
"""


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    )


@pytest.mark.parametrize(
    "code",
    ["import langrdp", "from langrdp.cli.app import app; app(['--help'], standalone_mode=False)"],
)
def test_starting_loads_nothing_heavy(code):
    assert python(f"{code}; {HEAVY}").stderr.split() == []


def test_compiling_is_announced_once_and_then_cached(tmp_path):
    runs = [python(COMPILE.format(""), NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    assert [run.stderr.count("compiling") for run in runs] == [1, 0]


def test_it_works_with_nowhere_to_cache():
    read_only = "numba.core.caching.CacheImpl._locator_classes = []"
    assert python(COMPILE.format(read_only)).stdout.split() == ["None", "1"]


def test_a_terminal_shows_progress_and_ctrl_c_leaves_no_file(tmp_path):
    pty = pytest.importorskip("pty")
    langrdp.write_episodes(langrdp.envs.make("random_rdp").sample(3_000), tmp_path / "log.csv")
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "langrdp", "learn", "log.csv", "-o", "model.json"],
        cwd=tmp_path,
        env=os.environ | {"TERM": "xterm"},
        stderr=theirs,
        stdout=subprocess.DEVNULL,
        # A test run in the background inherits a SIGINT that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(theirs)
        shown = b""
        while b"starting" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        with pytest.raises(OSError, match="Input/output"):  # as a terminal says that it is closed
            while True:
                shown += os.read(ours, 4096)
    os.close(ours)
    assert (process.returncode, b"Traceback" in shown) == (130, False)
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]
