"""Plans that keep near the logging policy μ, and so remember all that it does."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import LimitError
from langrdp.model.compiled import LabelledMDP, state_array
from langrdp.model.plan_record import Behaviour
from langrdp.model.policies.controller import Choices
from langrdp.model.rdp import RDP
from langrdp.planning.plans.plan import Following, Plan
from langrdp.planning.plans.table import PlanTable
from langrdp.solving.batched import BatchedController, Draws
from langrdp.solving.distributions import Distributions

MOST_KNOWN = 100_000  # choices that are kept for an agent's later episodes


class LoggingPolicy:
    """μ, in a model whose memory is the joint one. Its *contexts* are the leaves of μ's tree."""

    def __init__(self, rdp: RDP, behaviour: Behaviour) -> None:
        self.behaviour, self.action = behaviour, behaviour.conditional(rdp.memory)
        self.joint = replace(rdp, memory=self.action.memory, action=self.action, log=None)

    def contexts(self, states: Ints) -> Ints:
        memory = self.joint.memory
        steps = memory.read(memory.slots_of(states), memory.form.blank(len(states)))
        return self.action.contexts(steps)[0]

    @cached_property
    def chances(self) -> Floats:
        """By context and action. None is 0."""
        chances = self.action.smoothed_table
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    @cached_property
    def frequencies(self) -> Floats:
        """The same, as they were counted. Smoothing would add slips that the log does not have."""
        counts, entries = np.zeros(self.chances.shape), self.action.entries
        counts[entries.distributions.owner, entries.codes[:, 0]] = entries.probability
        return counts

    @cached_property
    def is_random(self) -> bool:
        """Whether even odds explain the actions about as well as the tree does."""
        counts, n_actions = self.behaviour.at_leaves, self.chances.shape[1]
        gain = counts.counts @ np.log(self.chances.ravel()[counts.keys] * n_actions)
        parameters = len(np.unique(counts.keys // n_actions)) * (n_actions - 1)
        # By chance each parameter gains half a nat, and a search for splits some more.
        return bool(gain <= parameters + 2 * np.log(counts.counts.sum()) + 1e-9)


class ActionValues(NamedTuple):
    """Q(s, a) + D(context, a), by the layers of the greedy plan's graph."""

    of_choices: Floats
    of_contexts: Floats


class Likeliest(Plan):
    """It takes μ's likeliest action, of those whose outcome the model knows."""

    def __init__(self, model: RDP, logging: LoggingPolicy) -> None:
        super().__init__(logging.joint)
        self.model, self.logging = model, logging
        self._mdp: LabelledMDP | None = None
        with suppress(LimitError):
            self._mdp = model.compile(())
        self._known: dict[tuple[int, int], Choices] = {}

    def action_codes(self, states: Ints, t: int) -> Ints:
        return np.asarray(self.action_values(states, t).argmax(axis=1))

    def action_values(self, states: Ints, t: int) -> Floats:
        contexts = self.logging.contexts(states)
        if not self._mdp:
            return np.log(self.logging.chances[contexts])
        mdp, actions = self._mdp, np.arange(len(self.rdp.alphabet.actions))
        own = mdp.abstraction.states(self.model_states(states))
        choices = mdp.choices_of(own[:, None], actions)
        scores = np.log(self.logging.chances[contexts])
        known = np.where(choices < 0, -inf, scores + self._bonus(own, choices, contexts, t))
        return np.where((choices < 0).all(axis=1, keepdims=True), scores, known)

    def model_states(self, states: Ints) -> Ints:
        """The model's own part of some joint states."""
        own = self.model.n_states
        return np.asarray(1 + (states - 1) % (own - 1), np.int64 if own < 2**62 else object)

    def choices(self, memory: int, t: int) -> Choices:
        if (key := (memory, min(t, self.steady_from))) not in self._known:
            if len(self._known) > MOST_KNOWN:
                self._known.clear()
            distributions, codes, _ = self.draws(state_array([memory]), t)
            actions = (self.rdp.alphabet.actions[code] for code in codes)
            self._known[key] = list(zip(actions, distributions.probability.tolist(), strict=True))
        return self._known[key]

    def columns_in(self, model: object) -> set[int] | None:
        return self.columns if model is self.model else None

    def batched(self, model: object, mdp: LabelledMDP) -> BatchedController | None:
        is_own = model is self.model and self.fits(self.model)
        return Following.within(self, mdp) if is_own else None

    @cached_property
    def columns(self) -> set[int]:
        """Those of the observation that it reads."""
        form, asked = self.rdp.form, self.rdp.memory.keeping(self.logging.action.memories)
        every = set(range(len(form.observations)))
        if not self._mdp or form.observation in asked.columns:
            return every
        return self._mdp.columns | {i for i in every if form.observations[i] in asked.columns}

    def _bonus(self, states: Ints, choices: Ints, contexts: Ints, t: int) -> Floats | float:
        return 0.0


class Clone(Likeliest):
    """It draws its actions as μ does."""

    def draws(self, states: Ints, t: int) -> Draws:
        smooth = np.exp(self.action_values(states, t))
        chances = self.logging.frequencies[self.logging.contexts(states)] * (smooth > 0)
        chances = np.where(chances.any(axis=1, keepdims=True), chances, smooth)
        chances /= chances.sum(axis=1, keepdims=True)
        state, action = np.nonzero(chances)
        bounds = np.searchsorted(state, np.arange(len(states) + 1))
        return Draws(Distributions(chances[state, action], bounds), action, np.arange(len(states)))


class Regularised(Likeliest):
    """The best plan if λ ln μ(action) is added to each reward. `weight` is λ.

    Its `boldness` is how often it departs from μ, as a share of how often it would with no λ.
    """

    def __init__(
        self,
        greedy: PlanTable,
        logging: LoggingPolicy,
        weight: float,
        values: ActionValues,
        boldness: float,
    ) -> None:
        super().__init__(greedy.rdp, logging)
        self.greedy, self.weight, self.boldness = greedy, float(weight), float(boldness)
        self.steady_from = greedy.steady_from
        self._q, self._times = values, greedy.times

    def _bonus(self, states: Ints, choices: Ints, contexts: Ints, t: int) -> Floats:
        by_choice, by_context = self._q
        layers = np.minimum(self._times(states, t) + 1, len(by_choice) - 1)
        values = by_choice[layers[:, None], choices] + by_context[layers, contexts]
        return np.asarray(values / self.weight)
