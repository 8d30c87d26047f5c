"""The part of a model that fits in a picture."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Bools, Floats
from langrdp.export.states.traffic import Routes, visits
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL

EDGES_PER_STATE, SPARE_EDGES = 2, 12  # past this many, the rarest edges are left out
LOG_WEIGHT = 0.2  # of the log's traffic beside the policy's
HIDDEN_TOLL = 10.0  # in nats, so that a way keeps to the states that are shown if it can

Edge = tuple[int, int]  # a source and a target


@dataclass(frozen=True)
class Excerpt:
    """Each of its states can be reached from the initial one, by edges and bridges."""

    states: list[int]
    edges: dict[Edge, list[int]]  # and the transitions that each stands for
    bridges: dict[Edge, list[int]]  # and the transitions of a way through states that are left out
    edges_left_out: int  # between states that are shown


def busiest_part(rdp: RDP, policy_traffic: Floats, max_states: int) -> Excerpt:
    traffic = policy_traffic + LOG_WEIGHT * rdp.mdp.count / visits(rdp)[INITIAL]
    shown = _busiest_states(rdp, traffic, max_states)
    states = np.flatnonzero(shown).tolist()
    routes = Routes(rdp, traffic, np.where(shown[rdp.mdp.target], 0.0, HIDDEN_TOLL))
    ways = dict(filter(None, (_way_in(rdp, routes, shown, state) for state in states)))

    edges: dict[Edge, list[int]] = defaultdict(list)
    for transition in np.flatnonzero(shown[rdp.mdp.source] & shown[rdp.mdp.target]).tolist():
        edges[int(rdp.mdp.source[transition]), int(rdp.mdp.target[transition])].append(transition)
    ranked = sorted(edges, key=lambda edge: (edge not in ways, -traffic[edges[edge]].sum()))
    kept = sorted(ranked[: EDGES_PER_STATE * len(states) + SPARE_EDGES])
    bridges = {edge: way for edge, way in ways.items() if edge not in edges}
    drawn = {edge: edges[edge] for edge in kept}
    flows = {edge: traffic[transitions].sum() for edge, transitions in drawn.items()}
    order = _depth_first(flows | {edge: traffic[way].min() for edge, way in bridges.items()})
    return Excerpt(order, drawn, bridges, len(edges) - len(kept))


def _depth_first(flows: dict[Edge, float]) -> list[int]:
    """The states, along the busiest edges first. Graphviz then points those edges forward."""
    onward = defaultdict(list)
    for source, target in sorted(flows, key=lambda edge: (flows[edge], -edge[1])):
        onward[source].append(target)
    order, waiting = [], [INITIAL]
    while waiting:
        if (state := waiting.pop()) not in order:
            order.append(state)
            waiting += onward[state]
    return order


def _busiest_states(rdp: RDP, traffic: Floats, max_states: int) -> Bools:
    if rdp.n_states <= max_states:
        return np.ones(rdp.n_states, bool)
    arrivals = np.bincount(rdp.mdp.target, traffic, rdp.n_states) * ~_deep_in_corridor(rdp)
    arrivals[INITIAL] = np.inf
    shown = np.zeros(rdp.n_states, bool)
    shown[np.argsort(-arrivals, kind="stable")[:max_states]] = True
    return shown & (arrivals > 0)


def _deep_in_corridor(rdp: RDP) -> Bools:
    """The states with one way in and one way on, between two more such. They show nothing new."""
    source, target = np.unique(np.stack([rdp.mdp.source, rdp.mdp.target]), axis=1)
    ways_in, ways_on = (np.bincount(end, minlength=rdp.n_states) for end in (target, source))
    in_corridor = (ways_in == 1) & (ways_on == 1)
    inner = in_corridor[source] & in_corridor[target] & (source != target)
    states = np.arange(rdp.n_states)
    return np.isin(states, source[inner]) & np.isin(states, target[inner])


def _way_in(rdp: RDP, routes: Routes, shown: Bools, state: int) -> tuple[Edge, list[int]] | None:
    """The end of the way to a state, from the last state of it that is shown."""
    way, source = [], state
    while (transition := routes.last_transition(source)) >= 0:
        way.append(transition)
        source = int(rdp.mdp.source[transition])
        if shown[source]:
            return (source, state), way
    return None
