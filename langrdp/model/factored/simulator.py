"""Drawing a forest's steps a column at a time, so that nothing need be listed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.labels import Label
from langrdp.model.factored.dynamics import Dynamics
from langrdp.model.factored.trees import CountedTree
from langrdp.solving.distributions import Distributions
from langrdp.solving.simulation import Moves


class ForestSimulator:
    """A state is a row of the memory's slots."""

    def __init__(self, dynamics: Dynamics) -> None:
        self._forest, self._endings = dynamics.whole, dynamics.endings
        self._memory, self._form = self._forest.memory, self._forest.memory.form
        self.observations: list[Label] = []  # by their codes, in the order of their first draws
        self._code, self._lotteries = cache(self._coded), cache(_lotteries)

    def start(self, n: int, rng: np.random.Generator) -> Moves:
        rows, slots = self._form.blank(n), self._memory.slots_of(np.zeros(n, np.int64))
        readings = np.zeros((len(self._memory.terms) + 1, n), np.int32)
        samples, _ = self._draw(self._forest.starts, rows, readings, rng)
        ending = self._endings.chance(np.full(n, -1), 0)
        return self._moves(slots, rows, np.zeros(n), samples, rng.random(n) < ending)

    def step(
        self, states: Ints, actions: Ints, time: int, rng: np.random.Generator
    ) -> tuple[Bools, Moves]:
        forest, rows = self._forest, self._form.of_actions[np.maximum(actions, 0)]
        readings = self._memory.read(states, rows)
        known = (actions >= 0) & forest.offers(rows, readings)
        rows, readings = rows[known], readings[:, known]
        samples, entry = self._draw(forest.steps, rows, readings, rng)
        ending = self._endings.chance(forest.leaves(forest.ending, rows, readings), time + 1)
        ended = rng.random(len(rows)) < ending
        return known, self._moves(states[known], rows, forest.rewards[entry], samples, ended)

    def _draw(
        self, trees: Sequence[CountedTree], rows: Ints, readings: Ints, rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        """Fill in the rows. Give the fewest samples of any tree, and the last one's entries."""
        samples: Ints = np.full(len(rows), 2**53)
        entry: Ints = np.zeros(len(rows), np.int64)
        for counted in trees:
            leaf = self._forest.leaves(counted, rows, readings)
            entry = self._lotteries(counted).draw(counted.informed[leaf], rng)
            rows[:, counted.tree.column] = counted.outcomes.columns[entry]
            samples = np.minimum(samples, counted.samples[leaf])
        return samples, entry

    def _moves(self, slots: Ints, rows: Ints, reward: Floats, samples: Ints, ended: Bools) -> Moves:
        seen = map(tuple, rows[:, self._form.observations].tolist())
        observation = np.array(list(map(self._code, seen)), np.int64)
        return Moves(self._memory.advance(slots, rows), observation, reward, samples, ended)

    def _coded(self, codes: tuple[int, ...]) -> int:
        self.observations.append(self._form.alphabet.schema.observations.decode(codes))
        return len(self.observations) - 1


def _lotteries(counted: CountedTree) -> Distributions:
    bounds, _, counts = counted.outcomes
    return Distributions(counts / np.repeat(counted.samples, np.diff(bounds)), bounds)
