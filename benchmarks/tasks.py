"""Generated tasks with a small memory on top of many columns. A seed picks one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

import langrdp
from langrdp.envs import World

THINGS = ("coffee", "desk", "plant", "mail", "key", "lab", "shelf", "printer")
WAYS = {"east": (1, 0), "north": (0, -1), "south": (0, 1), "west": (-1, 0)}
WEATHER = np.array(["sun", "rain", "fog"])
PAID = -1  # the stage after which the task pays 1 and starts afresh
SLIP, WHIM = 0.1, 0.3  # that a step stays put, and that the logged walker takes any action
FETCH = {(0, "coffee"): 1, (1, "plant"): 0, (1, "desk"): PAID}


def random_machine(n_stages: int, seed: int) -> dict[tuple[int, str], int]:
    """A chain of stages that ends in pay, with one more arc that sets the task back or ahead."""
    rng = np.random.default_rng(seed)
    things = rng.permutation(THINGS).tolist()
    arcs = {(stage, things[stage]): stage + 1 for stage in range(n_stages - 1)}
    source, target = rng.choice(n_stages, 2, replace=False).tolist()
    return arcs | {(n_stages - 1, things[n_stages - 1]): PAID, (source, things[-1]): target}


@dataclass(frozen=True)
class Office:
    """A floor that is seen in full, and a reward machine on the things that are stepped on.

    A wall with one door stands between every four columns. The log's walker heads for things at
    random.
    """

    machine: Mapping[tuple[int, str], int]
    width: int = 8
    height: int = 6
    noise: int = 2  # columns
    horizon: int = 100
    seed: int = 0

    @property
    def columns(self) -> list[str]:
        noise = ["weather", "radio", *(f"noise{i}" for i in range(2, self.noise))]
        return ["x", "y", "here", *noise[: self.noise]]

    def frame(self, n: int, seed: int = 0, first_episode: int = 0) -> pl.DataFrame:
        rng = np.random.default_rng(seed)
        cell, stage = rng.choice(self._free, n), np.zeros(n, int)
        goal, rows = rng.integers(len(THINGS), size=n), [(cell, cell * 0, cell * 0)]
        for _ in range(self.horizon):
            goal = np.where(cell == self._places[goal], rng.integers(len(THINGS), size=n), goal)
            far = self._distances[goal[:, None], self._leads[cell]] + rng.random((n, len(WAYS)))
            action = np.where(rng.random(n) < WHIM, rng.integers(len(WAYS), size=n), far.argmin(1))
            cell, stage, reward = self._step(cell, stage, action, rng)
            rows.append((cell, action, reward))
        cell, action, reward = np.transpose(rows, (1, 2, 0)).reshape(3, -1)
        episode, step = np.divmod(np.arange(len(cell)), self.horizon + 1)
        acted = {"action": pl.Series(list(WAYS)).gather(action), "reward": pl.Series(reward)}
        return pl.DataFrame({"episode": episode + first_episode, "step": step}).with_columns(
            action=pl.when(pl.col("step") > 0).then(acted["action"]),
            **{name: pl.Series(values) for name, values in self._seen(cell, rng).items()},
            reward=pl.when(pl.col("step") > 0).then(acted["reward"]),
        )

    def log(self, n: int, seed: int = 0) -> langrdp.Episodes:
        return langrdp.read_episodes(self.frame(n, seed), observation=self.columns)

    def world(self) -> World:
        """The same task, for any policy to play in. Its own logging policy is random play."""
        noises = list(product(*(labels.tolist() for labels in self._noise)))

        def arrivals(chance, cell, stage):
            seen = cell % self.width, cell // self.width, str(self._names[cell])
            state, reward = (cell, max(stage, 0)), int(stage == PAID)
            return [(chance / len(noises), state, (*seen, *noise), reward) for noise in noises]

        def step(state, action):
            cell, stage = state
            ways = (SLIP, cell), (1 - SLIP, int(self._leads[cell, list(WAYS).index(action)]))
            return [
                each for p, to in ways for each in arrivals(p, to, int(self._stages[to, stage]))
            ]

        free = self._free.tolist()
        start = [each[:3] for cell in free for each in arrivals(1 / len(free), cell, 0)]
        return World(
            name="office", actions=list(WAYS), start=start, step=step, horizon=self.horizon
        )

    @property
    def optimal_return(self) -> float:
        return float(self._best_returns[self._free, 0].mean())

    def share(self, policy: langrdp.Policy, n: int = 40) -> float:
        """Of the best return, in new episodes."""
        rng, total = np.random.default_rng(1), 0
        agents = [policy.agent() for _ in range(n)]
        cell, stage = rng.choice(self._free, n), np.zeros(n, int)
        best = self._best_returns[cell, 0].sum()
        for agent, seen in zip(agents, self._observations(cell, rng), strict=True):
            agent.reset(seen)
        for _ in range(self.horizon):
            action = np.array([list(WAYS).index(agent.act()) for agent in agents])
            cell, stage, reward = self._step(cell, stage, action, rng)
            total += reward.sum()
            for agent, seen in zip(agents, self._observations(cell, rng), strict=True):
                agent.observe(seen)
        return float(total / best)

    def _step(self, cell, stage, action, rng):
        cell = np.where(rng.random(len(cell)) < SLIP, cell, self._leads[cell, action])
        stage = self._stages[cell, stage]
        return cell, np.maximum(stage, 0), 1 * (stage == PAID)

    def _seen(self, cell, rng):
        values = [cell % self.width, cell // self.width, self._names[cell]]
        values += [rng.choice(labels, len(cell)) for labels in self._noise]
        return dict(zip(self.columns, values, strict=True))

    def _observations(self, cell, rng):
        return zip(*(values.tolist() for values in self._seen(cell, rng).values()), strict=True)

    @property
    def _noise(self):
        return (WEATHER, np.array(["on", "off"]), *[np.arange(3)] * self.noise)[: self.noise]

    @cached_property
    def _places(self):
        cells = self.width * self.height
        return np.random.default_rng(self.seed).choice(cells, len(THINGS), replace=False)

    @cached_property
    def _names(self):
        names = np.full(self.width * self.height, "floor", "U8")
        names[self._places] = THINGS
        return names

    @cached_property
    def _free(self):
        return np.flatnonzero(self._names == "floor")

    @cached_property
    def _leads(self):
        """By cell and action."""
        y, x = np.divmod(np.arange(self.width * self.height)[:, None], self.width)
        dx, dy = np.transpose(list(WAYS.values()))
        to_x, to_y = np.clip(x + dx, 0, self.width - 1), np.clip(y + dy, 0, self.height - 1)
        blocked = (to_x // 4 != x // 4) & (y != self.height // 2)
        return to_y * self.width + np.where(blocked, x, to_x)

    @cached_property
    def _distances(self):
        """By thing and cell."""
        sources = np.repeat(np.arange(len(self._leads)), len(WAYS))
        graph = coo_array((np.ones(len(sources)), (sources, self._leads.ravel()))).tocsr()
        return shortest_path(graph, unweighted=True, indices=self._places)

    @cached_property
    def _stages(self):
        """By the cell stepped on, and the stage before."""
        stages = range(1 + max(stage for stage, _ in self.machine))
        return np.array([[self.machine.get((q, name), q) for q in stages] for name in self._names])

    @cached_property
    def _best_returns(self):
        values = np.zeros(self._stages.shape)
        for _ in range(self.horizon):
            paid = self._stages == PAID
            arrival = paid + np.take_along_axis(values, np.maximum(self._stages, 0), axis=1)
            values = SLIP * arrival + (1 - SLIP) * arrival[self._leads].max(axis=1)
        return values


Rows = Sequence[tuple[int, ...]]


def _since(rows: Rows, column: int) -> Rows:
    return rows[max((t + 1 for t, row in enumerate(rows) if row[column] == 0), default=0) :]


def _count(rows: Rows, column: int, value: int = 0) -> int:
    return sum(row[column] == value for row in rows)


# The right answer, from the rows so far, two columns and a small number.
ANSWERS: dict[str, Callable[[Rows, int, int, int], int]] = {
    "a lag": lambda rows, c, d, k: rows[max(len(rows) - 1 - 3 * k, 0)][c],
    "a first value": lambda rows, c, d, k: rows[0][c],
    "a latch": lambda rows, c, d, k: next((row[c] for row in rows[::-1] if row[d] == 0), 0),
    "a threshold": lambda rows, c, d, k: int(_count(rows, c) > 2 + k),
    "a count modulo 3": lambda rows, c, d, k: _count(rows, c) % 3,
    "a count with a reset": lambda rows, c, d, k: min(_count(_since(rows, d), c), 2),
    "which count leads": lambda rows, c, d, k: int(_count(rows, c) > _count(rows, c, 1)),
    "a value by its key": lambda rows, c, d, k: next(
        (row[c] for row in rows[-2::-1] if row[d] == rows[-1][d]), 0
    ),
    "two lags together": lambda rows, c, d, k: (
        (rows[max(len(rows) - 1 - k, 0)][c] + rows[0][d]) % 3
    ),
}


@dataclass(frozen=True)
class Quiz:
    """Four columns of dice with three faces. A step pays 1 for the right answer about the past."""

    kind: str  # of `ANSWERS`, or any other for one about the latest row alone
    seed: int = 0
    horizon: int = 40
    n_columns: int = 4

    def log(self, n: int, seed: int = 0) -> langrdp.Episodes:
        rng = np.random.default_rng(seed)
        return langrdp.read_episodes([self._play(None, rng) for _ in range(n)])

    def share(self, policy: langrdp.Policy, n: int = 20) -> float:
        rng = np.random.default_rng(1)
        episodes = (self._play(policy.agent(), rng) for _ in range(n))
        return float(np.mean([step[2] for episode in episodes for step in episode[1:]]))

    def _play(self, agent, rng):
        dice = np.random.default_rng(self.seed)
        (c, d), k = dice.choice(self.n_columns, 2, replace=False), int(dice.integers(1, 4))
        answer = ANSWERS.get(self.kind, lambda rows, c, d, k: rows[-1][c])
        rows = list(map(tuple, rng.integers(3, size=(self.horizon + 1, self.n_columns)).tolist()))
        trace = [rows[0]]
        if agent:
            agent.reset(rows[0])
        for t in range(1, len(rows)):
            action = agent.act() if agent else int(rng.integers(3))
            trace.append((action, rows[t], int(action == answer(rows[:t], c, d, k))))
            if agent:
                agent.observe(rows[t])
        return trace
