"""What `plan` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from langrdp.core.display import Drawable
from langrdp.core.errors import ArgumentError, LimitError, whole_number
from langrdp.core.labels import Label
from langrdp.model.agent import Agent
from langrdp.model.policies.controller import Controller
from langrdp.model.rdp import RDP
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.plan import Plan
from langrdp.planning.plans.table import PlanTable


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Drawable):
    """An action for each state and time, with an estimate of its return.

    Attributes:
        rdp: The model that it was planned on.
        horizon: The number of steps that it was planned for, or `math.inf`.
        discount: The factor on each later step's reward.
        value: Its expected return in the model.
        value_interval: `(low, high)` for its true return.
        thin_share: The share of its steps that the log took fewer than five times.
        warning: Why not to trust it and what would help, or None.
        rival_values: Its return in each model that the log cannot rule out, by name.
    """

    rdp: RDP
    controller: Controller
    horizon: Any
    discount: float
    value: float
    value_interval: tuple[float, float]
    thin_share: float
    warning: str | None
    rival_values: dict[str, float]

    def action(self, state: int, t: int) -> Label:
        """Look up the planned action.

        Args:
            state: A state of the model, from `rdp.start` or `rdp.step`.
            t: The number of actions already taken.

        Returns:
            One of the log's actions: its most common one, where the log has none for this state.
        """
        state, t = self.rdp.checked(state), whole_number("t", t, least=0)
        return self.plan.choices(state, t)[0][0]

    def agent(self, seed: int | None = None) -> Agent:
        """Make an agent that follows this policy and tracks the state itself.

        Args:
            seed: Makes its actions repeatable, if the policy draws any at random.

        Returns:
            An agent. Call its `reset`, and then `act` and `observe` in turn.
        """
        return Agent(self.rdp, self.controller, seed)

    @property
    def table(self) -> PlanTable:
        if not isinstance(plan := self.plan, PlanTable):
            raise LimitError(
                "This needs the policy's states listed, and it has too many. Learn with "
                "max_states= (--max-states) at its default."
            )
        return plan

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
