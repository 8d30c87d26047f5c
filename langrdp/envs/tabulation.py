"""Walking a world's functions into tables, and checking all that they return."""

import math
from array import array
from collections.abc import Callable, Iterable, Sequence
from itertools import compress, count, product
from numbers import Real
from typing import Any

import numpy as np

from langrdp.core.errors import LimitError, WorldError
from langrdp.core.labels import Label, plain, text
from langrdp.core.numbering import Numbering
from langrdp.envs.tables import END, ENDED, Outcome, Start, State, Tables
from langrdp.solving.distributions import Distributions

MAX_STATES = 200_000
MAX_OUTCOMES = 5_000_000
TOLERANCE = 1e-6
_NUMBERS = (float, int, Real, np.bool_)  # the first two are quick to test for


def tabulate(
    actions: Sequence[Label],
    start: Iterable[Start],
    step: Callable[[State, Label], Iterable[Outcome]],
    horizon: float,
) -> Tables:
    """Walk breadth first, so that a world with endlessly many states stops at its horizon."""
    states, observations = Numbering[State](), _Observations()
    states[END] = ENDED
    first_chance, first_state, first_seen = _columns(start, ["state", "observation"], "start")
    start_state = np.array([states[state] for state in first_state])
    if ENDED in start_state:
        raise WorldError("start holds END. An episode must take a step before it ends.")
    start_observation = np.array(list(map(observations.code, first_seen)))
    chance, target, seen, reward = array("d"), array("q"), array("q"), array("d")
    offsets, done = [0], 0
    for time in count():
        if time == horizon or done == len(states.found):
            break
        frontier, done = states.found[done:], len(states.found)
        for state, action in product(frontier, actions):
            where = f"step({state!r}, {action!r})"
            columns = _columns(step(state, action), ["state", "observation", "reward"], where)
            chance.extend(columns[0])
            target.extend(map(states.__getitem__, columns[1]))
            seen.extend(map(observations.code, columns[2]))
            reward.extend(columns[3])
            offsets.append(len(chance))
            check_size(len(states.found), len(chance))
    return Tables(
        states.found,
        actions,
        observations.found,
        Distributions(np.array(first_chance), np.array([0, len(first_chance)])),
        start_state,
        start_observation,
        Distributions(np.array(chance), np.array(offsets)),
        np.array(target),
        np.array(seen),
        np.array(reward),
    )


def check_size(states: int, outcomes: int = 0) -> None:
    if states > MAX_STATES or outcomes > MAX_OUTCOMES:
        raise LimitError(
            f"A world may have {MAX_STATES:,} states and {MAX_OUTCOMES:,} outcomes within its "
            "horizon, and this one has more. Keep less in a state, or shorten the horizon."
        )


def normalized(probabilities: Sequence[Any], where: str) -> list[float]:
    """The probabilities without their rounding error, if they are a distribution."""
    _check_numbers(probabilities, "probability", where)
    if min(probabilities, default=0) < 0:
        raise WorldError(f"{where} gives the probability {min(probabilities)}, which is below 0.")
    total = math.fsum(probabilities)
    if abs(total - 1) > TOLERANCE:
        raise WorldError(f"The probabilities of {where} sum to {total:g}. They must sum to 1.")
    return [probability / total for probability in probabilities]


class _Observations:
    """Numbers each observation, by its text, as it is first asked for."""

    def __init__(self) -> None:
        self.found: list[Label] = []
        self._codes: dict[str, int] = {}

    def code(self, observation: Label) -> int:
        code = self._codes.setdefault(text(observation), len(self.found))
        if code == len(self.found):
            self.found.append(plain(observation))
        return code


def _columns(rows: object, fields: list[str], where: str) -> list[list[Any]]:
    """The columns of the rows that can happen, if all have the form (probability, *fields)."""
    listed: list[Any] = list(rows) if isinstance(rows, Iterable) else [rows]
    for row in listed:
        if not isinstance(row, tuple | list) or len(row) != 1 + len(fields):
            raise WorldError(
                f"{where} gives {row!r}. It must give a list of (probability, {', '.join(fields)})."
            )
    chances = normalized([row[0] for row in listed], where)
    _, states, observations, *rewards = zip(*listed, strict=True)
    try:
        hash(states)
    except TypeError as error:
        raise WorldError(f"{where} gives a state of {error}. It must hash: use a tuple.") from None
    for column in rewards:
        _check_numbers(column, "reward", where)
    columns: list[Sequence[Any]] = [chances, states, observations, *rewards]
    return [list(compress(column, chances)) for column in columns]


def _check_numbers(values: Iterable[Any], kind: str, where: str) -> None:
    for value in values:
        if not isinstance(value, _NUMBERS) or not math.isfinite(value):
            raise WorldError(f"{where} gives the {kind} {value!r}. It must be a finite number.")
