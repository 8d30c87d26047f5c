"""Measure every speed and memory target in one run, and write docs/figures/speed.md."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np

import langrdp
from benchmarks import peer, small_logs, strings
from benchmarks.measure import machine, peak_bytes, publish, timed
from benchmarks.tasks import FETCH, Office
from langrdp import envs

WORLDS = ("corridor", "tmaze", "cookie", "cheese", "minihall")
LEARNERS = {"adact_h": langrdp.adact_h, "learn": langrdp.learn}
GIB = 2**30
RELEASE = "146b5d8"


class Row(NamedTuple):
    work: str
    target: str
    measured: str
    met: bool


class Run(NamedTuple):
    seconds: float
    peak: int  # resident bytes
    stderr: str


def warm(call: Callable[[], object], repeats: int = 3) -> float:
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


def share(rdp: langrdp.RDP, name: str) -> float:
    world = envs.make(name)
    return world.evaluate(langrdp.plan(rdp)) / world.optimal_return()


def against_aalpy() -> Iterator[Row]:
    for name in WORLDS:
        log = envs.make(name).sample(100_000, seed=0)
        mdp, theirs = min((peer.timed_learning(log) for _ in range(2)), key=lambda run: run[1])
        their_share = share(peer.as_model(mdp, log), name)
        entries = [("`learn`", partial(langrdp.learn, log), 20 if name == "minihall" else 2)]
        if name == "minihall":
            entries.append(("`adact_h`", partial(langrdp.adact_h, log), 300))
        if name == "cheese":
            call = partial(langrdp.adact_h, log, langrdp.LanguageTest("X(3, 2)"))
            entries.append(("`adact_h` with X(3, 2)", call, 1))
        for label, call, least in entries:
            ours = warm(call)
            measured = (
                f"{theirs / ours:,.1f}× ({ours:.3f} s against {theirs:.2f} s), and it earns "
                f"{share(call(), name):.0%} of the optimum against {their_share:.0%}"
            )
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
            for _ in range(3)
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
            quick, slow = np.min([[timed(call)[1] for call in calls] for _ in range(2)], axis=0)
            little, much = map(peak_bytes, calls)
            yield Row(
                f"`{name}`, {label}",
                "12× the time and the memory",
                f"{slow / quick:.1f}× and {much / little:.1f}×",
                max(slow / quick, much / little) <= 12,
            )


def wide_log(n: int = 50_000, places: int = 500) -> langrdp.Episodes:
    """Episodes of 20 steps, in which each of 6 actions leads to one of three places."""
    rng = np.random.default_rng(0)
    leads, pays = rng.integers(places, size=(places, 6, 3)), rng.random((places, 6))
    actions, seen = rng.integers(6, size=(n, 20)), rng.integers(places, size=(n, 21))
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


@cache
def release() -> dict[str, str]:
    """The environment in which a process runs that code."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return {"PYTHONPATH": folder, "PYTHONSAFEPATH": "1"}


def against_release() -> Iterator[Row]:
    runs, small = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        langrdp.write_episodes(envs.make("tmaze").sample(300), tmaze := f"{folder}/tmaze.csv")
        for name, environment in [("now", {}), ("then", release())]:
            run = partial(python, NUMBA_CACHE_DIR=f"{folder}/{name}", **environment)
            runs[name] = [run(COMMAND, "learn", tmaze) for _ in range(2)]
            if small_logs.JUDGE.exists():
                timing = run(RUN_FILE, small_logs.__file__)
                small[name] = json.loads(timing.stderr.splitlines()[-1])
    if small:
        now, then = (sum(seconds.values()) for seconds in small.values())
        each = [seconds / small["then"][log] for log, seconds in small["now"].items()]
        yield Row(
            f"`learn`, {len(each)} logs of 1,000 to 10,000 steps",
            "0.2× the last release's time, in sum",
            f"{now / then:.2f}× ({now:.1f} s against {then:.0f} s); "
            f"{min(each):.2f}× to {max(each):.2f}× by log",
            now <= 0.2 * then,
        )
    (first, later), (old_first, _) = runs.values()
    ratio = first.seconds / old_first.seconds
    measured = f"{ratio:.2f}× ({first.seconds:.0f} s against {old_first.seconds:.0f} s)"
    work = "the first answer after installing"
    yield Row(work, "0.5× the last release's time", measured, ratio <= 0.5)
    notes = [run.stderr.count("compiling") for run in (first, later)]
    yield Row(
        "`langrdp learn`, the first run and the next",
        "says once that it is compiling, then reuses the cache",
        f"{notes[0]} and {notes[1]} notes (the next takes {later.seconds:.1f} s)",
        notes == [1, 0],
    )


RUN_FILE = "import runpy; sys.stdout = sys.stderr; runpy.run_path(sys.argv[1], run_name='__main__')"


def random_strings() -> Iterator[Row]:
    rows = strings.timed_rows()
    ours, theirs = np.sum([row.seconds for row in rows], axis=0)
    each = [row.seconds[0] / row.seconds[1] for row in rows]
    yield Row(
        f"`learn`, 20,000 strings from each of {len(rows)} random automata and HMMs",
        "2× AALpy's time, in sum",
        f"{ours / theirs:.1f}× ({ours:.0f} s against {theirs:.0f} s); "
        f"{min(each):.1f}× to {max(each):.1f}× by source",
        ours <= 2 * theirs,
    )


def discounts() -> Iterator[Row]:
    logs = {name: envs.make(name).sample(1_000) for name in ("cheese", "tiger")}
    for name, log in (logs | {"errand": Office(FETCH).log(300)}).items():
        plan = partial(langrdp.plan, langrdp.learn(log), horizon=inf)
        near, far = (warm(partial(plan, discount=discount)) for discount in (0.99, 0.999))
        work = f"`plan` with no horizon at a discount of 0.999, {name}"
        yield Row(work, "2× the time at 0.99", f"{far / near:.1f}× ({far:.2f} s)", far <= 2 * near)


def uneven_episodes() -> Iterator[Row]:
    def log(*lengths: int) -> langrdp.Episodes:
        """A die is seen, and action 1 pays just after a 1 and a 0."""
        rng, traces = np.random.default_rng(0), []
        for n in lengths:
            actions, seen = rng.integers(2, size=n), rng.integers(3, size=n + 1)
            paid = actions * (seen[:-1] == 0) * (np.append(0, seen[:-2]) == 1)
            traces.append([seen[0], *zip(actions, seen[1:], paid, strict=True)])
        return langrdp.read_episodes(traces)

    logs = log(*[10] * 2_000, 100_000), log(*[60] * 2_000)
    uneven, even = (warm(partial(langrdp.learn, each), repeats=2) for each in logs)
    work = "`learn`, 2,000 short episodes and one of 100,000 steps"
    measured = f"{uneven / even:.1f}× ({uneven:.1f} s)"
    yield Row(work, "2× the time of even episodes", measured, uneven <= 2 * even)


def errand_growth() -> Iterator[Row]:
    def cost(office: Office, n: int) -> np.ndarray:
        call = partial(langrdp.learn, office.log(n))
        return np.array([timed(call)[1], peak_bytes(call)])

    langrdp.learn(Office(FETCH).log(100))
    usual = cost(Office(FETCH), 200)
    for what, office, n in [
        ("200 to 2,000 episodes", Office(FETCH), 2_000),
        ("5 to 50 columns", Office(FETCH, noise=47), 200),
        ("48 to 480 cells", Office(FETCH, 24, 20), 200),
    ]:
        seconds, peak = cost(office, n) / usual
        measured, met = f"{seconds:.1f}× and {peak:.1f}×", max(seconds, peak) <= 12
        yield Row(f"`learn`, an errand from {what}", "12× the time and the memory", measured, met)


def starting() -> Iterator[Row]:
    loaded = python(
        "import langrdp.cli.app as a; a.app(['--help'], standalone_mode=False); "
        "print(*{'numba', 'polars', 'sympy'} & set(sys.modules), file=sys.stderr)"
    )
    measured = f"loads {loaded.stderr or 'none'} ({loaded.seconds:.2f} s)"
    yield Row("`langrdp --help`", "no numba, polars or sympy", measured, not loaded.stderr)


PARTS = (
    against_aalpy,
    against_release,
    random_strings,
    discounts,
    uneven_episodes,
    errand_growth,
    large_family,
    ten_million_steps,
    growth,
    many_observations,
    starting,
)
INTRODUCTION = """\
# Logs in memory

`make bench` measures all of this in one run.
Machine: {machine}.

Times in one process are the least of several warm runs, with the log in memory. AALpy's is
IOAlergia at its default ε, without the conversion of the log. Memory in GiB or bytes a step is a
whole process's peak resident size; ratios of memory are of what one call allocates. The last
release ({release}) runs in the same way. The small logs are those of `benchmarks/small_logs.py`,
and their row needs `../shared`.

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
        introduction = INTRODUCTION.format(machine=machine(), release=RELEASE)
        publish("speed", introduction + "".join(lines))


if __name__ == "__main__":
    main(sys.argv[1:])
