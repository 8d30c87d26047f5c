"""A policy's episodes in the model, and what the model knows of each step of any episodes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import unwarned
from langrdp.model.dynamics.simulator import ModelSimulator
from langrdp.model.policies.batching import Batched, Labels
from langrdp.model.policies.controller import Controller, UnlistableError
from langrdp.model.policies.following import play, simulator
from langrdp.model.rdp import RDP
from langrdp.planning.audit.histories import Histories
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.lookahead import Lookahead
from langrdp.planning.plans.plan import Following, Plan
from langrdp.solving.batched import BatchedController
from langrdp.solving.simulation import Rollouts, roll_out, simulation_size

LONGEST = 250  # steps that are simulated for an audit. The later half stands for any after them.


def batched_for(rdp: RDP, system: ModelSimulator, policy: Controller) -> BatchedController:
    """On the codes of a simulator, which are also those of the log."""
    if isinstance(policy, Plan) and policy.rdp.alphabet == rdp.alphabet:
        return Following(policy, system.seen)
    return Batched(policy, Labels.of(rdp.alphabet)._replace(observations=system.observations))


@dataclass(frozen=True, eq=False)
class Simulation:
    rdp: RDP
    horizon: Horizon
    system: ModelSimulator
    played: Rollouts

    @classmethod
    def of(cls, rdp: RDP, policy: Controller, horizon: Horizon, *, in_full: bool) -> Simulation:
        """One that is not `in_full` only adds to a value that was listed, and gives no warnings."""
        n, steps = simulation_size(horizon.known_to(rdp), horizon.discount)
        if not in_full:
            n, steps = simulation_size(min(steps, LONGEST), 1.0)
        n = min(n, policy.affordable(steps)) if isinstance(policy, Lookahead) else n
        (system, labels), rng = simulator(rdp), np.random.default_rng(0)
        if in_full and not isinstance(policy, Plan):
            return cls(rdp, horizon, system, play(system, labels, policy, n, steps, 0))
        with unwarned():
            try:
                played = roll_out(system, batched_for(rdp, system, policy), n, steps, rng)
            except UnlistableError:
                played = play(system, labels, policy.live(), n // 10 + 1, steps, 0)
        return cls(rdp, horizon, system, played)

    @cached_property
    def histories(self) -> Histories:
        return Histories.simulated(self.rdp.form, self.system, self.played)

    @cached_property
    def weights(self) -> Floats:
        """What each step counts for in the return."""
        horizon, times = self.horizon, self.histories.time
        weights = horizon.discount**times
        if (steps := len(self.played.reward)) >= LONGEST:
            rest = horizon.weight(horizon.known_to(self.rdp)) - horizon.weight(steps)
            weights = weights + (times >= steps // 2) * rest / (steps - steps // 2)
        return np.asarray(weights / self.histories.n_episodes)

    @property
    def by_time(self) -> Floats:
        """The sums of those weights."""
        return np.asarray(np.bincount(self.histories.time, self.weights), float)

    @cached_property
    def to_come(self) -> Floats:
        """By time: the mean return from then on, of the episodes that get so far."""
        sums, later = self.played.reward.sum(axis=1), 0.0
        for time in reversed(range(len(sums))):
            sums[time] = later = sums[time] + self.horizon.discount * later
        alive: Ints = (np.arange(len(sums))[:, None] < self.played.lengths).sum(axis=1)
        return np.asarray(sums / np.maximum(alive, 1))
