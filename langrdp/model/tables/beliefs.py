"""A table whose chances come from a hidden Markov model, in each state of a grid of beliefs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.episodes.schema import UNKNOWN
from langrdp.model.checks import require, require_columns
from langrdp.model.compiled import LabelledMDP, ending_shares
from langrdp.model.endings import GRADE, Features
from langrdp.model.memory import Memory
from langrdp.model.rows import RowFormat, Steps
from langrdp.model.tables.backoff import Backoff
from langrdp.model.tables.sketch import Sketch
from langrdp.model.tables.table import Table, step_features
from langrdp.model.tables.transitions import Transitions
from langrdp.solving.mdp import START

CERTAIN = 2**20  # chances are whole numbers, so that those of a choice add up to exactly this
SMOOTHING = 0.5  # steps, in scoring: an HMM's chances are smooth already, but for the unlisted


@dataclass(frozen=True, eq=False, repr=False)
class BeliefTable(Table):
    """Its transitions are those that the log took, and those that the hidden states make likely."""

    chance: Ints  # of each transition, out of `CERTAIN`; 0 for a censored step
    samples: Ints  # of each transition: the logged steps that its choice's chances are worth
    grade: Ints  # of each transition: higher where the hidden states make an ending likelier
    sketch: Sketch

    def features(self, steps: Steps) -> Features:
        return {**step_features(steps), GRADE: np.append(self.grade, UNKNOWN)[self.numbers(steps)]}

    def check(self, memory: Memory, known: set[int]) -> None:
        super().check(memory, known)
        require_columns(self.chance, self.samples, self.grade, self.transitions.source)
        require(self.chance.min() >= 0 and self.samples.min() > 0, "a count is amiss")
        require((np.bincount(self._choice, self.chance) == CERTAIN).all(), "chances do not add up")
        self.sketch.check(memory.form.alphabet)

    @property
    def _estimates(self) -> tuple[Floats, Ints]:
        return self.chance / CERTAIN, self.samples

    @cached_property
    def _backoff(self) -> Backoff:
        expected = self.chance / CERTAIN * self.samples
        return replace(self._backoff_of(expected, self.samples), weights=(SMOOTHING,))

    def _finished(self, mdp: LabelledMDP, horizon: int) -> LabelledMDP:
        columns = mdp.source, mdp.target, mdp.count + mdp.probability
        # All the choices of an action rest on the same steps, whatever their belief.
        shared = mdp.parameters._replace(source=mdp.choice_action - START)
        shares = ending_shares(mdp.endings, *columns, mdp.n_states)
        return replace(mdp, end_probability=shares, shared=shared)


def belief_memory(form: RowFormat, transitions: Transitions, target: Ints, size: int) -> Memory:
    """The grid as an automaton. A listed move counts even where the log never made it."""
    automaton = transitions.automaton(form, target, transitions.count + 1)
    return Memory(form, (automaton,), hidden_states=size)
