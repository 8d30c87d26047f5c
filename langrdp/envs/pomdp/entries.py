"""The T, O and R lines. Wildcards stay unexpanded, and of those that fit a cell the last wins."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from langrdp.core.errors import LimitError
from langrdp.core.wording import counted
from langrdp.envs.pomdp.preamble import Axis, Preamble, Row, probabilities, sparse
from langrdp.envs.pomdp.syntax import Statement
from langrdp.envs.tabulation import MAX_OUTCOMES

Key = tuple[int | None, ...]  # None is the wildcard


class _Write(NamedTuple):
    order: int
    statement: Statement
    column: int | None  # None if it replaces the whole row
    row: Callable[[int], Row]  # what it writes, given the state


class Probabilities:
    """T or O: a distribution for each action and state."""

    def __init__(
        self, name: str, columns: Axis, preamble: Preamble, statements: Sequence[Statement]
    ) -> None:
        self.name, self._columns, self._preamble = name, columns, preamble
        self._writes: dict[Key, dict[int | None, _Write]] = defaultdict(dict)
        self._work = 0
        for order, statement in enumerate(statements):
            axes = preamble.actions, preamble.states, columns
            action, state, column = _key(statement, axes, least=1)
            write = _Write(order, statement, column, self._meaning(statement, column))
            self._writes[action, state][column] = write

    def row(self, action: int, state: int) -> Row:
        row: Row = {}
        for write in self._in_force(action, state):
            row |= write.row(state)
        self._work += len(row)
        if self._work > 2 * MAX_OUTCOMES:
            raise LimitError(f"{self.name} is past the limit of {MAX_OUTCOMES:,} entries.")
        return {column: p for column, p in sorted(row.items()) if p}

    def lines(self, action: int, state: int) -> list[int]:
        """Where the file sets this row."""
        return [write.statement.line for write in self._in_force(action, state)]

    def _in_force(self, action: int, state: int) -> list[_Write]:
        keys = product((action, None), (state, None))
        writes = sorted(write for key in keys for write in self._writes.get(key, {}).values())
        self._work += len(writes)
        replacements = [place for place, write in enumerate(writes) if write.column is None]
        return writes[max(replacements, default=0) :]

    def _meaning(self, statement: Statement, column: int | None) -> Callable[[int], Row]:
        height, width = len(self._preamble.states), len(self._columns)
        if len(statement.indices) == 3:
            [p] = probabilities(statement, 1, "1 probability")
            columns = [column] if column is not None else range(width if p else 0)
            return lambda _: dict.fromkeys(columns, p)
        is_matrix = len(statement.indices) == 1
        match statement.words:
            case ["uniform"]:
                return lambda _: self._columns.uniform()
            case ["identity"] if is_matrix and width == height:
                return lambda state: {state: 1}
            case ["reset"] if not is_matrix and self.name == "T":
                return lambda _: self._preamble.start
        if is_matrix:
            what = f"{height * width:,} probabilities, in {height:,} rows of {width:,}"
            matrix = probabilities(statement, height * width, what)
            return lambda state: sparse(matrix[state * width : (state + 1) * width])
        row = sparse(probabilities(statement, width, f"a row of {width:,} probabilities"))
        return lambda _: row


class Rewards:
    """R: a number for each action, state, next state and observation, which is 0 unless set."""

    def __init__(self, preamble: Preamble, statements: Sequence[Statement]) -> None:
        axes = preamble.actions, preamble.states, preamble.states, preamble.observations
        self._width = len(preamble.observations)
        self._blocks: dict[Key, tuple[int, list[float]]] = {}
        for order, statement in enumerate(statements):
            key = _key(statement, axes, least=2)
            count = prod(map(len, axes[len(statement.indices) :]))
            numbers = statement.numbers(count, counted(count, "number"))
            self._blocks[key] = order, [0 - n for n in numbers] if preamble.costs else numbers
        self._shapes = {tuple(index is not None for index in key) for key in self._blocks}

    def __call__(self, action: int, state: int, target: int, observation: int) -> float:
        latest = -1, [0.0]
        for a, s, t, o in self._shapes:
            key = (
                action if a else None,
                state if s else None,
                target if t else None,
                observation if o else None,
            )
            if (block := self._blocks.get(key)) and block[0] > latest[0]:
                latest = block
        # A single number, a row and a matrix all repeat along the cells in this order.
        return latest[1][(target * self._width + observation) % len(latest[1])]


def _key(statement: Statement, axes: Sequence[Axis], least: int) -> Key:
    """The statement's indices, with wildcards for those that it leaves out."""
    if not least <= len(statement.indices) <= len(axes):
        raise statement.error(f"must have {least} to {len(axes)} indices")
    words = statement.indices + ["*"] * (len(axes) - len(statement.indices))
    return tuple(axis.index(word, statement) for axis, word in zip(axes, words, strict=True))
