"""A planned policy, and an agent that follows it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.display import Drawable
from langrdp.core.errors import whole_number
from langrdp.core.labels import Label
from langrdp.model.rdp import RDP
from langrdp.model.tracker import Tracker
from langrdp.solving.mdp import INITIAL


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Drawable):
    """An action for each state and time, with what the model says that it earns."""

    rdp: RDP
    horizon: int
    value: float
    value_interval: tuple[float, float]
    thin_share: float  # of its steps, those that the log took only a few times
    warning: str | None
    traffic: Floats  # how often an episode is expected to take each of the RDP's transitions
    actions: Ints  # for state `q` at time `t`, at `base[t] + q`; -1 where the log has none
    base: Ints

    def action(self, state: int, t: int) -> Label:
        """The action in a state after `t` steps. It is always one of the log's."""
        state, t = self.rdp.checked(state), whole_number("t", t, least=0)
        return self.rdp.alphabet.actions[self.action_codes(np.array([state]), t)[0]]

    def action_codes(self, states: Ints, t: int) -> Ints:
        layers = self.rdp.memory.layers
        # Past the horizon, with no end in sight, act as if much time were left.
        times = np.full(len(states), t * (t < self.horizon)) if layers is None else layers[states]
        planned = (states != INITIAL) & (times < len(self.base) - 1)
        codes = self.actions[(self.base[times * planned] + states) * planned]
        return np.where(planned & (codes >= 0), codes, self._usual_actions[states])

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
        rdp, steps = self.rdp, self.rdp.mdp.source != INITIAL
        action, order = rdp.mdp.action[steps], np.argsort(rdp.mdp.samples[steps], kind="stable")
        usual = np.full(rdp.n_states, np.bincount(action, rdp.mdp.count[steps]).argmax())
        usual[rdp.mdp.source[steps][order]] = action[order]
        return usual


class Agent(Tracker):
    """Follows a policy through one episode at a time: `reset`, then `act` and `observe` in turn."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy.rdp)
        self.policy = policy

    def act(self) -> Label:
        return self.policy.action(self.started(), self.t)

    def observe(self, observation: Label, reward: float | None = None) -> None:
        """Take in what followed the action. The automaton does not read the reward."""
        self.advance(self.act(), observation)
