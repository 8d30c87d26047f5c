"""The one merging loop: red-blue merging in a prefix tree (Lang, Pearlmutter and Price)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel, subkernel

FRINGE = 128  # the busiest edges out of the states so far, among which each merge is chosen
NONE = -1


class Edges(NamedTuple):
    """By node and input."""

    target: Ints
    event: Ints
    times: Ints


class MergeScore(NamedTuple):
    """What speaks for a merge. No merge is made that gives one input two events."""

    agreement: Floats  # by event: the evidence in two nodes having it in common
    kind: Ints  # by event: those of one kind tend to lead to one state
    colour: Ints  # by node: only those of one colour are merged


class Merged(NamedTuple):
    """An automaton's edges. Its states are numbered from 1, and 0 stands for every root."""

    source: Ints
    event: Ints
    target: Ints
    times: Ints


class ContradictionError(Exception):
    """Its arguments are two positions, at which one history gives one input two events."""


@dataclass(frozen=True)
class PrefixTree:
    """Some sequences' histories. A root comes before a sequence's first event."""

    n_roots: int
    edges: Edges
    position: Ints  # of each node: one place in the sequences, laid end to end, that leaves it

    @classmethod
    def of(cls, events: Ints, bounds: Ints, inputs: Ints, roots: Ints) -> PrefixTree:
        """`inputs` gives each event's, and `roots` each sequence's. Its last event is not read."""
        n_roots = int(roots.max()) + 1
        tables = np.full((3, len(events) + n_roots, inputs.max() + 1), NONE, np.int32)
        position = np.zeros(len(events) + n_roots, np.int64)
        arrays = (each.astype(np.int64) for each in (events, bounds, inputs, roots))
        size, earlier, later = _grow(Edges(*tables), position, *arrays)
        if later != NONE:
            raise ContradictionError(earlier, later)
        return cls(n_roots, Edges(*tables[:, :size].copy()), position[:size])

    @property
    def repeats(self) -> int:
        """The steps that followed a history and an input which the sequences already had."""
        return int(np.maximum(self.edges.times[self.n_roots :] - 1, 0).sum())

    def merged(
        self, score: MergeScore, most_states: int, work: float, passes: int
    ) -> Merged | None:
        """The smallest automaton that fits every node, of those that some passes find.

        The first pass is greedy, and later ones choose among merges with noise. None if no pass
        ends within the limits.
        """
        best = None
        score = MergeScore(score.agreement, *(each.astype(np.int64) for each in score[1:]))
        for seed in range(passes):
            edges, state = Edges(*map(np.copy, self.edges)), np.full(len(self.position), NONE)
            is_done, spent = _red_blue(edges, score, state, self.n_roots, most_states, work, seed)
            if is_done:
                node, given = np.nonzero((edges.target != NONE) & (state != NONE)[:, None])
                target, event, times = (table[node, given].astype(np.int64) for table in edges)
                best = Merged(state[node], event, state[target], times)
                most_states = state.max() - 1
            if (work := work - spent) < 0:
                break
        return best


@kernel
def _grow(
    edges: Edges, position: Ints, events: Ints, bounds: Ints, inputs: Ints, roots: Ints
) -> tuple[int, int, int]:
    """The number of nodes, and the positions of any contradiction."""
    size = roots.max() + 1
    for sequence in range(len(roots)):
        node = roots[sequence]
        for now in range(bounds[sequence], bounds[sequence + 1] - 1):
            event, given = events[now], inputs[events[now]]
            if edges.target[node, given] == NONE:
                edges.target[node, given], edges.event[node, given] = size, event
                edges.times[node, given], position[size] = 0, now + 1
                size += 1
            if edges.event[node, given] != event:
                return size, position[edges.target[node, given]] - 1, now
            edges.times[node, given] += 1
            node = edges.target[node, given]
    return size, NONE, NONE


@kernel
def _red_blue(
    edges: Edges, score: MergeScore, state: Ints, n_roots: int, most: int, work: float, seed: int
) -> tuple[bool, int]:
    """One pass, which numbers the nodes that become states. Whether it ended, and its work.

    A node that fits no state becomes one. Otherwise the merge is made that is furthest ahead of its
    node's next best.
    """
    np.random.seed(seed)
    target, event, times = edges
    state[:n_roots] = 0
    red, misfits = list(range(n_roots)), {NONE}  # a merge that fails once always will
    scratch, spent = np.empty((4, len(state) + 1), np.int64), 0
    while spent <= work:
        blue, settled = [(0, 0, 0)][:0], [(0, 0)][:0]
        for node in red:
            for i in range(target.shape[1]):
                if target[node, i] != NONE and state[target[node, i]] == NONE:
                    blue.append((-int(times[node, i]), node, i))
                elif target[node, i] != NONE:
                    settled.append((score.kind[event[node, i]], state[target[node, i]]))
        if not blue:
            return True, spent
        blue.sort()
        chosen, lead = (0, 0, 0), -np.inf
        for _, source, given in blue[:FRINGE]:
            node, alike = target[source, given], np.zeros(len(red))
            for kind, arrival in settled:
                alike[arrival - 1] += kind == score.kind[event[source, given]]
            spent += len(settled) // 8 + len(red)
            into, first, second = NONE, 0.0, 0.0
            for place, other in enumerate(red[n_roots:]):
                pair = node * len(state) + other
                if score.colour[node] != score.colour[other] or pair in misfits:
                    continue
                evidence, cost = _fold(edges, score.agreement, scratch, source, given, other, False)
                evidence, spent = evidence + np.log1p(alike[place]), spent + cost
                if evidence == -np.inf:
                    misfits.add(pair)
                elif into == NONE or evidence > first:
                    into, first, second = other, evidence, first
                else:
                    second = max(second, evidence)
            margin = (first - second) * (np.random.random() if seed else 1.0)
            if into == NONE or margin > lead:
                chosen, lead = (source, given, into), margin
            if into == NONE:
                break
        source, given, into = chosen
        if into != NONE:
            _fold(edges, score.agreement, scratch, source, given, into, True)
        elif len(red) - n_roots >= most:
            break
        else:
            red.append(target[source, given])
            state[red[-1]] = len(red) - n_roots
    return False, spent


@subkernel
def _fold(
    edges: Edges, agreement: Floats, scratch: Ints, source: int, given: int, state: int, keep: bool
) -> tuple[float, int]:
    """Lead an edge to a state, and fold in the tree that it led to. Without `keep`, undo it all."""
    target, event, times = edges
    kept, folded, grafted, grafted_input = scratch[0], scratch[1], scratch[2], scratch[3]
    kept[0], folded[0] = state, target[source, given]
    target[source, given], score, done, pairs, grafts = state, 0.0, 0, 1, 0
    while done < pairs and score > -np.inf:
        ours, theirs = kept[done], folded[done]
        done += 1
        for i in range(target.shape[1]):
            if target[theirs, i] == NONE:
                continue
            if target[ours, i] == NONE:
                target[ours, i], event[ours, i] = target[theirs, i], event[theirs, i]
                times[ours, i] = times[theirs, i]
                grafted[grafts], grafted_input[grafts], grafts = ours, i, grafts + 1
            elif event[ours, i] == event[theirs, i]:
                score += agreement[event[ours, i]]
                times[ours, i] += times[theirs, i] * keep
                kept[pairs], folded[pairs], pairs = target[ours, i], target[theirs, i], pairs + 1
            else:
                score = -np.inf
    if not keep:
        for graft in range(grafts):
            target[grafted[graft], grafted_input[graft]] = NONE
        target[source, given] = folded[0]
    return score, done * target.shape[1]
