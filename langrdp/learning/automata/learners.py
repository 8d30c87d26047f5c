"""The two learners that merge states: into an automaton with cycles, and into layers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LimitError
from langrdp.core.progress import Progress
from langrdp.counting.layers import Layer
from langrdp.counting.runs import states
from langrdp.counting.stream import EVERYTHING
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages import BoundFamily, Family, family
from langrdp.learning.adact.layers import learn_layers
from langrdp.learning.automata.clustering import recluster
from langrdp.learning.automata.hypothesis import Hypothesis, Sample
from langrdp.learning.automata.search import Search, improves, is_small, unsettles
from langrdp.learning.automata.timing import unroll
from langrdp.learning.holdout import subsample
from langrdp.learning.learner import Part, Structure
from langrdp.learning.merging import States
from langrdp.learning.offers import forgets_offers
from langrdp.model.evidence import Evidence
from langrdp.model.rdp import RDP

REACHES = ((2, 0), (3, 4), (4, 8))  # the arguments of the prelude's Questions, nearest first
THOROUGH = 1e9  # a search's budget: a second or two
HASTY = 40  # a pilot's budget, for each step of the whole log
PILOT_STEPS = 30_000  # or a fiftieth of the log
PILOT_REWARDS = 100  # a pilot with fewer of some reward cannot show what leads to it
MOST_MOVES = 5_000  # with more kinds of move, the edges alone are too many to compare
LAYER_STEPS = 10  # the fewest that a layer must have on average

UNROLLED = "The cycles were unrolled into layers, as the log takes some actions only at some times."


@dataclass(frozen=True)
class Cycles:
    """A large log is first tried on a pilot with a hasty search, which may be all that it needs."""

    extra: Family | None  # the user's own questions and languages
    progress: Progress
    name: str = "an automaton with cycles"

    def search(self, part: Part, start: Structure | None = None) -> Structure | None:
        if part.log.alphabet.first_move > MOST_MOVES:
            return None
        known = start if isinstance(start, Cyclic) else None
        questions = known.questions if known else _questions(part.log.alphabet, self.extra)
        sample = Sample(part.log, part.shards, part.fold, questions)
        pilot_steps = max(PILOT_STEPS, part.log.n_steps / 50)
        large = sample.steps.sum() > 2 * pilot_steps
        if known and large:
            fit = self._carry_over(sample.fit(known.moves))
        elif known:
            fit = Search(THOROUGH, self.progress).explore(sample, known.moves)
        elif large:
            fit = self._from_pilot(sample, subsample(part, pilot_steps))
        else:
            fit = self._explore(sample, THOROUGH)
        return Cyclic(fit.moves, fit.sample.family, self.progress, fit)

    def _from_pilot(self, sample: Sample, part: Part) -> Hypothesis:
        pilot = Sample(part.log, part.shards, part.fold, sample.family)
        if np.bincount(part.log.alphabet.step_reward, pilot.steps).min() >= PILOT_REWARDS:
            budget = HASTY * part.log.n_steps
            found = self._explore(pilot, budget)
            fit = _asking(sample, found.sample.family).fit(found.moves).tidy()
            fit, proposal = Search(budget, self.progress).settle(fit)
            if not unsettles(proposal, fit):
                return fit
        return self._explore(sample, THOROUGH, Search(THOROUGH, self.progress).explore(pilot).moves)

    def _carry_over(self, fit: Hypothesis) -> Hypothesis:
        search = Search(HASTY * fit.sample.log.n_steps, self.progress)
        return search.settle(fit.tidy())[0]

    def _explore(self, sample: Sample, budget: float, *known: Ints) -> Hypothesis:
        """Search, and ask questions that look further ahead for as long as that helps."""
        fit = Search(budget, self.progress).explore(sample, *known)
        for reach in REACHES[1:]:
            try:
                further = _asking(sample, _questions(fit.alphabet, self.extra, reach))
            except LimitError:  # too many questions to number
                break
            proposal = recluster(further.fit(fit.moves))
            if not (improves(proposal, fit) or unsettles(proposal, fit)):
                break
            found = Search(budget, self.progress).explore(further, fit.moves, proposal.moves)
            if not improves(found, fit):
                break
            fit = found
        return fit


@dataclass(frozen=True)
class Cyclic:
    moves: Ints
    questions: BoundFamily
    progress: Progress
    found: Hypothesis  # on the part that was searched, whose counts need not be taken again

    def fit(self, part: Part) -> RDP:
        fit = self.found
        if (fit.sample.log, fit.sample.fold) != (part.log, part.fold):
            fit = Sample(part.log, part.shards, part.fold, self.questions).fit(self.moves)
        if part.fold != EVERYTHING:  # only a model of the whole log is read, or planned on
            return fit.finished()
        sample = subsample(part, 10 * PILOT_STEPS)
        if forgets_offers(sample, partial(states, fit.automaton), by_time=True):
            return replace(unroll(fit, self.progress), evidence=Evidence(UNROLLED, None))
        return fit.finished(explained=True)


@dataclass(frozen=True)
class Layers:
    """For a world that changes with time. Its states are merged in one pass, as AdaCT-H's are."""

    extra: Family | None
    progress: Progress
    name: str = "an automaton in layers"

    def search(self, part: Part, start: Structure | None = None) -> Structure | None:
        log = part.log
        if log.alphabet.first_move > MOST_MOVES or log.n_steps < LAYER_STEPS * log.horizon:
            return None
        if part.fold.steps < log.horizon:  # it could say nothing of the later steps
            return None
        try:
            return Layered(self, part, self.build(part, limited=start is None))
        except LimitError:
            return None

    def build(self, part: Part, *, limited: bool = False) -> RDP:
        alphabet = part.log.alphabet
        sample = Sample(part.log, part.shards, part.fold, _questions(alphabet, self.extra))

        def compare(layer: Layer) -> States:
            if limited and not is_small(layer.edges[-1] // alphabet.n_moves, alphabet):
                raise LimitError
            return sample.compare(layer)

        return learn_layers(part.log, part.shards, part.fold, compare, self.progress)


@dataclass(frozen=True)
class Layered:
    learner: Layers
    part: Part
    model: RDP

    def fit(self, part: Part) -> RDP:
        return self.model if part is self.part else self.learner.build(part)


def _questions(
    alphabet: Alphabet, extra: Family | None, reach: tuple[int, int] = REACHES[0]
) -> BoundFamily:
    default = family(f"Questions{reach}")
    return (default | extra if extra else default).bind(alphabet)


def _asking(sample: Sample, questions: BoundFamily) -> Sample:
    return sample if questions is sample.family else replace(sample, family=questions)
