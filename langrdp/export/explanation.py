"""`explain`: what each state of a model stands for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from itertools import groupby
from typing import overload

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import ArgumentError, LimitError
from langrdp.core.wording import counted
from langrdp.export.factored import sentences
from langrdp.export.state_records import Outcome, Prediction, StateExplanation
from langrdp.export.traffic import (
    Routes,
    busiest_first,
    check_pair,
    policy_actions,
    visits,
)
from langrdp.model.rdp import RDP
from langrdp.planning.planner import plan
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
    check_pair(rdp, policy)
    if not isinstance(states, Iterable | None):
        raise ArgumentError(f"states={states!r} must be a list of states, such as [1, 2].")
    outline = sentences.outline_of(rdp)
    preface = [*sentences.lines(outline), f"Its memory is {rdp.memory}"] if outline else []
    records = _Records(policy or plan(rdp))
    if states is None:
        return Explanation(records, busiest_first(rdp) if records.is_listed else [], preface)
    return Explanation(records, list(map(rdp.checked, states)), [])


class _Records:
    def __init__(self, policy: Policy) -> None:
        self._policy, self._rdp = policy, policy.rdp

    @cached_property
    def is_listed(self) -> bool:
        try:
            return bool(self._rdp.mdp.n_states)
        except LimitError:
            return False

    def of(self, state: int) -> StateExplanation:
        rdp, held = self._rdp, sentences.holdings(self._rdp, state)
        actions = tuple(policy_actions(self._policy, state))
        if not self.is_listed:
            return StateExplanation(state, None, None, (), (), 0.0, actions, None, held)
        return StateExplanation(
            state,
            None if rdp.memory.layers is None else int(rdp.memory.layers[state]),
            None if rdp.is_exact else int(self._visits[state]),
            self._routes.history(state),
            predictions(rdp, state),
            rdp.end_probability(state),
            actions,
            rdp.memory.separator(state),
            held,
        )

    @cached_property
    def _visits(self) -> Ints:
        return visits(self._rdp)

    @cached_property
    def _routes(self) -> Routes:
        return Routes(self._rdp)


class Explanation(Sequence[StateExplanation]):
    """Records that are made when they are read, since a long model's histories are long too."""

    def __init__(self, records: _Records, states: list[int], preface: list[str]) -> None:
        self._records, self._states = records, states
        self.preface = preface  # what a factored model remembers, which says more than its states

    def __len__(self) -> int:
        return len(self._states)

    @overload
    def __getitem__(self, index: int) -> StateExplanation: ...
    @overload
    def __getitem__(self, index: slice) -> Explanation: ...
    def __getitem__(self, index: int | slice) -> StateExplanation | Explanation:
        if isinstance(index, slice):
            return Explanation(self._records, self._states[index], self.preface)
        return self._records.of(self._states[index])

    def __str__(self) -> str:
        return "\n\n".join(filter(None, ["\n".join(self.preface), *map(str, self)]))

    def __repr__(self) -> str:
        rest = len(self[AT_THE_PROMPT:])
        note = f"\n\nAnd {counted(rest, 'more state')}, which print() shows." if rest else ""
        return f"{self[:AT_THE_PROMPT]}{note}"


def predictions(rdp: RDP, state: int) -> tuple[Prediction, ...]:
    leaving = rdp.mdp.transitions(state)
    by_action = groupby(leaving, lambda transition: int(rdp.mdp.action[transition]))
    made = (_prediction(rdp, list(transitions)) for _, transitions in by_action)
    return tuple(sorted(made, key=lambda prediction: -(prediction.tries or 0)))


def _prediction(rdp: RDP, transitions: list[int]) -> Prediction:
    """The bins of one sign are pooled, since their edges are ours and not the log's."""
    alike = defaultdict(list)
    for transition in transitions:
        reward = rdp.mdp.reward[transition]
        kind = np.sign(reward) if rdp.alphabet.reward_bins else reward
        alike[rdp.mdp.observation[transition], kind].append(transition)
    outcomes = sorted(map(partial(_outcome, rdp), alike.values()), key=lambda o: -o.probability)
    action = rdp.mdp.step(transitions[0]).action
    tries = None if rdp.is_exact else int(rdp.mdp.samples[transitions[0]])
    return Prediction(action, tries, tuple(outcomes))


def _outcome(rdp: RDP, transitions: list[int]) -> Outcome:
    chances, first = rdp.mdp.probability[transitions], transitions[0]
    return Outcome(
        rdp.mdp.step(first).observation,
        float(rdp.mdp.reward[transitions] @ (chances / chances.sum())),
        float(chances.sum()),
        int(rdp.mdp.target[first]),
    )
