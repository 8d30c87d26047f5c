"""Cross-validate the portfolio's learners, and fit the winner to the whole log."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple, TypeAlias

from langrdp.core.errors import warn
from langrdp.learning.automata.deterministic import contradictions
from langrdp.learning.evidence.examination import examined, held_out_oddness
from langrdp.learning.evidence.gains import Trial
from langrdp.learning.options import MAX_STATES, Options
from langrdp.learning.part import Entry, Learner, Part, note_skipped
from langrdp.learning.selection.baselines import LAST_OBSERVATION, MEMORYLESS
from langrdp.learning.selection.holdout import FOLDS, SAMPLE_STEPS, Holdout, holdouts
from langrdp.learning.selection.losses import CLEARLY, DECISIVELY, Losses
from langrdp.learning.selection.rivals import rivals_of
from langrdp.model.evidence import Evidence, Forgone, LogLoss
from langrdp.model.rdp import RDP
from langrdp.model.sums.additive import Additive

NOTHING, LAST, FIRST_LEARNER = range(3)  # places among the entrants


LEAST_NATS = 8  # that a later learner must save in all: its smoothing alone can save a few
# With so much held out, another fold would not be worth another search.
ENOUGH_STEPS, ENOUGH_CLUSTERS = 20_000, 5
OUTSIDE_CHANCE = 0.1  # of winning: a learner with less is not searched in more folds
SEARCH_LUCK = 15  # nats: how a fold's loss varies with the optimum that its search happens on
# What a deterministic automaton may add to the winner's states, and must keep of its gain.
SPARE_STATES, STATES_PER_CONTRADICTION, LEAST_GAIN = 12, 0.6, 0.8


Entrants: TypeAlias = Callable[[Part], Sequence[Entry]]
"""The two baselines' entries for a part, and then the learners', the simplest kind first."""


def best_model(whole: Part, entrants: Entrants, options: Options) -> RDP:
    """The winner's model of the whole log, with its evidence and its rivals.

    If a memory was given, or choices are predicted, the winner is a learner even where a baseline
    predicts better.
    """
    insists = bool(options.given) or options.of == "actions"
    if (contest := cross_validate(whole, entrants, options)) is None:
        return _untested(whole, entrants if insists else None, options.max_states)
    return _whole_model(contest, contest.leader if insists else contest.winner(), whole, options)


def if_convincing(learner: Learner, whole: Part, options: Options) -> RDP | None:
    """A deterministic automaton, if held-out steps leave no call for any other search.

    It must make under half the mistakes of the last observation. It must also foretell every step
    or, where nothing is to be earned, not lose clearly to a Markov model.
    """
    contest = cross_validate(whole, partial(beside_baselines, learner), options, folds=1)
    if contest and contest.entries[FIRST_LEARNER:] and contest.holdout.by_episode:
        mistakes, last = contest.losses.unseen[FIRST_LEARNER], contest.models[LAST]
        remembers = 2 * mistakes / contest.losses.steps < contradictions(last) / last.n_steps
        if remembers and (not mistakes or len(whole.log.alphabet.rewards) == 1):
            model = _whole_model(contest, FIRST_LEARNER, whole, options)
            loss = model.evidence and model.evidence.log_loss
            rival = loss and loss.markov
            holds_up = loss and rival and loss.model < rival.loss + CLEARLY * rival.standard_error
            if (holds_up or not mistakes) and not contradictions(model):
                return model
    note_skipped(learner, "it does not predict held-out steps well enough to stand alone")
    return None


def insisted_on(learner: Learner, whole: Part, options: Options) -> RDP | None:
    """A learner's model of the whole log, however it does on held-out steps."""
    if (entry := Entry.of(learner, whole)) is None:
        return None
    contest = cross_validate(whole, partial(beside_baselines, learner), options, folds=1)
    reason, loss = f"It was asked for {learner.name}.", None
    if contest and contest.entries[FIRST_LEARNER:]:
        reason, loss = f"{reason} {contest.method}", contest.log_loss(FIRST_LEARNER)
    return with_evidence(entry.model, Evidence(reason, loss))


def _whole_model(contest: Contest, winner: int, whole: Part, options: Options) -> RDP:
    learner, start, _ = contest.entries[winner]
    entry = Entry.of(learner, whole, start)
    model = entry.model if entry and _fits(entry.model, options.max_states) else start.fit(whole)
    if not model.is_chooser:  # rivals are for plans and properties
        model = replace(model, rivals=contest.rivals(model, whole, winner))
    if forgone := contest.forgone(winner):
        warn(forgone.warning)
    reason = " ".join(filter(None, [contest.reason(winner), forgone.warning if forgone else None]))
    loss = examined(
        contest.log_loss(winner), model, contest.trials(winner), contest.losses, winner, options
    )
    oddness = held_out_oddness(contest.trials(winner))
    return with_evidence(model, Evidence(reason, replace(loss, forgone=forgone), oddness=oddness))


def unless_memorised(exact: Entry, model: RDP, whole: Part, options: Options) -> RDP:
    """An automaton that fits every logged step, unless it does so only by memorising chance.

    Chance may strike only where no history recurs. To memorise it takes a state or more for each
    contradiction, whereas a few states explain all the cases of a real exception.
    """
    most_states = model.n_states + SPARE_STATES + STATES_PER_CONTRADICTION * contradictions(model)
    if exact.model.n_states > min(most_states, options.max_states):
        note_skipped(exact.learner, "it needs too many states")
        return model
    contest = cross_validate(whole, partial(beside_baselines, exact.learner), options, folds=1)
    loss = contest.log_loss(FIRST_LEARNER) if contest and contest.entries[FIRST_LEARNER:] else None
    usual = model.evidence and model.evidence.log_loss
    if (
        loss
        and usual
        and loss.memoryless - loss.model < LEAST_GAIN * (usual.memoryless - usual.model)
    ):
        note_skipped(exact.learner, "it predicts held-out steps much worse")
        return model
    reason = (
        "Wherever a history recurs in the log, each action has one outcome. So the choice was "
        f"{exact.learner.name}.{f' {contest.method}' if contest and loss else ''}"
    )
    return with_evidence(exact.model, Evidence(reason, loss))


def _fits(model: RDP, max_states: float) -> bool:
    return model.n_states <= max_states or (model.chooses_by_sum and max_states >= MAX_STATES)


def beside_baselines(learner: Learner, part: Part) -> list[Entry]:
    found = (Entry.of(each, part) for each in (MEMORYLESS, LAST_OBSERVATION, learner))
    return list(filter(None, found))


def _untested(whole: Part, entrants: Entrants | None, max_states: float) -> RDP:
    simple = [MEMORYLESS] if MEMORYLESS.keeps_offers(whole) else [LAST_OBSERVATION, MEMORYLESS]
    entries = [Entry(each, each, each.fit(whole)) for each in simple]
    if entrants:
        entries = [*(found := entrants(whole))[FIRST_LEARNER:], found[NOTHING]]
    learner, _, model = next(each for each in entries if each.model.n_states <= max_states)
    reason = f"The log is too small to hold any out, so this is {learner.name}."
    return with_evidence(model, Evidence(reason, None))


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
        return {place: it.n_states for place, it in every if not _fits(it, self.max_states)}

    @cached_property
    def leader(self) -> int:
        """The first learner, unless a later one predicts clearly better, or as well but simply."""
        allowed = sorted(set(range(len(self.entries))) - {*self.too_large, *self.withdrawn})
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
    if isinstance(graded.action, Additive):
        return crisp.n_states > 3 + len(graded.action.effects)
    hidden = graded.memory.hidden_states
    return hidden > 0 and not graded.is_chooser and crisp.n_states > 2**hidden


def with_evidence(model: RDP, evidence: Evidence) -> RDP:
    """A model of the whole log, with the evidence from its folds and any note of its learner's."""
    reason = " ".join(each.reason for each in (evidence, model.evidence) if each)
    remembers, reads_rewards = model.memory.remembers, model.reads_rewards and not model.is_chooser
    loss = evidence.log_loss and replace(
        evidence.log_loss, remembers=remembers, reads_rewards=reads_rewards
    )
    return replace(model, evidence=replace(evidence, reason=reason, log_loss=loss))
