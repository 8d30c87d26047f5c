"""The Dirichlet-multinomial: every marginal likelihood, and every smoothed frequency."""

from math import lgamma, log
from typing import Any

import numpy as np
from scipy.special import gammaln

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel, subkernel


def smoothed(
    counts: Floats | Ints, totals: Floats | Ints, prior: Floats | float, weight: Floats | float
) -> Floats:
    """Frequencies, drawn towards a prior that is worth `weight` samples."""
    return np.asarray(posterior_mean(counts, totals, prior, weight))


@subkernel
def posterior_mean(count: Any, total: Any, prior: Any, weight: Any) -> Any:
    return (count + weight * prior) / (total + weight)


@subkernel
def log_marginal(
    counts: Floats | Ints, prior: Floats, concentration: float, start: int, stop: int
) -> float:
    """The log-probability of a sequence whose outcomes are counted from `start` to `stop`.

    Their probabilities are summed out, under a Dirichlet with that concentration and mean `prior`.
    Outcomes that never came may be left out.
    """
    total, n = 0.0, 0.0
    for k in range(start, stop):
        if counts[k]:
            total, n = total + _log_rising(concentration * prior[k], counts[k]), n + counts[k]
    return total - _log_rising(concentration, n)


@kernel
def log_marginals(counts: Floats, prior: Floats, concentration: float, bounds: Ints) -> Floats:
    """`log_marginal`, from each of the bounds to the next."""
    found = np.empty(len(bounds) - 1)
    for i in range(len(found)):
        found[i] = log_marginal(counts, prior, concentration, bounds[i], bounds[i + 1])
    return found


def dependence(context: Ints, covariate: Ints, outcome: Ints, counts: Ints) -> float:
    """The log Bayes factor for the outcomes in a context depending on the covariate.

    Each value of it is, at even odds, like its whole context or drawn from a Dirichlet around it.
    The cells must be sorted by context and covariate.
    """

    def totals(keys: Ints) -> Floats:
        index = np.unique(keys, return_inverse=True)[1]
        return np.asarray(np.bincount(index, counts)[index])

    share = totals(context * (outcome.max(initial=0) + 1) + outcome) / totals(context)
    begins = (np.diff(context, prepend=-1) | np.diff(covariate, prepend=-1)) != 0
    bounds, row = np.append(np.flatnonzero(begins), len(counts)), np.cumsum(begins) - 1
    alike = np.bincount(row, counts * np.log(share))
    times = counts.astype(np.float64)
    stark_to_slight = (log_marginals(times, share, c, bounds) for c in (2.0, 20.0, 200.0))
    return max(float(np.sum(np.logaddexp(each - alike, 0) - log(2))) for each in stark_to_slight)


def rising_table(weights: Floats | float, most: int) -> Floats:
    """For `tabulated_marginal`: by weight, and by any count up to `most`."""
    weights = np.asarray(weights)[..., None]
    return np.asarray(gammaln(weights + np.arange(most + 1)) - gammaln(weights))


@subkernel
def tabulated_marginal(counts: Ints, each: Floats, whole: Floats, start: int, stop: int) -> float:
    """`log_marginal` for inner loops, where every outcome has the same prior weight.

    `each` is the `rising_table` of that weight, and `whole` that of the concentration.
    """
    total, n = 0.0, 0
    for k in range(start, stop):
        total, n = total + each[counts[k]], n + counts[k]
    return float(total - whole[n])


@subkernel
def _log_rising(x: float, n: float) -> float:
    """ln x(x + 1)...(x + n - 1). A short product is quicker than two gamma functions."""
    if n > 8:
        return lgamma(x + n) - lgamma(x)
    product = 1.0
    for i in range(int(n)):
        product *= x + i
    return log(product)
