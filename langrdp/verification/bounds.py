"""Bounds on a property's true probability. docs/reference/verification.md gives the reasoning."""

from functools import cached_property

import numpy as np
from scipy.special import betaincinv, gammainccinv, lambertw

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.solving.backup import Objective, Uncertainty, solve
from langrdp.solving.occupancy import most_taken
from langrdp.verification.monitoring import Monitored

WORTH_A_PASS = 1e-4  # a smaller gain in a bound is not worth another value iteration


def divergence_limit(outcomes: Ints, risk: float) -> Floats:
    """The limit that n × KL(n draws, their distribution) exceeds with probability `risk`.

    By Agrawal's bound, with d + 1 outcomes it is the x above d where exp(-x) (e x / d)^d = risk.
    """
    sizes, which = np.unique(outcomes, return_inverse=True)
    freedom = np.maximum(sizes - 1, 1)
    limits = -freedom * lambertw(-np.exp(np.log(risk) / freedom - 1), -1).real
    return np.asarray(np.where(sizes > 1, limits, -np.log(risk))[which])


def unseen_limit(singles: Ints, samples: Ints, risk: float) -> Floats:
    """What outcomes that never came add to the divergence, beyond `divergence_limit`'s allowance.

    If they have the chance M in all, they add −ln(1 − M). No log shows how many there are. But by
    Good and Turing, M is about the share of the draws whose outcome came once.
    """
    seen = betaincinv(np.maximum(samples - singles, 1e-2), singles + 1, risk)  # at least
    return np.where(singles > 0, np.log(risk) / samples - np.log(np.maximum(seen, 1e-20)), 0)


class ConfidenceSets:
    """The transition probabilities that a model's log allows, at a confidence.

    Half of the risk is shared among the confidence sets of the choices and the ending rates,
    two sides each. The other half goes to the batches of `_batches`.
    """

    def __init__(self, monitored: Monitored, confidence: float) -> None:
        self._monitored, self._batch_risk = monitored, (1 - confidence) / 2
        rates = monitored.mdp.endings.rate
        # Where a rate is 0 or 1, anything else is an outcome never seen of the step before.
        self._rate_is_open = (rates > 0) & (rates < 1)
        n_sets = monitored.mdp.n_choices + int(self._rate_is_open.sum())
        self._set_risk = (1 - confidence) / 2 / (2 * n_sets)

    def bounds(self, maximise: bool) -> tuple[float, float]:
        """Bounds on the greatest, or the least, probability that a policy truly has."""
        if self._monitored.mdp.is_exact:
            return (value := self._monitored.exact(maximise).value), value
        accepting, everywhere = self._monitored.accepting, self._monitored.dfa.accepting
        if everywhere.all() or not everywhere.any():  # no outcome could matter, seen or not
            return float(everywhere[0]), float(everywhere[0])
        return self._lower(accepting, maximise), 1 - self._lower(~accepting, not maximise)

    def _lower(self, goal: Bools, maximise: bool) -> float:
        mdp, product = self._monitored.mdp, self._monitored.product
        outcomes = np.minimum(np.diff(mdp.first_transition), mdp.choice_samples)
        radius = divergence_limit(outcomes, self._set_risk) / mdp.choice_samples
        singles = np.minimum(np.bincount(mdp.choice, mdp.count == 1), mdp.choice_samples)
        unseen = unseen_limit(singles, mdp.choice_samples, self._set_risk)
        lost = product.stuck if maximise else self._monitored.unlogged
        objective = Objective.of_probability(mdp, goal, lost, maximise)
        least, most = self._endings
        doubt = Uncertainty.none(mdp)._replace(least_ending=least, most_ending=most)

        def worst(surprises: Bools) -> float:
            sets = doubt._replace(radius=radius + unseen * surprises, surprises=surprises)
            return solve(product.graph, objective, sets).value

        everywhere = np.ones(len(radius), bool)
        best, unsurprised = worst(everywhere), worst(~everywhere)
        for batch, charge in self._batches:
            if unsurprised - charge < best + WORTH_A_PASS:
                break
            best = max(best, worst(~batch) - charge)
        return best

    @cached_property
    def _batches(self) -> list[tuple[Bools, float]]:
        """Growing sets of well-logged choices, each with a bound on the chance of a new outcome.

        A hundred choices cannot each hide an outcome that just escaped the log: some would have
        shown. By Good and Turing, the sum over choices of (samples × unseen probability) is about
        the number of outcomes seen exactly once. Those of choices that the policy avoids count
        too, since a planner picks the choices that happen to look clean.
        """
        mdp, product = self._monitored.mdp, self._monitored.product
        if product.graph.is_endless:  # nothing limits the visits
            return []
        visits = np.minimum(np.bincount(mdp.choice, most_taken(product.graph)), product.occasions)
        samples, batches = mdp.choice_samples, []
        for fewest in np.unique(4 ** (np.log2(samples[product.occasions > 0]) // 2))[::-1]:
            seen_once, batch = (mdp.count == 1) & (mdp.samples >= fewest), samples >= fewest
            budget = gammainccinv(seen_once.sum() + 1, self._batch_risk)
            batches.append((batch, float(budget * (visits / samples)[batch].max())))
        return batches

    @cached_property
    def _endings(self) -> tuple[Floats, Floats]:
        """Clopper and Pearson's interval, from each kind's own counts even if it shares a rate."""
        _, _, rate, ended, at_risk = self._monitored.mdp.endings
        went_on = at_risk - ended
        least = np.where(ended > 0, betaincinv(ended, went_on + 1, self._set_risk), 0)
        most = 1 - np.where(went_on > 0, betaincinv(went_on, ended + 1, self._set_risk), 0)
        least, most = np.where(self._rate_is_open, [least, most], rate)
        return np.minimum(least, rate), np.maximum(most, rate)
