"""How surprising each step of an episode is, as it happens."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from numbers import Real
from typing import NamedTuple, Protocol

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label
from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.parts import LOSS_UNIT, Predictor, Replay, Resumed
from langrdp.model.tracker import Followed, Tracker

NEW_STEPS, KNOWN_TRIALS = 32, 2**16  # that are kept, so that they need not be worked out again


class Annotation(NamedTuple):
    state: int  # in which the step was taken; of a mixture, in the kind that is now likeliest
    probability: float
    surprise: float  # in nats: minus the logarithm of that


class Watched(Followed, Protocol):
    @property
    def predictor(self) -> Predictor: ...


class Monitor:
    """A step's probability is that of the episode's going on, and then of its outcome.

    The first step's includes the first observation, and the last one's any ending.
    """

    def __init__(self, models: Sequence[Watched], weights: Sequence[float]) -> None:
        self._kinds, self._prior = list(map(_Kind, models)), np.log(weights)
        self._logs: Floats | None = None  # of each kind, with all that it has reported so far
        self.surprise = 0.0  # of the episode so far

    @property
    def state(self) -> int:
        return self._kinds[0 if self._logs is None else self._logs.argmax()].state

    def reset(self, observation: Label = None) -> None:
        """Begin an episode."""
        for kind in self._kinds:
            kind.reset(observation)
        self._logs, self.surprise = self._prior, 0.0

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


class _Kind(Tracker):
    """One model's losses. It asks the replayer that scores whole logs, so that the two agree."""

    def __init__(self, model: Watched) -> None:
        super().__init__(model)
        self.alphabet, self._predictor = model.alphabet, model.predictor
        self._codes = {triple: code for code, triple in enumerate(self.alphabet.steps)}
        self._own = model.predictor.replayer(self.alphabet)
        self._other = lru_cache(NEW_STEPS)(model.predictor.replayer)
        self._known = lru_cache(KNOWN_TRIALS)(self._trial)
        self.going_on = self.ending = 0  # what either will cost, with all that is not yet reported

    def reset(self, observation: Label = None) -> None:
        super().reset(observation)
        own = self.alphabet
        if (code := own.observation_code(observation)) is None:
            only = self._alphabet_of(own.actions[0], observation, own.rewards[0])
            first, *fates = _losses(self._other(only), only, only.first_event)
        else:
            first, *fates = self._known(own.first_event + code, 0, 0)
        self.going_on, self.ending = (first + fate for fate in fates)

    def take(self, action: Label, observation: Label, reward: float) -> int:
        own = self.alphabet
        triple = own.action_code(action), own.observation_code(observation), own.reward_code(reward)
        if (code := self._codes.get(triple)) is None:  # type: ignore[arg-type]
            only = self._alphabet_of(action, observation, reward)
            outcome, *fates = _losses(self._other(only), only, 0, self.state, self.t)
        else:
            outcome, *fates = self._known(code, self.state, self.t)
        self.advance(action, observation, reward)
        loss, (self.going_on, self.ending) = self.going_on + outcome, fates
        return loss

    def _trial(self, event: int, state: int, time: int) -> tuple[int, int, int]:
        return _losses(self._own, self.alphabet, event, state, time)

    def _alphabet_of(self, action: Label, observation: Label, reward: float) -> Alphabet:
        acted, seen = self.alphabet.schema
        return Alphabet(
            (acted.aligned(action),), (seen.aligned(observation),), (reward,), ((0, 0, 0),)
        )


def _losses(
    replayer: Callable[[Stream], Replay],
    alphabet: Alphabet,
    event: int,
    state: int = 0,
    time: int = 0,
) -> tuple[int, int, int]:
    """Of an event, and then of the episode's going on, and of its ending."""
    opening = [event] if event >= alphabet.first_event else [alphabet.first_event, event]
    events = np.array([*opening, alphabet.end_event, *opening, 0, alphabet.cut_event], np.int32)
    at, second = len(opening) - 1, len(opening) + 1
    stream = Stream(events, np.array([0, second, len(events)]), events[:0])
    replay = replayer(Resumed.of(stream, state, time) if at else stream)
    ending, going_on = replay.ending_loss[[at, second + at]].tolist()
    return int(replay.outcome_loss[at]), going_on, ending
