"""A planned policy, and an agent that follows it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.display import Drawable
from langrdp.core.errors import ArgumentError, whole_number
from langrdp.core.labels import Label
from langrdp.model.rdp import INITIAL, RDP


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Drawable):
    """An action for each state and time, with what the model says that it earns."""

    rdp: RDP
    horizon: int
    value: float
    value_interval: tuple[float, float]
    thin_share: float  # of its steps, those that the log took only a few times
    warning: str | None
    traffic: Floats  # how often an episode is expected to take each of the RDP's arrows
    actions: Ints  # for state `q` at time `t`, at `base[t] + q`; -1 where the log has none
    base: Ints

    def action(self, state: int, t: int) -> Label:
        """The action in a state after `t` steps. It is always one of the log's."""
        state, t = self.rdp.checked(state), whole_number("t", t, least=0)
        if self.rdp.layers is not None:
            t = int(self.rdp.layers[state])
        elif t >= self.horizon:
            t = 0  # with no end in sight, act as if much time were left
        planned = state != INITIAL and t < len(self.base) - 1
        code = self.actions[self.base[t] + state] if planned else -1
        return self.rdp.alphabet.actions[code if code >= 0 else self._usual_actions[state]]

    def agent(self) -> Agent:
        return Agent(self)

    def __repr__(self) -> str:
        low, high = self.value_interval
        return (
            f"<Policy: return {self.value:.4g} ({low:.4g} to {high:.4g}) in {self.horizon} steps>"
        )

    @cached_property
    def _usual_actions(self) -> Ints:
        """The log's most common action in each state, or overall where it has none."""
        rdp, steps = self.rdp, slice(self.rdp.first_arrow[1], None)
        action, order = rdp.arrow_action[steps], np.argsort(rdp.arrow_tries[steps], kind="stable")
        usual = np.full(rdp.n_states, np.bincount(action, rdp.arrows.times[steps]).argmax())
        usual[rdp.arrows.source[steps][order]] = action[order]
        return usual


class Agent:
    """Follows a policy through one episode at a time: `reset`, then `act` and `observe` in turn."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.state = INITIAL
        self.t = 0
        self.fell_back = False  # whether this episode has made a move that the log never did

    def reset(self, observation: Label = None) -> None:
        self.state, logged = self.policy.rdp.follow(INITIAL, None, observation)
        self.t, self.fell_back = 0, not logged

    def act(self) -> Label:
        if self.state == INITIAL:
            raise ArgumentError(
                "The agent has no episode yet. Call agent.reset(observation) first."
            )
        return self.policy.action(self.state, self.t)

    def observe(self, observation: Label, reward: float | None = None) -> None:
        """Take in what followed the action. The automaton does not read the reward."""
        self.state, logged = self.policy.rdp.follow(self.state, self.act(), observation)
        self.t, self.fell_back = self.t + 1, self.fell_back or not logged
