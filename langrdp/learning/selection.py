"""Choose among learners by how they predict steps that they never saw."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from langrdp.core.errors import warn
from langrdp.learning.baselines import LAST_OBSERVATION, MEMORYLESS
from langrdp.learning.holdout import FOLDS, Holdout, holdouts
from langrdp.learning.learner import Learner, Part, Structure
from langrdp.learning.options import Options
from langrdp.learning.rivals import Entry, rivals_of
from langrdp.learning.scoring import NEGLIGIBLE, Losses
from langrdp.learning.statistics.examination import Round, examined, trials_of
from langrdp.learning.statistics.subjects import order_gain
from langrdp.learning.sufficiency import suffices
from langrdp.model.evidence import Evidence, Forgone, LogLoss
from langrdp.model.hidden.predictor import BeliefTable
from langrdp.model.parts import Rival
from langrdp.model.rdp import RDP

BASELINES = MEMORYLESS, LAST_OBSERVATION
NOTHING, LAST, FIRST_LEARNER = range(3)  # places among the entrants

CLEARLY, DECISIVELY = 2, 3  # standard errors: to win, and to need no more folds
LEAST_NATS = 8  # that a later learner must save in all: its smoothing alone can save a few
SEARCHED_STEPS = 250_000  # or a tenth of the log: the most that a fold's search learns from
# With so much held out, another fold would not be worth another search.
ENOUGH_STEPS, ENOUGH_CLUSTERS = 20_000, 5


class Predictand(NamedTuple):
    """What the models predict."""

    baselines: Sequence[Learner] = BASELINES  # with no memory, and with the last observation
    as_outcomes: Callable[[Part], Part] = lambda part: part  # a log whose outcomes that is


OUTCOMES = Predictand()


def best_model(
    whole: Part, learners: Sequence[Learner], options: Options, target: Predictand = OUTCOMES
) -> RDP:
    """The winner's model of the whole log. List the learners with the simplest kind first.

    If a memory was given, or choices are predicted, the winner is one of them even where a
    baseline predicts better.
    """
    max_states, insists = options.max_states, options.given or target is not OUTCOMES
    if (contest := cross_validate(whole, learners, options, target=target)) is None:
        simple: Learner = MEMORYLESS if MEMORYLESS.keeps_offers(whole) else LAST_OBSERVATION
        for learner in [*(learners if insists else ()), simple, MEMORYLESS]:
            found = learner.search(whole)
            if found and (model := found.fit(whole)).n_states <= max_states:
                break
        reason = f"The log is too small to hold any out, so this is {learner.name}."
        return with_evidence(model, Evidence(reason, None))
    winner = contest.leader if insists else contest.winner()
    start = contest.structures[winner]
    model = (contest.entrants[winner].search(whole, start) or start).fit(whole)
    if model.n_states > max_states:
        model = start.fit(whole)
    if target is OUTCOMES:  # rivals are for plans and properties
        model = replace(model, rivals=contest.rivals(model, whole, winner))
    if forgone := contest.forgone(winner):
        warn(forgone.warning)
    reason = " ".join(filter(None, [contest.reason(winner), forgone.warning if forgone else None]))
    losses, baseline = contest.losses, min(NOTHING, LAST, key=contest.losses.loss)
    loss = examined(contest.log_loss(winner), model, contest.rounds, losses, winner, baseline)
    return with_evidence(model, Evidence(reason, replace(loss, forgone=forgone)))


def cross_validate(
    whole: Part,
    learners: Sequence[Learner],
    options: Options,
    folds: int = FOLDS,
    target: Predictand = OUTCOMES,
) -> Contest | None:
    """Each fold has its own search, as a structure would be flattered by the steps that it saw."""
    contest = None
    most_steps = max(SEARCHED_STEPS * options.effort, whole.log.n_steps / 10)
    for holdout in islice(holdouts(whole, most_steps), folds):
        if contest is None:
            entries = _entries(holdout.training, [*target.baselines, *learners], options)
            entrants, structures, models = zip(*entries, strict=True)
            losses = holdout.losses_of(models)
            contest = Contest(entrants, structures, models, options.max_states, holdout, losses)
        else:
            beaten, part = contest.decisively_beaten(), holdout.training
            # One that is beaten, or has nothing to offer this time, is scored as its fallback.
            found = (i not in beaten and each.search(part) for i, each in enumerate(entrants))
            models = tuple((structure or structures[LAST]).fit(part) for structure in found)
            losses = contest.losses + holdout.losses_of(models)
            contest = replace(contest, losses=losses, folds=contest.folds + 1, beaten=beaten)
        contest = replace(
            contest,
            rounds=(*contest.rounds, Round(holdout, models, target.as_outcomes(holdout.training))),
        )
        if contest.settled:
            break
    return contest if contest and len(contest.losses.clusters) > 1 else None


def _entries(
    part: Part, entrants: Sequence[Learner], options: Options
) -> Iterator[tuple[Learner, Structure, RDP]]:
    """Those that have something to offer, unless the first leaves the others nothing to gain."""
    for place, learner in enumerate(entrants):
        if structure := learner.search(part):
            yield learner, structure, (model := structure.fit(part))
            if place == FIRST_LEARNER < len(entrants) - 1 and suffices(model, part, options):
                return


@dataclass(frozen=True)
class Contest:
    """The baselines, and then the learners that had something to offer."""

    entrants: Sequence[Learner]
    structures: Sequence[Structure]  # from the first fold
    models: Sequence[RDP]  # likewise
    max_states: float
    holdout: Holdout  # the first
    losses: Losses
    folds: int = 1
    beaten: frozenset[int] = frozenset()  # in earlier folds, and so not searched again
    rounds: tuple[Round, ...] = ()

    @cached_property
    def too_large(self) -> dict[int, int]:
        """The states of the entrants that are past `max_states`."""
        sizes = enumerate(model.n_states for model in self.models)
        return {place: n for place, n in sizes if n > self.max_states}

    @cached_property
    def leader(self) -> int:
        """The first learner, unless a later one predicts clearly better, or as well but simply."""
        allowed = sorted(set(range(len(self.entrants))) - {*self.too_large, *self.beaten})
        leader, *rivals = [place for place in allowed if place >= FIRST_LEARNER] or allowed[-1:]
        for rival in rivals:
            saved = self.losses.gain(rival, leader).mean * self.losses.steps
            better, worse = (
                self._beats(rival, leader) and saved > LEAST_NATS,
                self._beats(leader, rival),
            )
            if better or (not worse and _is_staircase(self.models[leader], self.models[rival])):
                leader = rival
        return leader

    def _beats(self, one: int, other: int) -> bool:
        return self.losses.gain(one, other).exceeds(CLEARLY) or self.losses.dominates(one, other)

    @property
    def settled(self) -> bool:
        """Whether more folds could hardly change the winner, or that history matters."""
        losses, leader = self.losses, self.leader
        if losses.steps >= ENOUGH_STEPS and len(losses.clusters) >= ENOUGH_CLUSTERS:
            return True
        simple, learners = (
            min(NOTHING, LAST, key=losses.loss),
            range(FIRST_LEARNER, len(self.entrants)),
        )
        if all(losses.gain(simple, learner).exceeds(DECISIVELY) for learner in learners):
            return True
        for rival in set(range(len(self.entrants))) - {leader, *self.too_large, *self.beaten}:
            gain = losses.gain(leader, rival)
            if rival > leader:
                if gain.margin(1) - gain.mean > CLEARLY * NEGLIGIBLE:
                    return False
            elif not gain.exceeds(DECISIVELY):
                return False
        # A few subjects may fail to show that order matters, so it takes them all to deny it.
        return order_gain(trials_of(self.rounds, leader, simple), losses, leader, simple) != 0

    def decisively_beaten(self) -> frozenset[int]:
        """The learners that more folds could hardly save, or that are too large and no better."""
        learners = range(FIRST_LEARNER, len(self.entrants))
        leads = {i: self.losses.gain(self.leader, i) for i in learners}
        behind = [i for i in learners if leads[i].exceeds(DECISIVELY)]
        return self.beaten.union(
            behind, (i for i in self.too_large if i in leads and leads[i].mean > 0)
        )

    def winner(self) -> int:
        """The leader, unless a baseline predicts better and is as safe to plan on."""
        winner, losses = self.leader, self.losses
        for simpler in (LAST, NOTHING):
            better = losses.loss(simpler) < losses.loss(winner)
            if (
                better
                and simpler not in self.too_large
                and not losses.gain(winner, simpler).exceeds(CLEARLY)
                and BASELINES[simpler].keeps_offers(self.holdout.training)
            ):
                winner = simpler
        return winner

    def rivals(self, model: RDP, whole: Part, winner: int) -> tuple[Rival, ...]:
        names, out = [each.name for each in self.entrants], {*self.too_large, *self.beaten}
        entries = enumerate(map(Entry, names, self.structures, self.models))
        standing = {place: entry for place, entry in entries if place == winner or place not in out}
        return tuple(rivals_of(model, whole, standing, self.losses, winner))

    def forgone(self, winner: int) -> Forgone | None:
        """What `max_states` costs, if that is clear."""
        gains = {place: self.losses.gain(place, winner) for place in self.too_large}
        clear = [place for place, gain in gains.items() if gain.exceeds(CLEARLY)]
        if not clear:
            return None
        best = max(clear, key=lambda place: gains[place].mean)
        as_good = (place for place in clear if not self.losses.gain(best, place).exceeds(CLEARLY))
        smallest = min(as_good, key=self.too_large.__getitem__)
        return Forgone.of(self.too_large[smallest], gains[smallest].mean)

    def log_loss(self, entrant: int) -> LogLoss:
        losses = self.losses
        gain = losses.gain(entrant, min(NOTHING, LAST, key=losses.loss), "outcomes")
        endings = (losses.gain(entrant, simpler, "endings") for simpler in (NOTHING, LAST))
        return LogLoss(
            losses.steps,
            *(losses.loss(entrant), losses.loss(LAST), losses.loss(NOTHING)),
            standard_error=gain.error,
            remembers=entrant >= FIRST_LEARNER,
            foresees_endings=all(gain.exceeds(DECISIVELY) for gain in endings),
        )

    def reason(self, winner: int) -> str:
        figures = "; ".join(
            ("clearly more" if place in self.beaten else f"{self.losses.loss(place, 'both'):.3f}")
            + f" for {self.entrants[place].name}"
            for place in sorted({winner, *range(FIRST_LEARNER, len(self.entrants))})
        )
        return (
            f"The choice was {self.entrants[winner].name}. Held-out log-loss, with endings, was "
            f"{figures}. {self.method}"
        )

    @property
    def method(self) -> str:
        scored = self.holdout.units
        return (
            f"Held-out figures come from learning on {100 * self.holdout.share:.2g}% of the log "
            f"and scoring {scored}{f', in {self.folds} folds' if self.folds > 1 else ''}."
        )


def _is_staircase(crisp: RDP, graded: RDP) -> bool:
    """Whether an automaton has more states than there are sets of its rival's hidden states.

    Then it does not only rule hidden states out: it follows their chances, in coarse steps.
    """
    beliefs = graded.predictor
    return isinstance(beliefs, BeliefTable) and crisp.n_states > 2**beliefs.sketch.size


def with_evidence(model: RDP, evidence: Evidence) -> RDP:
    """A model of the whole log, with the evidence from its folds and any note of its learner's."""
    reason = " ".join(each.reason for each in (evidence, model.evidence) if each)
    loss = evidence.log_loss and replace(evidence.log_loss, remembers=model.memory.remembers)
    return replace(model, evidence=Evidence(reason, loss))
