"""Large logs: a Parquet folder past memory, and a cluster. Writes docs/figures/speed.md.

    python -m benchmarks.scale [--steps N] [--learners adact_h learn]

Each measurement runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import os
import pickle
import resource
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import langrdp
from benchmarks.measure import machine, publish, table, timed
from benchmarks.tasks import FETCH, Office
from langrdp.counting.connecting import connect
from langrdp.counting.shards import StoredLog
from langrdp.counting.threads import open_shards, thread_count
from langrdp.episodes.keys import mix

WORLD = "minihall"
FILES = 100
OFFICE, ERRANDS = Office(FETCH), 30_000
LEARNERS = ("adact_h", "learn")
RSS_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes


@dataclass(frozen=True)
class Run:
    """Reading a log and learning from it."""

    steps: int
    reading: float  # seconds
    learning: dict[str, float]
    largest_reply: dict[str, int]  # bytes
    idle_ask: float
    peak: int


class Metered(StoredLog):
    """A log that notes the time and the size of each reply."""

    def __init__(self, log):
        self.alphabet, self.horizon = log.alphabet, log.horizon
        self.n_episodes, self.n_steps = log.n_episodes, log.n_steps
        self.log, self.seconds, self.sizes = log, 0.0, []

    @contextmanager
    def shards(self):
        with open_shards(self.log) as self._shards:
            yield self

    def ask(self, query, **options):
        start = time.perf_counter()
        reply = self._shards.ask(query, **options)
        self.seconds += time.perf_counter() - start
        self.sizes.append(len(pickle.dumps(reply)))
        return reply


def write_part(folder, steps, number):
    world = langrdp.envs.make(WORLD)
    n = steps // FILES // world.horizon
    keys = mix(np.arange(number * n, (number + 1) * n, dtype=np.uint64))
    episodes = replace(world.sample(n, seed=number), keys=keys)
    langrdp.write_episodes(episodes, folder / f"part-{number:03}.parquet")


def learn_from(files, learners, **options):
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)
    for name in learners:  # so that the kernels are loaded, on any workers too
        getattr(langrdp, name)(langrdp.read_episodes(files[0], **options))
    log, reading = timed(partial(langrdp.read_episodes, files, **options))
    meters = {name: Metered(log) for name in learners}
    seconds = {name: timed(partial(getattr(langrdp, name), meters[name]))[1] for name in learners}
    with open_shards(log) as shards:
        _, idle_ask = timed(partial(shards.ask, bool), repeats=10)
    return Run(
        log.n_steps,
        reading,
        seconds,
        {name: max(meter.sizes) for name, meter in meters.items()},
        idle_ask,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_UNIT,
    )


def errand_model(files, **options):
    """Its file's bytes, the seconds that it took, this process's peak memory, and its share."""
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)
    log = langrdp.read_episodes(files, observation=OFFICE.columns, **options)
    rdp, seconds = timed(partial(langrdp.learn, log))
    rdp.save(path := files[0].with_name("model.json"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_UNIT
    return path.read_bytes(), seconds, peak, OFFICE.share(langrdp.plan(rdp))


def errand_on_workers(files):
    with connect("local") as client:
        return errand_model(files, client=client)


def errand_rows(folder):
    files, n = [folder / f"errand-{i}.parquet" for i in range(10)], ERRANDS // 10
    for i, path in enumerate(files):
        OFFICE.frame(n, seed=i, first_episode=i * n).write_parquet(path)
    runs = {
        "in memory": apart(errand_model, files, memory="8GiB"),
        "within a budget of 32 MiB": apart(errand_model, files, memory="32MiB"),
        "on Dask": apart(errand_on_workers, files),
    }
    for where, (model, seconds, peak, share) in runs.items():
        same = "the same" if model == runs["in memory"][0] else "**another**"
        yield (
            f"`learn` on {ERRANDS * OFFICE.horizon:,} steps of an errand, {where}",
            "the same model to the byte",
            f"{same}, earning {share:.0%} of the optimum ({seconds:.0f} s, {peak / 2**30:.2f} GiB)",
        )


def learn_on_workers(files, learners, workers):
    os.environ.update(NUMBA_NUM_THREADS=str(workers), POLARS_MAX_THREADS="1")
    with connect("local") as client:
        return learn_from(files, learners, client=client)


def apart(work, *arguments, **options):
    print(work.__name__, *arguments[1:], options or "", file=sys.stderr)
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments, **options).result()


def out_of_core_rows(small, large):
    what = f"peak memory to read {large.steps:,} steps of Parquet and learn from them"
    yield what, "2 GiB", f"{large.peak / 2**30:.2f} GiB"
    yield "reading and coding them", "", f"{large.reading:.1f} s"
    for name in large.learning:
        rates = [run.steps / run.learning[name] / 1e6 for run in (large, small)]
        yield (
            f"the rate of `{name}` on them, against {small.steps:,} steps in memory",
            "at least 0.33×",
            f"{rates[0] / rates[1]:.2f}× ({rates[0]:.1f} against {rates[1]:.1f} million steps/s)",
        )


def cluster_rows(small, one, two):
    times = {"reading": (one.reading, two.reading)}
    times |= {f"`{name}`": (one.learning[name], two.learning[name]) for name in two.learning}
    times["all of that"] = tuple(map(sum, zip(*times.values(), strict=True)))
    for name, (slow, fast) in times.items():
        what = f"two workers against one on {two.steps:,} steps: {name}"
        yield what, "at least 1.5×", f"{slow / fast:.2f}× ({fast:.1f} s against {slow:.1f} s)"
    for name in two.learning:
        sizes = two.largest_reply[name], small.largest_reply[name]
        yield (
            f"the largest reply to `{name}`, on {two.steps / small.steps:.0f}× the episodes",
            "bounded by the automaton",
            f"{sizes[0] / sizes[1]:.2f}× ({sizes[0]:,} against {sizes[1]:,} bytes)",
        )
    yield "an ask that does no work, on two workers", "", f"{two.idle_ask * 1000:.0f} ms"


def page(steps, learners, rows):
    return f"""# Logs past memory, and a cluster

`python -m benchmarks.scale --steps {steps} --learners {" ".join(learners)}`
measured this, on {machine()}.
The log is random play in `{WORLD}`, in {FILES} Parquet files. Each worker has one thread.

{table(["work", "target", "measured"], rows)}
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200_000_000)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=LEARNERS)
    arguments = parser.parse_args()
    steps, learners = arguments.steps, arguments.learners
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with ProcessPoolExecutor(thread_count(), get_context("spawn")) as processes:
            list(processes.map(partial(write_part, folder, steps), range(FILES)))
        files = sorted(folder.iterdir())
        few, half = files[: FILES // 20], files[: FILES // 2]
        small = apart(learn_from, few, learners, memory="8GiB")
        large = apart(learn_from, files, learners, memory=min(2**30, 6 * steps))
        one, two = (apart(learn_on_workers, half, learners, workers) for workers in (1, 2))
        rows = [
            *out_of_core_rows(small, large),
            *cluster_rows(small, one, two),
            *errand_rows(folder),
        ]
    publish("speed", page(steps, learners, rows))


if __name__ == "__main__":
    main()
