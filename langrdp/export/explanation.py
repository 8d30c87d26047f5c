"""`explain`: what each state of a model stands for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import overload

from langrdp.core.errors import ArgumentError
from langrdp.core.wording import counted
from langrdp.export.kinds import usual_policy, view_of
from langrdp.export.view import Record, View
from langrdp.model.rdp import RDP
from langrdp.planning.policy import Policy

AT_THE_PROMPT = 30  # states; `print` shows them all


def explain(
    rdp: RDP, policy: Policy | None = None, *, states: Iterable[int] | None = None
) -> Explanation:
    """A record for each state, the busiest first, or for `states` in their order.

    It holds a typical history, what the state predicts, what the policy (by default
    `plan(rdp)`) does there, and the language that tells it from its nearest neighbour. A factored
    model first says what it remembers, and says only that if its states are too many to list.
    """
    if not isinstance(states, Iterable | None):
        raise ArgumentError(f"states={states!r} must be a list of states, such as [1, 2].")
    view = view_of(rdp, policy or usual_policy(rdp))
    if states is None:
        return Explanation(view, view.states(), view.preface())
    return Explanation(view, list(map(rdp.checked, states)), [])


class Explanation(Sequence[Record]):
    """Records that are made when they are read, since a long model's histories are long too."""

    def __init__(self, view: View, states: list[int], preface: list[str]) -> None:
        self._view, self._states = view, states
        self.preface = preface  # what a factored model remembers, which says more than its states

    def __len__(self) -> int:
        return len(self._states)

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> Explanation: ...
    def __getitem__(self, index: int | slice) -> Record | Explanation:
        if isinstance(index, slice):
            return Explanation(self._view, self._states[index], self.preface)
        return self._view.record(self._states[index])

    def __str__(self) -> str:
        return "\n\n".join(filter(None, ["\n".join(self.preface), *map(str, self)]))

    def __repr__(self) -> str:
        rest = len(self[AT_THE_PROMPT:])
        note = f"\n\nAnd {counted(rest, 'more state')}, which print() shows." if rest else ""
        return f"{self[:AT_THE_PROMPT]}{note}"
