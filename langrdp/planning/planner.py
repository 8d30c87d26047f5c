"""Plan on a model, and say when the log is too small to trust the plan."""

from langrdp.core.errors import LimitError, warn
from langrdp.model.factored.predictor import FactoredPredictor
from langrdp.model.rdp import RDP, check_model
from langrdp.planning.compromise import compromise
from langrdp.planning.evaluation import appraised
from langrdp.planning.horizon import Horizon
from langrdp.planning.lookahead import Lookahead
from langrdp.planning.pessimism import choose
from langrdp.planning.policy import Plan, PlanController, PlanTable, Policy
from langrdp.planning.trust import trust


def plan(rdp: RDP, horizon: float | None = None, discount: float = 1.0) -> Policy:
    """The best policy that the log gives grounds for, over `horizon` steps or the log's own."""
    check_model("rdp", rdp)
    span = Horizon.of(rdp, horizon, discount)
    rule = best_plan(rdp, span)
    appraisal, _ = appraised(rdp, PlanController(rdp, rule), span)
    interval, warning, rivals = trust(rdp, PlanController(rdp, rule), span, appraisal)
    if warning:
        warn(warning)
    share = appraisal.thin_share
    return Policy(
        rdp, span.steps, appraisal.value, interval, share, warning, rule, span.discount, rivals
    )


def best_plan(rdp: RDP, horizon: Horizon) -> Plan:
    ahead = None
    if isinstance(rdp.predictor, FactoredPredictor):
        ahead = Lookahead(rdp.predictor.dynamics(), *horizon)
    try:
        graph = horizon.unroll(mdp := rdp.predictor.compile(()))
    except LimitError:
        if ahead is None:
            raise
        return ahead
    table = PlanTable(mdp, horizon.steps, graph, choose(mdp, graph), beyond=ahead)
    return compromise(rdp, table, horizon)
