"""How much better or worse each logged step went than the model expects."""

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.counting.stream import CUT, ENDS, GOES_ON
from langrdp.model.compiled import LabelledMDP
from langrdp.model.rdp import RDP
from langrdp.planning.audit.histories import Histories


class Located(NamedTuple):
    """By step: where it lies in a model's MDP. If that is not listed, there is one state."""

    state: Ints
    choice: Ints  # or -1
    next_state: Ints
    context: Ints  # of the logging policy
    next_context: Ints

    def visits(self, mdp: LabelledMDP, weights: Floats) -> Floats:
        """By choice: the sum of its steps' weights."""
        return np.asarray(np.bincount(self.choice + 1, weights, mdp.n_choices + 1)[1:], float)


class Residuals(NamedTuple):
    """By step: δ = r + V(s') − Q(s, a), and the standard deviation that the model gives it."""

    found: Floats
    deviation: Floats


def listed_residuals(mdp: LabelledMDP, log: Histories, at: Located, later: Floats) -> Residuals:
    """`later` is each state's value after a step. Where the log stops, only the reward counts."""
    periods = np.where(log.fate == CUT, -1, mdp.endings.period(log.time + 1))
    found = log.reward + (log.fate == GOES_ON) * later[at.next_state]
    variance = np.zeros(len(found))
    for period in np.unique(periods):
        going_on = 1 - mdp.endings.rate[mdp.endings.kind, period] if period >= 0 else 0.0
        gains = mdp.reward + going_on * later[mdp.target]
        means = np.bincount(mdp.choice, mdp.probability * gains)
        spread = (gains - means[mdp.choice]) ** 2 + going_on * (1 - going_on) * later[
            mdp.target
        ] ** 2
        steps = np.flatnonzero(periods == period)
        found[steps] -= means[at.choice[steps]]
        variance[steps] = np.bincount(mdp.choice, mdp.probability * spread)[at.choice[steps]]
    return Residuals(found * (at.choice >= 0), np.sqrt(variance) * (at.choice >= 0))


def unlisted_residuals(rdp: RDP, log: Histories, later: float) -> Residuals:
    """Only the reward and the ending are judged, each given the step's observation."""
    steps, paying = log.through(rdp.memory)[log.position], rdp.outcomes[-1]
    entries, rule = paying.entries, rdp.ending.rule
    means = np.bincount(
        entries.distributions.owner, entries.probability * entries.reward, len(entries.samples)
    )
    ending = rule.rates[rule.leaves(rdp.ending.features(steps), log.time + 1)]
    unexpected = ((log.fate == ENDS) - ending) * (log.fate != CUT)
    found = log.reward - means[paying.contexts(steps)[0]] - later * unexpected
    return Residuals(found, np.abs(found))
