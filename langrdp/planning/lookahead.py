"""A plan for a model with too many states to list: look ahead from each state as it comes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.model.factored.dynamics import Dynamics, Successors
from langrdp.planning.appraisal import FEW_SAMPLES, STANDARD_ERRORS, UNSEEN, Appraisal

DECISION_WORK = 2_000  # transitions that one decision may look at
SIMULATION_WORK = 4_000_000
FEWEST_EPISODES, MOST_EPISODES = 10, 1_000


@dataclass(frozen=True, eq=False)
class Lookahead:
    dynamics: Dynamics
    horizon: int

    @property
    def steady_from(self) -> int:
        return self.horizon

    def action_codes(self, states: Ints, t: int) -> Ints:
        return self._decide(self.dynamics.vectors(states), t * (t < self.horizon))[0]

    @cached_property
    def depth(self) -> int:
        """One step is exact where an action bears on nothing but its own reward."""
        if not self.dynamics.actions_matter_later:
            return 1
        return max(int(log(DECISION_WORK) / log(max(self._branching, 2))), 1)

    def simulate(self) -> Appraisal:
        """Play in the model. Its steps share their parameters, so their errors add in full."""
        work = self.horizon * self._branching**self.depth
        n = int(np.clip(SIMULATION_WORK / work, FEWEST_EPISODES, MOST_EPISODES))
        rng, (chances, vectors) = np.random.default_rng(0), self.dynamics.starts()
        vectors, going = vectors[rng.choice(len(chances), n, p=chances)], np.arange(n)
        returns, below, above, error, thin, steps, stuck = np.zeros(n), 0.0, 0.0, 0.0, 0.0, 0, 0
        least, most = self.dynamics.reward_range
        for t in range(self.horizon):
            actions, after = self._decide(vectors, t, onward=True)
            taken = np.flatnonzero(after.action == actions[after.place])
            places, firsts, which = np.unique(after.place[taken], True, True)
            chance, reward = after.probability[taken], after.reward[taken]
            mean, samples = np.bincount(which, chance * reward), after.samples[taken][firsts]
            stuck += len(going) - len(places)
            returns[np.delete(going, places)] += min(least, least * (self.horizon - t))
            returns[going[places]] += mean
            reach = UNSEEN / (samples + UNSEEN) * (1 + (self.depth > 1) * (self.horizon - t) / 2)
            below, above = (
                below + float(reach @ (mean - least)),
                above + float(reach @ (most - mean)),
            )
            error += np.sqrt(
                np.bincount(which, chance * (reward - mean[which]) ** 2) / samples
            ).sum()
            thin, steps = thin + (samples < FEW_SAMPLES).sum(), steps + len(places)
            lots = np.arange(len(places)) + rng.random(len(places))
            drawn = taken[np.minimum(np.searchsorted(np.cumsum(chance), lots), len(taken) - 1)]
            goes_on = rng.random(len(drawn)) >= after.ending[drawn]
            assert after.targets is not None
            vectors, going = after.targets[drawn[goes_on]], going[places[goes_on]]
            if not len(going):
                break
        value = float(returns.mean())
        margin = STANDARD_ERRORS * float(np.hypot(returns.std(ddof=1) / n**0.5, error / n))
        low = max(value - below / n - margin, min(least, least * self.horizon))
        high = min(value + above / n + margin, max(most, most * self.horizon))
        share = float((thin + stuck) / (steps + stuck))
        return Appraisal(value, float(low), float(high), share, stuck / n, np.empty(0))

    def _decide(self, vectors: Ints, t: int, *, onward: bool = False) -> tuple[Ints, Successors]:
        worths, after = self._worths(vectors, t, min(self.depth, self.horizon - t), onward)
        return worths.argmax(axis=1), after

    def _worths(
        self, vectors: Ints, t: int, depth: int, onward: bool = False
    ) -> tuple[Floats, Successors]:
        """By state and action: the return of so many steps, drawn towards the worst where thin."""
        after = self.dynamics.step(vectors, t, onward=onward or depth > 1)
        worst = min(self.dynamics.reward_range[0], self.dynamics.reward_range[0] * depth)
        gains = after.reward
        if depth > 1 and after.targets is not None:
            later = self._worths(after.targets, t + 1, depth - 1)[0].max(axis=1)
            gains = gains + (1 - after.ending) * np.maximum(later, worst)
        gains = gains + (worst - gains) * UNSEEN / (after.samples + UNSEEN)
        choices = after.place * self.dynamics.n_actions + after.action
        worths = np.full(len(vectors) * self.dynamics.n_actions, -np.inf)
        worths[choices] = np.bincount(choices, after.probability * gains)[choices]
        return worths.reshape(len(vectors), -1), after

    @cached_property
    def _branching(self) -> float:
        vectors = self.dynamics.starts()[1][:MOST_EPISODES]
        return len(self.dynamics.step(vectors, 0, onward=False).place) / len(vectors)
