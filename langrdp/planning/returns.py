"""The return as an objective, and the least that the rewards and endings allow it to be."""

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.solving.backup import Objective
from langrdp.solving.mdp import MDP
from langrdp.solving.unrolling import Unrolled

UNSEEN = 0.5  # the pseudo-count of an outcome that a choice may have and the log missed


def return_objective(mdp: MDP, graph: Unrolled, reward: Floats) -> Objective:
    """The sum of these rewards. Going on from a state that the log never left earns the least."""
    return Objective.of_return(reward, graph.choiceless, least_returns(mdp, graph, reward))


def least_returns(mdp: MDP, graph: Unrolled, reward: Floats) -> Floats:
    """From each layer on, if any transition could follow any other."""
    first, kind = mdp.first_transition[1], mdp.endings.kind
    least = np.full((2, len(graph.ending)), np.inf)
    np.minimum.at(least[0], kind[:first], reward[:first])
    np.minimum.at(least[1], kind[first:], reward[first:])
    last = 0.0
    if graph.is_endless:  # each kind of transition for ever, or once
        rate = graph.ending[:, graph.period[-1]]
        for_ever = np.where((rate == 0) | (rate < 1) & (least[1] < 0), 1 / (1 - graph.discount), 1)
        last = float((least[1] * for_ever).min())
    return _least_returns(least, graph.ending, graph.period, graph.discount, last)


@kernel
def _least_returns(
    least: Floats, ending: Floats, period: Ints, discount: float, last: float
) -> Floats:
    returns = np.full(len(period), last)
    for layer in range(len(period) - 2, -1, -1):
        later, returns[layer] = returns[layer + 1] * (discount if layer else 1.0), np.inf
        for kind, reward in enumerate(least[min(layer, 1)]):
            rate = ending[kind, period[layer]]
            sequel = 0.0 if rate == 1 else later if rate == 0 else min(later, 0.0)
            returns[layer] = min(returns[layer], reward + sequel)
    return returns
