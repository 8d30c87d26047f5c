"""Cross-validate the portfolio's learners against each other and the two baselines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeAlias

from langrdp.learning.evidence.gains import Trial
from langrdp.learning.options import MAX_STATES, Options
from langrdp.learning.part import Entry, Learner, Part, note_skipped
from langrdp.learning.selection.baselines import LAST_OBSERVATION, MEMORYLESS
from langrdp.learning.selection.holdout import FOLDS, SAMPLE_STEPS, Holdout, holdouts
from langrdp.learning.selection.losses import CLEARLY, DECISIVELY, Losses
from langrdp.learning.selection.rivals import rivals_of
from langrdp.model.evidence import Forgone, LogLoss
from langrdp.model.rdp import RDP

NOTHING, LAST, FIRST_LEARNER = range(3)  # places among the entrants


LEAST_NATS = 8  # that a later learner must save in all: its smoothing alone can save a few
# With so much held out, another fold would not be worth another search.
ENOUGH_STEPS, ENOUGH_CLUSTERS = 20_000, 5
OUTSIDE_CHANCE = 0.1  # of winning: a learner with less is not searched in more folds
SEARCH_LUCK = 15  # nats: how a fold's loss varies with the optimum that its search happens on


Entrants: TypeAlias = Callable[[Part], Sequence[Entry]]
"""The two baselines' entries for a part, and then the learners', the simplest kind first."""


def fits_within(model: RDP, max_states: float) -> bool:
    return model.n_states <= max_states or (model.chooses_by_sum and max_states >= MAX_STATES)


def beside_baselines(learner: Learner, part: Part) -> list[Entry]:
    found = (Entry.of(each, part) for each in (MEMORYLESS, LAST_OBSERVATION, learner))
    return list(filter(None, found))


def cross_validate(
    whole: Part, entrants: Entrants, options: Options, folds: int = FOLDS
) -> Contest | None:
    """Each fold has its own search, as a structure would be flattered by the steps that it saw."""
    contest = None
    most_steps = max(SAMPLE_STEPS * options.effort, whole.log.n_steps / 10)
    for holdout in islice(holdouts(whole, most_steps), folds):
        if contest is None:
            entries = entrants(holdout.training)
            first = Round(holdout, [entry.model for entry in entries])
            contest = Contest(
                entries, options.max_states, holdout.losses_of(first.models), (first,)
            )
        else:
            contest = contest.continued(holdout)
        if contest.settled:
            break
    return contest if contest and len(contest.losses.clusters) > 1 else None


class Round(NamedTuple):
    """One fold of a contest."""

    holdout: Holdout
    models: Sequence[RDP]  # by entrant


@dataclass(frozen=True)
class Contest:
    """The baselines, and then the learners that had something to offer."""

    entries: Sequence[Entry]  # from the first fold
    max_states: float
    losses: Losses
    rounds: tuple[Round, ...]
    withdrawn: frozenset[int] = frozenset()  # after earlier folds, and so not searched again

    def continued(self, holdout: Holdout) -> Contest:
        """With one more fold.

        A learner that finds nothing is scored as `LAST`. One that has withdrawn is scored as the
        leader, which leaves their difference as many standard errors as it was.
        """
        learners, models = range(FIRST_LEARNER, len(self.entries)), dict[int, RDP]()
        # One that is too large and ahead stays in, or the cost of the limit would be understated.
        ahead = (it for it in self.too_large if self.losses.gain(it, self.leader).exceeds(CLEARLY))
        withdrawn = self.withdrawn | (set(learners) - {self.leader, *self._contenders, *ahead})
        for place, (learner, _, _) in enumerate(self.entries):
            if place not in withdrawn:
                entry = Entry.of(learner, holdout.training)
                models[place] = entry.model if entry else models[LAST]
            elif place not in self.withdrawn:
                note_skipped(learner, "more folds would hardly make it win")
        fold = Round(holdout, [models.get(i, models[self.leader]) for i in range(learners.stop)])
        losses = self.losses + holdout.losses_of(fold.models)
        return replace(self, losses=losses, rounds=(*self.rounds, fold), withdrawn=withdrawn)

    @property
    def holdout(self) -> Holdout:
        return self.rounds[0].holdout

    @property
    def models(self) -> Sequence[RDP]:
        return self.rounds[0].models

    @property
    def baseline(self) -> int:
        return min(NOTHING, LAST, key=self.losses.loss)

    def trials(self, entrant: int) -> list[Trial]:
        return [
            Trial(fold, each[entrant], each[self.baseline], each[NOTHING])
            for fold, each in self.rounds
        ]

    @cached_property
    def too_large(self) -> dict[int, int]:
        """The states of the entrants that are past `max_states`."""
        every = enumerate(self.models)
        return {place: it.n_states for place, it in every if not fits_within(it, self.max_states)}

    @cached_property
    def leader(self) -> int:
        """The first learner, unless a later one predicts clearly better, or as well but simply."""
        allowed = sorted(set(range(len(self.entries))) - {*self.too_large, *self.withdrawn})
        leader, *rivals = [place for place in allowed if place >= FIRST_LEARNER] or allowed[-1:]
        for rival in rivals:
            saved = self.losses.gain(rival, leader).mean * self.losses.steps
            better = self._beats(rival, leader) and saved > LEAST_NATS
            worse = self._beats(leader, rival)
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
        learners = range(FIRST_LEARNER, len(self.entries))
        if all(losses.gain(self.baseline, each).exceeds(DECISIVELY) for each in learners):
            return True
        return not self._contenders and losses.gain(leader, self.baseline).exceeds(DECISIVELY)

    @cached_property
    def _contenders(self) -> set[int]:
        """The learners that more folds could still put in the leader's place."""
        share, leader = len(self.rounds) / FOLDS, self.leader
        luck = SEARCH_LUCK * len(self.rounds) ** 0.5 / self.losses.steps

        def chance(rival: int) -> float:
            wins_ties = rival < leader or _is_staircase(self.models[leader], self.models[rival])
            if wins_ties and rival not in self.too_large:
                return 1 - self.losses.gain(leader, rival).chance_of_winning(share, luck)
            return self.losses.gain(rival, leader).chance_of_winning(share, luck)

        others = set(range(FIRST_LEARNER, len(self.entries))) - {leader, *self.withdrawn}
        is_open = {rival for rival in others if chance(rival) > OUTSIDE_CHANCE}
        # One that is too large need only show what the limit costs.
        shown = {it for it in self.too_large if self.losses.gain(it, leader).exceeds(DECISIVELY)}
        return is_open - shown

    def winner(self) -> int:
        """The leader, unless a baseline predicts better and is as safe to plan on."""
        winner, losses = self.leader, self.losses
        for simpler in (LAST, NOTHING):
            better = losses.loss(simpler) < losses.loss(winner)
            if (
                better
                and simpler not in self.too_large
                and not losses.gain(winner, simpler).exceeds(CLEARLY)
                and (MEMORYLESS, LAST_OBSERVATION)[simpler].keeps_offers(self.holdout.training)
            ):
                winner = simpler
        return winner

    def rivals(self, model: RDP, whole: Part, winner: int) -> tuple[RDP, ...]:
        out = set(self.too_large) - {winner}
        standing = {place: entry for place, entry in enumerate(self.entries) if place not in out}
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
        gain = losses.gain(entrant, self.baseline, "outcomes")
        endings = (losses.gain(entrant, simpler, "endings") for simpler in (NOTHING, LAST))
        return LogLoss(
            losses.steps,
            *(losses.loss(entrant), losses.loss(LAST), losses.loss(NOTHING)),
            standard_error=gain.error,
            remembers=entrant >= FIRST_LEARNER,
            unseen=int(losses.unseen[entrant]),
            foresees_endings=all(gain.exceeds(DECISIVELY) for gain in endings),
        )

    def reason(self, winner: int) -> str:
        figures = "; ".join(
            ("no less" if place in self.withdrawn else f"{self.losses.loss(place, 'both'):.3f}")
            + f" for {self.entries[place].learner.name}"
            for place in sorted({winner, *range(FIRST_LEARNER, len(self.entries))})
        )
        return (
            f"The choice was {self.entries[winner].learner.name}. Held-out log-loss, with endings, "
            f"was {figures}. {self.method}"
        )

    @property
    def method(self) -> str:
        folds = f", in {len(self.rounds)} folds" * (len(self.rounds) > 1)
        return (
            f"Held-out figures come from learning on {100 * self.holdout.share:.2g}% of the log "
            f"and scoring {self.holdout.units}{folds}."
        )


def _is_staircase(crisp: RDP, graded: RDP) -> bool:
    """Whether an automaton only follows, in coarse steps, what its rival has by degrees.

    It then has more states than there are sets of hidden states, or than a sum has weights.
    """
    if graded.action.n_weights:
        return crisp.n_states > 2 + graded.action.n_weights
    hidden = graded.memory.hidden_states
    return hidden > 0 and not graded.is_chooser and crisp.n_states > 2**hidden
