"""A policy's interval and warning, allowing for luck and for the models that rival its own."""

from typing import NamedTuple

from langrdp.model.policies.controller import Controller
from langrdp.model.rdp import RDP
from langrdp.planning.appraisal import Appraisal
from langrdp.planning.horizon import Horizon
from langrdp.planning.luck import luck
from langrdp.planning.policy import PlanController, PlanTable
from langrdp.planning.rivals import opinions
from langrdp.planning.warnings import warning_of


class Trust(NamedTuple):
    interval: tuple[float, float]
    warning: str | None
    rival_values: dict[str, float]


def trust(rdp: RDP, policy: Controller, horizon: Horizon, own: Appraisal) -> Trust:
    """For any policy, given what the model alone makes of it."""
    found = opinions(rdp, policy, horizon, own.value)
    own = own._replace(
        low=max(own.low - luck_of(rdp, policy, horizon), min(own.possible[0], own.low))
    )
    # A rival's value is about as noisy as the model's.
    low = min([own.low, *(max(each.value - own.margin, own.possible[0]) for each in found)])
    high = max([own.high, *(min(each.value + own.margin, own.possible[1]) for each in found)])
    values = {each.rival.name: each.value for each in found}
    return Trust((low, high), warning_of(rdp, horizon, own, low, found), values)


def luck_of(rdp: RDP, policy: Controller, horizon: Horizon) -> float:
    """Only a plan that was made from the same log has any."""
    if not isinstance(policy, PlanController) or not isinstance(plan := policy.plan, PlanTable):
        return 0.0
    if policy.rdp.predictor.totals != rdp.predictor.totals or plan.horizon != horizon.steps:
        return 0.0
    return luck(plan.mdp, plan.graph, plan.choices)
