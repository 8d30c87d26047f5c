"""Where episodes go under a plan: the backup's counterpart, forward in time."""

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.solving.backup import NO_CHOICE
from langrdp.solving.unrolling import Unrolled

EVERY_CHOICE = -2  # in a plan: count each open choice as if it were the one taken


class Occupancy(NamedTuple):
    taken: Floats  # how often an episode is expected to take each transition
    stuck: float  # the probability of coming, before the horizon, to a cell with no choice
    by_probability: Floats  # the derivative of what comes later, by each transition's probability
    by_going_on: Floats  # and by each chance of going on, laid out as `Endings.rate`


def occupancy(graph: Unrolled, plan: Ints, values: Floats) -> Occupancy:
    """Follow a plan whose cells have these values."""
    return Occupancy(*_forward(graph, plan, values))


def most_taken(graph: Unrolled) -> Floats:
    """At most how often an episode is expected to take each transition, under any plan."""
    plan = np.full(graph.n_cells, EVERY_CHOICE, np.int32)
    return occupancy(graph, plan, np.zeros(len(plan))).taken


@kernel
def _forward(graph: Unrolled, plan: Ints, values: Floats) -> tuple[Floats, float, Floats, Floats]:
    taken, by_probability = np.zeros(len(graph.probability)), np.zeros(len(graph.probability))
    mass, by_going_on, stuck = np.zeros(len(plan)), np.zeros(graph.ending.shape), 0.0
    mass[0] = 1
    for layer in range(len(graph.base) - 1):
        period = graph.period[layer]
        for node in range(graph.first[layer], graph.last[layer]):
            cell = graph.base[layer] + node
            low, high, here = plan[cell], plan[cell] + 1, min(mass[cell], 1.0)
            if graph.arms[node]:
                for arm in range(1, graph.arms[node] + 1):
                    mass[cell + arm] += here * graph.share[node + arm]
                continue
            if plan[cell] == EVERY_CHOICE:
                low, high = graph.low[node], graph.high[node]
            if plan[cell] == NO_CHOICE or here == 0:
                stuck += here
                continue
            shift = graph.first_edge[node] - graph.first_transition[graph.low[node]]
            for i in range(graph.first_transition[low], graph.first_transition[high]):
                following = graph.base[layer + 1] + graph.target[i + shift]
                flow, kind = here * graph.probability[i], graph.ending_kind[i]
                going_on = 1 - graph.ending[kind, period]
                taken[i] += flow
                by_probability[i] += here * going_on * values[following]
                by_going_on[kind, period] += flow * values[following]
                mass[following] += flow * going_on
    return taken, stuck, by_probability, by_going_on
