"""What a policy earns in the other models that its log cannot rule out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.core.errors import LimitError
from langrdp.core.labels import Label
from langrdp.model.compiled import LabelledMDP
from langrdp.model.policies.controller import Controller
from langrdp.model.policies.following import batched_in, compiled_for, simulate
from langrdp.model.rdp import RDP
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.lookahead import Lookahead
from langrdp.planning.plans.table import PlanTable
from langrdp.planning.rivals.cross_model import CrossModelPlan
from langrdp.solving.batched import BatchedController
from langrdp.solving.flows import flows
from langrdp.solving.simulation import returns, simulation_size


class RivalValue(NamedTuple):
    """A policy's value in one rival."""

    rival: RDP
    value: float
    # The action and reward that make up most of the difference from the model's own value, and
    # how often an episode has them, in the model and in the rival.
    dispute: tuple[Label, float, float, float] | None = None


def values_in_rivals(
    rdp: RDP, policy: Controller, horizon: Horizon, value: float
) -> list[RivalValue]:
    """The policy's value in each rival, the lowest first. `value` is the model's own."""
    if not rdp.rivals or isinstance(policy, Lookahead):
        return []  # to look ahead from every state that a rival reaches would take too long
    try:
        own = _Totals.of(rdp, policy, horizon)
        found = [
            own.against(rival, _Totals.of(rival, policy, horizon), value) for rival in rdp.rivals
        ]
    except LimitError:
        found = list(_simulated(rdp, policy, horizon, value))
    return sorted(found, key=lambda each: each.value)


def acting_in(
    model: RDP, policy: Controller, columns: Collection[int] = ()
) -> tuple[LabelledMDP, BatchedController]:
    """The model's MDP, with these columns and those that the policy reads, and the policy in it."""
    if isinstance(policy, PlanTable) and policy.rdp is not model:
        is_akin = policy.rdp.alphabet == model.alphabet and policy.rdp.n_states < 2**31
        if is_akin:
            return (plan := CrossModelPlan(policy, model, columns)).mdp, plan
    return (mdp := compiled_for(model, policy, columns)), batched_in(model, mdp, policy)


class _Totals(NamedTuple):
    """A policy's expected totals in one model. The arrays go by time, and are discounted."""

    earned: Floats
    stuck: Floats  # the probability of an action that the model does not know
    acting: Floats  # and of any action
    paid: Counter[tuple[int, float]]  # how often an episode has each action and reward

    @classmethod
    def of(cls, model: RDP, policy: Controller, horizon: Horizon) -> _Totals:
        mdp, controller = acting_in(model, policy)
        by_time, taken = np.zeros((3, simulation_size(*horizon)[1])), np.zeros(len(mdp.source))
        for time, acting, stuck, transition, mass, *_ in flows(mdp, controller, *horizon):
            if time >= 0:
                weight = horizon.discount**time
                by_time[:, time] = mass @ mdp.reward[transition], stuck, acting
                by_time[:, time] *= weight
                np.add.at(taken, transition, weight * mass)
        alphabet, paid = mdp.alphabet, Counter[tuple[int, float]]()
        by_step = np.bincount(mdp.event, taken)[: alphabet.first_event]
        for step in np.flatnonzero(by_step).tolist():
            action, _, reward = alphabet.steps[step]
            paid[action, alphabet.rewards[reward]] += by_step[step]
        return cls(by_time[0], by_time[1], by_time[2], paid)

    def against(self, rival: RDP, theirs: _Totals, value: float) -> RivalValue:
        """Where the rival does not know an action, the episode goes on as the model's do."""
        later = np.cumsum(self.earned[::-1])[::-1] / np.maximum(self.acting, 1e-300)
        gap = theirs.earned.sum() + theirs.stuck @ later - self.earned.sum()
        if not self.paid and not theirs.paid:
            return RivalValue(rival, value + float(gap))
        action, reward = key = max(
            sorted({*self.paid, *theirs.paid}),
            key=lambda key: (theirs.paid[key] - self.paid[key]) * key[1] * np.sign(gap),
        )
        dispute = rival.alphabet.actions[action], reward, self.paid[key], theirs.paid[key]
        return RivalValue(rival, value + float(gap), dispute)


def _simulated(
    rdp: RDP, policy: Controller, horizon: Horizon, value: float
) -> Iterator[RivalValue]:
    for rival in rdp.rivals:
        with suppress(LimitError):
            played = simulate(rival, policy, *simulation_size(*horizon))[1]
            earned = np.where(played.stuck, value, returns(played, horizon.discount))
            yield RivalValue(rival, float(earned.mean()))
