"""Measure how much data `learn` needs and how honest it is, and write docs/figures/learner.md."""

import multiprocessing
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import groupby
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import langrdp
from benchmarks.measure import machine
from langrdp import envs

PAGE = Path(__file__).parents[1] / "docs" / "figures" / "learner.md"
SIZES = (30, 100, 300, 1_000, 3_000, 10_000, 30_000)
SEEDS = range(100, 105)
CLASSIC = ("corridor", "tmaze", "tmaze 100", "cookie", "cheese", "minihall", "tiger")
GENERATED = ("random_rdp", "random_maze", "delayed_cue", "key_door", "memoryless")


class Run(NamedTuple):
    world: str
    episodes: int
    share: float  # of the optimal return
    states: int
    warned: bool
    reached_low: bool
    width: float  # of the interval, as a share of the optimum
    history_matters: bool


@cache
def make(name: str, seed: int) -> tuple[envs.World, float]:
    kind, *length = name.split()
    options = {"seed": seed} if kind in GENERATED else {"length": int(*length)} if length else {}
    world = envs.make(kind, **options)
    return world, world.optimal_return()


def run(job: tuple[str, int, int]) -> Run:
    name, episodes, seed = job
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)
    world, optimum = make(name, seed)
    rdp = langrdp.learn(world.sample(episodes, seed=seed))
    policy = langrdp.plan(rdp, world.horizon)
    earned, (low, high) = world.evaluate(policy), policy.value_interval
    loss = rdp.evidence and rdp.evidence.log_loss
    return Run(
        name,
        episodes,
        earned / optimum,
        rdp.n_states,
        policy.warning is not None,
        earned >= low - 1e-9,
        (high - low) / optimum,
        bool(loss and loss.history_matters),
    )


def table(runs: list[Run], cell) -> str:
    rows = [["world", *(f"{size:,}" for size in SIZES)], ["---"] * (len(SIZES) + 1)]
    for name, of_world in groupby(runs, lambda run: run.world):
        by_size = groupby(of_world, lambda run: run.episodes)
        rows.append([name, *(cell(list(group)) for _, group in by_size)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def page(runs: list[Run]) -> str:
    def quality(group: list[Run]) -> str:
        return f"{mean(r.share for r in group):.2f} ({median(r.states for r in group):.0f})"

    def honesty(group: list[Run]) -> str:
        missed = sum(not (r.warned or r.reached_low) for r in group)
        return f"{sum(r.warned for r in group)}, {missed}, {mean(r.width for r in group):.0%}"

    reached = [run.reached_low for run in runs if not run.warned]
    forgetful = [run for run in runs if run.world == "memoryless"]
    return f"""\
# What `learn` needs, and how honest it is

`make learner` measures this and writes this page. Machine: {machine()}.
Each cell has {len(SEEDS)} logs of that many episodes, under the world's own logging policy. The
last five worlds are generated, a new one for each log. [Reproducing the paper](paper.md) has the
curves beside the paper's tests and AALpy.

## Return and size

The policy's exact return as a mean share of the optimum, and the median number of states.

{table(runs, quality)}

On the memoryless worlds it claimed that history matters in
{sum(run.history_matters for run in forgetful)} of {len(forgetful)} runs.

## Honesty

The true return reached the interval's low end in {sum(reached)} of the {len(reached)} runs that
did not warn ({mean(reached):.0%}). Each cell gives the runs that warned, those that fell short
without a warning, and the interval's mean width as a share of the optimum.

{table(runs, honesty)}
"""


def main(path: Path) -> None:
    jobs = [(name, n, seed) for name in CLASSIC + GENERATED for n in SIZES for seed in SEEDS]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        path.write_text(page(list(pool.map(run, jobs))), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else PAGE)
