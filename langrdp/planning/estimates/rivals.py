"""What a policy earns in the other models that its log cannot rule out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.core.errors import LimitError
from langrdp.core.labels import Label
from langrdp.model.compiled import LabelledMDP
from langrdp.model.policies.controller import Controller, UnlistableError
from langrdp.model.policies.following import batched_in, compiled_for
from langrdp.model.rdp import RDP
from langrdp.planning.audit.rollouts import Simulation
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.lookahead import Lookahead
from langrdp.planning.plans.plan import Following, Plan
from langrdp.planning.plans.regularised import Likeliest
from langrdp.planning.plans.table import PlanTable
from langrdp.solving.batched import BatchedController
from langrdp.solving.flows import flows
from langrdp.solving.simulation import returns, simulation_size


class RivalValue(NamedTuple):
    """A policy's value in one rival."""

    name: str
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
        own, *theirs = (_Totals.of(*acting_in(it, policy), horizon) for it in (rdp, *rdp.rivals))
        found = [
            own.against(it.name, each, value) for it, each in zip(rdp.rivals, theirs, strict=True)
        ]
    except LimitError:
        found = list(_simulated(rdp, policy, horizon, value))
    return sorted(found, key=lambda each: each.value)


def values_in_redirections(
    rdp: RDP,
    policy: Controller,
    horizon: Horizon,
    value: float,
    redirected: Iterable[tuple[str, LabelledMDP]],
) -> list[RivalValue]:
    """The same, in versions of the model's own MDP. The policy does not know of the change."""
    found, own = list[RivalValue](), None
    with suppress(LimitError):
        for name, mdp in redirected:
            if own is None:
                usual, controller = acting_in(rdp, policy, is_told=False)
                own = _Totals.of(usual, controller, horizon)
            found.append(own.against(name, _Totals.of(mdp, controller, horizon), value))
    return found


def acting_in(
    model: RDP, policy: Controller, columns: Collection[int] = (), *, is_told: bool = True
) -> tuple[LabelledMDP, BatchedController]:
    """The model's MDP, with these columns and those that the policy reads, and the policy in it.

    A policy that `is_told` the state of its own model need not follow it.
    """
    is_told &= isinstance(policy, Plan) and policy.rdp is model
    if isinstance(policy, PlanTable | Likeliest) and policy.fits(model) and not is_told:
        mdp = model.compile({*policy.columns, *columns})
        return mdp, Following.within(policy, mdp)
    if isinstance(policy, Likeliest) and policy.rdp.alphabet == model.alphabet:
        raise UnlistableError("it remembers too much")  # to ask it a state at a time takes minutes
    mdp = compiled_for(model, policy, columns)
    return mdp, batched_in(model if is_told else None, mdp, policy)


class _Totals(NamedTuple):
    """A policy's expected totals in one model. The arrays go by time, and are discounted."""

    earned: Floats
    stuck: Floats  # the probability of an action that the model does not know
    acting: Floats  # and of any action
    paid: Counter[tuple[Label, float]]  # how often an episode has each action and reward

    @classmethod
    def of(cls, mdp: LabelledMDP, controller: BatchedController, horizon: Horizon) -> _Totals:
        by_time, taken = np.zeros((3, simulation_size(*horizon)[1])), np.zeros(len(mdp.source))
        for time, acting, stuck, transition, mass, *_ in flows(mdp, controller, *horizon):
            if time >= 0:
                weight = horizon.discount**time
                by_time[:, time] = mass @ mdp.reward[transition], stuck, acting
                by_time[:, time] *= weight
                np.add.at(taken, transition, weight * mass)
        alphabet, paid = mdp.alphabet, Counter[tuple[Label, float]]()
        by_step = np.bincount(mdp.event, taken)[: alphabet.first_event]
        for step in np.flatnonzero(by_step).tolist():
            action, _, reward = alphabet.steps[step]
            paid[alphabet.actions[action], alphabet.rewards[reward]] += by_step[step]
        return cls(by_time[0], by_time[1], by_time[2], paid)

    def against(self, rival: str, theirs: _Totals, value: float) -> RivalValue:
        """Where the rival does not know an action, the episode goes on as the model's do."""
        later = np.cumsum(self.earned[::-1])[::-1] / np.maximum(self.acting, 1e-300)
        gap = theirs.earned.sum() + theirs.stuck @ later - self.earned.sum()
        if not self.paid and not theirs.paid:
            return RivalValue(rival, value + float(gap))
        action, reward = key = max(
            {**self.paid, **theirs.paid},
            key=lambda key: (theirs.paid[key] - self.paid[key]) * key[1] * np.sign(gap),
        )
        dispute = action, reward, self.paid[key], theirs.paid[key]
        return RivalValue(rival, value + float(gap), dispute)


def _simulated(
    rdp: RDP, policy: Controller, horizon: Horizon, value: float
) -> Iterator[RivalValue]:
    for rival in rdp.rivals:
        with suppress(LimitError):
            played = Simulation.of(rival, policy, horizon, in_full=True).played
            earned = np.where(played.stuck, value, returns(played, horizon.discount))
            yield RivalValue(rival.name, float(earned.mean()))
