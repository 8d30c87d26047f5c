"""A step as a row of codes, with a place for each column."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.labels import Label, text
from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.schema import UNKNOWN

NONE = -1  # the code of no value, such as the action of a first observation


@dataclass(frozen=True, eq=False)
class RowFormat:
    """The action's columns, the observation's, the reward, the whole action, and the ending."""

    alphabet: Alphabet
    censored: bool = False  # whether a step with no observation is a last one that was not logged

    @cached_property
    def actions(self) -> range:
        return range(len(self.alphabet.schema.actions.columns))

    @cached_property
    def observations(self) -> range:
        return range(len(self.actions), self.reward)

    @cached_property
    def reward(self) -> int:
        return sum(len(side.columns) for side in self.alphabet.schema)

    @property
    def action(self) -> int:
        return self.reward + 1

    @property
    def ending(self) -> int:
        return self.reward + 2

    @property
    def width(self) -> int:
        return self.reward + 3

    @cached_property
    def labels(self) -> list[tuple[Label, ...]]:
        """Of each place."""
        alphabet = self.alphabet
        own = [column.labels for side in alphabet.schema for column in side.columns]
        return [*own, alphabet.rewards, alphabet.actions, (False, True)]

    @cached_property
    def names(self) -> list[str]:
        own = [column.name for side in self.alphabet.schema for column in side.columns]
        return [*own, "reward", "action", "ending"]

    @cached_property
    def codes_by_text(self) -> list[dict[str, int]]:
        return [{text(label): code for code, label in enumerate(each)} for each in self.labels]

    def size(self, place: int) -> int:
        return len(self.labels[place])

    def blank(self, n: int) -> Ints:
        return np.full((n, self.width), NONE, np.int32)

    @cached_property
    def of_actions(self) -> Ints:
        """For each of the log's actions, a row with nothing else in it yet."""
        rows = self.blank(len(self.alphabet.actions))
        rows[:, self.actions] = self.alphabet.schema.actions.codes
        rows[:, self.action] = np.arange(len(rows))
        return rows

    def of_move(self, action: Label, observation: Label, *, is_first: bool = False) -> Ints:
        """One row, for any labels."""
        alphabet, acted, whole = self.alphabet, [NONE] * len(self.actions), NONE
        if not is_first:
            acted, code = alphabet.schema.actions.encode(action), alphabet.action_code(action)
            whole = UNKNOWN if code is None else code
        seen = alphabet.schema.observations.encode(observation)
        return np.array([[*acted, *seen, NONE, whole, NONE]], np.int32)

    def of_events(self, theirs: Alphabet) -> Ints:
        """A row for each event of any log."""
        ours, rows = self.alphabet, self.blank(theirs.n_events)
        acted, seen = self.of_actions, ours.schema.observations.codes
        rewards = np.arange(len(ours.rewards))
        if theirs is not ours and theirs != ours:
            named = theirs.schema.actions.named, theirs.schema.observations.named
            acted = np.vstack([self.of_move(named[0](label), None) for label in theirs.actions])
            encode = ours.schema.observations.encode
            seen = np.array([encode(named[1](label)) for label in theirs.observations])
            codes = map(ours.reward_code, theirs.rewards)
            rewards = np.array([UNKNOWN if code is None else code for code in codes])
        steps = slice(theirs.first_event)
        rows[steps] = acted[theirs.step_action]
        rows[steps, self.reward] = rewards[theirs.step_reward]
        observations = theirs.move_observation[theirs.event_move]
        rows[: theirs.end_event, self.observations] = seen[observations]
        if self.censored:
            blank = np.flatnonzero(theirs.step_observation == theirs.observation_code(None))
            rows[blank[:, None], self.observations] = NONE
        return rows

    def of_stream(self, events: Ints, stream: Stream) -> Ints:
        """A row for each position, given `of_events`. A cut leaves the last ending unknown."""
        rows, stops = events[stream.events], stream.bounds[1:] - 1
        rows[:, self.ending] = 0
        rows[stops - 1, self.ending] = np.where(stream.events[stops] == len(events) - 2, 1, NONE)
        rows[stops, self.ending] = NONE
        return rows
