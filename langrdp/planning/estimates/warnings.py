"""When not to trust a policy's value: the cause, and its cure."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.core.labels import quoted
from langrdp.core.wording import counted
from langrdp.model.compiled import LabelledMDP
from langrdp.model.rdp import RDP
from langrdp.planning.estimates.listed import FEW_SAMPLES, ValueEstimate
from langrdp.planning.estimates.rivals import RivalValue
from langrdp.planning.horizon import Horizon
from langrdp.planning.returns import UNSEEN

MOST_THIN = 0.25  # of the policy's steps
# How far the interval may reach below the value: a share of the gain over the log or, if that is
# small, of the standard deviation of the log's returns. Neither changes if every reward does.
MOST_MARGIN_OF_GAIN, MOST_MARGIN_OF_DEVIATION = 0.25, 0.5
RARE = 0.25  # an action is rare where the log takes it this much less often than random play would
MOST_GROWTH = 100  # the largest factor by which a warning advises growing the log
NO_LOG = (
    "A saved model holds no episodes, so its intervals are wider for any but the default plan. "
    "The log would narrow them: give it to `plan` or `evaluate` as log= (--log)."
)


class Doubts(NamedTuple):
    """What an interval's low end allows for, beyond the model's own estimate."""

    low: float
    gain: float  # of the value, over the logging policy's
    deviation: float  # of the log's returns
    rivals: list[RivalValue]  # the lowest first
    bias: float
    history: float  # that the policy's histories are unlike the log's
    unknown: float  # that the log is not at hand


def warning_of(rdp: RDP, horizon: Horizon, own: ValueEstimate, doubts: Doubts | None) -> str | None:
    """An exact model has no `doubts`."""
    if own.stuck > MOST_THIN:
        return (
            f"The log does not cover this horizon: in {own.stuck:.0%} of episodes the policy comes "
            "to a state that the log never left, and its value counts the worst from there. Plan "
            "for fewer steps, or log longer episodes."
        )
    if doubts is None:
        return None
    low, rivals = doubts.low, doubts.rivals
    scales = MOST_MARGIN_OF_GAIN * abs(doubts.gain), MOST_MARGIN_OF_DEVIATION * doubts.deviation
    allowed = max(scales) + 1e-9 * abs(own.value)
    is_thin, margin = own.thin_share > MOST_THIN, own.value - low
    narrowed = NO_LOG * bool(doubts.unknown > max(margin / 4, allowed / 4))
    if not is_thin and margin <= allowed:
        return _few_episodes(rdp, horizon) or narrowed or None
    if rivals and own.value - rivals[0].value > max(margin / 2, own.value - own.low + doubts.bias):
        return _disagreement(own.value, rivals[0])
    if narrowed and not is_thin:
        return f"This policy's return of {own.value:.3g} could be {low:.3g}. {narrowed}"
    if doubts.history > margin / 2 and not is_thin:
        return (
            "This policy's histories are unlike the log's, and the model may be wrong about them. "
            f"So the return of {own.value:.3g} could be {low:.3g}. Log some episodes of the "
            "policy itself, and learn again."
        )
    if is_thin:
        cause = f"{own.thin_share:.0%} of its steps were logged fewer than {FEW_SAMPLES} times"
    else:
        cause = f"its return of {own.value:.3g} could be {low:.3g}"
    if own.mdp and (advice := _rare_action(own.mdp, own.traffic)):
        return f"This policy departs from the logging policy, and {cause}. {advice}"
    advice = _episodes_needed(rdp, own, margin, allowed)
    return f"The log is too small to trust this policy: {cause}. {advice}"


def _few_episodes(rdp: RDP, horizon: Horizon) -> str | None:
    """However long they are, a few episodes cannot show what is drawn once for each."""
    if rdp.is_exact or rdp.n_episodes >= FEW_SAMPLES or FEW_SAMPLES * horizon.steps <= rdp.n_steps:
        return None
    return (
        f"The log is too small to trust this policy: {counted(rdp.n_episodes, 'episode')} cannot "
        "show what differs from one episode to the next. Log more episodes: at least "
        f"{FEW_SAMPLES - rdp.n_episodes} more."
    )


def _disagreement(value: float, other: RivalValue) -> str:
    where = ""
    if other.dispute:
        action, reward, ours, theirs = other.dispute
        where = (
            f" They differ most on how often {quoted(action)} pays {reward:.4g}: {ours:.3g} times "
            f"an episode, or {theirs:.3g}."
        )
    return (
        f"Models that fit the log about as well disagree on this policy. It earns {value:.3g} in "
        f"the chosen one, and {other.value:.3g} in {other.name}.{where} Log some "
        "episodes of the policy itself, which will tell them apart, and learn again."
    )


def _rare_action(mdp: LabelledMDP, traffic: Floats) -> str | None:
    """Name an action that the policy takes and the log seldom did, if the risk lies in those."""
    tries, taken = (np.bincount(mdp.choice, each) for each in (mdp.count, traffic))
    visits = np.bincount(mdp.choice_state, tries)[mdp.choice_state]
    due = visits / len(mdp.alphabet.actions)
    rare = (tries < RARE * due) & (due >= FEW_SAMPLES) & (mdp.choice_action >= 0)
    risks = taken * (UNSEEN / (UNSEEN + mdp.choice_samples) + mdp.dead_ends)
    if risks @ rare <= risks[1:].sum() / 2:
        return None
    choice = int((risks * rare).argmax())
    state, action = mdp.choice_state[choice], mdp.alphabet.actions[mdp.choice_action[choice]]
    arrivals = np.where(mdp.target == state, traffic, -1)
    seen = mdp.step(int(arrivals.argmax())).observation
    where = f"state {mdp.model_state(state)}" + f", after seeing {quoted(seen)}" * (
        seen is not None
    )
    return (
        f"Above all it takes {quoted(action)} in {where}, as the log did in {tries[choice]:,.0f} "
        f"of {counted(int(visits[choice]), 'visit')}. More of the same episodes will hardly help: "
        "log some that take that action there."
    )


def _episodes_needed(rdp: RDP, own: ValueEstimate, margin: float, allowed: float) -> str:
    """With n episodes, noise shrinks as 1/√n, and the allowance for unseen outcomes as 1/n."""
    growth = np.geomspace(1.25, MOST_GROWTH, 50)
    unseen = np.clip(own.unseen, 0, margin)
    enough = unseen / growth + (margin - unseen) / np.sqrt(growth) <= allowed
    if own.mdp:
        steps = own.traffic * (own.mdp.action >= 0)
        thin = [steps @ (own.mdp.samples * times < FEW_SAMPLES) for times in growth]
        enough &= np.array(thin) <= MOST_THIN * steps.sum()
    if not enough.any():
        return (
            f"It would take over {MOST_GROWTH} times as many episodes like these, so log some of "
            "the policy itself."
        )
    more = float(f"{rdp.n_episodes * (growth[enough.argmax()] - 1):.1g}")
    return f"Log more episodes: about {max(more, 1):,.0f} more."
