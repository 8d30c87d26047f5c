"""A minimal automata-lib DFA, as the table from which all other tables are derived."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from langrdp.core.numbering import Numbering

if TYPE_CHECKING:
    from automata.fa.dfa import DFA

MAX_COMPARED = 1_100  # the states of a larger DFA are not compared with one another


@dataclass(frozen=True)
class Transitions:
    """A complete DFA as a table. State 0 is initial, and the rest are in breadth-first order."""

    next: list[list[int]]  # [state][class]
    accepting: list[bool]

    @classmethod
    def of(cls, dfa: DFA, symbols: Sequence[str]) -> Transitions:
        numbers = Numbering(dfa.initial_state)
        rows = [[numbers[dfa.transitions[q][symbol]] for symbol in symbols] for q in numbers.found]
        return cls(rows, [state in dfa.final_states for state in numbers.found])

    def stuck(self, accepting: bool) -> list[bool]:
        """Whether each state keeps this verdict for ever. A minimal DFA has one such at most."""
        return [
            self.accepting[state] == accepting and set(row) == {state}
            for state, row in enumerate(self.next)
        ]

    @cached_property
    def dead(self) -> list[bool]:
        return self.stuck(accepting=False)

    def essential(self, states: Iterable[int]) -> frozenset[int]:
        """The states without those that accept nothing beyond what the others do.

        This keeps `... p .{0,40} q ...` from tracking each p, when only the latest matters.
        """
        live = {state for state in states if not self.dead[state]}
        if len(live) < 2 or len(self.next) > MAX_COMPARED:
            return frozenset(live)
        present = sum(1 << state for state in live)
        return frozenset(state for state in live if self._wider[state] & present == 1 << state)

    @cached_property
    def _wider(self) -> list[int]:
        """For each state, a bit for each state that accepts all that it does."""
        accepting, following = np.array(self.accepting), np.array(self.next).T
        wider, before = accepting[:, None] <= accepting, -1
        while before != (before := int(np.count_nonzero(wider))):
            for state in reversed(range(len(wider))):
                wider[state] &= wider[following[:, state, None], following].all(axis=0)
        rows = np.packbits(wider, axis=1, bitorder="little")
        return [int.from_bytes(row.tobytes(), "little") for row in rows]
