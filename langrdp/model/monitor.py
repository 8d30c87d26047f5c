"""How surprising each step of an episode is, as it happens."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from numbers import Real
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label
from langrdp.counting.stream import ENDS, GOES_ON
from langrdp.model.model import Model
from langrdp.model.oddness import Oddness
from langrdp.model.replay import LOSS_UNIT
from langrdp.solving.mdp import INITIAL

KNOWN_STEPS = 2**16  # that are kept, so that they need not be worked out again


class Annotation(NamedTuple):
    state: int  # in which the step was taken; of a mixture, in the kind that is now likeliest
    probability: float
    surprise: float  # in nats: minus the logarithm of that


class Monitor:
    """A step's probability is that of the episode's going on, and then of its outcome.

    The first step's includes the first observation, and the last one's any ending.
    """

    def __init__(self, models: Sequence[Model], weights: Sequence[float], normal: Oddness) -> None:
        self._normal, self._steps, self._latest = normal, 0, 0.0  # that step's surprise
        self._peak, self.oddest_step = 0.0, 0  # counted from 1, or 0 before any
        self._kinds, self._prior = list(map(_Kind, models)), np.log(weights)
        self._logs: Floats | None = None  # of each kind, with all that it has reported so far
        self.surprise = 0.0  # of the episode so far

    @property
    def state(self) -> int:
        return self._kinds[0 if self._logs is None else self._logs.argmax()].state

    @property
    def p_value(self) -> float:
        """How odd the episode is so far, as `score(...).p_values` has it."""
        return float(self._normal.p_values(np.array([self._peak]), np.array([self._steps]))[0])

    def reset(self, observation: Label = None) -> None:
        """Begin an episode."""
        for kind in self._kinds:
            kind.reset(observation)
        self._logs, self.surprise = self._prior, 0.0
        self._steps, self._latest, self._peak, self.oddest_step = 0, 0.0, 0.0, 0

    def step(
        self,
        action: Label,
        observation: Label,
        reward: float | None = None,
        *,
        ended: bool = False,
    ) -> Annotation:
        """Take in a step, which `ended` the episode or not. A model with one action takes None."""
        self._check_begun()
        own, states = self._kinds[0].alphabet, [kind.state for kind in self._kinds]
        if reward is None and len(own.rewards) > 1:
            raise ArgumentError("This model's log has rewards. Give the step's too, as reward=.")
        reward = own.rewards[0] if reward is None else checked_reward(reward)
        action = own.actions[0] if action is None and len(own.actions) == 1 else action
        losses = [kind.take(action, observation, reward) for kind in self._kinds]
        if ended:
            losses = [loss + kind.ending for loss, kind in zip(losses, self._kinds, strict=True)]
        self._steps, self._latest = self._steps + 1, 0.0
        return self._report(states, losses, ended)

    def end(self) -> Annotation:
        """Take in an ending that was not known at the last step, or that came before any."""
        self._check_begun()
        states, losses = zip(*((kind.state, kind.ending) for kind in self._kinds), strict=True)
        return self._report(states, losses, True)

    def _report(self, states: Sequence[int], losses: Sequence[int], ended: bool) -> Annotation:
        logs = self._check_begun() - LOSS_UNIT * np.array(losses)
        total = -float(np.logaddexp.reduce(logs))
        surprise, self.surprise = max(total - self.surprise, 0.0), total
        self._logs = None if ended else logs
        self._latest += surprise  # an ending joins its step
        if self._latest > self._peak or not self.oddest_step:
            self._peak, self.oddest_step = self._latest, self._steps
        return Annotation(states[logs.argmax()], float(probability_of(surprise)), surprise)

    def _check_begun(self) -> Floats:
        if self._logs is None:
            raise ArgumentError(
                "The monitor has no episode. Call monitor.reset(observation) first."
            )
        return self._logs


def probability_of(surprise: Floats | float) -> Floats:
    """Never 0, however many columns are surprising at once."""
    return np.asarray(np.maximum(np.exp(-surprise), np.finfo(float).tiny))


def checked_reward(reward: object) -> float:
    if not (isinstance(reward, Real | np.bool_) and math.isfinite(float(reward))):
        raise ArgumentError(f"reward={reward!r} must be a finite number.")
    return float(reward)


class _Kind:
    """One model's losses. It asks the replayer that scores whole logs, so that the two agree."""

    def __init__(self, model: Model) -> None:
        self.alphabet, self._memory = model.alphabet, model.memory
        self._replayer = model.replayer(self.alphabet)
        self._losses = lru_cache(KNOWN_STEPS)(self._worked_out)
        self.state, self._time = INITIAL, 0
        self.going_on = self.ending = 0  # what either will cost, with all that is not yet reported

    def reset(self, observation: Label) -> None:
        row = self._memory.form.of_start(observation)
        first, *fates = self._losses(INITIAL, 0, row.tobytes())
        self.going_on, self.ending = (first + fate for fate in fates)
        self.state, self._time = self._memory.follow(INITIAL, None, observation)[0], 0

    def take(self, action: Label, observation: Label, reward: float) -> int:
        row, self._time = self._memory.form.of_step(action, observation, reward), self._time + 1
        outcome, *fates = self._losses(self.state, self._time, row.tobytes())
        self.state = self._memory.follow(self.state, action, observation, reward)[0]
        loss, (self.going_on, self.ending) = self.going_on + outcome, fates
        return loss

    def _worked_out(self, state: int, time: int, row: bytes) -> tuple[int, int, int]:
        """The losses of a step, and then of the episode's going on, and of its ending."""
        rows = np.tile(np.frombuffer(row, np.int32), (2, 1))
        steps = self._memory.read(self._memory.slots_of([state] * 2), rows)
        replay = self._replayer.of_steps(steps, np.full(2, time), np.array([GOES_ON, ENDS]))
        going_on, ending = replay.ending_loss.tolist()
        return int(replay.outcome_loss[0]), going_on, ending
