"""Plan on a model, and say when the log is too small to trust the plan."""

from langrdp.core.errors import LimitError, warn
from langrdp.model.rdp import RDP, check_model
from langrdp.planning.estimates.interval import interval_and_warning
from langrdp.planning.evaluation import estimate_value
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.lookahead import Lookahead
from langrdp.planning.plans.pessimism import pessimistic_choices
from langrdp.planning.plans.plan import Plan
from langrdp.planning.plans.table import PlanTable
from langrdp.planning.policy import Policy
from langrdp.planning.rivals.compromise import compromise


def plan(rdp: RDP, horizon: float | None = None, discount: float = 1.0) -> Policy:
    """The best policy that the log gives grounds for, over `horizon` steps or the log's own."""
    check_model("rdp", rdp)
    span = Horizon.of(rdp, horizon, discount)
    best = best_plan(rdp, span)
    own, _ = estimate_value(rdp, best, span)
    interval, warning, rivals = interval_and_warning(rdp, best, span, own)
    if warning:
        warn(warning)
    return Policy(rdp, best, *span, own.value, interval, own.thin_share, warning, rivals)


def best_plan(rdp: RDP, horizon: Horizon) -> Plan:
    """A table if the model's states can be listed, and else a search from each state."""
    ahead = None
    if rdp.is_factored:  # it may have states that were never listed
        ahead = Lookahead(rdp, horizon)
    try:
        graph = horizon.unroll(mdp := rdp.compile(()))
    except LimitError:
        if ahead is None:
            raise
        return ahead
    table = PlanTable(rdp, mdp, horizon.steps, graph, pessimistic_choices(mdp, graph), beyond=ahead)
    return compromise(rdp, table, horizon)
