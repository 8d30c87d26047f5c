"""Plan on a model, and say when the log is too small to trust the plan."""

import numpy as np

from langrdp.core.errors import LimitError, warn, whole_number
from langrdp.model.compiled import LabelledMDP
from langrdp.model.factored.predictor import FactoredPredictor
from langrdp.model.rdp import RDP, check_model
from langrdp.planning.appraisal import Appraisal, appraise
from langrdp.planning.lookahead import Lookahead
from langrdp.planning.pessimism import choose
from langrdp.planning.policy import Plan, PlanTable, Policy
from langrdp.planning.warnings import warning_of
from langrdp.solving.unrolling import unroll

MAX_CELLS = 2**25


def plan(rdp: RDP, horizon: int | None = None) -> Policy:
    """The best policy that the log gives grounds for, over `horizon` steps or the log's own."""
    check_model("rdp", rdp)
    horizon = rdp.horizon if horizon is None else whole_number("horizon", horizon)
    if rdp.memory.layers is not None and horizon > rdp.horizon:
        warn(
            f"This layered model knows only the first {rdp.horizon} of the {horizon} steps. After "
            "them the policy takes the log's most common action, and its value counts nothing."
        )
    rule: Plan
    try:
        rule, appraisal = _tabulated(rdp.predictor.compile(()), horizon)
    except LimitError:
        if not isinstance(rdp.predictor, FactoredPredictor):
            raise
        rule = Lookahead(rdp.predictor.dynamics(), horizon)
        appraisal = rule.simulate()
    steps = horizon if rdp.memory.layers is None else min(horizon, int(rdp.memory.layers[-1]))
    if warning := warning_of(appraisal, rdp.logged_return * steps / rdp.horizon):
        warn(warning)
    value, low, high, thin_share, _, _ = appraisal
    return Policy(rdp, horizon, value, (low, high), thin_share, warning, rule)


def _tabulated(mdp: LabelledMDP, horizon: int) -> tuple[PlanTable, Appraisal]:
    if mdp.layers is None and horizon * mdp.n_states > MAX_CELLS:
        raise LimitError(
            f"Planning {mdp.n_states:,} states over {horizon:,} steps is past the limit of "
            f"{MAX_CELLS:,} states × steps. Give a shorter horizon."
        )
    graph = unroll(mdp, horizon)
    choices = choose(mdp, graph)
    appraisal = appraise(mdp, graph, choices)
    actions = np.append(mdp.choice_action, -1).astype(np.int32)[choices]
    return PlanTable(mdp, horizon, actions, graph.base[1:], appraisal.traffic), appraisal
