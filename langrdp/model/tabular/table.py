"""A predictor that is a table of the log's counts in each state of an automaton."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.labels import Label
from langrdp.counting.counts import find
from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.compiled import LabelledMDP
from langrdp.model.endings import EndingRule
from langrdp.model.evidence import Separator
from langrdp.model.parts import Replay, Totals, require
from langrdp.model.tabular.automaton import Automaton
from langrdp.model.tabular.censoring import censored_forms
from langrdp.model.tabular.features import transition_features
from langrdp.model.tabular.replay import TableReplayer
from langrdp.model.tabular.state_endings import ending_rates
from langrdp.solving.mdp import INITIAL, START, Endings


class Transitions(NamedTuple):
    """Each (state, event) that the log holds, sorted. The first observations leave `INITIAL`."""

    source: Ints
    event: Ints
    target: Ints
    count: Ints  # type: ignore[assignment]
    reward: Floats  # its exact mean, even where the alphabet's rewards are bins

    def where(self, kept: Bools | Ints) -> Transitions:
        return Transitions._make(column[kept] for column in self)

    @property
    def totals(self) -> Totals:
        episodes = int(self.count[self.source == INITIAL].sum())
        return Totals(episodes, int(self.count.sum()) - episodes, float(self.count @ self.reward))


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    memory: Automaton
    horizon: int
    transitions: Transitions
    ended: Ints  # for each state, the episodes that ended there by themselves
    cut: Ints  # and those that the log stops following there
    endings: EndingRule | None = None  # without it, they go by the state arrived in
    censored: bool = False  # whether an observation of None is one that was not logged

    @classmethod
    def of(
        cls,
        alphabet: Alphabet,
        horizon: int,
        transitions: Transitions,
        ended: Ints,
        cut: Ints,
        layers: Ints | None = None,
        separators: Mapping[int, Separator] | None = None,
        *,
        endings: EndingRule | None = None,
        censored: bool = False,
    ) -> Table:
        _check(alphabet, horizon, transitions, ended, cut, layers, separators or {})
        source, event, target, count, _ = transitions
        action = np.append(alphabet.step_action, np.full(len(alphabet.observations), START))[event]
        observation = alphabet.move_observation[alphabet.event_move[event]]
        moves = source, action, observation, target, count
        memory = Automaton(alphabet, len(ended), *moves, layers, separators or {})
        if endings:
            endings.check(transition_features(alphabet, censored, source, event, target))
        return cls(memory, horizon, transitions, ended, cut, endings, censored)

    @cached_property
    def totals(self) -> Totals:
        return self.transitions.totals

    def outcomes(self, state: int, action: Label) -> dict[tuple[Label, float], float]:
        return self._mdp.predictions(state, action)

    def end_probability(self, state: int) -> float:
        return float(self._mdp.end_probability[state])

    def compile(self, columns: Collection[int] | None = None) -> LabelledMDP:
        return self._mdp

    def replayer(self, alphabet: Alphabet) -> Callable[[Stream], Replay]:
        endings = self.endings or self._mdp.end_probability
        return TableReplayer.of(
            self.memory,
            self.transitions.event,
            self._uncensored_counts(),
            self.censored,
            endings,
            alphabet,
        )

    def memoryless(self) -> Table:
        return self.pooling(self.memory.alphabet, self.horizon, self.transitions, self.censored)

    @classmethod
    def pooling(
        cls, alphabet: Alphabet, horizon: int, transitions: Transitions, censored: bool
    ) -> Table:
        """The model with no memory that has these counts."""
        source, event, _, count, _ = transitions.where(transitions.count > 0)
        keys = np.minimum(source, 1) * alphabet.n_events + event
        keys, index = np.unique(keys, return_inverse=True)
        source, event = np.divmod(keys, alphabet.n_events)
        count, none = np.bincount(index, count).astype(np.int64), np.zeros(2, np.int64)
        pooled = Transitions(source, event, np.ones_like(keys), count, np.zeros(len(keys)))
        return cls.of(alphabet, horizon, pooled, none, none, censored=censored)

    @cached_property
    def _mdp(self) -> LabelledMDP:
        memory, (source, event, _, count, _) = self.memory, self.transitions
        choice = np.cumsum(np.diff(source, prepend=0) | np.diff(memory.action, prepend=START) != 0)
        weight = self._uncensored_counts()
        kept = weight > 0
        samples = np.bincount(choice, count).astype(np.int64)[choice][kept]
        source, event, target, count, reward = self.transitions.where(kept)
        endings, rates = self._endings(source, event, target, weight[kept])
        may_stop = np.arange(memory.n_states) != INITIAL
        if memory.layers is not None:
            chances = endings.chance(np.arange(len(target)), memory.layers[target])
            may_end = np.bincount(target, chances, memory.n_states) > 0
            may_stop &= (memory.layers == self.horizon) | may_end | (self.cut > 0)
        return LabelledMDP(
            n_states=memory.n_states,
            source=source,
            action=memory.action[kept],
            target=target,
            probability=weight[kept] / samples,
            reward=reward,
            samples=samples,
            endings=endings,
            layers=memory.layers,
            alphabet=memory.alphabet,
            event=event,
            count=count,
            end_probability=rates,
            may_stop=may_stop,
        )

    def _uncensored_counts(self) -> Floats:
        """A censored step's count is shared among the steps that it could be, if there are any."""
        alphabet, (source, event, _, count, _) = self.memory.alphabet, self.transitions
        if not self.censored:
            return count.astype(float)
        forms, rows = censored_forms(alphabet)[event], source * alphabet.n_events
        blank = find(rows + event, np.where(forms < 0, rows + alphabet.cut_event, rows + forms))
        known = np.bincount(blank[blank >= 0], count[blank >= 0], len(count))
        shares = np.append(count / np.maximum(known, 1), 0)[blank]
        return np.asarray(count * (1 + shares) * (known == 0))

    def _endings(
        self, source: Ints, event: Ints, target: Ints, weight: Floats
    ) -> tuple[Endings, Floats]:
        """By transition, and on average over the steps into each state."""
        memory, is_step = self.memory, source != INITIAL
        steps = weight * is_step
        arrivals = np.bincount(target, steps, memory.n_states)
        at_risk = np.maximum(arrivals - self.cut, self.ended).astype(np.int64)
        if self.endings is None:
            rates = np.where(arrivals > 0, ending_rates(self.ended, at_risk), 0.0)
            return Endings.timeless(target * is_step, rates, self.ended, at_risk), rates
        features = transition_features(memory.alphabet, self.censored, source, event, target)
        endings = self.endings.compile(features, is_step)
        if memory.layers is None and len(endings.periods) > 1:
            unbegun = (weight - steps) * endings.chance(np.arange(len(steps)), 0)
            ended = self.ended - np.bincount(target, unbegun, memory.n_states)
            return endings, np.clip(ended / np.maximum(arrivals - self.cut, 1), 0, 1)
        times = 1 if memory.layers is None else memory.layers[target]
        ended = np.bincount(
            target, steps * endings.chance(np.arange(len(steps)), times), memory.n_states
        )
        return endings, np.round(ended / np.maximum(arrivals, 1e-9), 14)


def _check(
    alphabet: Alphabet,
    horizon: int,
    transitions: Transitions,
    ended: Ints,
    cut: Ints,
    layers: Ints | None,
    separators: Mapping[int, Separator],
) -> None:
    (source, event, target, count, reward), n = transitions, len(ended)
    require(horizon > 0 and len(source) > 0, "it must have a horizon and a step")
    require(((source >= 0) & (source < n) & (target > 0) & (target < n)).all(), "no such state")
    require(((event >= 0) & (event < alphabet.end_event)).all(), "no such step")
    require((count > 0).all() and np.isfinite(reward).all(), "a count or reward is amiss")
    require(min(ended.min(), cut.min()) >= 0, "a count is negative")
    require((np.diff(source * alphabet.n_events + event) > 0).all(), "steps are out of order")
    is_start = event >= alphabet.first_event
    require(
        is_start[0] and not is_start[-1] and (is_start == (source == INITIAL)).all(),
        "first observations, and only they, leave state 0, and steps follow them",
    )
    same_edge = np.diff(source * alphabet.n_moves + alphabet.event_move[event]) == 0
    require((np.diff(target)[same_edge] == 0).all(), "one move leads to two states")
    require(
        all(0 <= q < n and 0 <= s.neighbour < n for q, s in separators.items()),
        "no such neighbour",
    )
    if layers is not None:
        require(
            layers[0] == -1
            and (np.diff(layers) >= 0).all()
            and layers[-1] <= horizon
            and (layers[target] == layers[source] + 1).all(),
            "every step must lead from one layer to the next",
        )
