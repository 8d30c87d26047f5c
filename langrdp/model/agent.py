"""An agent, which plays a controller through one episode at a time."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from functools import cached_property
from typing import Any

import numpy as np

from langrdp.core.errors import ArgumentError, whole_number
from langrdp.core.labels import Label, text
from langrdp.model.policies.controller import Controller, drawn
from langrdp.model.tracker import Followed, Tracker

_ITS_OWN: Any = object()


class Agent(Tracker):
    """Follows a policy through an episode: `reset`, then `act` and `observe` in turn.

    Attributes:
        t: The number of steps taken in this episode.
        state: The model's state, if it was given a model.
        fell_back: Whether this episode has made a move that the model's log never did.
    """

    def __init__(
        self, rdp: Followed | None, controller: Controller, seed: int | None = None
    ) -> None:
        super().__init__(rdp)
        self.controller, self._live, self._is_reset = controller, controller.live(), False
        # With a fixed default, agents made for one episode each would all draw the same actions.
        self._seed = None if seed is None else whole_number("seed", seed, least=0)
        self._memory: Hashable = None
        self._chosen: tuple[Label, ...] = ()  # in this step

    def reset(self, observation: Label = None) -> None:
        """Begin an episode at its first observation."""
        self._memory, self._chosen = self._live.start(observation), ()
        self._is_reset = True
        super().reset(observation)

    def act(self, allowed: Collection[Label] | None = None) -> Label:
        """The action to take now: of all, or the best of those that are `allowed`."""
        self._check_reset()
        if allowed is not None:
            choices = self._live.choices_among(self._memory, self.t, _checked(allowed))
        elif self._chosen:
            return self._chosen[0]
        else:
            choices = self._live.choices(self._memory, self.t)
        self._chosen = (choices[0][0] if len(choices) == 1 else drawn(choices, self._rng),)
        return self._chosen[0]

    def observe(
        self, observation: Label, reward: float | None = None, *, action: Label = _ITS_OWN
    ) -> None:
        """Take in what followed the agent's action, or the `action` that was taken in its place."""
        self._check_reset()
        action = self.act() if action is _ITS_OWN else action
        self._memory, self._chosen = self._live.step(self._memory, action, observation, reward), ()
        self.advance(action, observation, reward)
        self.fell_back |= not self._live.knows(action, observation, reward)

    def _check_reset(self) -> None:
        if not self._is_reset:
            raise ArgumentError(
                "The agent has no episode yet. Call agent.reset(observation) first."
            )

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self._seed)


def _checked(allowed: Collection[Label]) -> list[Label]:
    if isinstance(allowed, str) or not isinstance(allowed, Collection) or not len(allowed):
        raise ArgumentError(f"allowed={allowed!r} must be a list of one action or more.")
    if len(allowed) > len(set(map(text, allowed))):
        raise ArgumentError(
            f"allowed={allowed!r} must list distinct actions. For a mask of 0s and 1s, give "
            "numpy.flatnonzero(mask)."
        )
    return list(allowed)
