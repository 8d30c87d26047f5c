"""Plan on a model, and say how far the log bears the plan out."""

from contextlib import suppress
from dataclasses import replace
from typing import cast

from langrdp.core.errors import LimitError, warn
from langrdp.model.plan_record import GREEDY, LIKELIEST, LOGGED, REGULARISED, PlanRecord
from langrdp.model.rdp import RDP, check_model
from langrdp.planning.audit.sources import auditor_of
from langrdp.planning.estimates.assessment import assess
from langrdp.planning.estimates.interval import claim_of
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.lookahead import Lookahead
from langrdp.planning.plans.path import Path
from langrdp.planning.plans.pessimism import pessimistic_choices
from langrdp.planning.plans.plan import Plan
from langrdp.planning.plans.regularised import Clone, Likeliest, LoggingPolicy, Regularised
from langrdp.planning.plans.table import PlanTable
from langrdp.planning.policy import Policy
from langrdp.planning.selection import chosen, ranked_plans

_KINDS: dict[type, str] = {Clone: LOGGED, Likeliest: LIKELIEST, Regularised: REGULARISED}


def plan(rdp: RDP, horizon: float | None = None, discount: float = 1.0) -> Policy:
    """The best policy that the log gives grounds for, over `horizon` steps or the log's own."""
    check_model("rdp", rdp)
    span = Horizon.of(rdp, horizon, discount)
    best, record = (_recorded if rdp.log is None else _audited)(rdp, span)
    claim = record.claim if record else claim_of(rdp, assess(rdp, best, span))
    if claim.warning:
        warn(claim.warning)
    return Policy(rdp, best, span.steps, span.discount, **claim.as_fields())


def with_record(rdp: RDP) -> RDP:
    """With its default plan, if it has anything to plan and is not too large to."""
    alphabet = rdp.alphabet
    if len(alphabet.actions) > 1 and (len(alphabet.rewards) > 1 or rdp.ending.rule.ever_ends):
        with suppress(LimitError):
            return replace(rdp, record=_audited(rdp, Horizon(rdp.horizon, 1.0))[1])
    return rdp


def greedy_plan(rdp: RDP, horizon: Horizon) -> Plan:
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
    return PlanTable(rdp, mdp, horizon.steps, graph, pessimistic_choices(mdp, graph), beyond=ahead)


def _audited(rdp: RDP, horizon: Horizon) -> tuple[Plan, PlanRecord]:
    """The default one is kept, as a model is often planned on and then saved."""
    is_default = horizon == (rdp.horizon, 1)
    if is_default and PlanRecord in rdp.memo:
        return cast(tuple[Plan, PlanRecord], rdp.memo[PlanRecord])
    auditor, ranked = auditor_of(rdp), ranked_plans(rdp, greedy_plan(rdp, horizon), horizon)
    best, claim = chosen(rdp, ranked)
    misfit = max(abs(audit.correction) / (audit.error or 1) for _, audit in ranked)
    record = PlanRecord(auditor.logging.behaviour, _KINDS.get(type(best), GREEDY), claim, misfit)
    if isinstance(best, Regularised):
        record = replace(record, weight=best.weight, moves=auditor.moves)
    if is_default:
        rdp.memo[PlanRecord] = best, record
    return best, record


def _recorded(rdp: RDP, horizon: Horizon) -> tuple[Plan, PlanRecord | None]:
    return _like_the_default(rdp, horizon), rdp.record if horizon == (rdp.horizon, 1) else None


def _like_the_default(rdp: RDP, horizon: Horizon) -> Plan:
    """With no log to choose by, the plan is of the kind that was chosen for the log's horizon."""
    if not (record := rdp.record) or record.kind == GREEDY:
        return greedy_plan(rdp, horizon)
    logging = LoggingPolicy(rdp, record.behaviour)
    if record.moves and isinstance(greedy := greedy_plan(rdp, horizon), PlanTable):
        path = Path(greedy, logging, record.moves)
        if path.is_affordable:
            return path.plan(record.weight)
    return (Clone if record.kind == LOGGED else Likeliest)(rdp, logging)
