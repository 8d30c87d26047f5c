"""Measure every speed and memory target in one run, and write docs/figures/speed.md."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import langrdp
from benchmarks import peer
from benchmarks.measure import machine, peak_bytes, timed
from benchmarks.tasks import FETCH, Office
from langrdp import envs

PAGE = Path(__file__).parents[1] / "docs" / "figures" / "speed.md"
WORLDS = ("corridor", "tmaze", "cookie", "cheese", "minihall")
LEARNERS = {"adact_h": langrdp.adact_h, "learn": langrdp.learn}
GIB = 2**30
RELEASE = "bd04a5e"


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
        entries = [("`learn`", partial(langrdp.learn, log), 20 if name == "minihall" else 1)]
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
def first_release() -> dict[str, str]:
    """The environment in which a process runs that code."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=PAGE.parents[2])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return {"PYTHONPATH": folder, "PYTHONSAFEPATH": "1"}


def against_release() -> Iterator[Row]:
    office, runs = Office(FETCH, 12, 9), dict[str, list[Run]]()
    with tempfile.TemporaryDirectory() as folder:
        tmaze, errand, wide = (f"{folder}/{name}.csv" for name in ("tmaze", "errand", "wide"))
        langrdp.write_episodes(envs.make("tmaze").sample(300), tmaze)
        office.frame(300).write_csv(errand)
        langrdp.write_episodes(wide_log(2_500, 5_000), wide)
        for name, environment in [("now", {}), ("then", first_release())]:
            run = partial(python, NUMBA_CACHE_DIR=f"{folder}/{name}", **environment)
            runs[name] = [run(COMMAND, "learn", tmaze) for _ in range(2)]
            for arguments in [(errand, "plan", *office.columns), (wide, "", "observation")]:
                if name == "now":  # the first run compiled only what a small, crisp log needs
                    run(TIMED_LEARNING, *arguments)
                found = run(TIMED_LEARNING, *arguments)
                runs[name].append(found._replace(seconds=float(found.stderr.splitlines()[-1])))
    (first, later, *ours), (old_first, _, *theirs) = runs.values()
    notes = [run.stderr.count("compiling") for run in (first, later)]
    yield Row(
        "`langrdp learn`, the first run and the next",
        "says once that it is compiling, then reuses the cache",
        f"{notes[0]} and {notes[1]} notes (the next takes {later.seconds:.1f} s)",
        notes == [1, 0],
    )
    for work, most, now, then in [
        ("the first answer after installing", 0.5, first, old_first),
        ("`learn` and `plan`, 300 episodes of an errand", 0.05, ours[0], theirs[0]),
        ("`learn`, 50,000 steps with 5,000 observations", 0.1, ours[1], theirs[1]),
    ]:
        ratio = now.seconds / then.seconds
        measured = f"{ratio:.2g}× ({now.seconds:.1f} s against {then.seconds:.0f} s)"
        yield Row(work, f"{most}× the first release's time", measured, ratio <= most)
    now, then = ours[1].peak, theirs[1].peak
    measured = f"{now / then:.2g}× ({now / GIB:.2f} GiB against {then / GIB:.2f})"
    yield Row("the same", "0.5× its memory", measured, 2 * now <= then)


TIMED_LEARNING = """
import time, warnings, langrdp
warnings.simplefilter("ignore")
path, plans, *columns = sys.argv[1:]
log = langrdp.read_episodes(path, observation=columns)
learn, plan, start = langrdp.learn, langrdp.plan, time.perf_counter()
rdp = learn(log)
if plans:
    plan(rdp)
print(time.perf_counter() - start, file=sys.stderr)
"""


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
    uneven_episodes,
    errand_growth,
    large_family,
    ten_million_steps,
    growth,
    many_observations,
    starting,
)
INTRODUCTION = """\
# Speed and memory

`make bench` measures all of this in one run, and writes this page.
Machine: {machine}.

Times in one process are the least of several warm runs, with the log in memory. AALpy's is
IOAlergia at its default ε, without the conversion of the log. Memory in GiB or bytes a step is a
whole process's peak resident size; ratios of memory are of what one call allocates. The first
release runs in the same way, from its commit. [Strings](strings.md) have a page of their own.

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
