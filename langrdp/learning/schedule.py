"""How much of a log each stage of `learn` sees, and how hard it searches.

A small log is searched thoroughly, since it has nothing to spare. A large one is first tried on a
pilot with a hasty search, and needs no more if the whole log bears out what that found.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from langrdp.core.progress import Progress
from langrdp.counting.layers import Layer
from langrdp.learning.adact.layers import learn_layers
from langrdp.learning.automata.hypothesis import Hypothesis, Sample
from langrdp.learning.automata.search import Search, unsettles
from langrdp.learning.automata.timing import hides_timing, unroll
from langrdp.learning.holdout import TRAINING_SHARE, Holdout, with_evidence
from langrdp.learning.merging import States
from langrdp.learning.selection import Choice, Selection, Shape
from langrdp.model.evidence import Evidence
from langrdp.model.rdp import RDP

THOROUGH = 1e9  # a search's budget: a second or two
HASTY = 40  # a pilot's budget, for each step of the whole log
PILOT_STEPS = 30_000  # or a fiftieth of the log
PILOT_REWARDS = 100  # a pilot with fewer of some reward cannot show what leads to it
CHOOSING_STEPS = 500_000  # or a tenth of the log: the most that a thorough choice learns from
PAPER_STEPS = 1_000_000  # the most that one of the paper's tests learns from, to be scored


def best_model(whole: Sample, selection: Selection) -> RDP:
    n_steps, progress = whole.log.n_steps, selection.progress
    pilot = Holdout.of(whole, max(PILOT_STEPS, n_steps / 50))
    small, known = pilot.share >= TRAINING_SHARE / 2, []
    if not small and pilot.usable:
        if model := _hasty_model(whole, pilot, selection):
            return model
        known = [Search(THOROUGH, progress).explore(pilot.training).moves]

    holdout = Holdout.of(whole, max(CHOOSING_STEPS, n_steps / 10))
    choice = selection.choose(holdout, THOROUGH, *known)
    whole, moves = replace(whole, family=choice.cyclic.sample.family), choice.cyclic.moves
    if choice.shape is not Shape.CYCLES:
        return _in_layers(whole, choice, progress)
    if small or not holdout.usable:
        return _finished(Search(THOROUGH, progress).explore(whole, moves), choice, progress)
    search = Search(THOROUGH / 4, progress)
    return _finished(search.settle(search.polish(whole.fit(moves)))[0], choice, progress)


def model_by_test(whole: Sample, compare: Callable[[Layer], States], progress: Progress) -> RDP:
    """AdaCT-H with one of the paper's tests, and the same evidence as any other model has."""
    holdout, reason = Holdout.of(whole, PAPER_STEPS), "The paper's method was asked for."
    model = learn_layers(whole.log, whole.shards, whole.fold, compare, progress)
    if not (holdout.by_episode and holdout.usable):
        return with_evidence(model, Evidence(reason, None))
    trial = learn_layers(whole.log, whole.shards, holdout.training.fold, compare, progress)
    return with_evidence(model, holdout.evidence(trial, reason))


def _hasty_model(whole: Sample, pilot: Holdout, selection: Selection) -> RDP | None:
    """The pilot's model refitted on the whole log, unless there is a sign that it missed much."""
    if np.bincount(whole.log.alphabet.step_reward, pilot.training.steps).min() < PILOT_REWARDS:
        return None
    budget = HASTY * whole.log.n_steps
    choice = selection.choose(pilot, budget)
    whole = replace(whole, family=choice.cyclic.sample.family)
    if choice.shape is Shape.BETTER_LAYERS:  # perhaps only since the search for cycles was hasty
        return None
    if choice.shape is Shape.SMALLER_LAYERS:
        return _in_layers(whole, choice, selection.progress)
    fit, proposal = Search(budget, selection.progress).settle(whole.fit(choice.cyclic.moves).tidy())
    if unsettles(proposal, fit):
        return None
    model = _finished(fit, choice, selection.progress)
    loss = model.evidence and model.evidence.log_loss
    return None if loss and loss.remembers and not loss.history_matters else model


def _in_layers(whole: Sample, choice: Choice, progress: Progress) -> RDP:
    model = learn_layers(whole.log, whole.shards, whole.fold, whole.compare, progress)
    return with_evidence(model, choice.evidence)


def _finished(fit: Hypothesis, choice: Choice, progress: Progress) -> RDP:
    if not hides_timing(choice.cyclic.sample.fit(fit.moves)):
        return with_evidence(fit.finished(explained=True), choice.evidence)
    reason = (
        f"{choice.evidence.reason} The cycles were then unrolled into layers, since the log takes "
        "some actions only at some times."
    )
    return with_evidence(unroll(fit, progress), replace(choice.evidence, reason=reason))
