"""The part of a model that fits a picture: its busiest paths, with sinks and corridors folded."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.export.states.traffic import Routes, ending_shares
from langrdp.export.wording import has_actions
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL

MOST_REFUSED = 200  # edges that do not fit, after which no rarer one is tried
SINK_SOURCES = 3  # fewer arrows into a sink do no harm

Edge = tuple[int, int]  # a source and a target


class Detail(NamedTuple):
    """How much a picture may hold."""

    states: int
    spare_arrows: int  # beside one into each state
    share: float  # of the traffic, after which it stops


class Excerpt:
    """Each of its states can be reached from the initial one, by edges and corridors.

    Attributes:
        flows: The traffic of each edge of the model.
        main_path: The states along the first path that was taken in.
        edges: Those that are shown, each on its own.
        corridors: Each run of edges that is shown as one, by its ends.
        sunk: For a state whose arrows into a sink are not drawn, that sink.
    """

    def __init__(self, rdp: RDP, traffic: Floats, planned: Floats, detail: Detail) -> None:
        self._rdp, self._detail, self._routes = rdp, detail, Routes(rdp, traffic)
        self._endings, self.flows = ending_shares(rdp), _flows(rdp, traffic)
        self._onward = {
            source: target for source, target in reversed(self.flows) if source != target
        }
        self.sunk = self._sunk({*_flows(rdp, planned)})
        self._shown: dict[Edge, None] = {}
        self.main_path = [INITIAL]
        self._take_in([edge for edge in self.flows if self.sunk.get(edge[0]) != edge[1]])
        self.edges, self.corridors = self._folded([*self._shown])
        self.states = list(
            dict.fromkeys([INITIAL, *(b for _, b in [*self.edges, *self.corridors])])
        )
        self.sunk = {state: sink for state, sink in self.sunk.items() if state in self.states}

    @property
    def covered(self) -> list[Edge]:
        """The edges that it accounts for, drawn or folded."""
        return [*self._shown, *self.sunk.items()]

    def _take_in(self, edges: list[Edge]) -> None:
        """The busiest first, each with a way to it and, if there is room, a way on from it."""
        detail, refused = self._detail, 0
        is_small = self._rdp.is_exact or len(edges) <= 2 * detail.spare_arrows
        enough = np.inf if is_small else detail.share * sum(map(self.flows.__getitem__, edges))
        for edge in edges:
            if edge in self._shown:
                continue
            if refused == MOST_REFUSED or sum(map(self.flows.__getitem__, self._shown)) > enough:
                return
            known = {INITIAL, *(target for _, target in self._shown)}
            way = [*self._way_to(edge[0], known), edge[1]]
            paths = [self._way_on(way, known), way] if way[0] in known else []
            if path := next(filter(self._fits, paths), None):
                self.main_path = self.main_path if self._shown else path
                self._shown |= dict.fromkeys(pairwise(path))
            refused += not path

    def _way_to(self, state: int, known: set[int]) -> list[int]:
        way = [state]
        while way[-1] not in known and (step := self._routes.last_transition(way[-1])) >= 0:
            way.append(int(self._rdp.mdp.source[step]))
        return way[::-1]

    def _way_on(self, way: list[int], known: set[int]) -> list[int]:
        """Along the busiest edges, until it rejoins the picture or most episodes end."""
        way, known = [*way], {*known, *way[:-1]}
        while (last := way[-1]) not in known and self._endings[last] < 0.5 and last in self._onward:
            known.add(last)
            way.append(self._onward[last])
        return way[:-1] if self.sunk.get(way[-2]) == way[-1] else way

    def _fits(self, path: list[int]) -> bool:
        edges, corridors = self._folded([*self._shown | dict.fromkeys(pairwise(path))])
        arrows, entered = [*edges, *corridors], {target for _, target in [*edges, *corridors]}
        detail = self._detail
        return len(entered) < detail.states and len(arrows) - len(entered) <= detail.spare_arrows

    def _folded(self, edges: list[Edge]) -> tuple[list[Edge], dict[Edge, list[Edge]]]:
        """In a large model, a run of states with one way in and one way on keeps only its ends."""
        ways_on, ways_in = map(Counter, zip(*edges, strict=True))
        inner = {state for state, n in ways_in.items() if n == 1 == ways_on[state]}
        following = {source: target for source, target in edges if {source, target} <= inner}
        corridors = {}
        for first in following.keys() - following.values():
            run = [first]
            while run[-1] in following:
                run.append(following[run[-1]])
            if len(run) > 3 and self._rdp.n_states > self._detail.states:
                corridors[first, run[-1]] = list(pairwise(run))
        folded = {edge for run in corridors.values() for edge in run}
        return [edge for edge in edges if edge not in folded], dict(sorted(corridors.items()))

    def _sunk(self, planned: set[Edge]) -> dict[int, int]:
        """Of the states that no step leaves, the one with the most ways in is folded.

        An arrow into it stays where the policy takes it, or its state has no other way on.
        """
        moves = [(source, target) for source, target in self.flows if source != target]
        ways_on, sinks = Counter(a for a, _ in moves), Counter(b for _, b in moves)
        sink = max(sinks.keys() - ways_on.keys(), key=sinks.__getitem__, default=INITIAL)
        if sinks[sink] < SINK_SOURCES or not has_actions(self._rdp.alphabet):
            return {}
        into = [edge for edge in moves if edge[1] == sink]
        kept = [edge for edge in into if edge in planned or ways_on[edge[0]] == 1] or into[:1]
        return dict(edge for edge in into if edge not in kept)


def _flows(rdp: RDP, traffic: Floats) -> dict[Edge, float]:
    """Of each edge that has any, the busiest first."""
    mdp = rdp.mdp
    keys, index = np.unique(mdp.source * np.int64(mdp.n_states) + mdp.target, return_inverse=True)
    flows = np.bincount(index, traffic)
    order = np.argsort(-flows, kind="stable")[: np.count_nonzero(flows)]
    sources, targets = (ends.tolist() for ends in np.divmod(keys[order], mdp.n_states))
    return dict(zip(zip(sources, targets, strict=True), flows[order].tolist(), strict=True))
