"""What a log did in each state of an automaton."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.checks import require, require_columns, require_within
from langrdp.model.model import Totals
from langrdp.model.rows import RowFormat
from langrdp.model.tables.automaton import Automaton
from langrdp.solving.mdp import INITIAL


@dataclass(frozen=True, eq=False)
class Transitions:
    """Each (state, event), sorted. The first observations leave `INITIAL`."""

    source: Ints
    event: Ints
    count: Ints
    reward: Floats  # its exact mean, even where the alphabet's rewards are bins

    def where(self, kept: Bools | Ints) -> Transitions:
        return Transitions(self.source[kept], self.event[kept], self.count[kept], self.reward[kept])

    @property
    def totals(self) -> Totals:
        episodes = int(self.count[self.source == INITIAL].sum())
        return Totals(episodes, int(self.count.sum()) - episodes, float(self.count @ self.reward))

    def moves(self, form: RowFormat) -> tuple[Ints, Ints]:
        """The action and the observation of each."""
        rows = form.of_events(form.alphabet)
        action, observation = rows[:, [form.action, form.observation]][self.event].T
        return action.astype(np.int64), observation.astype(np.int64)

    def automaton(self, form: RowFormat, target: Ints, votes: Ints) -> Automaton:
        """The one in which they lead to these targets. `votes` say which moves are usual."""
        alphabet, (action, observation) = form.alphabet, self.moves(form)
        edges = self.source * alphabet.n_moves + alphabet.event_move[self.event]
        firsts = np.flatnonzero(np.diff(edges, prepend=-1))
        columns = (column[firsts] for column in (self.source, action, observation, target))
        source, action, observation, target = columns
        count, reward = np.add.reduceat(votes, firsts), None
        if alphabet.rewards_move:
            reward = form.of_events(alphabet)[self.event[firsts], form.reward].astype(np.int64)
        return Automaton(form, source, action, observation, target, count, reward=reward)

    def check(self, alphabet: Alphabet) -> None:
        source, event = self.source, self.event
        require_columns(source, event, self.count, self.reward)
        require_within(event, 0, alphabet.end_event, "step")
        require_within(source, 0, len(source), "state")
        require((np.diff(source * alphabet.n_events + event) > 0).all(), "steps are out of order")
        is_start = event >= alphabet.first_event
        require(
            np.array_equal(is_start, source == INITIAL),
            "first observations, and only they, leave state 0",
        )
        is_logged = self.count[is_start].any() and self.count[~is_start].any()
        require(is_logged and (self.count >= 0).all(), "it must have a logged step")
