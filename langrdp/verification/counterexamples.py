"""The shortest trace of a product that breaks its property."""

from typing import Any, NamedTuple

import numpy as np

from langrdp.verification.monitoring import Monitored


class Counterexample(NamedTuple):
    trace: list[Any]
    counts: list[int]  # how often the log took each item of the trace, in that state
    is_prefix: bool  # nothing that follows can repair it
    path: list[int]  # the MDP's transition behind each item


def shortest_counterexample(monitored: Monitored) -> Counterexample | None:
    """The shortest prefix that fails whatever follows, else the shortest episode that fails."""
    mdp, product = monitored.mdp, monitored.product
    doomed = monitored.dfa.doomed[product.memory] & (product.time >= 0)
    culprits = np.flatnonzero(doomed if doomed.any() else ~monitored.accepting & product.may_end)
    if not len(culprits):
        return None
    first = culprits[product.time[culprits] == product.time[culprits[0]]]
    end = first[0] if product.graph.is_endless else first[product.state[first].argmin()]
    path = _path_to(monitored, int(end))
    start, *steps = map(mdp.step, path)
    return Counterexample(
        [start.observation, *steps], mdp.count[path].tolist(), bool(doomed.any()), path
    )


def _path_to(monitored: Monitored, end: int) -> list[int]:
    """The transitions of an episode that stops in a cell, by the best-logged way into each."""
    mdp, product, graph = monitored.mdp, monitored.product, monitored.product.graph
    path, cell = list[int](), end
    while cell:
        time = product.time[cell]
        is_looping = graph.is_endless and time == product.time[-1]  # its cells go breadth first
        before = product.at(time - 1)
        start = graph.first_edge[before.start]
        stop = graph.first_edge[-1 if is_looping else before.stop]
        edges = start + np.flatnonzero(graph.target[start:stop] == cell)
        sources = np.searchsorted(graph.first_edge, edges, side="right") - 1
        taken = product.transitions(sources, edges)
        ending = mdp.endings.chance(taken, product.time[sources] + 1)
        possible = (ending > 0) | product.final[cell] if not path else ending < 1
        best = np.where(possible, 0 if is_looping else mdp.count[taken], -1).argmax()
        path.append(int(taken[best]))
        cell = int(product.drawn_at[sources[best]])
    return path[::-1]
