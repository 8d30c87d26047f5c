"""The log's own moves between a model's states, and where they belie its trees.

A tree pools the cells of a world that seem to behave alike. A logging policy that seldom walks into
walls gives it little reason to tell a wall from a door, and a plan would then walk into one for
ever. So a move's likeliest outcome is doubted in each cell where the log has never seen it, by as
much as such exceptions turn up elsewhere.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.counting.counts import Counts
from langrdp.model.checks import require, require_columns, require_within
from langrdp.model.memory import Memory
from langrdp.solving.mdp import START

ROUNDS = 50  # of EM, for the rate of exceptions


@dataclass(frozen=True, eq=False)
class StateTraffic:
    """How often the log went from each state, by each action, to each state."""

    memory: Memory
    source: Ints
    action: Ints  # -1 for a first observation
    target: Ints
    count: Ints

    @classmethod
    def of(cls, memory: Memory, counts: Counts) -> StateTraffic:
        """From counts under their `move_keys`."""
        choice, target = np.divmod(counts.keys, memory.n_states)
        source, action = np.divmod(choice, len(memory.form.alphabet.actions) + 1)
        return cls(memory, source, action - 1, target, counts.counts)

    def check(self, memory: Memory) -> None:
        require(memory.can_be_listed and self.source.size > 0, "its moves cannot be listed")
        require_columns(self.source, self.action, self.target, self.count)
        require_within(np.append(self.source, self.target), 0, memory.n_states, "state")
        require_within(self.action, START, len(memory.form.alphabet.actions), "action")
        require_within(self.count, 0, np.inf, "count")

    def within(self, part: Memory, *, to_anywhere: bool = False) -> Counts:
        """The counts under the `move_keys` of a part of the memory."""
        source, target = (part.projected(self.memory, end) for end in (self.source, self.target))
        return Counts.tally(
            move_keys(part, source, self.action, target * (not to_anywhere)), self.count
        )

    def shared_out(self, part: Memory, moves: Ints, probability: Floats) -> Ints:
        """A count for each transition, given its `move_keys`, which several may share."""
        index = np.unique(moves, return_inverse=True)[1]
        share = probability / np.bincount(index, probability)[index]
        return np.asarray(np.rint(self.within(part)[moves] * share), np.int64)

    def risks(self, part: Memory, cells: Memory, moves: Ints, probability: Floats) -> Floats:
        """For each choice of some transitions: that there is no way to its likeliest cell."""
        own, target = np.divmod(moves, part.n_states)
        source, action = np.divmod(own, len(part.form.alphabet.actions) + 1)
        source, target = (cells.projected(part, end) for end in (source, target))
        choice = np.unique(own, return_inverse=True)[1]
        _, firsts, index = np.unique(choice * cells.n_states + target, True, True)
        chances = np.bincount(index, probability)
        order = np.lexsort((-chances, choice[firsts]))
        likeliest = order[np.flatnonzero(np.diff(choice[firsts][order], prepend=-1))]
        chance, at = chances[likeliest], firsts[likeliest]
        ways = move_keys(cells, source[at], action[at] - 1, target[at])
        tries = self.within(cells, to_anywhere=True)[ways - target[at]]
        unconfirmed = self.within(cells)[ways] == 0
        by_luck = np.maximum(1 - chance, 1e-9) ** tries

        tried = np.unique(ways, return_index=True)[1]
        tried, rate = tried[tries[tried] > 0], 0.5
        weight = 1 / tries[tried] ** 2  # a move never tried is most like those tried least
        for _ in range(ROUNDS):
            is_exception = unconfirmed * rate / (rate + (1 - rate) * by_luck)
            rate = (weight @ is_exception[tried] + 0.5) / (weight.sum() + 1)
        return np.asarray(is_exception * chance * (action[at] > 0))


def move_keys(memory: Memory, source: Ints, action: Ints, target: Ints) -> Ints:
    choice = source.astype(np.int64) * (len(memory.form.alphabet.actions) + 1) + action + 1
    return np.asarray(choice * memory.n_states + target)
