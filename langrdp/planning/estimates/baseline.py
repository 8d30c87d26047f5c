"""What the logging policy earns, against which every gain is measured."""

from typing import NamedTuple, cast

from langrdp.core.arrays import Floats
from langrdp.counting.stream import ENDS
from langrdp.model.rdp import RDP
from langrdp.planning.audit.auditor import Audit
from langrdp.planning.audit.sources import auditor_of
from langrdp.planning.estimates.assessment import assess
from langrdp.planning.estimates.listed import FEW_SAMPLES
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.regularised import Clone


class Baseline(NamedTuple):
    value: float
    influence: Floats  # by cluster: its part in the error
    deviation: float  # of an episode's return
    worst: float  # episode's


def baseline_of(rdp: RDP, horizon: Horizon) -> Baseline:
    """The mean of the log's own returns if those last long enough, and else by the model."""
    auditor = auditor_of(rdp)
    log, steps = auditor.log, horizon.known_to(rdp)
    weights = horizon.discount**log.time * (log.time < steps)
    returns, length = log.by_episode(weights * log.reward), min(steps, log.lengths.max())
    longer = horizon.weight(steps) / horizon.weight(length)
    deviation = max(returns.std() * longer**0.5, log.reward.std() * (log.n_episodes < FEW_SAMPLES))
    spread = float(deviation), float(returns.min() * longer)
    is_whole = ((log.ended == ENDS) | (log.lengths >= steps)).all()
    is_default = horizon == (rdp.horizon, 1)
    if auditor.misfit is not None:  # only the totals are the log's own
        is_whole = is_default and rdp.n_steps == rdp.n_episodes * rdp.horizon
    if not is_whole or log.n_episodes < FEW_SAMPLES:
        return Baseline(*_by_the_model(rdp, horizon), *spread)
    value, share = (
        (rdp.logged_return, auditor.share) if is_default else (float(returns.mean()), 1.0)
    )
    rate = returns.sum() / weights.sum()  # which keeps a cluster's length out of a stretch's part
    parts = weights * (log.reward - rate)
    parts[log.time == 0] += (rate * log.by_episode(weights) - returns.mean())[log.lengths > 0]
    return Baseline(value, auditor.by_cluster(parts) * share**0.5 / log.n_episodes, *spread)


def _by_the_model(rdp: RDP, horizon: Horizon) -> tuple[float, Floats]:
    """The clone's audited value. Its error includes that of how often the log took each action."""
    auditor = auditor_of(rdp)
    usual = assess(rdp, Clone(rdp, auditor.logging), horizon)
    audit, at = cast(Audit, usual.audit), auditor.at
    times = auditor.log.time % len(audit.simulation.played.reward)
    advantages = audit.values.of_choices(at.choice, times) - audit.values.of_states(at.state, times)
    parts = audit.balance.own.sum(axis=0) * advantages * (at.choice >= 0) * auditor.share**0.5
    return usual.estimate.value + audit.clear_correction, audit.influence + auditor.by_cluster(
        parts
    )
