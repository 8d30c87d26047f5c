"""Drawing a model's steps a conditional at a time, so that nothing need be listed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.model.conditional import Conditional
from langrdp.model.dynamics.expansion import is_offered
from langrdp.model.model import Model
from langrdp.model.rows import NONE, Steps
from langrdp.solving.batched import BatchedController, Draws
from langrdp.solving.mdp import EXACT
from langrdp.solving.simulation import Moves


class ModelSimulator:
    """A state is a vector of the memory's slots."""

    def __init__(self, model: Model) -> None:
        model.check_has_outcomes()
        self._model, self._memory, self._form = model, model.memory, model.form
        # By their codes: the log's, and then any other combination of columns as it is first drawn.
        self.observations = list(model.alphabet.observations)
        self._code = cache(self._coded)
        self._seen, self._new = self._form.of_observations(model.alphabet), list[tuple[int, ...]]()

    def seen(self, observations: Ints) -> Ints:
        """The rows of some observations that it drew."""
        if self._new:
            rows = self._form.blank(len(self._new))
            rows[:, self._form.observations], self._new = self._new, []
            self._seen = np.vstack([self._seen, rows])
        return self._seen[observations]

    def start(self, n: int, rng: np.random.Generator) -> Moves:
        slots = self._memory.slots_of(np.zeros(n, np.int64))
        steps = self._memory.read(slots, self._form.blank(n))
        return self._drawn(self._model.first, slots, steps, 0, rng)

    def step(
        self, states: Ints, actions: Ints, time: int, rng: np.random.Generator
    ) -> tuple[Bools, Moves]:
        model = self._model
        steps = self._memory.read(states, self._form.of_actions[np.maximum(actions, 0)])
        known = (actions >= 0) & is_offered(model, steps) & _has_entries(model.outcomes[0], steps)
        return known, self._drawn(model.outcomes, states[known], steps[known], time + 1, rng)

    def _drawn(
        self,
        chain: Sequence[Conditional],
        slots: Ints,
        steps: Steps,
        time: int,
        rng: np.random.Generator,
    ) -> Moves:
        fewest, reward = np.full(len(steps), EXACT), np.zeros(len(steps))
        for conditional in chain:
            (context, samples), entries = conditional.contexts(steps), conditional.entries
            entry = entries.distributions.draw(context, rng)
            steps = steps.filled(conditional.targets, entries.codes[entry])
            fewest, reward = np.minimum(fewest, samples), entries.reward[entry]
        ended = rng.random(len(steps)) < self._model.ending.rates(steps, time)
        seen = steps.column(self._form.observation)
        if (by_column := seen == NONE).any():
            codes = steps.rows[by_column][:, self._form.observations].tolist()
            seen[by_column] = list(map(self._code, map(tuple, codes)))
        return Moves(self._memory.advance(slots, steps.rows), seen, reward, fewest, ended)

    def _coded(self, codes: tuple[int, ...]) -> int:
        self._new.append(codes)
        self.observations.append(self._form.alphabet.schema.observations.decode(codes))
        return len(self.observations) - 1


class AsLogged(BatchedController):
    """Acts in a `ModelSimulator` as the model's log did."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def choices(self, states: Ints, memories: Ints, time: int) -> Draws:
        action, rows = self._model.action, self._model.form.blank(len(states))
        context, _ = action.contexts(self._model.memory.read(states, rows))
        return Draws(action.entries.distributions, action.entries.codes[:, 0], context)


def _has_entries(conditional: Conditional, steps: Steps) -> Bools:
    return np.asarray(np.diff(conditional.entries.bounds)[conditional.contexts(steps)[0]] > 0)
