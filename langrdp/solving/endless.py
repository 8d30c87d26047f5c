"""The last layer of an endless graph, which leads back into itself, as a sparse matrix."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve

from langrdp.core.arrays import Bools, Floats, Ints, spans
from langrdp.solving.unrolling import Unrolled

DRAW = -1  # the one option of a node that draws an arm
DEPTH = 8  # of the iterates that Anderson acceleration combines


@dataclass(frozen=True, eq=False)
class Loop:
    """Its nodes count from 0. An *option* is a node's choice, or its draw among its arms."""

    cells: slice
    nodes: slice
    node: Ints  # by option
    choice: Ints
    may_end: Bools
    onward: csr_array  # by option and node: the probability of going on there, discounted

    @classmethod
    def of(cls, graph: Unrolled, discount: float = 1.0) -> Loop:
        first, last, base = (int(each[-1]) for each in (graph.first, graph.last, graph.base))
        nodes = np.arange(first, last)
        low, high, arms = graph.low[nodes], graph.high[nodes], graph.arms[nodes]
        node, choice = np.repeat(nodes, high - low), spans(low, high)
        starts, stops = graph.first_transition[choice], graph.first_transition[choice + 1]
        option, taken = np.repeat(np.arange(len(choice)), stops - starts), spans(starts, stops)
        shift = graph.first_edge[node] - graph.first_transition[graph.low[node]]
        ending = graph.ending[graph.ending_kind[taken], graph.period[-1]]
        drawing, arm = nodes[arms > 0], spans(nodes + 1, nodes + 1 + arms)
        draws = len(choice) + np.repeat(np.arange(len(drawing)), arms[arms > 0])
        going_on = graph.probability[taken] * (1 - ending) * graph.discount * discount
        targets = np.append(graph.target[taken + shift[option]], arm) - first
        entries = np.append(going_on, graph.share[arm]), (np.append(option, draws), targets)
        onward = csr_array(entries, (len(choice) + len(drawing), len(nodes)))
        onward.eliminate_zeros()
        return cls(
            slice(base + first, base + last),
            slice(first, last),
            np.append(node, drawing) - first,
            np.append(choice, np.full(len(drawing), DRAW)),
            np.bincount(option, ending, onward.shape[0]) > 0,
            onward,
        )

    def planned(self, plan: Ints) -> Bools:
        """The options that a plan over cells takes."""
        taken: Bools = (self.choice == plan[self.cells][self.node]) | (self.choice == DRAW)
        return taken

    def total(self, options: Bools, each_step: Floats, *, forward: bool = False) -> Floats:
        """By node, the sum of `each_step` over the steps that follow, or that lead there.

        Each node has at most one of the options, and under them no episode goes on for ever.
        """
        size, taken = len(each_step), np.flatnonzero(options)
        picks = csr_array((np.ones(len(taken)), (self.node[taken], taken)), (size, len(options)))
        matrix = eye_array(size) - picks @ self.onward
        return np.atleast_1d(spsolve((matrix.T if forward else matrix).tocsc(), each_step))

    def end_components(self, options: Bools) -> tuple[Ints, Bools]:
        """Each node's strong component, and the options that can stay in it for ever."""
        option, target = self.onward.nonzero()
        size, staying = self.onward.shape[1], options & ~self.may_end
        while True:
            kept = staying[option]
            edges = np.ones(kept.sum()), (self.node[option[kept]], target[kept])
            component = connected_components(csr_array(edges, (size, size)), connection="strong")[1]
            leaving = kept & (component[self.node[option]] != component[target])
            if not leaving.any():
                return component, staying
            staying[option[leaving]] = False


class Anderson:
    """Anderson acceleration of a contraction, which falls back on plain iteration where it fails.

    `scipy.optimize.anderson` has no such safeguard, and need not converge on a map with kinks.
    """

    def __init__(self, contraction: float) -> None:
        self._contraction = contraction
        self._images: list[Floats] = []
        self._residuals: list[Floats] = []

    def extrapolate(self, point: Floats, image: Floats) -> Floats:
        """The next point to try, given the last one and what the map made of it."""
        images, residuals, residual = self._images, self._residuals, image - point
        was_extrapolated = len(images) > 1
        if was_extrapolated and abs(residual).max() > self._contraction * abs(residuals[-1]).max():
            self._images, self._residuals = [], []
            return images[-1]
        self._images, self._residuals = [*images[-DEPTH:], image], [*residuals[-DEPTH:], residual]
        weights = np.linalg.lstsq(np.diff(self._residuals, axis=0).T, residual, rcond=None)[0]
        return np.asarray(image - weights @ np.diff(self._images, axis=0))
