"""A model and a property's DFA, run side by side up to a horizon."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.errors import LimitError
from langrdp.languages import CodedDFA
from langrdp.model.rdp import INITIAL, RDP
from langrdp.planning.policy import Policy
from langrdp.verification.choices import Choices, spans

MAX_EDGES = 2**25
MAX_HORIZON = 100_000


@dataclass(frozen=True, eq=False)
class Product:
    """A *cell* is a state of the model and one of the DFA, at a time when both can occur.

    Cells are sorted by time, state and memory, and cell 0 comes before the first observation.
    A cell has an *edge* for each arrow of the choices that are open to it.
    """

    rdp: RDP
    table: CodedDFA
    choices: Choices
    has_policy: bool
    time: Ints  # of each cell, from -1
    state: Ints
    memory: Ints  # the DFA's state
    final: Bools  # the episode is surely over, or the property is settled
    low: Ints  # the range of its choices
    high: Ints
    target: Ints  # of each edge

    @cached_property
    def first_edge(self) -> Ints:
        sizes = self.choices.arrows[self.high] - self.choices.arrows[self.low]
        return np.concatenate([[0], np.cumsum(sizes)])

    @cached_property
    def accepting(self) -> Bools:
        return self.table.accepting[self.memory]

    @cached_property
    def stuck(self) -> Bools:
        """The cells where an episode may go on, and the log does not say how."""
        stuck: Bools = ~self.final & (self.low == self.high)
        return stuck

    @cached_property
    def unlogged(self) -> Bools:
        """The cells where an action may be taken that the log never took there."""
        open_actions = 1 if self.has_policy else len(self.rdp.alphabet.actions)
        return ~self.final & (self.high - self.low < open_actions) & (self.time >= 0)

    @cached_property
    def occasions(self) -> Ints:
        """For each choice, the number of times at which it can be taken."""
        cells = np.flatnonzero(self.low < self.high)
        is_new = np.diff(self.time[cells], prepend=-2) | np.diff(self.state[cells], prepend=0)
        taken = spans(self.low[cells][is_new != 0], self.high[cells][is_new != 0])
        return np.bincount(taken, minlength=len(self.choices.tries))

    def ending(self, rates: Floats) -> Floats:
        """The probability that an episode is judged on arriving in each cell."""
        return np.where(self.final, 1.0, rates[self.state] * (self.time > 0))

    def at(self, time: int) -> range:
        return range(*np.searchsorted(self.time, [time, time + 1]))


def unroll(rdp: RDP, table: CodedDFA, horizon: int, policy: Policy | None) -> Product:
    if rdp.layers is None and horizon > MAX_HORIZON:
        raise LimitError(f"horizon={horizon:,} is past the limit of {MAX_HORIZON:,} steps.")
    choices, width, settled = Choices.of(rdp), len(table.accepting), table.doomed | table.safe
    state, memory, final = np.array([INITIAL]), np.array([0]), np.array([False])
    layers, n_cells, n_edges = [], 0, 0
    for time in range(-1, horizon + 1):
        low, high = _open_choices(rdp, choices, state, time, policy)
        high = np.where(final, low, high)
        starts, stops = choices.arrows[low], choices.arrows[high]
        n_cells, n_edges = n_cells + len(state), n_edges + int((stops - starts).sum())
        _check_size(n_edges, time)
        arrows = spans(starts, stops)
        events = rdp.arrows.event[arrows]
        if time < 0:
            memories = table.start[events - rdp.alphabet.first_event]
        else:
            memories = table.next[np.repeat(memory, stops - starts), events]
        keys = rdp.arrows.target[arrows].astype(np.int64) * width + memories
        keys, target = np.unique(keys, return_inverse=True)
        target = (n_cells + target).astype(np.int32)
        layers.append((np.full(len(state), time), state, memory, final, low, high, target))
        if not len(keys):
            break
        state, memory = np.divmod(keys, width)
        final = settled[memory] | (time + 1 == horizon) | (rdp.end_rates[state] == 1) & (time >= 0)
    columns = map(np.concatenate, zip(*layers, strict=True))
    return Product(rdp, table, choices, policy is not None, *columns)


def _open_choices(
    rdp: RDP, choices: Choices, state: Ints, time: int, policy: Policy | None
) -> tuple[Ints, Ints]:
    """Each state's range of choices: all that the log took, or the policy's if it is one."""
    if policy is None or time < 0:
        return choices.first[state], choices.first[state + 1]
    distinct, which = np.unique(state, return_inverse=True)
    ranges = []
    for q in distinct.tolist():
        action = rdp.alphabet.action_code(policy.action(q, time))
        taken = (c for c in choices.in_state(q) if choices.action[c] == action)
        ranges.append(next(((c, c + 1) for c in taken), (0, 0)))
    low, high = np.array(ranges)[which].T
    return low, high


def _check_size(n_edges: int, time: int) -> None:
    if n_edges > MAX_EDGES:
        raise LimitError(
            f"By step {time + 1:,}, the model and the property together are past the limit of "
            f"{MAX_EDGES:,} transitions. Give a shorter horizon, a policy or a simpler property."
        )
