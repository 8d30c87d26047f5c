"""The one merging loop: red-blue merging in a prefix tree (Lang, Pearlmutter and Price)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.episodes.alphabet import Alphabet

FRINGE = 128  # the busiest edges out of the states so far, among which each merge is chosen
NONE = -1


class Edges(NamedTuple):
    """By node and input."""

    target: Ints
    event: Ints
    times: Ints


class MergeScore(NamedTuple):
    """What speaks for a merge. No merge is made that gives one input two outcomes."""

    agreement: Floats  # by event: the evidence in two nodes having it in common
    colour: Ints  # by node: only those of one colour are merged


@dataclass(frozen=True)
class PrefixTree:
    """The log's histories. Node `o` comes before first observation `o`, which is its input 0."""

    alphabet: Alphabet
    edges: Edges
    position: Ints  # of each node: one event of the episodes, laid end to end, that leaves it

    @classmethod
    def of(cls, alphabet: Alphabet, inputs: Ints, episodes: Iterable[Ints]) -> PrefixTree | None:
        """None if a history has two outcomes for one input. `inputs` gives each event's."""
        position, now = [0] * len(alphabet.observations), 0
        found: dict[tuple[int, int], list[int]] = {}
        for episode in episodes:
            node = int(episode[0]) - alphabet.first_event
            for event, given in zip(episode[:-1].tolist(), inputs[episode].tolist(), strict=False):
                now += 1
                if (edge := found.get((node, given))) is None:
                    edge = found[node, given] = [len(position), event, 0]
                    position.append(now)
                if edge[1] != event:
                    return None
                node, edge[2] = edge[0], edge[2] + 1
            now += 1
        tables = np.full((3, len(position), inputs.max() + 1), NONE)
        nodes, columns = np.transpose(list(found))
        tables[:, nodes, columns] = np.transpose(list(found.values()))
        return cls(alphabet, Edges(*tables), np.array(position))

    @property
    def repeats(self) -> int:
        """The steps that followed a history and an action which the log already had."""
        return int(np.maximum(self.edges.times[len(self.alphabet.observations) :] - 1, 0).sum())

    def merged(self, score: MergeScore, most_states: float, work: float) -> tuple[Ints, ...] | None:
        """The source, event, target and count of each edge of an automaton that fits every node.

        A node that fits no state becomes one. Otherwise the merge is made that is furthest ahead of
        its node's next best. None past either limit.
        """
        edges, n_roots = Edges(*map(np.copy, self.edges)), len(self.alphabet.observations)
        (agreement, colour), kind = score, self.alphabet.event_move
        nodes, state = list(range(n_roots)), np.full(len(colour), NONE)
        state[:n_roots] = 0
        while True:
            place, given = np.nonzero(edges.target[nodes] != NONE)
            source = np.array(nodes)[place]
            target, event, times = (table[source, given] for table in edges)
            settled = state[target] != NONE
            if settled.all():
                return state[source], event, state[target], times
            if len(nodes) - n_roots >= most_states or work < 0:
                return None
            fringe = np.argsort(-times * ~settled, kind="stable")[: min(FRINGE, (~settled).sum())]
            states = np.array(nodes[n_roots:], np.int64)
            scores, spent = _scores(edges, agreement, colour, source[fringe], given[fringe], states)
            work -= spent + len(source)
            if (misfits := fringe[np.isinf(scores).all(axis=1)]).size:
                nodes.append(int(target[misfits[0]]))
                state[nodes[-1]] = len(nodes) - n_roots
                continue
            for row, edge in enumerate(fringe):  # like moves tend to lead alike
                alike = settled & (kind[event] == kind[event[edge]])
                scores[row] += np.log1p(np.bincount(state[target[alike]] - 1, None, len(states)))
            runner_up, best = np.sort(np.pad(scores, [(0, 0), (1, 0)]), axis=1)[:, -2:].T
            chosen = int((best - runner_up).argmax())
            edge, into = fringe[chosen], states[scores[chosen].argmax()]
            _fold(edges, agreement, source[edge], given[edge], into, True)

    def surprise(self) -> Floats:
        """The nats of evidence in two nodes agreeing on each step, which chance would seldom do."""
        alphabet, event = self.alphabet, self.edges.event
        seen = np.bincount(event[event != NONE], None, alphabet.n_events)[: alphabet.first_event]
        totals = np.bincount(alphabet.step_action, seen + 0.5) + 0.5
        return np.asarray(np.log(totals[alphabet.step_action] / (seen + 0.5)))


@kernel
def _scores(
    edges: Edges, agreement: Floats, colour: Ints, sources: Ints, inputs: Ints, states: Ints
) -> tuple[Floats, int]:
    """The evidence for leading each edge to each state, and the work that it took."""
    scores, work = np.full((len(sources), len(states)), -np.inf), 0
    for i in range(len(sources)):
        for j in range(len(states)):
            if colour[edges.target[sources[i], inputs[i]]] == colour[states[j]]:
                scores[i, j], spent = _fold(
                    edges, agreement, sources[i], inputs[i], states[j], False
                )
                work += spent
    return scores, work


@kernel
def _fold(
    edges: Edges, agreement: Floats, source: int, given: int, state: int, keep: bool
) -> tuple[float, int]:
    """Lead an edge to a state, and fold in the tree that it led to. Without `keep`, undo it all."""
    target, event, times = edges
    pairs, undo = [(state, target[source, given])], [(source, given)]
    target[source, given], score, done = state, 0.0, 0
    while done < len(pairs) and score > -np.inf:
        ours, theirs = pairs[done]
        done += 1
        for i in range(target.shape[1]):
            if target[theirs, i] == NONE:
                continue
            if target[ours, i] == NONE:
                target[ours, i], event[ours, i] = target[theirs, i], event[theirs, i]
                times[ours, i] = times[theirs, i]
                undo.append((ours, i))
            elif event[ours, i] == event[theirs, i]:
                score += agreement[event[ours, i]]
                times[ours, i] += times[theirs, i] * keep
                pairs.append((target[ours, i], target[theirs, i]))
            else:
                score = -np.inf
    if not keep:
        for node, i in undo[1:]:
            target[node, i] = event[node, i] = times[node, i] = NONE
        target[source, given] = pairs[0][1]
    return score, done * target.shape[1]
