"""Every way in which a chain of conditionals can complete some rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints, spans
from langrdp.core.errors import LimitError
from langrdp.model.conditional import Conditional
from langrdp.model.rows import Steps
from langrdp.solving.mdp import INITIAL

if TYPE_CHECKING:
    from langrdp.model.model import Model

MAX_TRANSITIONS = 2**23


class Expansion(NamedTuple):
    """By transition."""

    choice: Ints  # `place of the state * len(actions) + place of the action`
    steps: Steps  # whose rows are in order
    probability: Floats
    reward: Floats
    samples: Floats  # that its choice's prediction rests on: the conditionals' shortages add up
    entries: list[Ints]  # for each conditional: the one of its `entries` that was taken


def starts_of(model: Model) -> Expansion:
    """The first observations."""
    steps = model.memory.read(model.memory.slots_of([INITIAL]), model.form.blank(1))
    return _expanded(model, model.first, steps, np.zeros(1, np.int64))


def steps_from(model: Model, slots: Ints, actions: Ints) -> Expansion:
    """The outcomes of each of these rows of actions, in each state that offers it."""
    rows, slots = np.tile(actions, (len(slots), 1)), np.repeat(slots, len(actions), axis=0)
    steps = model.memory.read(slots, rows)
    choices = np.flatnonzero(is_offered(model, steps))
    return _expanded(model, model.outcomes, steps[choices], choices)


def is_offered(model: Model, steps: Steps) -> Bools:
    offered = model.action.offers(steps)
    return np.ones(len(steps), bool) if offered is None else offered


def _expanded(
    model: Model, conditionals: Sequence[Conditional], steps: Steps, choices: Ints
) -> Expansion:
    n, taken = len(steps), list[Ints]()
    origin, probability, shortage, reward = np.arange(n), np.ones(n), np.zeros(n), np.zeros(n)
    for conditional in conditionals:
        (context, samples), entries = conditional.contexts(steps), conditional.entries
        shortage += np.bincount(origin, probability / np.maximum(samples, 0.5), n)
        # A choice that mostly leads where the log never came is one that the log never made.
        is_known = np.bincount(origin, probability * (samples == 0), n)[origin] < 0.5
        starts, sizes = entries.bounds[context], np.diff(entries.bounds)[context] * is_known
        check_transitions(int(sizes.sum()))
        entry, source = spans(starts, starts + sizes), np.repeat(np.arange(len(steps)), sizes)
        steps = steps[source].filled(conditional.targets, entries.codes[entry])
        origin, taken = origin[source], [*(each[source] for each in taken), entry]
        probability = probability[source] * entries.probability[entry]
        reward = entries.reward[entry]
    samples_ = 1 / np.maximum(shortage, 1 / max(model.totals.steps, 1))
    return Expansion(choices[origin], steps, probability, reward, samples_[origin], taken)


def check_transitions(count: int) -> None:
    if count > MAX_TRANSITIONS:
        raise LimitError(
            f"This needs the model's transitions listed, and they are past the limit of "
            f"{MAX_TRANSITIONS:,}. Learn with a smaller max_states, or from fewer columns."
        )
