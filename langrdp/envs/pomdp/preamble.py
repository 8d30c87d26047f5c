"""What a .POMDP file declares: its states, actions and observations, and where it starts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from langrdp.core.errors import LimitError, WorldError, did_you_mean
from langrdp.envs.pomdp.syntax import Statement
from langrdp.envs.tabulation import MAX_STATES

Row: TypeAlias = dict[int, float]
"""The entries of a row that are not 0."""

MAX_ROWS = 500_000  # states times actions


@dataclass(frozen=True)
class Axis:
    """The states, the actions or the observations."""

    kind: str
    names: Sequence[str]

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {word: index for index, name in enumerate(self.names) for word in (name, str(index))}

    def index(self, word: str, statement: Statement) -> int | None:
        """The index of a name or number, or None for the wildcard."""
        if word == "*":
            return None
        key = word.lstrip("0") or "0" if word.isdecimal() else word
        if key not in self._indices:
            numbering = f" They are numbered from 0 to {len(self) - 1}."
            advice = numbering if word.isdecimal() else did_you_mean(word, self.names)
            raise statement.error(f"names {word!r}, which is not among the {self.kind}", advice)
        return self._indices[key]

    def uniform(self) -> Row:
        return dict.fromkeys(range(len(self)), 1 / len(self))


@dataclass(frozen=True)
class Preamble:
    states: Axis
    actions: Axis
    observations: Axis
    costs: bool  # whether R holds costs, and not rewards
    start: Row  # as written: it may not sum to 1
    start_line: int
    discount: float


def read_preamble(statements: Iterable[Statement]) -> Preamble:
    settings: dict[str, Statement] = {}
    for statement in statements:
        earlier = settings.setdefault(statement.keyword.split()[0], statement)
        if earlier is not statement:
            raise statement.error(f"was already given on line {earlier.line}", " Remove one.")
    states, actions, observations = (
        _axis(kind, settings) for kind in ("states", "actions", "observations")
    )
    if len(states) * len(actions) > MAX_ROWS:
        raise LimitError(f"its states times its actions are past the limit of {MAX_ROWS:,}.")
    discount = 1.0
    if given := settings.get("discount"):
        (discount,) = given.numbers(1, "1 number")
    if (values := settings.get("values")) and values.words not in (["reward"], ["cost"]):
        raise values.error("takes 'reward' or 'cost'")
    start = settings.get("start")
    return Preamble(
        states,
        actions,
        observations,
        costs=values is not None and values.words == ["cost"],
        start=_start(start, states) if start else states.uniform(),
        start_line=start.line if start else 0,
        discount=discount,
    )


def probabilities(statement: Statement, count: int, what: str) -> list[float]:
    numbers = statement.numbers(count, what)
    if min(numbers) < 0:
        raise statement.error(f"holds the probability {min(numbers):g}, which is below 0")
    return numbers


def sparse(numbers: Iterable[float]) -> Row:
    return {index: number for index, number in enumerate(numbers) if number}


def _axis(kind: str, settings: dict[str, Statement]) -> Axis:
    if kind not in settings:
        raise WorldError(f"there is no '{kind}:' line. Add one, with a count or a list of names.")
    statement = settings[kind]
    names = statement.words
    counted = len(names) == 1 and names[0].isdecimal()
    count = float(names[0]) if counted else len(names)
    if count > MAX_STATES:
        raise LimitError(f"line {statement.line}: the {kind} are past the limit of {MAX_STATES:,}.")
    if not count or not (counted or all(token.type == "NAME" for token in statement.values)):
        raise statement.error("takes a count of at least 1, or names that begin with a letter")
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise statement.error(f"lists {twice[0]!r} twice")
    return Axis(kind, list(map(str, range(int(count)))) if counted else names)


def _start(statement: Statement, states: Axis) -> Row:
    words = statement.words
    if statement.keyword == "start":
        if words == ["uniform"]:
            return states.uniform()
        one_index = len(words) == 1 and words[0].isdecimal() and (len(states) > 1 or words == ["0"])
        if not one_index and not any(token.type == "NAME" for token in statement.values):
            what = f"a state, 'uniform' or {len(states):,} probabilities"
            return sparse(probabilities(statement, len(states), what))
    listed = {states.index(word, statement) for word in words}
    wanted = statement.keyword != "start exclude"
    chosen = [s for s in range(len(states)) if (s in listed or None in listed) == wanted]
    if not chosen:
        raise statement.error("leaves no state to start in")
    return dict.fromkeys(chosen, 1 / len(chosen))
