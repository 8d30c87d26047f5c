"""Value iteration on a product, against an adversary who may shift each choice's outcomes."""

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.verification.product import Product

BISECTIONS = 10


class Adversary(NamedTuple):
    """How far the truth may lie from the model."""

    radius: Floats  # of each choice: the most Kullback-Leibler divergence from the log's counts
    surprises: Bools  # of each choice: whether that may go to outcomes never seen, which fail
    least_ending: Floats  # of each cell
    most_ending: Floats
    lost: Bools  # of each cell: whether going on from it fails


def exact(product: Product, maximise: bool) -> tuple[float, Ints]:
    """The model's own probability, and a choice for each cell that attains it.

    An episode that the log cannot continue is judged as it stands.
    """
    ending = np.where(product.stuck, 1.0, product.ending(product.rdp.end_rates))
    radius = np.zeros(len(product.choices.tries))
    nobody = Adversary(radius, radius > 0, ending, ending, product.stuck)
    return solve(product, product.accepting, nobody, maximise)


def solve(
    product: Product, goal: Bools, adversary: Adversary, maximise: bool
) -> tuple[float, Ints]:
    """The least probability of ending in `goal` that the adversary can force, and the choices."""
    graph = product.low, product.high, product.first_edge, product.target
    times = product.rdp.arrows.times.astype(float)
    return _iterate(*graph, product.choices.arrows, times, goal, adversary, maximise)


def visits(product: Product) -> Floats:
    """How often an episode is expected to take each choice: under the policy, or at most."""
    graph = product.low, product.high, product.first_edge, product.target
    going_on = 1 - product.ending(product.rdp.end_rates)
    expected = _spread(*graph, product.choices.arrows, product.rdp.arrow_probability, going_on)
    return np.minimum(expected, product.occasions)


@kernel
def _spread(
    low: Ints,
    high: Ints,
    first_edge: Ints,
    target: Ints,
    arrows: Ints,
    probability: Floats,
    going_on: Floats,
) -> Floats:
    """Pass each cell's probability on through all of its choices, as if each were the one taken."""
    reach, taken = np.zeros(len(low)), np.zeros(len(arrows) - 1)
    reach[0] = 1
    for cell in range(len(low)):
        mass, first = min(reach[cell], 1.0) * going_on[cell], arrows[low[cell]]
        taken[low[cell] : high[cell]] += mass
        for arrow in range(first, arrows[high[cell]]):
            reach[target[first_edge[cell] + arrow - first]] += mass * probability[arrow]
    return taken


@kernel
def _iterate(
    low: Ints,
    high: Ints,
    first_edge: Ints,
    target: Ints,
    arrows: Ints,
    times: Floats,
    goal: Bools,
    adversary: Adversary,
    maximise: bool,
) -> tuple[float, Ints]:
    values, best, ahead = np.zeros(len(low)), np.full(len(low), -1), np.zeros(len(times))
    for cell in range(len(low) - 1, -1, -1):
        edge, going_on = first_edge[cell], 0.0
        for choice in range(low[cell], low[cell] if adversary.lost[cell] else high[cell]):
            start, stop = arrows[choice], arrows[choice + 1]
            for arrow in range(start, stop):
                ahead[arrow] = values[target[edge]]
                edge += 1
            radius, surprises = adversary.radius[choice], adversary.surprises[choice]
            value = least_mean(ahead[start:stop], times[start:stop], radius, surprises)
            if choice == low[cell] or (value > going_on if maximise else value < going_on):
                best[cell], going_on = choice, value
        ending = adversary.least_ending[cell] if goal[cell] else adversary.most_ending[cell]
        values[cell] = going_on + ending * (goal[cell] - going_on)
    return values[0], best


@kernel
def least_mean(values: Floats, times: Floats, radius: float, surprises: bool) -> float:
    """The least mean of `values` under any p with KL(times / sum(times), p) <= radius.

    With `surprises`, p may also weigh an outcome of value 0. By duality the answer is the most
    of `pole + exp(E log(value - pole) - radius)` over the poles below all outcomes. Every pole
    gives a lower bound, so an inexact search errs on the safe side.
    """
    tries, total, floor, ceiling = 0.0, 0.0, 0.0 if surprises else 1.0, 0.0
    for i in range(len(values)):
        tries, total = tries + times[i], total + times[i] * values[i]
        floor, ceiling = min(floor, values[i]), max(ceiling, values[i])
    spread = ceiling - floor
    if radius == 0 or spread == 0:
        return total / tries
    near, far, bound = 1e-9, 1 + 1 / np.sqrt(radius), 0.0  # the pole's depth, in spreads
    for _ in range(BISECTIONS):
        depth, logs, inverses = np.sqrt(near * far), 0.0, 0.0
        for i in range(len(values)):
            height = (values[i] - floor) / spread + depth
            logs, inverses = logs + times[i] * np.log(height), inverses + times[i] / height
        level = np.exp(logs / tries - radius)
        bound = max(bound, level - depth)
        near, far = (depth, far) if level * inverses > tries else (near, depth)
    return floor + spread * bound
