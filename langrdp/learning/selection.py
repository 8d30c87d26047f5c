"""Choose a model's shape and questions on held-out episodes, then refit it on all of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LimitError
from langrdp.core.evidence import Evidence, LogLoss
from langrdp.core.progress import Progress
from langrdp.core.rdp import RDP
from langrdp.core.shards import Log, Shards
from langrdp.languages import Family, family
from langrdp.learning.cyclic import Fit, Sample, recluster, wire
from langrdp.learning.folds import TRAINING_SHARE, Split
from langrdp.learning.layered import learn_layers
from langrdp.learning.merging import States
from langrdp.learning.scoring import MAX_CELLS, Contest, can_score
from langrdp.learning.search import BETTER, Search
from langrdp.learning.timing import hides_timing, unroll
from langrdp.metric.layers import Layer
from langrdp.metric.stream import EVERYTHING

REACHES = ((2, 0), (3, 4), (4, 8))  # the arguments of the prelude's Questions
THOROUGH = 1e9  # a search's budget: two or three seconds
PILOT_STEPS = 30_000  # a larger log is first tried on this many steps, or on a fiftieth of it
CHOOSING_STEPS = 500_000  # a thorough choice learns from at most this many, or a tenth of the log
PILOT_REWARDS = 100  # a pilot with fewer of some reward cannot show what leads to it
PILOT_BUDGET = 40  # for each step of the whole log
FOLDABLE_STATES = 64
UNSETTLED = 1.2  # times its states: what the questions may ask of a model that is kept
PAPER_STEPS = 1_000_000  # the most that one of the paper's tests is tried on, to be scored


@dataclass(frozen=True)
class Choice:
    """What held-out episodes made of the models that were learned without them."""

    cyclic: Fit
    layered: bool  # whether the layered model won
    evidence: Evidence


@dataclass(frozen=True)
class Selection:
    log: Log
    shards: Shards
    extra: Family | None  # the user's own questions and languages
    progress: Progress

    def best_model(self) -> RDP:
        """A large log needs no thorough search, if all of it bears out what a pilot found."""
        n_steps = self.log.n_steps
        pilot = Split.of(self.log, max(PILOT_STEPS, n_steps / 50))
        if pilot.share >= TRAINING_SHARE / 2:
            return self._refit(self._choose(Split.of(self.log, n_steps), THOROUGH), afresh=True)
        sample = self._sample(pilot, REACHES[0])
        rewards = np.bincount(self.log.alphabet.step_reward, sample.steps)
        if rewards.min() >= PILOT_REWARDS:
            if model := self._confirm(self._choose(pilot, PILOT_BUDGET * n_steps)):
                return model
        known = [self._search(THOROUGH).explore(sample).moves] if sample.steps.any() else []
        split = Split.of(self.log, max(CHOOSING_STEPS, n_steps / 10))
        return self._refit(self._choose(split, THOROUGH, *known), afresh=False)

    def by_test(self, compare: Callable[[Layer], States]) -> RDP:
        """AdaCT-H with one of the paper's tests, and the same evidence as any other model has."""
        split = Split.of(self.log, PAPER_STEPS)
        model = learn_layers(self.log, self.shards, EVERYTHING, compare, self.progress)
        sample, log_loss = self._sample(split, REACHES[0]), None
        if self._usable(split, sample) and not split.after and can_score(model, self.log.alphabet):
            trial = learn_layers(self.log, self.shards, split.training, compare, self.progress)
            log_loss = self._log_loss(split, sample, trial)
        reason = f"The paper's method was asked for. {_trained_on(split)}"
        return replace(model, evidence=_about(model, Evidence(reason, log_loss)))

    def _choose(self, split: Split, budget: float, *known: Ints) -> Choice:
        sample = self._sample(split, REACHES[0])
        if not self._usable(split, sample):
            nothing = replace(sample, fold=EVERYTHING).remembering(0)
            return Choice(nothing, False, Evidence("The log is too small to choose on.", None))
        rival = None if split.after else self._try_layers(sample)
        fit = self._search(budget).explore(sample, *known, *_as_start(rival))
        model, reach = fit.finished(), REACHES[0]
        for further in REACHES[1:]:
            deeper = self._look_further(fit, split, further, budget)
            if not deeper or not self._contest(split, deeper.finished(), model).beats(
                0, 1, errors=0
            ):
                break
            fit, model, reach = deeper, deeper.finished(), further

        layered, reason = False, "States are shared across time, as layers need more episodes."
        if rival:
            simple = sample.remembering(0).finished()
            contest = self._contest(split, rival, model, simple)
            layered = contest.beats(0, 1, errors=1) and contest.beats(0, 2, errors=3)
            reason = (
                f"The {'layered' if layered else 'cyclic'} shape was chosen: held-out log-loss was "
                f"{contest.loss(1):.4f} with cycles and {contest.loss(0):.4f} with layers."
            )
            model = rival if layered else model
        reason += f" States were compared up to {max(reach) + 1} steps ahead. {_trained_on(split)}"
        return Choice(fit, layered, Evidence(reason, self._log_loss(split, sample, model)))

    def _look_further(
        self, fit: Fit, split: Split, reach: tuple[int, int], budget: float
    ) -> Fit | None:
        """A better automaton, if questions that look further ahead lead to one."""
        try:
            start = self._sample(split, reach).fit(fit.moves)
        except LimitError:  # too many questions to number
            return None
        proposal = recluster(start)
        if proposal.score < fit.score + BETTER and len(proposal.moves) <= UNSETTLED * len(
            fit.moves
        ):
            return None
        found = self._search(budget).explore(start.sample, fit.moves, proposal.moves)
        return found if found.score > fit.score + BETTER else None

    def _try_layers(self, sample: Sample) -> RDP | None:
        most = MAX_CELLS // self.log.alphabet.n_events

        def compare(layer: Layer) -> States:
            if layer.edges[-1] // self.log.alphabet.n_moves > most:
                raise LimitError
            return sample.compare(layer)

        try:
            model = learn_layers(self.log, self.shards, sample.fold, compare, self.progress)
        except LimitError:
            return None
        return model if can_score(model, self.log.alphabet) else None

    def _confirm(self, choice: Choice) -> RDP | None:
        """The pilot's model refitted on everything, unless everything asks for quite another."""
        if choice.layered:  # perhaps only because the search for cycles was hasty
            return None
        sample = replace(choice.cyclic.sample, fold=EVERYTHING)
        search = self._search(PILOT_BUDGET * self.log.n_steps)
        fit, proposal = search.settle(sample.fit(choice.cyclic.moves).tidy())
        if len(proposal.moves) > UNSETTLED * len(fit.moves):
            return None
        model = self._cyclic(fit, choice)
        loss = model.evidence and model.evidence.log_loss
        return None if loss and loss.remembers and not loss.history_matters else model

    def _refit(self, choice: Choice, *, afresh: bool) -> RDP:
        sample, moves = replace(choice.cyclic.sample, fold=EVERYTHING), choice.cyclic.moves
        if choice.layered:
            model = learn_layers(self.log, self.shards, EVERYTHING, sample.compare, self.progress)
            return replace(model, evidence=_about(model, choice.evidence))
        if afresh:
            return self._cyclic(self._search(THOROUGH).explore(sample, moves), choice)
        search = self._search(THOROUGH / 4)
        return self._cyclic(search.settle(search.polish(sample.fit(moves)))[0], choice)

    def _cyclic(self, fit: Fit, choice: Choice) -> RDP:
        evidence = choice.evidence
        if hides_timing(choice.cyclic.sample.fit(fit.moves)):
            why = (
                " It was then unrolled into layers: the log takes some actions only at some times."
            )
            model = unroll(fit, self.progress)
            evidence = replace(evidence, reason=evidence.reason + why)
        else:
            model = fit.finished(explained=True)
        return replace(model, evidence=_about(model, evidence))

    def _sample(self, split: Split, reach: tuple[int, int]) -> Sample:
        asked = family([f"Questions{reach}", *([self.extra] if self.extra else [])])
        return Sample(self.log, self.shards, split.training, asked.bind(self.log.alphabet))

    def _search(self, budget: float) -> Search:
        return Search(budget, self.progress)

    def _usable(self, split: Split, sample: Sample) -> bool:
        """Whether both sides of the split hold a step."""
        held_out = replace(sample, fold=split.held_out).steps.sum()
        training = sample.steps.sum()
        return bool(training > 0 and held_out > (training if split.after else 0))

    def _contest(self, split: Split, *models: RDP) -> Contest:
        return Contest.hold(models, self.log.alphabet, self.shards, split.held_out, split.after)

    def _log_loss(self, split: Split, sample: Sample, model: RDP) -> LogLoss | None:
        alphabet = self.log.alphabet
        if max(model.n_states, len(alphabet.observations) + 1) * alphabet.n_events > MAX_CELLS:
            return None
        simple = (sample.remembering(k).finished() for k in (1, 0))
        contest = self._contest(split, model, *simple)
        error = contest.standard_error(0, min(1, 2, key=contest.loss))
        model_loss, last, nothing = map(contest.loss, range(3))
        return LogLoss(contest.losses.steps, model_loss, last, nothing, error, remembers=True)


def _as_start(layered: RDP | None) -> list[Ints]:
    """A small layered model, as one more start for the search: merges may fold it into cycles."""
    if layered is None or layered.n_states > FOLDABLE_STATES:
        return []
    source, event, target, times, _ = layered.arrows
    alphabet = layered.alphabet
    return [wire(alphabet, source, alphabet.event_move[event], target, times)]


def _trained_on(split: Split) -> str:
    rest = "later steps" if split.after else "other episodes"
    return f"Held-out figures come from learning on {100 * split.share:.2g}% of the log and scoring {rest}."


def _about(model: RDP, evidence: Evidence) -> Evidence:
    """The evidence, with whether the final model has a memory at all."""
    if evidence.log_loss is None:
        return evidence
    ways = np.unique(model.arrow_observation * model.n_states + model.arrows.target)
    remembers = len(ways) > len(np.unique(model.arrow_observation))
    return replace(evidence, log_loss=replace(evidence.log_loss, remembers=remembers))
