"""Measure every speed and memory target in one run, and write docs/figures/speed.md."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import langrdp
from benchmarks import peer
from benchmarks.measure import machine, peak_bytes, timed
from langrdp import envs

PAGE = Path(__file__).parents[1] / "docs" / "figures" / "speed.md"
WORLDS = ("corridor", "tmaze", "cookie", "cheese", "minihall")
LEARNERS = {"adact_h": langrdp.adact_h, "learn": langrdp.learn}
GIB = 2**30


class Row(NamedTuple):
    work: str
    target: str
    measured: str
    met: bool


class Run(NamedTuple):
    seconds: float
    peak: int  # resident bytes
    stderr: str


def warm(call: Callable[[], object], repeats: int = 5) -> float:
    call()
    return timed(call, repeats=repeats)[1]


def python(*arguments: str, **environment: str) -> Run:
    """Run a new Python process to its end."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-c", REPORT_PEAK + arguments[0], *arguments[1:]],
        # An editable install needs to write the bytecode that pip gives any other.
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    *stderr, peak = process.communicate()[1].splitlines()
    if process.returncode:
        raise RuntimeError("\n".join(stderr))
    return Run(time.perf_counter() - start, 1024 * int(peak), "\n".join(stderr))


# getrusage would count the memory of this process too, from which the new one is forked.
REPORT_PEAK = """
import atexit, re, sys
status = lambda: open("/proc/self/status").read()
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status())[1], file=sys.stderr))
"""
COMMAND = "from langrdp.cli.app import main; main()"


def against_aalpy() -> Iterator[Row]:
    for name in WORLDS:
        log = envs.make(name).sample(100_000, seed=0)
        theirs = min(peer.timed_learning(log)[1] for _ in range(2))
        entries = [("`learn`", partial(langrdp.learn, log), 20 if name == "minihall" else 1)]
        if name == "minihall":
            entries.append(("`adact_h`", partial(langrdp.adact_h, log), 300))
        if name == "cheese":
            call = partial(langrdp.adact_h, log, langrdp.LanguageTest("X(3, 2)"))
            entries.append(("`adact_h` with X(3, 2)", call, 1))
        for label, call, least in entries:
            ours = warm(call)
            measured = f"{theirs / ours:,.1f}× ({ours:.3f} s against {theirs:.2f} s)"
            work = f"{label}, 100,000 {name} episodes"
            yield Row(work, f"{least}× AALpy's speed", measured, theirs >= least * ours)


def large_family() -> Iterator[Row]:
    log = envs.make("cheese").sample(10_000, seed=0)
    small, large = (
        warm(partial(langrdp.adact_h, log, langrdp.LanguageTest(f"X(3, {j})"))) for j in (2, 3)
    )
    peak = python(
        "import langrdp; langrdp.adact_h(langrdp.envs.make('cheese').sample(10_000), "
        "langrdp.LanguageTest('X(3, 3)'))"
    ).peak
    yield Row(
        "`adact_h` with X(3, 3), 10,000 cheese episodes",
        "50× the time of X(3, 2); 2 GiB",
        f"{large / small:.0f}× ({large:.2f} s); {peak / GIB:.2f} GiB",
        large <= 50 * small and peak <= 2 * GIB,
    )


def ten_million_steps() -> Iterator[Row]:
    log = envs.make("minihall").sample(666_667, seed=0)
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/log.csv"
        langrdp.write_episodes(log, path)
        pairs = [
            (
                python("import polars, sys; polars.read_csv(sys.argv[1])", path),
                python(COMMAND, "learn", path, "--method", "language", "-o", f"{folder}/m.json"),
            )
            for _ in range(5)
        ]
    reading, whole = map(min, zip(*pairs, strict=True))
    yield Row(
        "`langrdp learn --method language`, a CSV of 10 million steps",
        "3× a process that only reads it with polars; 100 bytes a step",
        f"{whole.seconds / reading.seconds:.1f}× ({whole.seconds:.2f} s); "
        f"{whole.peak / log.n_steps:.0f} bytes",
        whole.seconds <= 3 * reading.seconds and whole.peak <= 100 * log.n_steps,
    )
    for name, learner in LEARNERS.items():
        seconds = []
        for threads in "12":
            os.environ["NUMBA_NUM_THREADS"] = threads
            seconds.append(warm(partial(learner, log), repeats=3))
        del os.environ["NUMBA_NUM_THREADS"]
        one, two = seconds
        work = f"`{name}`, 10 million steps, two threads against one"
        yield Row(work, "1.5×", f"{one / two:.2f}× ({two:.2f} s)", one >= 1.5 * two)


def growth() -> Iterator[Row]:
    minihall = envs.make("minihall")
    pairs = {
        "100,000 to 1,000,000 mini-hall episodes": [minihall.sample(n) for n in (10**5, 10**6)],
        "T-maze of length 100 to 1,000, 1,000 episodes": [
            envs.make("tmaze", length=length).sample(1_000) for length in (100, 1_000)
        ],
    }
    for label, logs in pairs.items():
        for name, learner in LEARNERS.items():
            calls = [partial(learner, log) for log in logs]
            # In turns, so that a slow spell of the machine falls on both sizes.
            quick, slow = np.min([[timed(call)[1] for call in calls] for _ in range(5)], axis=0)
            little, much = map(peak_bytes, calls)
            yield Row(
                f"`{name}`, {label}",
                "12× the time and the memory",
                f"{slow / quick:.1f}× and {much / little:.1f}×",
                max(slow / quick, much / little) <= 12,
            )


def wide_log() -> langrdp.Episodes:
    """A million steps among 500 places, where each of 6 actions leads to one of three."""
    rng = np.random.default_rng(0)
    leads, pays = rng.integers(500, size=(500, 6, 3)), rng.random((500, 6))
    actions, seen = rng.integers(6, size=(50_000, 20)), rng.integers(500, size=(50_000, 21))
    for t, action in enumerate(actions.T):
        seen[:, t + 1] = leads[seen[:, t], action, rng.integers(3, size=len(action))]
    rewards = rng.random(actions.shape) < pays[seen[:, :-1], actions]
    return langrdp.Episodes.from_arrays(actions, seen, rewards.astype(float))


def many_observations() -> Iterator[Row]:
    for name in LEARNERS:
        run = python(f"import langrdp, benchmarks.speed as s; langrdp.{name}(s.wide_log())")
        work = f"`{name}`, 500 observations, 6 actions, a million steps"
        measured = f"{run.peak / GIB:.2f} GiB ({run.seconds:.0f} s)"
        yield Row(work, "2 GiB", measured, run.peak <= 2 * GIB)


def starting() -> Iterator[Row]:
    loaded = python(
        "import langrdp.cli.app as a; a.app(['--help'], standalone_mode=False); "
        "print(*{'numba', 'polars', 'sympy'} & set(sys.modules), file=sys.stderr)"
    )
    measured = f"loads {loaded.stderr or 'none'} ({loaded.seconds:.2f} s)"
    yield Row("`langrdp --help`", "no numba, polars or sympy", measured, not loaded.stderr)
    with tempfile.TemporaryDirectory() as folder:
        langrdp.write_episodes(envs.make("tmaze").sample(300), path := f"{folder}/log.csv")
        first, later = (python(COMMAND, "learn", path, NUMBA_CACHE_DIR=folder) for _ in range(2))
    notes = [run.stderr.count("compiling") for run in (first, later)]
    yield Row(
        "`langrdp learn`, the first run and the next",
        "says once that it is compiling, then reuses the cache",
        f"{notes[0]} and {notes[1]} notes ({first.seconds:.0f} s, then {later.seconds:.1f} s)",
        notes == [1, 0],
    )


PARTS = against_aalpy, large_family, ten_million_steps, growth, many_observations, starting
INTRODUCTION = """\
# Speed and memory

`make bench` measures all of this in one run, and writes this page.
Machine: {machine}.

Times in one process are the least of several warm runs, with the log in memory. AALpy's is
IOAlergia at its default ε, without the conversion of the log. Memory in GiB or bytes a step is a
whole process's peak resident size; ratios of memory are of what one call allocates.

| work | target | measured | met |
|---|---|---|---|
"""


def main(names: list[str]) -> None:
    """With the names of some parts, print only those, and leave the page alone."""
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)
    lines = []
    for part in PARTS:
        for row in part() if part.__name__ in names or not names else ():
            lines.append(f"| {' | '.join(row[:3])} | {'yes' if row.met else '**no**'} |\n")
            print(lines[-1], end="", flush=True)
    if not names:
        PAGE.write_text(INTRODUCTION.format(machine=machine()) + "".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
