"""The learner that merges states into an automaton with cycles."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from langrdp.core.progress import Progress
from langrdp.counting.runs import states
from langrdp.counting.stream import EVERYTHING
from langrdp.learning.automata.constants import (
    FIRST_MERGING,
    HASTY,
    MANY_STATES,
    PILOT_REWARDS,
    PILOT_STEPS,
    UNSETTLED,
)
from langrdp.learning.automata.hypothesis import Hypothesis, Scorer
from langrdp.learning.automata.layers import unroll
from langrdp.learning.automata.resuming import moves_in
from langrdp.learning.automata.search import Search, is_small
from langrdp.learning.fitting.offers import forgets_offers
from langrdp.learning.options import Options
from langrdp.learning.part import Part
from langrdp.learning.search.editing import best
from langrdp.learning.selection.holdout import subsample
from langrdp.model.evidence import Evidence
from langrdp.model.rdp import RDP
from langrdp.model.tables.automaton import Automaton

UNROLLED = "The cycles were unrolled into layers, as the log takes some actions only at some times."


@dataclass(frozen=True)
class Cycles:
    """A large log is first tried on a pilot with a hasty search, which may be all that it needs."""

    options: Options
    work: float  # of a thorough search, in events run through an automaton
    earlier: Automaton | None = None  # of another log, which wins unless this log speaks against it
    name: str = "an automaton with cycles"

    _found: dict[Part, Hypothesis] = field(default_factory=dict)  # as others may start from it

    def search(self, part: Part, start: Cyclic | None = None) -> Cyclic:
        if part not in self._found:
            self._found[part] = self._explored(part, start)
        found, progress = self._found[part], self.options.progress
        if self.earlier and is_small(self.earlier.n_states, alphabet := part.log.alphabet):
            kept = found.scorer.fit(moves_in(self.earlier, alphabet))
            found = best(Search(self.work / 4, self.options).polish(kept), found)
        return Cyclic(found, progress)

    def _explored(self, part: Part, start: Cyclic | None) -> Hypothesis:
        known = [start.found.moves] if start else []
        extra, effort = self.options.extra, self.options.effort
        scorer, thorough = Scorer.of(part, extra), partial(Search, self.work, self.options)
        pilot_steps = max(PILOT_STEPS, part.log.n_steps / 50) * max(effort, 1)
        hasty = partial(Search, HASTY * effort * part.log.n_steps, self.options)
        if scorer.steps.sum() <= 2 * pilot_steps:
            return thorough().explore(scorer, *known)
        if known:
            return hasty().settle(scorer.fit(*known).tidy())[0]
        pilot = Scorer.of(subsample(part, pilot_steps), extra)
        if np.bincount(part.log.alphabet.step_reward, pilot.steps).min() >= PILOT_REWARDS:
            moves = hasty(FIRST_MERGING).explore(pilot).moves
            fit, proposal = hasty(FIRST_MERGING).settle(scorer.fit(moves).tidy())
            if len(fit.moves) >= MANY_STATES or len(proposal.moves) <= UNSETTLED * len(fit.moves):
                return fit
        return thorough().explore(scorer, thorough().explore(pilot).moves)


@dataclass(frozen=True)
class Cyclic:
    found: Hypothesis
    progress: Progress

    def fit(self, part: Part) -> RDP:
        fit = self.found
        if (fit.scorer.log, fit.scorer.fold) != (part.log, part.fold):
            fit = Scorer(part.log, part.shards, part.fold, fit.scorer.family).fit(fit.moves)
        if part.fold != EVERYTHING:  # only a model of the whole log is read, or planned on
            return fit.finished()
        sample = subsample(part, 10 * PILOT_STEPS)
        if forgets_offers(sample, partial(states, fit.automaton), by_time=True):
            return replace(unroll(fit, self.progress), evidence=Evidence(UNROLLED, None))
        return fit.finished(explained=True)
