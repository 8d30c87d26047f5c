"""The two learners that merge states: into an automaton with cycles, and into layers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from langrdp.core.errors import LimitError
from langrdp.core.progress import Progress
from langrdp.counting.layers import Layer
from langrdp.counting.runs import states
from langrdp.counting.stream import EVERYTHING
from langrdp.languages import Family, family
from langrdp.learning.adact.layers import learn_layers
from langrdp.learning.automata.constants import (
    FIRST_MERGING,
    HASTY,
    LAYER_STEPS,
    MANY_STATES,
    MAX_MOVES,
    PILOT_REWARDS,
    PILOT_STEPS,
    QUESTIONS,
    THOROUGH,
)
from langrdp.learning.automata.hypothesis import Hypothesis, Sample
from langrdp.learning.automata.search import Search, is_small, unsettles
from langrdp.learning.automata.timing import unroll
from langrdp.learning.holdout import subsample
from langrdp.learning.learner import Part, Structure
from langrdp.learning.merging import States
from langrdp.learning.offers import forgets_offers
from langrdp.learning.options import Options
from langrdp.model.evidence import Evidence
from langrdp.model.rdp import RDP

UNROLLED = "The cycles were unrolled into layers, as the log takes some actions only at some times."


@dataclass(frozen=True)
class Cycles:
    """A large log is first tried on a pilot with a hasty search, which may be all that it needs."""

    options: Options
    name: str = "an automaton with cycles"

    def search(self, part: Part, start: Structure | None = None) -> Structure | None:
        if part.log.alphabet.first_move > MAX_MOVES:
            return None
        known = [start.found.moves] if isinstance(start, Cyclic) else []
        extra, effort, progress = self.options.extra, self.options.effort, self.options.progress
        sample = _sample(part, extra)
        pilot_steps = max(PILOT_STEPS, part.log.n_steps / 50) * max(effort, 1)
        thorough = Search(THOROUGH * effort, progress)
        hasty = partial(Search, HASTY * effort * part.log.n_steps, progress)
        if sample.steps.sum() <= 2 * pilot_steps:
            return Cyclic(thorough.explore(sample, effort, *known), progress)
        if known:
            return Cyclic(hasty().settle(sample.fit(*known).tidy())[0], progress)
        pilot = _sample(subsample(part, pilot_steps), extra)
        if np.bincount(part.log.alphabet.step_reward, pilot.steps).min() >= PILOT_REWARDS:
            moves = hasty(FIRST_MERGING * effort).explore(pilot, effort).moves
            fit, proposal = hasty(FIRST_MERGING * effort).settle(sample.fit(moves).tidy())
            if len(fit.moves) >= MANY_STATES or not unsettles(proposal, fit):
                return Cyclic(fit, progress)
        moves = Search(THOROUGH * effort, progress).explore(pilot, effort).moves
        return Cyclic(thorough.explore(sample, effort, moves), progress)


@dataclass(frozen=True)
class Cyclic:
    found: Hypothesis
    progress: Progress

    def fit(self, part: Part) -> RDP:
        fit = self.found
        if (fit.sample.log, fit.sample.fold) != (part.log, part.fold):
            fit = Sample(part.log, part.shards, part.fold, fit.sample.family).fit(fit.moves)
        if part.fold != EVERYTHING:  # only a model of the whole log is read, or planned on
            return fit.finished()
        sample = subsample(part, 10 * PILOT_STEPS)
        if forgets_offers(sample, partial(states, fit.automaton), by_time=True):
            return replace(unroll(fit, self.progress), evidence=Evidence(UNROLLED, None))
        return fit.finished(explained=True)


@dataclass(frozen=True)
class Layers:
    """For a world that changes with time. Its states are merged in one pass, as AdaCT-H's are."""

    options: Options
    name: str = "an automaton in layers"

    def search(self, part: Part, start: Structure | None = None) -> Structure | None:
        log = part.log
        if log.alphabet.first_move > MAX_MOVES or log.n_steps < LAYER_STEPS * log.horizon:
            return None
        if part.fold.steps < log.horizon:  # it could say nothing of the later steps
            return None
        try:
            return Layered(self, part, self.build(part, limited=start is None))
        except LimitError:
            return None

    def build(self, part: Part, *, limited: bool = False) -> RDP:
        alphabet, sample = part.log.alphabet, _sample(part, self.options.extra)

        def compare(layer: Layer) -> States:
            if limited and not is_small(layer.edges[-1] // alphabet.n_moves, alphabet):
                raise LimitError
            return sample.compare(layer)

        return learn_layers(part, compare, self.options.progress)


@dataclass(frozen=True)
class Layered:
    learner: Layers
    part: Part
    model: RDP

    def fit(self, part: Part) -> RDP:
        return self.model if part is self.part else self.learner.build(part)


def _sample(part: Part, extra: Family | None) -> Sample:
    default = family(QUESTIONS)
    questions = (default | extra if extra else default).bind(part.log.alphabet)
    return Sample(part.log, part.shards, part.fold, questions)
