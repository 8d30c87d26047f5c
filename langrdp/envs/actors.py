"""A rule that sees the hidden state, as an actor."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import WorldError
from langrdp.core.labels import Label, text
from langrdp.envs.exploring import normalized
from langrdp.envs.tables import FIRST_STATE, State, Tables
from langrdp.solving.actor import Draws, Forgetful
from langrdp.solving.lotteries import Lotteries

Rule: TypeAlias = Callable[[State], Iterable[Label] | Mapping[Label, float]]
"""A state's action, a list of actions to draw from evenly, or {action: probability}."""


def rule_table(tables: Tables, rule: Rule) -> Floats:
    """The probability of each action in each state that acts."""
    table = np.zeros((tables.n_acting, len(tables.actions)))
    spellings = set(map(text, tables.actions))
    for row, state in zip(table, tables.states, strict=False):
        choice, where = rule(state), f"behaviour({state!r})"
        is_list = isinstance(choice, Iterable) and not isinstance(choice, str)
        if isinstance(choice, tuple) and text(choice) in spellings:
            is_list = spellings.issuperset(map(text, choice))
        if not is_list and text(choice) not in spellings:
            raise WorldError(
                f"{where} gives {choice!r}. It must give one of the world's actions, a list of "
                "actions, or {action: probability}."
            )
        actions = list(choice) if is_list else [choice]
        chances = [choice[a] if isinstance(choice, Mapping) else 1 / len(actions) for a in actions]
        for action, chance in zip(actions, normalized(chances, where), strict=True):
            row[tables.action_code(action)] += chance
    return table


class RuleActor(Forgetful):
    steady_from = 0

    def __init__(self, tables: Tables, rule: Rule) -> None:
        table = rule_table(tables, rule)
        states, self._action = np.nonzero(table)
        offsets = np.searchsorted(states, np.arange(len(table) + 1))
        self._lotteries = Lotteries(table[states, self._action], offsets)

    def choose(self, states: Ints, minds: Ints, time: int) -> Draws:
        return Draws(self._lotteries, self._action, states - FIRST_STATE)
