"""An MDP, run side by side with an automaton that watches it and a policy that acts in it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints, spans
from langrdp.core.errors import LimitError
from langrdp.solving.batched import BatchedController
from langrdp.solving.mdp import INITIAL, MDP
from langrdp.solving.unrolling import Unrolled, n_layers

Advance: TypeAlias = Callable[[Ints, Ints], Ints]
"""The automaton's next states, from its present ones and the transitions that are taken."""


@dataclass(frozen=True, eq=False)
class Product:
    """Each cell is a state of the MDP, the automaton and the policy, at a time when they can occur.

    Cells are sorted by time, and cell 0 comes before the first observation.
    """

    mdp: MDP
    graph: Unrolled
    time: Ints  # from -1; in an endless graph, the last stands for all later ones
    state: Ints
    memory: Ints  # the automaton's state
    controller_state: Ints
    final: Bools  # the episode is surely over, or the automaton has settled
    may_end: Bools  # an episode can be over on arriving here

    @cached_property
    def stuck(self) -> Bools:
        """The cells where an episode may go on, and the MDP does not say how."""
        stuck: Bools = ~self.final & self.graph.choiceless
        return stuck

    @cached_property
    def drawn_at(self) -> Ints:
        """For an arm, the cell that draws it. Any other cell stands for itself."""
        cells, arms = np.arange(len(self.time)), self.graph.arms
        cells[spans(cells + 1, cells + 1 + arms)] = np.repeat(cells, arms)
        return cells

    @property
    def plan(self) -> Ints:
        """The policy's choice in each cell, or -1."""
        return np.where(self.graph.low < self.graph.high, self.graph.low, -1).astype(np.int32)

    @cached_property
    def occasions(self) -> Ints:
        """For each choice, the number of times at which it can be taken."""
        low, high = self.graph.low, self.graph.high
        cells = np.flatnonzero(low < high)
        keys = self.time[cells] * self.mdp.n_choices + low[cells]
        cells = cells[np.unique(keys, return_index=True)[1]]
        return np.bincount(spans(low[cells], high[cells]), minlength=self.mdp.n_choices)

    def at(self, time: int) -> range:
        time = min(time, self.time[-1]) if self.graph.is_endless else time
        return range(*np.searchsorted(self.time, [time, time + 1]))

    def transitions(self, cells: Ints, edges: Ints) -> Ints:
        """The MDP's transition behind each edge, which leaves that cell."""
        graph = self.graph
        return np.asarray(
            graph.first_transition[graph.low[cells]] + edges - graph.first_edge[cells]
        )


def product(
    mdp: MDP,
    horizon: float,
    advance: Advance | None = None,
    *,
    settled: Bools | None = None,
    controller: BatchedController | None = None,
    discount: float = 1.0,
    most_edges: float = np.inf,
) -> Product:
    """All that can be reached by any choices, or by a controller's, until the automaton settles.

    `settled` has an entry for each of the automaton's states. The horizon may be infinite.
    """
    size = n_layers(mdp, horizon, controller.steady_from if controller else 0)
    size += mdp.layers is not None and horizon > mdp.layers[-1]  # so the last states are stuck
    is_endless = horizon == np.inf and mdp.layers is None
    settled = np.zeros(1, bool) if settled is None else settled
    walk = _Walk(mdp, advance, settled, controller, most_edges)
    cells = _Cells(np.array([INITIAL]), np.array([False]), np.array([False]))
    for time in range(-1, size - 1 - is_endless):
        if not len(cells.keys):
            break
        if is_endless and time == size - 3:
            walk.close(cells, time)
        else:
            cells = walk.leave(cells._replace(final=cells.final | (time == horizon)), time)
    times, keys, final, may_end, low, high, arms, share, sizes = map(
        np.concatenate, zip(*walk.nodes, strict=True)
    )
    may_end[walk.may_end] = True
    bounds = np.searchsorted(times, np.arange(-1, size))
    first, last = bounds[:-1].copy(), bounds[1:].copy()
    if is_endless:
        first[-1], last[-1] = first[-2], last[-2]
    by_node = low, high, np.cumsum(np.append(0, sizes)), np.concatenate(walk.targets)
    graph = Unrolled.of(mdp, (first, last, 0 * first), *by_node, discount, (arms, share))
    controller_state, memory, state = walk.split(keys)
    return Product(mdp, graph, times, state, memory, controller_state, final, may_end | final)


class _Cells(NamedTuple):
    keys: Ints  # ascending
    final: Bools
    may_end: Bools


class _Walk:
    """Lists the nodes breadth first. An edge holds a place among `_Cells` until they are listed."""

    def __init__(
        self,
        mdp: MDP,
        advance: Advance | None,
        settled: Bools,
        controller: BatchedController | None,
        most_edges: float,
    ) -> None:
        self._mdp, self._advance, self._settled = mdp, advance, settled
        self._controller = controller
        self._most_edges, self._n_edges, self._n_nodes = most_edges, 0, 0
        self.nodes: list[tuple[Ints, Ints, Bools, Bools, Ints, Ints, Ints, Floats, Ints]] = []
        self.targets: list[Ints] = [np.zeros(1, np.int32)[:0]]
        self.may_end = self.targets[0]  # nodes of an endless graph's last layer

    def split(self, keys: Ints) -> tuple[Ints, Ints, Ints]:
        rest, state = np.divmod(keys, self._mdp.n_states)
        return *np.divmod(rest, len(self._settled)), state

    def leave(self, cells: _Cells, time: int) -> _Cells:
        """List one layer, and give the cells of the next."""
        nodes, keys, ending = self._list(cells, time)
        self.targets[-1] = nodes[self.targets[-1]]
        keys, target = np.unique(keys, return_inverse=True)
        self.targets.append(target)
        final = (np.bincount(target, ending < 1) == 0) | self._settled[self.split(keys)[1]]
        return _Cells(keys, final, np.bincount(target, ending) > 0)

    def close(self, cells: _Cells, time: int) -> None:
        """List the last layer of an endless graph, which has all that follows from these cells."""
        # A cell is listed before all the ways into it are known, so a final one is another cell.
        found: dict[int, int] = {}
        fresh, entered = 2 * cells.keys + cells.final, self.targets.pop()
        waves, may_end = [fresh[entered]], [cells.may_end[entered]]
        while len(fresh):
            nodes, keys, ending = self._list(_Cells(fresh // 2, fresh % 2 > 0, fresh < 0), time)
            found |= zip(fresh.tolist(), nodes.tolist(), strict=True)
            waves.append(2 * keys + ((ending == 1) | self._settled[self.split(keys)[1]]))
            may_end.append(ending > 0)
            fresh = np.array([n for n in np.unique(waves[-1]).tolist() if n not in found], np.int64)
        names, places = np.unique(np.concatenate(waves), return_inverse=True)
        self.targets.append(np.array([found[name] for name in names.tolist()], np.int32)[places])
        self.may_end = self.targets[-1][np.concatenate(may_end)]

    def _list(self, cells: _Cells, time: int) -> tuple[Ints, Ints, Floats]:
        """Give each cell its node, and each new edge the key that it leads to and its ending."""
        mdp = self._mdp
        cell, low, high, arms, share = self._options(cells, time)
        starts, stops = mdp.first_transition[low], mdp.first_transition[high]
        keys, final, may_end = cells.keys[cell], cells.final[cell], cells.may_end[cell]
        times, sizes = np.full(len(cell), time), stops - starts
        self.nodes.append((times, keys, final, may_end, low, high, arms, share, sizes))
        nodes = self._n_nodes + np.searchsorted(cell, np.arange(len(cells.keys)))
        self._n_nodes, self._n_edges = self._n_nodes + len(cell), self._n_edges + int(sizes.sum())
        if self._n_edges > self._most_edges:
            raise LimitError(
                f"By step {time + 1:,}, the model with the property or the policy is past the "
                f"limit of {self._most_edges:,} transitions. Give a shorter horizon, a policy or "
                "a simpler property."
            )
        taken, (controller_state, memory, _) = spans(starts, stops), self.split(keys)
        controller_state, memory = np.repeat(controller_state, sizes), np.repeat(memory, sizes)
        if self._advance and len(taken):
            memory = self._advance(memory, taken).astype(np.int64)
        if self._controller and len(taken):
            seen, acted = mdp.observation[taken], mdp.action[taken]
            controller_state = (
                self._controller.start(seen)
                if time < 0
                else self._controller.step(controller_state, acted, seen, mdp.reward[taken])
            )
        memories = controller_state * len(self._settled) + memory
        following = memories * mdp.n_states + mdp.target[taken]
        return nodes.astype(np.int32), following, mdp.endings.chance(taken, time + 1)

    def _options(self, cells: _Cells, time: int) -> tuple[Ints, Ints, Ints, Ints, Floats]:
        """For each node: its cell, the range of its choices, its arms and its share."""
        mdp, n = self._mdp, len(cells.keys)
        controller_state, _, state = self.split(cells.keys)
        if not self._controller or time < 0 or cells.final.all():
            low, high = mdp.first_choice[state], mdp.first_choice[state + 1]
            return np.arange(n), low, np.where(cells.final, low, high), 0 * low, np.ones(n)
        acting = np.flatnonzero(~cells.final)
        draws = self._controller.choices(state[acting], controller_state[acting], time)
        distributions, action, which = draws
        place, entry = distributions.spread(which)
        n_actions = np.bincount(acting[place], minlength=n)
        arms = n_actions * (n_actions > 1)
        cell, head = np.repeat(np.arange(n), arms + 1), np.cumsum(arms + 1) - arms - 1
        deciding = spans(head + (arms > 0), head + (arms > 0) + n_actions)
        chosen, share, by_node = np.full(len(cell), -1), np.ones(len(cell)), 0 * cell
        chosen[deciding] = mdp.choices_of(state[acting[place]], action[entry])
        share[deciding], by_node[head] = distributions.probability[entry], arms
        return cell, np.maximum(chosen, 0), chosen + 1, by_node, share
