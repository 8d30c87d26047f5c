"""A policy that is a function of a world's hidden state."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import WorldError
from langrdp.core.labels import Label, text
from langrdp.envs.tables import FIRST_STATE, State, Tables
from langrdp.envs.tabulation import normalized
from langrdp.model.policies.controller import UnlistableError
from langrdp.model.policies.repeatability import repeatable_answer
from langrdp.solving.batched import Draws, Markov
from langrdp.solving.distributions import Distributions

Rule: TypeAlias = Callable[[State], Iterable[Label] | Mapping[Label, float]]
"""A state's action, a list of actions to draw from evenly, or {action: probability}."""


def rule_table(tables: Tables, rule: Rule) -> Floats:
    """The probability of each action in each state that acts."""
    states = tables.states[: tables.n_acting]
    return np.array([repeatable_answer(rule, s, partial(_chances, tables, s)) for s in states])


def batched_rule(tables: Tables, rule: Rule) -> Markov:
    """The rule as a table or, if it draws its own actions, called afresh at each step."""

    def afresh(states: Ints, time: int) -> Draws:
        hidden = (tables.states[state - FIRST_STATE] for state in states)
        return _draws(np.array([_chances(tables, state, rule(state)) for state in hidden]))

    try:
        draws = _draws(rule_table(tables, rule))
    except UnlistableError:
        return Markov(afresh)
    return Markov(lambda states, _: draws._replace(which=states - FIRST_STATE))


def _draws(table: Floats) -> Draws:
    rows, actions = np.nonzero(table)
    offsets = np.searchsorted(rows, np.arange(len(table) + 1))
    return Draws(Distributions(table[rows, actions], offsets), actions, np.arange(len(table)))


def _chances(tables: Tables, state: State, choice: Any) -> list[float]:
    """A rule's answer, as the probability of each action."""
    where, spellings = f"behaviour({state!r})", tables.action_codes.keys()
    is_list = isinstance(choice, Iterable) and not isinstance(choice, str)
    if isinstance(choice, tuple) and text(choice) in spellings:
        is_list = spellings >= set(map(text, choice))
    if not is_list and text(choice) not in spellings:
        raise WorldError(
            f"{where} gives {choice!r}. It must give one of the world's actions, a list of "
            "actions, or {action: probability}."
        )
    actions = list(choice) if is_list else [choice]
    chances = [choice[a] if isinstance(choice, Mapping) else 1 / len(actions) for a in actions]
    row = [0.0] * len(tables.actions)
    for action, chance in zip(actions, normalized(chances, where), strict=True):
        row[tables.action_code(action)] += chance
    return row
