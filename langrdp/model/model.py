"""A memory and its conditionals, and the two things that are made of them: replays and MDPs."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from langrdp.core.errors import ArgumentError
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.checks import Count, require
from langrdp.model.compiled import LabelledMDP
from langrdp.model.conditional import Conditional
from langrdp.model.dynamics.listing import listed
from langrdp.model.dynamics.relevance import bearing_on
from langrdp.model.dynamics.traffic import StateTraffic
from langrdp.model.endings import NEVER, Hazard
from langrdp.model.memory import Memory
from langrdp.model.replay import Replayer
from langrdp.model.rows import RowFormat


class Totals(NamedTuple):
    """Of the log that a model was fitted to."""

    episodes: Count
    steps: Count
    reward: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model:
    """A conditional may ask about the memory, the action, and the targets of those before it.

    A model of the chooser has only the action's.
    """

    horizon: int
    totals: Totals
    memory: Memory
    action: Conditional  # as the log chose it
    first: tuple[Conditional, ...] = ()  # of the first observation
    outcomes: tuple[Conditional, ...] = ()  # of a later observation, and last of the reward
    ending: Hazard = NEVER
    traffic: StateTraffic | None = None  # the log's, where the conditionals do not count by state

    @property
    def form(self) -> RowFormat:
        return self.memory.form

    @property
    def alphabet(self) -> Alphabet:
        return self.form.alphabet

    @property
    def is_chooser(self) -> bool:
        """Whether it predicts the actions, and not what follows them."""
        return not self.outcomes

    @property
    def chooses_by_sum(self) -> bool:
        """Whether it is a chooser that is read by its weights, and never by its states."""
        return self.is_chooser and self.action.n_weights > 0

    @property
    def reads_rewards(self) -> bool:
        """Whether a reward can move its memory."""
        return self.form.reward in self.memory.columns

    @property
    def is_factored(self) -> bool:
        """Whether it predicts an outcome a column at a time."""
        return len(self.outcomes) > 1

    def replayer(self, alphabet: Alphabet, *, forgetful: bool = False) -> Replayer:
        """For the streams of a log with any labels. A `forgetful` one pools over all states."""
        rows, outcomes = self.form.of_events(alphabet), self.outcomes or (self.action,)
        ending = None if self.is_chooser else self.ending
        return Replayer(self.memory, rows, self.first, outcomes, ending, forgetful)

    @cached_property
    def table(self) -> LabelledMDP | None:
        """Its MDP, if it was learned or given as a list of transitions."""
        return self.outcomes[0].listed(self) if self.outcomes else None

    def compile(self, columns: Collection[int] | None = None) -> LabelledMDP:
        """Its MDP. That may drop what bears on neither the reward nor these observation columns."""
        self.check_has_outcomes()
        if self.table:
            return self.table
        part, kept = self, None
        if columns is not None:
            part = bearing_on(self, [self.form.observations[column] for column in columns])
            kept = frozenset(part.outcomes)
        if kept not in self._compiled:
            self._compiled[kept] = listed(self, part)
        return self._compiled[kept]

    def check_has_outcomes(self) -> None:
        if self.is_chooser:
            raise ArgumentError(
                "This is a model of the chooser. It gives each action's chance, by "
                "`choices(state)`, and not what follows an action, so it cannot predict, be "
                "planned on, be verified, be compared or be written for another tool. For those, "
                'learn without of="actions" (--of actions). The chooser can then be the policy.'
            )

    def check(self) -> None:
        """Raise `ModelError` if it is inconsistent."""
        form, memory = self.form, self.memory
        require(self.horizon > 0, "it must have a horizon")
        for part in filter(None, [*memory.parts, memory.stand_in]):
            part.check()
        require(len(memory.slots) == len(set(memory.slots)), "it has one memory twice")
        require(memory.layers is None or memory.layers[-1] <= self.horizon, "no such layer")
        self.action.check(memory, set())
        require(form.action in self.action.targets, "the action has no conditional")
        if self.is_chooser:
            return
        for chain, known, wanted in (
            (self.first, set[int](), {*form.observations}),
            (self.outcomes, {*form.actions, form.action}, {*form.observations, form.reward}),
        ):
            for conditional in chain:
                conditional.check(memory, known)
                require(known.isdisjoint(conditional.targets), "a column has two conditionals")
                known.update(conditional.targets)
            require(known >= wanted, "a column has no conditional")
        require(form.reward in self.outcomes[-1].targets, "its conditionals are out of order")
        self.ending.check(memory, known)
        if self.traffic:
            self.traffic.check(memory)

    @cached_property
    def _compiled(self) -> dict[frozenset[Conditional] | None, LabelledMDP]:
        return {}
