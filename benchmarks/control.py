"""Safe plans, and exploring, on generated worlds: `python -m benchmarks.control`."""

import warnings
from collections.abc import Iterator
from itertools import count
from statistics import fmean, geometric_mean
from typing import NamedTuple

import langrdp
from benchmarks.constrained import constrained_optimum
from benchmarks.measure import publish
from benchmarks.tasks import FETCH, Office, random_machine
from langrdp import envs

SAFE, AT_LEAST = 'never([A "hazard"/R])', 0.9
RUNS = {3_000: 20, 300_000: 10}  # by the episodes of a log
ENOUGH = 0.95  # of the optimum
ROUNDS, RANDOM_ROUNDS = 6, 9  # each doubles the log


class SafeRun(NamedTuple):
    is_vouched: bool
    is_kept: bool  # its true probability reaches the bound that it states
    share: float  # of the constrained optimum


def safe_run(n: int, seed: int) -> SafeRun:
    world = envs.make("hazards", seed=seed)
    policy = langrdp.plan(langrdp.learn(world.sample(n, seed)), subject_to=SAFE, at_least=AT_LEAST)
    truth = langrdp.verify(world, SAFE, policy=policy).probability
    share = world.evaluate(policy) / constrained_optimum(world, "hazard", AT_LEAST)
    return SafeRun(policy.safety.is_met, truth >= policy.safety.lower_bound, share)


class Task(NamedTuple):
    kind: str
    name: str
    world: envs.World
    optimum: float
    first: int  # episodes of random play, which the first model is learned from

    def is_solved_by(self, rdp: langrdp.RDP) -> bool:
        return self.world.evaluate(langrdp.plan(rdp)) >= ENOUGH * self.optimum


def tasks() -> Iterator[Task]:
    for first, (width, height) in enumerate([(8, 6), (12, 9)]):
        for kind, machine in ("fetch", FETCH), ("three stages", random_machine(3, first)):
            offices = (Office(machine, width, height, noise=1, seed=seed) for seed in count(first))
            office = next(each for each in offices if each.optimal_return)  # a doorway may undo it
            name = f"{kind}, {width} × {height} cells"
            yield Task("errands", name, office.world(), office.optimal_return, 4)
    mazes = {name: envs.make(name) for name in ("cheese", "minihall")}
    for seed, (height, horizon) in enumerate([(2, 10), (2, 10), (3, 15)]):
        maze = envs.make("random_maze", height=height, horizon=horizon, seed=seed)
        mazes[f"random_maze {seed}, {height} × 3 rooms"] = maze
    for name, maze in mazes.items():
        yield Task("mazes", name, maze, maze.optimal_return(), 16)


def by_doubt(task: Task) -> int:
    """The episodes that it needs, or twice the most that were tried."""
    log, rdp = task.world.sample(task.first), None
    for seed in range(ROUNDS):
        if rdp:
            log += task.world.sample(len(log), seed, behaviour=langrdp.explore(rdp))
        if task.is_solved_by(rdp := langrdp.learn(log, start=rdp)):
            return len(log)
    return 2 * len(log)


def by_chance(task: Task, guess: int) -> int:
    """The same for random play, found by doubling or halving a guess."""
    log = task.world.sample(most := task.first * 2 ** (RANDOM_ROUNDS - 1))

    def suffices(n: int) -> bool:
        return n > most or (n >= task.first and task.is_solved_by(langrdp.learn(log[:n])))

    if suffices(n := guess):
        while suffices(n // 2):
            n //= 2
        return n
    while not suffices(n := 2 * n):
        pass
    return n


class Race(NamedTuple):
    kind: str
    name: str
    first: int
    doubt: int
    chance: int


def race(task: Task) -> Race:
    doubt = by_doubt(task)
    return Race(task.kind, task.name, task.first, doubt, by_chance(task, doubt))


def safe_row(n: int, runs: list[SafeRun]) -> str:
    vouched, kept, shares = zip(*runs, strict=True)
    earned = f"{fmean(shares):.1%} ({min(shares):.1%} to {max(shares):.1%})"
    return f"| {n:,} | {len(runs)} | {sum(vouched)} | {sum(kept)} | {earned} |"


def race_rows(races: list[Race]) -> Iterator[str]:
    def shown(n: int, first: int, rounds: int) -> str:
        return f"{n:,}" if n < first * 2**rounds else f"over {n // 2:,}"

    for kind in dict.fromkeys(each.kind for each in races):
        own = [each for each in races if each.kind == kind]
        ratios = list[float]()
        for _, name, first, doubt, chance in own:
            needs = f"{shown(doubt, first, ROUNDS)} | {shown(chance, first, RANDOM_ROUNDS)}"
            is_unsolved = doubt == first * 2**ROUNDS and chance >= doubt
            ratios += [] if is_unsolved else [doubt / chance]
            yield f"| {name} | {needs} | {'unknown' if is_unsolved else f'{ratios[-1]:.2f}'} |"
        mean = geometric_mean(ratios)
        yield f"| **{kind}, geometric mean** | | | **{mean:.2f}** |"


def page(safe: dict[int, list[SafeRun]], races: list[Race]) -> str:
    safe_rows = "\n".join(safe_row(n, runs) for n, runs in safe.items())
    rows = "\n".join(race_rows(races))
    return f"""# Safe plans, and exploring

`make control` measures this. [The how-to](../how-to/policies.md) shows the
calls.

## Safe plans

Each run draws a new `hazards` world, learns from random play in it, and plans subject to `{SAFE}`
with a probability of at least {AT_LEAST}. A plan is *vouched for* if its lower bound reaches that.
It *keeps its bound* if its exact probability in the true world is no lower than the bound that it
states. The constrained optimum comes from a linear program on the true world.

| episodes | runs | vouched for | kept its bound | share of the constrained optimum: mean (range) |
|--:|--:|--:|--:|--:|
{safe_rows}

## Exploring

The episodes until a plan's exact return first reaches {ENOUGH:.0%} of the optimum. A few
episodes of random play come first, and they count. Each round then doubles the log with `explore`,
and learns with `start=`. Random play is tried at the size that this needed, and then at twice or
half of it until the answer turns.

An errand is a floor that is seen in full, with a column of noise and a hidden task, for 100 steps.
A maze shows only the walls around the agent. Each row is one run, and its sizes are known only to a
factor of two, so go by the means. A size that is "over" counts as twice that.

| world | by exploring | by random play | ratio |
|---|--:|--:|--:|
{rows}
"""


def main() -> None:
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)
    safe = {n: [safe_run(n, seed) for seed in range(runs)] for n, runs in RUNS.items()}
    publish("plans", page(safe, list(map(race, tasks()))))


if __name__ == "__main__":
    main()
