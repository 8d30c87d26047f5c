"""Plan on a model, and say when the log is too small to trust the plan."""

from langrdp.core.errors import LimitError, warn
from langrdp.model.compiled import LabelledMDP
from langrdp.model.factored.predictor import FactoredPredictor
from langrdp.model.rdp import RDP, check_model
from langrdp.planning.appraisal import Appraisal, appraise
from langrdp.planning.horizon import Horizon
from langrdp.planning.lookahead import Lookahead
from langrdp.planning.pessimism import choose
from langrdp.planning.policy import Plan, PlanTable, Policy
from langrdp.planning.simulated import appraise_rollouts
from langrdp.planning.warnings import warning_of


def plan(rdp: RDP, horizon: float | None = None, discount: float = 1.0) -> Policy:
    """The best policy that the log gives grounds for, over `horizon` steps or the log's own."""
    check_model("rdp", rdp)
    span = Horizon.of(rdp, horizon, discount)
    rule: Plan
    try:
        rule, appraisal = _tabulated(rdp.predictor.compile(()), span)
    except LimitError:
        if not isinstance(rdp.predictor, FactoredPredictor):
            raise
        rule = Lookahead(rdp.predictor.dynamics(), *span)
        appraisal = appraise_rollouts(rdp, rule.played(span), span)[0]
    if warning := warning_of(appraisal, span.logged_return(rdp)):
        warn(warning)
    interval, share = (appraisal.low, appraisal.high), appraisal.thin_share
    return Policy(rdp, span.steps, appraisal.value, interval, share, warning, rule, span.discount)


def _tabulated(mdp: LabelledMDP, horizon: Horizon) -> tuple[PlanTable, Appraisal]:
    graph = horizon.unroll(mdp)
    choices = choose(mdp, graph)
    appraisal = appraise(mdp, graph, choices)
    return PlanTable(mdp, horizon.steps, choices, graph.base[1:], appraisal.traffic), appraisal
