"""A policy over a model's states, and an agent that follows it."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np

from langrdp.core.errors import ArgumentError, whole_number
from langrdp.core.labels import Label, text
from langrdp.model.policies.controller import Choices, Controller, drawn
from langrdp.model.tracker import Followed, Tracker
from langrdp.solving.mdp import INITIAL

_ITS_OWN: Any = object()


class StateController(Controller):
    """Its memory is a model's state, and a *note* of whatever else it keeps."""

    def __init__(self, rdp: Followed) -> None:
        self.rdp, self.alphabet = rdp, rdp.alphabet

    def live(self) -> StateController:
        return self

    def first_note(self, observation: Label) -> Hashable:
        return None

    def next_note(
        self, memory: Any, action: Label, observation: Label, reward: float | None
    ) -> Hashable:
        return None

    def knows(self, action: Label, observation: Label, reward: float | None) -> bool:
        """Whether its note is more than a guess after this step."""
        return True

    def among(self, memory: Any, t: int, allowed: list[Label]) -> Choices:
        """Its choices, if only these actions may be taken."""
        by_code = {self.rdp.alphabet.action_code(action): action for action in allowed}
        own = ((self.rdp.alphabet.action_code(a), p) for a, p in self.choices(memory, t))
        kept = [(by_code[code], chance) for code, chance in own if code in by_code]
        total = sum(chance for _, chance in kept)
        return [(a, p / total) for a, p in kept] or [(self.second_best(memory, t, allowed), 1.0)]

    def second_best(self, memory: Any, t: int, allowed: list[Label]) -> Label:
        return allowed[0]

    def start(self, observation: Label) -> tuple[int, Hashable]:
        return self.rdp.follow(INITIAL, None, observation)[0], self.first_note(observation)

    def step(
        self, memory: Any, action: Label, observation: Label, reward: float
    ) -> tuple[int, Hashable]:
        state = self.rdp.follow(memory[0], action, observation, reward)[0]
        return state, self.next_note(memory, action, observation, reward)


class Agent(Tracker):
    """Follows a policy through one episode at a time: `reset`, then `act` and `observe` in turn."""

    def __init__(self, controller: StateController, seed: int | None = None) -> None:
        super().__init__(controller.rdp)
        self._given, self._controller = controller, controller.live()
        # With a fixed default, an agent made for each episode would draw the same lot in them all.
        self._seed = None if seed is None else whole_number("seed", seed, least=0)
        self._rng: np.random.Generator | None = None  # until a choice is left to chance
        self._note: Hashable = None
        self._chosen: tuple[Label, ...] = ()  # in this step

    @property
    def controller(self) -> StateController:
        return self._given

    def reset(self, observation: Label = None) -> None:
        super().reset(observation)
        self._note, self._chosen = self._controller.first_note(observation), ()

    def act(self, allowed: Collection[Label] | None = None) -> Label:
        """The action to take now: of all, or the best of those that are `allowed`."""
        memory = self.started(), self._note
        if allowed is None:
            self._chosen = self._chosen or (self._draw(self._controller.choices(memory, self.t)),)
        elif isinstance(allowed, str) or not isinstance(allowed, Collection) or not len(allowed):
            raise ArgumentError(f"allowed={allowed!r} must be a list of one action or more.")
        elif len(listed := list(allowed)) > len(set(map(text, listed))):
            raise ArgumentError(
                f"allowed={allowed!r} must list distinct actions. For a mask of 0s and 1s, give "
                "numpy.flatnonzero(mask)."
            )
        else:
            self._chosen = (self._draw(self._controller.among(memory, self.t, listed)),)
        return self._chosen[0]

    def observe(
        self, observation: Label, reward: float | None = None, *, action: Label = _ITS_OWN
    ) -> None:
        """Take in what followed the agent's action, or the `action` that was taken in its place."""
        action = self.act() if action is _ITS_OWN else action
        note = self._controller.next_note((self.started(), self._note), action, observation, reward)
        self.advance(action, observation, reward)
        self.fell_back |= not self._controller.knows(action, observation, reward)
        self._note, self._chosen = note, ()

    def _draw(self, choices: Choices) -> Label:
        if len(choices) == 1:
            return choices[0][0]
        self._rng = self._rng or np.random.default_rng(self._seed)
        return drawn(choices, self._rng)
