"""A .POMDP file as a World."""

import math
from collections.abc import Sequence
from itertools import product

from langrdp.core.errors import LimitError, WorldError
from langrdp.core.files import PathLike, checked_path, read_text
from langrdp.envs.pomdp.entries import Probabilities, Rewards
from langrdp.envs.pomdp.preamble import Preamble, Row, read_preamble
from langrdp.envs.pomdp.syntax import Statement, parse
from langrdp.envs.tables import END, Outcome, Start
from langrdp.envs.tabulation import MAX_OUTCOMES
from langrdp.envs.world import World

MAX_BYTES = 32 * 2**20
ROUNDING = 0.01 + 1e-9  # three thirds written as 0.33 miss 1 by this much
SHOWN = 5


def read_pomdp(path: PathLike, *, horizon: int, normalize: bool = False) -> World:
    """Read a POMDP in Cassandra's format.

    Args:
        path: The .POMDP file.
        horizon: The most steps in an episode, which the format does not state.
        normalize: Rescale rows that miss 1 by more than rounding, instead of refusing them.

    Returns:
        The `World`. It keeps the file's `discount`, but applies one only on request.
    """
    file = checked_path(path)
    try:
        if file.is_file() and file.stat().st_size > MAX_BYTES:
            raise LimitError(f"the file is past the limit of {MAX_BYTES // 2**20} MB.")
        pomdp = _Pomdp(parse(read_text(path)), normalize)
    except (WorldError, LimitError) as error:
        raise type(error)(f"{path}: {error}") from None
    return World(
        name=file.stem,
        actions=pomdp.preamble.actions.names,
        start=pomdp.starts(),
        step=pomdp.step,
        horizon=horizon,
        discount=pomdp.preamble.discount,
    )


class _Pomdp:
    def __init__(self, statements: Sequence[Statement], normalize: bool) -> None:
        self.preamble = preamble = read_preamble(s for s in statements if not s.indices)
        lines = {name: [s for s in statements if s.keyword == name] for name in "TOR"}
        transitions = Probabilities("T", preamble.states, preamble, lines["T"])
        emissions = Probabilities("O", preamble.observations, preamble, lines["O"])
        self._reward = Rewards(preamble, lines["R"])
        self._start, self._targets, self._sights = _distributions(
            preamble, transitions, emissions, normalize
        )
        sizes = (len(self._sights[a, t]) for (a, _), row in self._targets.items() for t in row)
        if sum(sizes) > MAX_OUTCOMES:
            raise LimitError(f"T and O together are past the limit of {MAX_OUTCOMES:,} outcomes.")
        self._states = {name: state for state, name in enumerate(preamble.states.names)}
        self._actions = {name: action for action, name in enumerate(preamble.actions.names)}
        self._arrivals = [END if self._is_over(s) else name for name, s in self._states.items()]

    def starts(self) -> list[Start]:
        states, observations = self.preamble.states.names, self.preamble.observations.names
        if not all(_close(row, self._sights[0, s]) for (_, s), row in self._sights.items()):
            return [(p, states[state], None) for state, p in self._start.items()]
        return [
            (p * q, states[state], observations[seen])
            for state, p in self._start.items()
            for seen, q in self._sights[0, state].items()
        ]

    def step(self, state: str, action: str) -> list[Outcome]:
        s, a, names = self._states[state], self._actions[action], self.preamble.observations.names
        return [
            (p * q, self._arrivals[target], names[seen], self._reward(a, s, target, seen))
            for target, p in self._targets[a, s].items()
            for seen, q in self._sights[a, target].items()
        ]

    def _is_over(self, state: int) -> bool:
        """Whether nothing leads out of the state, and nothing is earned in it."""
        return all(
            self._targets[action, state].keys() == {state}
            and not any(self._reward(action, state, state, o) for o in self._sights[action, state])
            for action in self._actions.values()
        )


Rows = dict[tuple[int, int], Row]


def _distributions(
    preamble: Preamble, transitions: Probabilities, emissions: Probabilities, normalize: bool
) -> tuple[Row, Rows, Rows]:
    """The start, T and O, with each row scaled to sum to 1."""

    def is_wrong(row: Row) -> bool:
        total = sum(row.values())
        return not 0 < total < math.inf or (abs(total - 1) > ROUNDING and not normalize)

    actions, states = preamble.actions.names, preamble.states.names
    wrong = [("start", preamble.start, [preamble.start_line])] if is_wrong(preamble.start) else []
    found: dict[str, Rows] = {"T": {}, "O": {}}
    for table, a, s in product([transitions, emissions], range(len(actions)), range(len(states))):
        if not is_wrong(row := table.row(a, s)):
            found[table.name][a, s] = _scaled(row)
            continue
        wrong.append((f"{table.name}: {actions[a]} : {states[s]}", row, table.lines(a, s)))
        if len(wrong) > SHOWN:
            break
    if wrong:
        raise WorldError(_complaint(wrong))
    return _scaled(preamble.start), found["T"], found["O"]


def _complaint(wrong: Sequence[tuple[str, Row, list[int]]]) -> str:
    parts = ["each row of probabilities must sum to 1, but"]
    for name, row, lines in wrong[:SHOWN]:
        listed = ", ".join(map(str, lines[:20])) + ", ..." * (len(lines) > 20)
        origin = f"set on line{'s' * (len(lines) > 1)} {listed}" if lines else "no line sets it"
        parts.append(f"  '{name}' sums to {sum(row.values()):g} ({origin})")
    if len(wrong) > SHOWN:
        parts.append("  and so on")
    if all(0 < sum(row.values()) < math.inf for _, row, _ in wrong):
        parts.append("Correct the file, or rescale the rows with normalize=True (--normalize).")
    else:
        parts.append("Give each of these rows its probabilities.")
    return "\n".join(parts)


def _scaled(row: Row) -> Row:
    total = math.fsum(row.values())
    return {column: p / total for column, p in row.items()}


def _close(one: Row, other: Row) -> bool:
    return one.keys() == other.keys() and all(math.isclose(one[key], other[key]) for key in one)
