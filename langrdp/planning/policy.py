"""What `plan` returns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from langrdp.core.arrays import Floats
from langrdp.core.display import Drawable
from langrdp.core.errors import ArgumentError, whole_number
from langrdp.core.labels import Label
from langrdp.model.agent import Agent
from langrdp.model.compiled import LabelledMDP
from langrdp.model.plan_record import Claim
from langrdp.model.policies.controller import Controller
from langrdp.model.rdp import RDP
from langrdp.planning.estimates.assessment import assess
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.lookahead import Lookahead
from langrdp.planning.plans.plan import Plan
from langrdp.planning.plans.regularised import Likeliest
from langrdp.planning.plans.table import PlanTable
from langrdp.planning.usual import UsualActions


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Claim, Drawable):
    """An action for each state and time, with an estimate of its return.

    Attributes:
        rdp: The model that it was planned on.
        horizon: The number of steps that it was planned for, or `math.inf`.
        discount: The factor on each later step's reward.
        value: Its expected return in the model.
        value_interval: `(low, high)` for its true return.
        gain_interval: `(low, high)` for its true return less the logging policy's. None if the
            model is exact, and so has no log.
        thin_share: The share of its steps that the log took fewer than five times.
        warning: Why not to trust it and what would help, or None.
        rival_values: Its return in each model that the log cannot rule out, by name.
    """

    rdp: RDP
    controller: Controller
    horizon: Any
    discount: float

    def action(self, state: int, t: int) -> Label:
        """Look up the planned action.

        Args:
            state: A state of the model, from `rdp.start` or `rdp.step`.
            t: The number of actions already taken.

        Returns:
            One of the log's actions: its most common one, where the log has none for this state.

        Raises:
            ArgumentError: If the action there goes by more than the model's state, as that of a
                plan which keeps near the logging policy may. Its `agent` tracks all that it needs.
        """
        state, t = self.rdp.checked(state), whole_number("t", t, least=0)
        if not isinstance(self.plan, Likeliest):
            return self.plan.choices(state, t)[0][0]
        if len(codes := self._usual.actions(state, t)) > 1:
            raise ArgumentError(
                f"In state {state} this policy's action also goes by what the logging policy "
                "remembers, or is drawn as that draws it. Follow it with policy.agent()."
            )
        return self.rdp.alphabet.actions[codes[0]]

    def agent(self, seed: int | None = None) -> Agent:
        """Make an agent that follows this policy and tracks the state itself.

        Args:
            seed: Makes its actions repeatable, if the policy draws any at random.

        Returns:
            An agent. Call its `reset`, and then `act` and `observe` in turn.
        """
        return Agent(self.rdp, self.controller, seed)

    @cached_property
    def traffic(self) -> tuple[LabelledMDP, Floats] | None:
        """An MDP, and how often an episode takes each of its transitions, if those are listed."""
        if isinstance(plan := self.controller, PlanTable):
            return plan.mdp, plan.traffic
        if isinstance(plan, Lookahead):
            return None
        estimate = assess(self.rdp, plan, Horizon(self.horizon, self.discount)).estimate
        return (estimate.mdp, estimate.traffic) if estimate.mdp else None

    @cached_property
    def _usual(self) -> UsualActions:
        return UsualActions.of(self.rdp, self.plan, Horizon(self.horizon, self.discount))

    @property
    def plan(self) -> Plan:
        if not isinstance(self.controller, Plan):
            raise ArgumentError(
                "This policy also remembers how far its property has got, and may draw an action "
                "at random, so a state has no one action. Follow it with policy.agent()."
            )
        return self.controller

    def __repr__(self) -> str:
        low, high = self.value_interval
        horizon = Horizon(self.horizon, self.discount)
        return f"<Policy: return {self.value:.4g} ({low:.4g} to {high:.4g}) {horizon}>"
