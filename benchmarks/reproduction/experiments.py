"""Every measurement on the page. Each log comes from a fixed seed."""

import gc
import sys
import time
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

import langrdp
from benchmarks.measure import peak_bytes
from benchmarks.reproduction import methods
from benchmarks.reproduction.methods import METHODS, TESTS
from langrdp import envs, theory

WORLDS = ["corridor", "tmaze", "cookie", "cheese", "minihall"]
GOOD = 0.95  # of the optimal return
HAND_SET = {"episodes": 500, "threshold": 0.3}  # about what the authors' code uses


@dataclass(frozen=True)
class Scale:
    table_episodes: int
    seeds: int
    sizes: tuple[int, ...]  # of the logs on a learning curve
    slow_limit: int  # `learn` and AALpy get no larger log there
    lengths: tuple[int, ...]  # of the T-maze
    tmaze_episodes: int
    prefix_episodes: tuple[int, ...]

    def sizes_for(self, method: str) -> list[int]:
        return [size for size in self.sizes if method in TESTS or size <= self.slow_limit]


FULL = Scale(
    table_episodes=100_000,
    seeds=3,
    sizes=(30, 100, 300, 1_000, 3_000, 10_000, 30_000, 100_000, 300_000),
    slow_limit=10_000,
    lengths=(2, 3, 5, 10, 20, 100),
    tmaze_episodes=1_000,
    prefix_episodes=(1_000, 12_000, 130_000),
)
QUICK = Scale(
    table_episodes=1_000,
    seeds=2,
    sizes=(30, 300, 3_000),
    slow_limit=300,
    lengths=(2, 3, 5, 20),
    tmaze_episodes=1_000,
    prefix_episodes=(1_000, 12_000),
)


class Exact(NamedTuple):
    horizon: int
    optimum: float
    states: int
    prefix_mu0: float
    language_mu0: float
    rarest_candidate: float
    promise: float  # Theorem 2's probability, at our δ


class Cell(NamedTuple):
    states: int
    earned: float
    seconds: float
    peak: int | None = None  # bytes


@dataclass(frozen=True)
class Results:
    scale: Scale
    exact: dict[str, Exact]
    table: dict[str, dict[str, Cell]]  # [world][method]
    hand_set: dict[str, dict[str, Cell]]
    curves: dict[
        str, dict[str, dict[int, list[float]]]
    ]  # and [size]: each seed's share of the best
    tmaze_exact: dict[int, Exact]  # [length]
    tmaze: dict[str, dict[int, Cell]]  # [method][length]
    tmaze_needs: dict[str, dict[int, int]]  # up to the last length that the method solves
    memory: dict[int, dict[str, int]]  # [distinct prefixes][test]


def run(scale: Scale) -> Results:
    worlds = {name: envs.make(name) for name in WORLDS}
    mazes = {length: envs.make("tmaze", length=length) for length in scale.lengths}
    for method in METHODS:  # so that no timed run compiles a kernel or imports a module
        methods.run(method, worlds["cheese"], worlds["cheese"].sample(3_000))
    gc.freeze()  # or every timed run would first scan all the modules for garbage
    parts = {
        "exact": lambda: {name: exact(world) for name, world in worlds.items()},
        "table": lambda: {name: table_row(world, scale) for name, world in worlds.items()},
        "hand_set": lambda: {name: hand_set_row(world) for name, world in worlds.items()},
        "curves": lambda: {name: curves(world, scale) for name, world in worlds.items()},
        "tmaze_exact": lambda: {length: exact(maze) for length, maze in mazes.items()},
        "tmaze": lambda: {method: tmaze_costs(method, mazes, scale) for method in METHODS},
        "tmaze_needs": lambda: {method: tmaze_needs(method, mazes, scale) for method in METHODS},
        "memory": lambda: dict(map(prefix_memory, scale.prefix_episodes)),
    }
    found = {}
    for name, measure in parts.items():
        start = time.perf_counter()
        found[name] = measure()
        print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
    gc.unfreeze()
    return Results(scale, **found)


def exact(world: envs.World) -> Exact:
    minimal = theory.minimal_rdp(world)
    aoq = len(minimal.alphabet.actions) * len(minimal.alphabet.observations) * minimal.n_states
    return Exact(
        world.horizon,
        world.optimal_return(),
        minimal.n_states,
        theory.distinguishability(world),
        theory.distinguishability(world, "X(3, 1)"),
        minimal.rarest_candidate,
        1 - 2 * aoq * methods.DELTA,
    )


def table_row(world: envs.World, scale: Scale) -> dict[str, Cell]:
    episodes, row = world.sample(scale.table_episodes), {}
    for method in [*TESTS, "AALpy"]:
        found = methods.run(method, world, episodes, repeats=3)
        row[method] = Cell(found.states, found.earned, found.seconds, peak_bytes(found.again))
    return row


def hand_set_row(world: envs.World) -> dict[str, Cell]:
    episodes, row = world.sample(HAND_SET["episodes"]), {}
    for name, kind in TESTS.items():
        test = kind(threshold=HAND_SET["threshold"])
        found = methods.run_ours(partial(langrdp.adact_h, episodes, test=test), world)
        row[name] = Cell(found.states, found.earned, found.seconds)
    return row


def curves(world: envs.World, scale: Scale) -> dict[str, dict[int, list[float]]]:
    shares = {method: {size: [] for size in scale.sizes_for(method)} for method in METHODS}
    optimum = world.optimal_return()
    for size in scale.sizes:
        for seed in range(scale.seeds):
            episodes = world.sample(size, seed)
            for method, curve in shares.items():
                if size in curve:
                    curve[size].append(methods.run(method, world, episodes).earned / optimum)
    return shares


def tmaze_costs(method: str, mazes: dict[int, envs.World], scale: Scale) -> dict[int, Cell]:
    cells = {}
    for length, maze in mazes.items():
        episodes = maze.sample(scale.tmaze_episodes)
        found = methods.run(method, maze, episodes, repeats=3 if method in TESTS else 1)
        cells[length] = Cell(found.states, found.earned, found.seconds)
    return cells


def tmaze_needs(method: str, mazes: dict[int, envs.World], scale: Scale) -> dict[int, int]:
    """The smallest log on which every seed gives a good policy. A failure ends the series."""

    def is_enough(maze: envs.World, size: int) -> bool:
        logs = (maze.sample(size, seed) for seed in range(scale.seeds))
        good = GOOD * maze.optimal_return()
        return all(methods.run(method, maze, log).earned >= good for log in logs)

    needs = {}
    for length, maze in mazes.items():
        enough = next((size for size in scale.sizes_for(method) if is_enough(maze, size)), None)
        if enough is None:
            break
        needs[length] = enough
    return needs


def prefix_memory(n: int) -> tuple[int, dict[str, int]]:
    """How many distinct prefixes a log of noise has, and each test's peak memory on it."""
    episodes = envs.make("memoryless", actions=4, observations=4, horizon=12).sample(n)
    tests = {name: TESTS[name](delta=methods.DELTA) for name in ("prefix", "sketch")}
    learners = {name: partial(langrdp.adact_h, episodes, test=test) for name, test in tests.items()}
    return distinct_prefixes(episodes), {name: peak_bytes(call) for name, call in learners.items()}


def distinct_prefixes(episodes: langrdp.Episodes) -> int:
    """How many nodes the tree of these episodes has, if they are all of one length."""
    nodes, total = episodes.first.astype(np.int64), 0
    for steps in episodes.steps.reshape(len(episodes), -1).T:
        distinct, nodes = np.unique(
            nodes * len(episodes.alphabet.steps) + steps, return_inverse=True
        )
        total += len(distinct)
    return total
