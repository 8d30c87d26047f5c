"""State merging on just the columns that matter, with its automaton as one more memory."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LimitError
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages.memories import column_names, step_pattern
from langrdp.learning.automata.cycles import Cycles
from langrdp.learning.automata.resuming import automaton_of
from langrdp.learning.factored.budget import shrink
from langrdp.learning.factored.learner import Factored
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.factored.search import ForestSearch
from langrdp.learning.factored.trees.counting import Trees
from langrdp.learning.part import NothingFoundError, Part
from langrdp.learning.sample import numerals
from langrdp.model.rows import NONE
from langrdp.patterns.memories import Stages
from langrdp.patterns.terms import Domain, Term
from langrdp.solving.mdp import START

MOST_COMBINATIONS = 2**12  # of the telling columns' labels, for such a memory to be a table
MOST_STATES = 500  # of an automaton that is used as a memory


class TellingColumns(NamedTuple):
    """The observation's columns that are no noise, and the kinds of observation that they make."""

    columns: list[int]
    kinds: Ints  # by kind and column: its code
    kind: Ints  # of each position of the sample
    leave_out_noise: bool  # whether they do, and are few enough to merge states over

    @classmethod
    def of(cls, search: ForestSearch) -> TellingColumns:
        noise, form = search.noise(), search.sample.form
        columns = [column for column in form.observations if column not in noise]
        rows = search.sample.rows[:, columns or form.observations]
        kinds, kind = np.unique(rows, axis=0, return_inverse=True)
        is_few = len(columns) > 0 and prod(map(form.size, columns)) <= MOST_COMBINATIONS
        return cls(columns, kinds, kind.ravel(), is_few and any(form.size(c) > 1 for c in noise))


@dataclass(frozen=True)
class OnTellingColumns:
    """The automaton is combined with trees for all the columns."""

    cycles: Cycles
    factored: Factored

    @property
    def name(self) -> str:
        return self.cycles.name

    def search(self, part: Part, start: Trees | None = None) -> Trees:
        search, most_states = self.factored.searched(part), self.factored.options.max_states
        if not (telling := TellingColumns.of(search)).leave_out_noise:
            raise NothingFoundError("no column is noise in this part of the log")
        stages = self._merged(search.sample, telling)
        latest = {search.latest[column] for column in telling.columns}
        search = replace(search, given=(*search.given, stages), found={}, barred=latest)
        try:
            shrink(search, most_states)
            if search.n_states <= most_states:
                return search.trees(most_states)
        except LimitError:
            pass
        raise NothingFoundError("its automaton is too large to combine with trees")

    def _merged(self, sample: ColumnSample, telling: TellingColumns) -> Stages:
        form, own = sample.form, sample.form.alphabet
        alphabet, events = _projected(sample, telling)
        with sample.relabelled(alphabet, events) as part:
            found = replace(self.cycles, earlier=None).search(part).found
            automaton = automaton_of(found.finished())
        if not automaton or automaton.n_states > MOST_STATES:
            raise NothingFoundError("the columns that matter gave no small automaton")
        names = column_names(own)

        def pattern(action: int, observation: int, reward: int) -> Term:
            codes = zip(telling.columns, telling.kinds[telling_kind[observation]], strict=True)
            labels = {names[column]: form.labels[column][code] for column, code in codes}
            if action != START:
                labels[Domain.A] = alphabet.actions[action]
            if reward != NONE:
                labels[Domain.R] = alphabet.rewards[reward]
            return step_pattern(labels, own)

        telling_kind = list(map(int, alphabet.observations))
        return automaton.as_stages(pattern)


def _projected(sample: ColumnSample, telling: TellingColumns) -> tuple[Alphabet, Ints]:
    """The sample's labels and events, with each position's kind for its observation."""
    form, own = sample.form, sample.form.alphabet
    is_step, is_ending = sample.events < own.first_event, sample.events >= own.end_event
    kinds, seen = np.unique(telling.kind[~is_ending], return_inverse=True)
    actions, acted = np.unique(sample.rows[is_step, form.action], return_inverse=True)
    rewards, paid = np.unique(sample.rows[is_step, form.reward], return_inverse=True)
    steps, step = np.unique([acted, seen[is_step[~is_ending]], paid], axis=1, return_inverse=True)
    alphabet = Alphabet(
        tuple(own.actions[code] for code in actions),
        tuple(np.take(numerals(len(telling.kinds)), kinds).tolist()),
        tuple(own.rewards[code] for code in rewards),
        tuple(map(tuple, steps.T.tolist())),
        rewards_move=own.rewards_move,
    )
    events = sample.events + (alphabet.end_event - own.end_event)
    events[~is_ending] = alphabet.first_event + seen
    events[is_step] = step.ravel()
    return alphabet, events
