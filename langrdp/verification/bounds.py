"""Bounds on a property's true probability. docs/reference/verification.md gives the reasoning."""

from functools import cached_property

import numpy as np
from scipy.special import betaincinv, gammainccinv

from langrdp.core.arrays import Bools, Floats
from langrdp.verification.iteration import Adversary, solve, visits
from langrdp.verification.product import Product

WORTH_A_PASS = 1e-4  # a smaller gain in a bound is not worth another value iteration


class Doubt:
    """What a product's log leaves open, at a confidence.

    Half of the risk is shared among the confidence sets of the choices and the ending rates,
    two sides each. The other half goes to the pools of `_pools`.
    """

    def __init__(self, product: Product, confidence: float) -> None:
        self._product, self._pool_risk = product, (1 - confidence) / 2
        rates = product.rdp.end_rates
        # Where a rate is 0 or 1, anything else is an outcome never seen of the step before.
        self._rate_is_open = (rates > 0) & (rates < 1)
        n_sets = len(product.choices.tries) + int(self._rate_is_open.sum())
        self._set_risk = (1 - confidence) / 2 / (2 * n_sets)

    def bounds(self, maximise: bool) -> tuple[float, float]:
        """Bounds on the greatest, or the least, probability that a policy truly has."""
        accepting, everywhere = self._product.accepting, self._product.table.accepting
        if everywhere.all() or not everywhere.any():  # no outcome could matter, seen or not
            return float(everywhere[0]), float(everywhere[0])
        return self._lower(accepting, maximise), 1 - self._lower(~accepting, not maximise)

    def _lower(self, goal: Bools, maximise: bool) -> float:
        product = self._product
        radius = -np.log(self._set_risk) / product.choices.tries
        lost = product.stuck if maximise else product.unlogged

        def worst(surprises: Bools) -> float:
            adversary = Adversary(radius, surprises, *self._endings, lost)
            return solve(product, goal, adversary, maximise)[0]

        everywhere = np.ones(len(radius), bool)
        best, unsurprised = worst(everywhere), worst(~everywhere)
        for pool, charge in self._pools:
            if unsurprised - charge < best + WORTH_A_PASS:
                break
            best = max(best, worst(~pool) - charge)
        return best

    @cached_property
    def _pools(self) -> list[tuple[Bools, float]]:
        """Growing sets of well-logged choices, and how likely an episode is to be surprised there.

        A hundred choices cannot each hide an outcome that just escaped the log: some would have
        shown. By Good and Turing, the sum over choices of (tries × unseen probability) is about
        the number of outcomes seen exactly once. Those of choices that the policy avoids count
        too, since a planner picks the choices that happen to look clean.
        """
        rdp, tries = self._product.rdp, self._product.choices.tries
        exposure, pools = visits(self._product) / tries, []
        for fewest in np.unique(4 ** (np.log2(tries[self._product.occasions > 0]) // 2))[::-1]:
            seen_once = (rdp.arrows.times == 1) & (rdp.arrow_tries >= fewest)
            budget = gammainccinv(seen_once.sum() + 1, self._pool_risk)
            pools.append((tries >= fewest, float(budget * exposure[tries >= fewest].max())))
        return pools

    @cached_property
    def _endings(self) -> tuple[Floats, Floats]:
        """Clopper and Pearson's interval, from each state's own counts even if it shares a rate."""
        rdp = self._product.rdp
        ended, went_on = rdp.ended, rdp.at_risk - rdp.ended
        least = np.where(ended > 0, betaincinv(ended, went_on + 1, self._set_risk), 0)
        most = 1 - np.where(went_on > 0, betaincinv(went_on, ended + 1, self._set_risk), 0)
        least, most = np.where(self._rate_is_open, [least, most], rdp.end_rates)
        return (
            self._product.ending(np.minimum(least, rdp.end_rates)),
            self._product.ending(np.maximum(most, rdp.end_rates)),
        )
