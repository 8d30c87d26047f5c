"""An MDP and an automaton that watches it, run side by side up to a horizon.

The automaton is a property's DFA, or the memory of a policy that acts in a world.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.core.errors import LimitError
from langrdp.solving.mdp import INITIAL, MDP, spans
from langrdp.solving.unrolling import Unrolled

Advance: TypeAlias = Callable[[Ints, Ints], Ints]
"""The automaton's next states, from its present ones and the transitions that are taken."""

Choose: TypeAlias = Callable[[Ints, Ints, int], Ints]
"""A policy's choice, or -1, from the MDP's states, the automaton's, and the steps taken."""


@dataclass(frozen=True, eq=False)
class Product:
    """Each cell is a state of the MDP and one of the automaton, at a time when both can occur.

    Cells are sorted by time, memory and state, and cell 0 comes before the first observation.
    """

    mdp: MDP
    graph: Unrolled
    state: Ints
    memory: Ints  # the automaton's state
    final: Bools  # the episode is surely over, or the automaton has settled
    may_end: Bools  # an episode can be over on arriving here

    @cached_property
    def time(self) -> Ints:
        """Of each cell, from -1."""
        sizes = self.graph.last - self.graph.first
        return np.repeat(np.arange(len(sizes)) - 1, sizes)

    @cached_property
    def stuck(self) -> Bools:
        """The cells where an episode may go on, and the MDP does not say how."""
        stuck: Bools = ~self.final & (self.graph.low == self.graph.high)
        return stuck

    @cached_property
    def occasions(self) -> Ints:
        """For each choice, the number of times at which it can be taken."""
        low, high = self.graph.low, self.graph.high
        cells = np.flatnonzero(low < high)
        keys = self.time[cells] * self.mdp.n_choices + low[cells]
        cells = cells[np.unique(keys, return_index=True)[1]]
        return np.bincount(spans(low[cells], high[cells]), minlength=self.mdp.n_choices)

    def at(self, time: int) -> range:
        return range(*np.searchsorted(self.time, [time, time + 1]))

    def transitions(self, cells: Ints, edges: Ints) -> Ints:
        """The MDP's transition behind each edge, which leaves that cell."""
        graph = self.graph
        return np.asarray(
            graph.first_transition[graph.low[cells]] + edges - graph.first_edge[cells]
        )


def product(
    mdp: MDP,
    horizon: int,
    advance: Advance,
    *,
    choose: Choose | None = None,
    settled: Bools | None = None,
    most_edges: float = np.inf,
) -> Product:
    """All that can be reached by any choices, or by a policy's, until the automaton settles."""
    state, memory = np.array([INITIAL]), np.array([0])
    final = may_end = np.array([False])
    layers, n_cells, n_edges = [], 0, 0
    for time in range(-1, horizon + 1):
        low, high = mdp.first_choice[state], mdp.first_choice[state + 1]
        if choose and time >= 0:
            chosen = np.full(len(state), -1)
            chosen[~final] = choose(state[~final], memory[~final], time)
            low, high = np.maximum(chosen, 0), chosen + 1
        high = np.where(final, low, high)
        starts, stops = mdp.first_transition[low], mdp.first_transition[high]
        n_cells, n_edges = n_cells + len(state), n_edges + int((stops - starts).sum())
        if n_edges > most_edges:
            raise LimitError(
                f"By step {time + 1:,}, the model and the property together are past the limit of "
                f"{most_edges:,} transitions. Give a shorter horizon, a policy or a simpler "
                "property."
            )
        taken = spans(starts, stops)
        memories = advance(np.repeat(memory, stops - starts), taken).astype(np.int64)
        keys, target = np.unique(memories * mdp.n_states + mdp.target[taken], return_inverse=True)
        edges = (n_cells + target).astype(np.int32)
        layers.append((state, memory, final, may_end, low, high, stops - starts, edges))
        if not len(keys):
            break
        memory, state = np.divmod(keys, mdp.n_states)
        ending = mdp.endings.chance(taken, time + 1)
        final = (np.bincount(target, ending < 1) == 0) | (time + 1 == horizon)
        final |= settled[memory] if settled is not None else False
        may_end = final | (np.bincount(target, ending) > 0)
    bounds = np.cumsum([0, *(len(layer[0]) for layer in layers), 0])
    state, memory, final, may_end, low, high, sizes, edges = map(
        np.concatenate, zip(*layers, strict=True)
    )
    ranges = bounds[:-1], bounds[1:], np.zeros(len(bounds) - 1, np.int64)
    graph = Unrolled.of(mdp, ranges, low, high, np.cumsum(np.append(0, sizes)), edges)
    return Product(mdp, graph, state, memory, final, may_end)
