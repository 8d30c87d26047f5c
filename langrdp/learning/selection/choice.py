"""Choose the model of a whole log, and give it the evidence from its held-out folds."""

from dataclasses import replace
from functools import partial
from math import inf

from langrdp.core.errors import warn
from langrdp.learning.automata.deterministic import contradictions
from langrdp.learning.evidence.examination import examined, held_out_oddness
from langrdp.learning.options import Options
from langrdp.learning.part import Entry, Learner, Part, note_skipped
from langrdp.learning.selection.baselines import LAST_OBSERVATION, MEMORYLESS
from langrdp.learning.selection.contest import (
    FIRST_LEARNER,
    LAST,
    NOTHING,
    Contest,
    Entrants,
    beside_baselines,
    cross_validate,
    fits_within,
)
from langrdp.learning.selection.losses import CLEARLY
from langrdp.model.evidence import Evidence
from langrdp.model.rdp import RDP

# What a deterministic automaton may add to the winner's states, and must keep of its gain.
SPARE_STATES, STATES_PER_CONTRADICTION, LEAST_GAIN = 12, 0.6, 0.8


def best_model(whole: Part, entrants: Entrants, options: Options) -> RDP:
    """The winner's model of the whole log, with its evidence and its rivals.

    If a memory was given, or choices are predicted, the winner is a learner even where a baseline
    predicts better.
    """
    insists = bool(options.given) or options.of == "actions"
    if (contest := cross_validate(whole, entrants, options)) is None:
        return _untested(whole, entrants if insists else None, options.max_states)
    return _refitted(contest, contest.leader if insists else contest.winner(), whole, options)


def if_convincing(learner: Learner, whole: Part, options: Options) -> RDP | None:
    """A deterministic automaton, if held-out steps leave no call for any other search.

    It must make under half the mistakes of the last observation. It must also foretell every step
    or, where nothing is to be earned, not lose clearly to a Markov model.
    """
    if (contest := _alone(learner, whole, options)) and contest.holdout.by_episode:
        mistakes, last = contest.losses.unseen[FIRST_LEARNER], contest.models[LAST]
        remembers = 2 * mistakes / contest.losses.steps < contradictions(last) / last.n_steps
        if remembers and (not mistakes or len(whole.log.alphabet.rewards) == 1):
            model = _refitted(contest, FIRST_LEARNER, whole, options)
            loss = model.evidence and model.evidence.log_loss
            rival = loss and loss.markov
            holds_up = loss and rival and loss.model < rival.loss + CLEARLY * rival.standard_error
            if (holds_up or not mistakes) and not contradictions(model):
                return model
    note_skipped(learner, "it does not predict held-out steps well enough to stand alone")
    return None


def insisted_on(entry: Entry, reason: str, whole: Part, options: Options) -> RDP:
    """A learner's model of the whole log, however it does on held-out steps."""
    if (contest := _alone(entry.learner, whole, options)) is None:
        return _with_evidence(entry.model, Evidence(reason, None))
    return _examined(entry.model, contest, FIRST_LEARNER, f"{reason} {contest.method}", options)


def unless_memorised(exact: Entry, model: RDP, whole: Part, options: Options) -> RDP:
    """An automaton that fits every logged step, unless it does so only by memorising chance.

    Chance may strike only where no history recurs. To memorise it takes a state or more for each
    contradiction, whereas a few states explain all the cases of a real exception.
    """
    most_states = model.n_states + SPARE_STATES + STATES_PER_CONTRADICTION * contradictions(model)
    if exact.model.n_states > min(most_states, options.max_states):
        note_skipped(exact.learner, "it needs too many states")
        return model
    reason = (
        "Wherever a history recurs in the log, each action has one outcome. So the choice was "
        f"{exact.learner.name}."
    )
    found = insisted_on(exact, reason, whole, options)
    if held_out_gain(found, inf) < LEAST_GAIN * held_out_gain(model, 0.0):
        note_skipped(exact.learner, "it predicts held-out steps much worse")
        return model
    return found


def held_out_gain(model: RDP, unmeasured: float = 0.0) -> float:
    """Over a model with no memory, which was scored on the same steps."""
    loss = model.evidence and model.evidence.log_loss
    return loss.memoryless - loss.model if loss else unmeasured


def _alone(learner: Learner, whole: Part, options: Options) -> Contest | None:
    """One learner against the baselines, on one fold; or None if it finds nothing there."""
    contest = cross_validate(whole, partial(beside_baselines, learner), options, folds=1)
    return contest if contest and contest.entries[FIRST_LEARNER:] else None


def _refitted(contest: Contest, winner: int, whole: Part, options: Options) -> RDP:
    learner, start, _ = contest.entries[winner]
    entry = Entry.of(learner, whole, start)
    model = (
        entry.model if entry and fits_within(entry.model, options.max_states) else start.fit(whole)
    )
    if not model.is_chooser:  # rivals are for plans and properties
        model = replace(model, rivals=contest.rivals(model, whole, winner))
    return _examined(model, contest, winner, contest.reason(winner), options)


def _examined(model: RDP, contest: Contest, place: int, reason: str, options: Options) -> RDP:
    if forgone := contest.forgone(place):
        warn(forgone.warning)
        reason += f" {forgone.warning}"
    trials, loss = contest.trials(place), replace(contest.log_loss(place), forgone=forgone)
    loss = examined(loss, model, trials, contest.losses, place, options)
    return _with_evidence(model, Evidence(reason, loss, oddness=held_out_oddness(trials)))


def _untested(whole: Part, entrants: Entrants | None, max_states: float) -> RDP:
    simple = [MEMORYLESS] if MEMORYLESS.keeps_offers(whole) else [LAST_OBSERVATION, MEMORYLESS]
    entries = [Entry(each, each, each.fit(whole)) for each in simple]
    if entrants:
        entries = [*(found := entrants(whole))[FIRST_LEARNER:], found[NOTHING]]
    learner, _, model = next(each for each in entries if each.model.n_states <= max_states)
    reason = f"The log is too small to hold any out, so this is {learner.name}."
    return _with_evidence(model, Evidence(reason, None))


def _with_evidence(model: RDP, evidence: Evidence) -> RDP:
    """A model of the whole log, with the evidence from its folds and any note of its learner's."""
    reason = " ".join(each.reason for each in (evidence, model.evidence) if each)
    remembers, reads_rewards = model.memory.remembers, model.reads_rewards and not model.is_chooser
    loss = evidence.log_loss and replace(
        evidence.log_loss, remembers=remembers, reads_rewards=reads_rewards
    )
    return replace(model, evidence=replace(evidence, reason=reason, log_loss=loss))
