"""A model as everything outside this package reads it: an MDP whose transitions have labels."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.errors import LimitError
from langrdp.core.labels import Label
from langrdp.episodes.alphabet import Alphabet, Step
from langrdp.solving.mdp import INITIAL, MDP, Endings

if TYPE_CHECKING:
    from automata.fa.dfa import DFA

MAX_DFA_TRANSITIONS = 20_000_000


def state_array(states: Sequence[int]) -> Ints:
    """A model whose states cannot be listed may number them past any machine integer."""
    return np.array(states, np.int64 if max(states, default=0) < 2**62 else object)


def ending_shares(
    endings: Endings, source: Ints, target: Ints, weights: Floats, n_states: int
) -> Floats:
    """For each state, the weighted share of the steps into it that end, at whatever time."""
    rates = endings.ended.sum(axis=1) / np.maximum(endings.at_risk.sum(axis=1), 1)
    weights = weights * (source != INITIAL)
    ended = np.bincount(target, weights * rates[endings.kind], n_states)
    return np.asarray(ended / np.maximum(np.bincount(target, weights, n_states), 1e-300))


class Abstraction:
    """How a model's states and observations map to an MDP's, which may leave some columns out."""

    @property
    def columns(self) -> Collection[int] | None:
        """Those of the observation that the MDP keeps, or None for all."""
        return None

    def states(self, model_states: Ints) -> Ints:
        return model_states

    def model_states(self, states: Ints) -> Ints:
        """One of those that each state stands for."""
        return states

    def observation(self, label: Label) -> Label:
        return label


class Parameters(NamedTuple):
    """The frequencies that an MDP's probabilities are products of, and which may share them."""

    transition: Ints  # by factor
    parameter: Ints
    distribution: Ints  # by parameter: those of one distribution sum to 1
    value: Floats
    samples: Ints
    source: Ints | None = None  # by distribution: one number for those that rest on the same steps


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelledMDP(MDP):
    alphabet: Alphabet
    event: Ints  # of each transition: a step or a first observation of the alphabet
    count: Ints  # of each transition: how often the log took it, or if exact, a random walk
    end_probability: Floats  # of each state: that a step into it is the episode's last
    may_stop: Bools  # of each state: whether a whole episode can end there
    abstraction: Abstraction = field(default_factory=Abstraction)
    risk: Floats | None = None  # see `dead_ends`
    shared: Parameters | None = None  # None if each transition has its own

    @property
    def dead_ends(self) -> Floats:
        """For each choice, the chance that it leads nowhere, whatever the model says."""
        return np.zeros(self.n_choices) if self.risk is None else self.risk

    @property
    def parameters(self) -> Parameters:
        own = np.arange(len(self.source))
        return self.shared or Parameters(own, own, self.choice, self.probability, self.samples)

    @cached_property
    def observation(self) -> Ints:
        return self.alphabet.move_observation[self.alphabet.event_move[self.event]]

    @cached_property
    def columns(self) -> set[int]:
        """Those of the observation that vary. One that it leaves out has a single label."""
        codes = self.alphabet.schema.observations.codes[np.unique(self.observation)]
        return set(np.flatnonzero(np.ptp(codes, axis=0)).tolist())

    def model_state(self, state: int) -> int:
        """The number by which a user knows a state."""
        return int(self.abstraction.model_states(np.array([state]))[0])

    def step(self, transition: int) -> Step:
        """A transition's labels, with its mean reward. A first observation's action is None."""
        alphabet, event = self.alphabet, self.event[transition]
        if event >= alphabet.first_event:
            return Step(None, alphabet.observations[self.observation[transition]], 0.0)
        if not alphabet.reward_bins:
            return alphabet.step(event)
        low, high = alphabet.reward_bins[alphabet.step_reward[event]]
        mean = min(max(float(self.reward[transition]), low), high)  # rounding may leave the bin
        return alphabet.step(event)._replace(reward=mean)

    def predictions(self, state: int, action: Label) -> dict[tuple[Label, float], float]:
        code = self.alphabet.action_code(action)
        choices = (c for c in self.choices(state) if self.choice_action[c] == code)
        return {
            self.step(i)[1:]: float(self.probability[i]) for c in choices for i in self.outcomes(c)
        }

    def to_dfa(self, alphabet: Alphabet, censored: bool) -> DFA:
        """Over the log's symbols, which lack the combinations of labels that it never held.

        A `censored` last step, whose observation was not logged, leads to one more state.
        """
        own = self.alphabet
        if (size := self.n_states * len(alphabet.symbols)) > MAX_DFA_TRANSITIONS:
            raise LimitError(
                f"This model's DFA would have {size:,} transitions, and the limit is "
                f"{MAX_DFA_TRANSITIONS:,}. Use `verify`, which needs no such DFA."
            )
        symbols = [
            *(alphabet.step_symbol(own.step(code)) for code in range(len(own.steps))),
            *map(alphabet.start_symbol, own.observations),
        ]
        every = np.transpose([self.source, self.event, self.target]).tolist()
        arrows = [(source, symbols[event], target) for source, event, target in every]
        for source, event, _ in every if censored else ():
            if event < own.first_event:
                blank = own.step(event)._replace(observation=None)
                arrows.append((source, alphabet.step_symbol(blank), self.n_states))
        logged = (arrow for arrow in arrows if arrow[1] in alphabet.symbols)
        final = np.flatnonzero(np.append(self.may_stop, censored)).tolist()
        return dfa_with_sink(alphabet, self.n_states + censored, logged, final)


def dfa_with_sink(
    alphabet: Alphabet, n_states: int, arrows: Iterable[tuple[int, str, int]], final: Iterable[int]
) -> DFA:
    """Any symbol that has no arrow leads to the state `"sink"`."""
    from automata.fa.dfa import DFA

    rows: dict[int | str, dict[str, int | str]] = {
        state: dict.fromkeys(alphabet.symbols, "sink") for state in [*range(n_states), "sink"]
    }
    for source, symbol, target in arrows:
        rows[source][symbol] = target
    return DFA(
        states=set(rows),
        input_symbols=alphabet.symbols,
        transitions=rows,
        initial_state=INITIAL,
        final_states=set(final),
    )
