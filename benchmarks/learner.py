"""Measure how much data `learn` needs, and write docs/figures/learning.md."""

import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import groupby
from statistics import mean, median
from typing import NamedTuple

import langrdp
from benchmarks.measure import publish
from langrdp import envs

SIZES = (30, 100, 300, 1_000, 3_000)
SEEDS = range(100, 103)
CLASSIC = ("tiger",)
GENERATED = ("random_rdp", "random_maze", "delayed_cue", "key_door", "memoryless")


class Run(NamedTuple):
    world: str
    episodes: int
    share: float  # of the optimal return
    states: int
    history_matters: bool


@cache
def make(name: str, seed: int) -> tuple[envs.World, float]:
    world = envs.make(name, seed=seed) if name in GENERATED else envs.make(name)
    return world, world.optimal_return()


def run(job: tuple[str, int, int]) -> Run:
    name, episodes, seed = job
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)
    world, optimum = make(name, seed)
    rdp = langrdp.learn(world.sample(episodes, seed=seed))
    policy = langrdp.plan(rdp, world.horizon)
    earned = world.evaluate(policy)
    loss = rdp.evidence and rdp.evidence.log_loss
    return Run(
        name,
        episodes,
        earned / optimum,
        rdp.n_states,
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

    forgetful = [run for run in runs if run.world == "memoryless"]
    return f"""\
# Generated worlds

`make learner` measures this.
Each cell has {len(SEEDS)} logs of that many episodes, under the world's own logging policy. The
last five worlds are generated, a new one for each log. The learner was developed with all of them
in view. [The paper's five worlds](paper.md#learning-curves) have their own curves, beside AALpy's.

The policy's exact return as a mean share of the optimum, and the median number of states.

{table(runs, quality)}

On the memoryless worlds it claimed that history matters in
{sum(run.history_matters for run in forgetful)} of {len(forgetful)} runs.
"""


def main() -> None:
    jobs = [(name, n, seed) for name in CLASSIC + GENERATED for n in SIZES for seed in SEEDS]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        publish("learning", page(list(pool.map(run, jobs))))


if __name__ == "__main__":
    main()
