"""Where episodes go under a plan: the backup's counterpart, forward in time."""

from typing import Any, NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.solving.backup import NO_CHOICE
from langrdp.solving.endless import Loop
from langrdp.solving.unrolling import Unrolled

EVERY_CHOICE = -2  # in a plan: count each open choice as if it were the one taken


class Occupancy(NamedTuple):
    taken: Floats  # how often an episode is expected to take each transition
    stuck: float  # the probability of coming, before the horizon, to a cell with no choice
    by_probability: Floats  # the derivative of what comes later, by each transition's probability
    by_going_on: Floats  # and by each chance of going on, laid out as `Endings.rate`


def occupancy(graph: Unrolled, plan: Ints, values: Floats) -> Occupancy:
    """Follow a plan whose cells have these values. Each step counts by its discount."""
    mass, end = np.zeros(len(plan)), len(graph.base) - 1
    mass[0] = 1
    if not graph.is_endless:
        return Occupancy(*_forward(graph, plan, values, mass, 0, end))
    before, loop = _forward(graph, plan, values, mass, 0, end - 1), Loop.of(graph)
    visits = loop.total(loop.planned(plan), mass[loop.cells], forward=True)
    mass[loop.cells] = visits
    after = _forward(graph, plan, values, mass, end - 1, end)
    parts: zip[Any] = zip(before, after, strict=True)
    return Occupancy(*(early + late for early, late in parts))


def visits(graph: Unrolled, plan: Ints) -> Floats:
    """The probability of going on from each cell of a graph that has a horizon."""
    mass = np.zeros(len(plan))
    mass[0] = 1
    _forward(graph, plan, np.zeros(len(plan)), mass, 0, len(graph.base) - 1)
    return mass


def most_taken(graph: Unrolled) -> Floats:
    """At most how often an episode is expected to take each transition, under any plan."""
    plan = np.full(graph.n_cells, EVERY_CHOICE, np.int32)
    return occupancy(graph, plan, np.zeros(len(plan))).taken


@kernel
def _forward(
    graph: Unrolled, plan: Ints, values: Floats, mass: Floats, start: int, stop: int
) -> tuple[Floats, float, Floats, Floats]:
    taken, by_probability = np.zeros(len(graph.probability)), np.zeros(len(graph.probability))
    by_going_on, stuck = np.zeros(graph.ending.shape), 0.0
    for layer in range(start, stop):
        period, discount = graph.period[layer], graph.discount if layer else 1.0
        # The mass of a layer that leads into itself is already that of all its visits.
        is_summed = (
            graph.base[layer] + graph.first[layer] == graph.base[layer + 1] + graph.first[layer + 1]
        )
        for node in range(graph.first[layer], graph.last[layer]):
            cell = graph.base[layer] + node
            low, high, here = plan[cell], plan[cell] + 1, mass[cell]
            if graph.arms[node]:
                for arm in range(1, 1 if is_summed else graph.arms[node] + 1):
                    mass[cell + arm] += here * graph.share[node + arm]
                continue
            if plan[cell] == EVERY_CHOICE:
                low, high, here = graph.low[node], graph.high[node], min(here, 1.0)
            if plan[cell] == NO_CHOICE or here == 0:
                stuck += here
                continue
            shift = graph.first_edge[node] - graph.first_transition[graph.low[node]]
            for i in range(graph.first_transition[low], graph.first_transition[high]):
                following = graph.base[layer + 1] + graph.target[i + shift]
                flow, kind = here * graph.probability[i], graph.ending_kind[i]
                going_on = discount * (1 - graph.ending[kind, period])
                taken[i] += flow
                by_probability[i] += here * going_on * values[following]
                by_going_on[kind, period] += flow * discount * values[following]
                mass[following] += 0.0 if is_summed else flow * going_on
    return taken, stuck, by_probability, by_going_on
