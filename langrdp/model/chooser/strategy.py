"""A Moore machine: each state has its chances of the choices, and a cue leads to the next."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.core.labels import Label
from langrdp.counting.runs import states
from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.chooser.recoding import Recoding
from langrdp.model.cubes import UNUSED, Cubes
from langrdp.model.parts import Replay, Resumed, loss_of
from langrdp.solving.mdp import INITIAL

SMOOTHING = 2.0  # choices, at the whole log's frequencies, that a state is scored with


@dataclass(frozen=True, eq=False, repr=False)
class Strategy:
    """It reads the cues of a recoded log."""

    recoding: Recoding
    moves: Ints  # the next state, by state and cue; or one row that all states share
    traffic: Ints  # how often the log made each of those moves
    chosen: Ints  # by state and choice

    @property
    def n_states(self) -> int:
        return len(self.chosen)

    @property
    def remembers(self) -> bool:
        return not self.goes_by(self.recoding.observed)

    def goes_by(self, columns: list[int]) -> bool:
        """Whether these columns of the last cue tell the state, on every move of the log."""
        source, cue = np.nonzero(self.traffic)
        seen = self.recoding.alphabet.schema.actions.codes[cue][:, columns]
        ways = np.unique(np.column_stack([seen, self.moves[source, cue]]), axis=0)
        return len(ways) == max(len(np.unique(seen, axis=0)), 1)

    @cached_property
    def heeded(self) -> Bools:
        """By a cue's column: whether it can make a difference."""
        asked = {c for state in range(len(self.moves)) for by, _ in self.leaves(state) for c in by}
        return np.isin(np.arange(len(self.recoding.places)), list(asked))

    def leaves(self, state: int) -> list[tuple[dict[int, int], Ints]]:
        """Of the smallest decision tree over a cue's columns that gives a state's logged moves."""
        return self._cubes.leaves(np.where(self.traffic[state] > 0, self.moves[state], UNUSED))

    def after(self, state: int, choice: Label, cue: int) -> int:
        return int(self.moves[state, cue])

    def choices(self, state: int) -> dict[Label, float]:
        return self.recoding.by_action(self.chosen[state])

    def visits(self) -> Ints:
        return np.asarray(self.chosen.sum(axis=1))

    def replayer(self, alphabet: Alphabet) -> Callable[[Stream], Replay]:
        """For the recoded log's cues, with any choices."""
        codes = map(self.recoding.alphabet.observation_code, alphabet.observations)
        choice = np.array([-1 if code is None else code for code in codes])
        return partial(self._replay, cues_of(alphabet), choice[alphabet.step_observation])

    def memoryless(self) -> Strategy:
        traffic = np.stack([self.traffic[INITIAL], self.traffic[1:].sum(axis=0)])
        chosen = np.stack([self.chosen[INITIAL], self.chosen.sum(axis=0)])
        return Strategy(self.recoding, np.ones_like(traffic), traffic, chosen)

    @cached_property
    def _cubes(self) -> Cubes:
        return Cubes(self.recoding.alphabet.schema.actions.codes)

    def _replay(self, cue: Ints, choice: Ints, stream: Stream) -> Replay:
        state = choosing_states(self.moves, cue, stream.events)
        if isinstance(stream, Resumed):
            state[:] = stream.state
        others = len(cue) - len(choice)
        cells = state, np.pad(choice, (0, others), constant_values=-1)[stream.events]
        losses = self._losses[cells] * (state != INITIAL)
        return Replay(losses, 0 * losses, np.pad(self.chosen, [(0, 0), (0, 1)])[cells] == 0, state)

    @cached_property
    def _losses(self) -> Ints:
        """By state and choice. The last is any choice that the log never held."""
        counts = np.pad(self.chosen, [(0, 0), (0, 1)])
        usual = counts.sum(axis=0) + 0.5
        smoothed = counts + SMOOTHING * usual / usual.sum()
        return loss_of(smoothed / smoothed.sum(axis=1, keepdims=True))


def cues_of(alphabet: Alphabet) -> Ints:
    """Of each event of a recoded log. That of a start or an ending is past the last."""
    others = alphabet.n_events - alphabet.first_event
    return np.append(alphabet.step_action, [len(alphabet.actions)] * others).astype(np.int32)


def choosing_states(moves: Ints, cue: Ints, events: Ints) -> Ints:
    """The state in which each position's choice is made, or `INITIAL` where none is."""
    table = np.pad(moves, [(0, 0), (0, 1)], constant_values=INITIAL).astype(np.int32)
    cues = cue[events]
    return np.asarray(table[states(table, cues) if len(table) > 1 else 0, cues], np.int64)


def likest(rows: Ints, row: Ints, heeded: Bools | bool = False) -> int:
    """The one that agrees with `row` in the most heeded columns, and then in the most others."""
    weights = len(row) ** 3 * heeded + len(row) ** 2 - np.arange(len(row))
    return int(((rows == row) @ weights).argmax())
