"""A policy's interval and warning, allowing for maximisation bias and for rival models."""

from langrdp.model.policies.controller import Controller
from langrdp.model.rdp import RDP
from langrdp.planning.estimates.bias import maximisation_bias
from langrdp.planning.estimates.listed import ValueEstimate
from langrdp.planning.estimates.warnings import warning_of
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.table import PlanTable
from langrdp.planning.rivals.values import values_in_rivals


def interval_and_warning(
    rdp: RDP, policy: Controller, horizon: Horizon, own: ValueEstimate
) -> tuple[tuple[float, float], str | None, dict[str, float]]:
    """From the model's `own` estimate: the interval, the warning, and each rival's value."""
    found = values_in_rivals(rdp, policy, horizon, own.value)
    own = own.lowered(bias_of(rdp, policy, horizon))
    # A rival's value is about as noisy as the model's.
    low = min([own.low, *(max(each.value - own.margin, own.possible[0]) for each in found)])
    high = max([own.high, *(min(each.value + own.margin, own.possible[1]) for each in found)])
    values = {each.rival.name: each.value for each in found}
    return (low, high), warning_of(rdp, horizon, own, low, found), values


def bias_of(rdp: RDP, policy: Controller, horizon: Horizon) -> float:
    """The maximisation bias, which only a plan that was made from the same log has."""
    if not isinstance(policy, PlanTable) or policy.horizon != horizon.steps:
        return 0.0
    if policy.rdp.totals != rdp.totals:
        return 0.0
    return maximisation_bias(policy.mdp, policy.graph, policy.by_cell)
