"""Who chooses the actions: a rule that sees the hidden state, or a policy with a memory."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import ArgumentError, WorldError
from langrdp.core.labels import Label
from langrdp.envs.exploring import normalized
from langrdp.envs.tables import Lotteries, State, Tables

Rule: TypeAlias = Callable[[State], Iterable[Label] | Mapping[Label, float]]
"""A state's actions: a list to draw from evenly, or {action: probability}."""


class Memory(Protocol):
    def start(self, observation: Label, /) -> int: ...

    def step(self, state: int, action: Label, observation: Label, /) -> int: ...


@runtime_checkable
class Controller(Protocol):
    """What a world needs of a `Policy`."""

    @property
    def rdp(self) -> Memory: ...

    def action(self, state: int, time: int, /) -> Label: ...


class Actor(Protocol):
    """Acts in many episodes at once. Each has a memory, which is an integer."""

    choices: Lotteries
    action: Ints  # of each entry of `choices`

    def begin(self, observations: Ints) -> Ints:
        """The memory after each first observation."""

    def choose(self, states: Ints, memories: Ints, time: int) -> Ints:
        """Which of `choices` each episode draws its action from."""

    def remember(self, memories: Ints, outcomes: Ints) -> Ints:
        """The memory after each outcome."""


def actor(tables: Tables, policy: Rule | Controller) -> Actor:
    if isinstance(policy, Controller):
        return _PolicyActor(tables, policy)
    if callable(policy):
        return RuleActor(tables, policy)
    raise ArgumentError(
        f"{policy!r} is no policy. Give what langrdp.plan returns, "
        "or a function from a state to its actions."
    )


def rule_table(tables: Tables, rule: Rule) -> Floats:
    """The probability of each action in each state that acts."""
    table = np.zeros((tables.n_acting, len(tables.actions)))
    for row, state in zip(table, tables.states, strict=False):
        choice, where = rule(state), f"behaviour({state!r})"
        if isinstance(choice, str) or not isinstance(choice, Iterable):
            raise WorldError(
                f"{where} gives {choice!r}. It must give a list of actions, "
                "or {action: probability}."
            )
        actions = list(choice)
        chances = [choice[a] if isinstance(choice, Mapping) else 1 / len(actions) for a in actions]
        for action, chance in zip(actions, normalized(chances, where), strict=True):
            row[tables.action_code(action)] += chance
    return table


class RuleActor:
    def __init__(self, tables: Tables, rule: Rule) -> None:
        table = self._table = rule_table(tables, rule)
        states, actions = np.nonzero(table)
        self.action: Ints = actions
        self.choices = Lotteries(
            table[states, actions], np.searchsorted(states, np.arange(len(table) + 1))
        )

    def chances(self, tables: Tables) -> Floats:
        """Of the action of each outcome, in its state."""
        return self._table[tables.source, tables.action]

    def begin(self, observations: Ints) -> Ints:
        return np.zeros_like(observations)

    def choose(self, states: Ints, memories: Ints, time: int) -> Ints:
        return states

    def remember(self, memories: Ints, outcomes: Ints) -> Ints:
        return memories


class _PolicyActor:
    def __init__(self, tables: Tables, policy: Controller) -> None:
        self._tables, self._policy = tables, policy
        self._step = cache(self._step_on_codes)
        self._states: list[int] = []  # of the model, whose own numbers may be too large for arrays
        self._memory = cache(self._numbered)
        count = len(tables.actions)
        self.action: Ints = np.arange(count)
        self.choices = Lotteries(np.ones(count), np.arange(count + 1))

    def begin(self, observations: Ints) -> Ints:
        start, labels = self._policy.rdp.start, self._tables.observations
        return _each(lambda o: self._memory(start(labels[o])), observations)

    def choose(self, states: Ints, memories: Ints, time: int) -> Ints:
        code, action = self._tables.action_code, self._policy.action
        return _each(lambda memory: code(action(self._states[memory], time)), memories)

    def remember(self, memories: Ints, outcomes: Ints) -> Ints:
        tables = self._tables
        edges = memories * len(tables.actions) + tables.action[outcomes]
        return _each(self._step, edges * len(tables.observations) + tables.observation[outcomes])

    def _step_on_codes(self, code: int) -> int:
        actions, observations = self._tables.actions, self._tables.observations
        edge, observation = divmod(code, len(observations))
        memory, action = divmod(edge, len(actions))
        move = self._states[memory], actions[action], observations[observation]
        return self._memory(self._policy.rdp.step(*move))

    def _numbered(self, state: int) -> int:
        self._states.append(state)
        return len(self._states) - 1


def _each(function: Callable[[int], int], values: Ints) -> Ints:
    """The function of every value, called once for each distinct one."""
    distinct, places = np.unique(values, return_inverse=True)
    return np.array(list(map(function, distinct.tolist())), np.int64)[places]
