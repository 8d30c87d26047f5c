"""A step as a row of codes: the one format that every memory and conditional reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.labels import Label, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.schema import UNKNOWN
from langrdp.patterns.memories import MemoryTerm

NONE = -1  # the code of no value, such as the action of a first observation


@dataclass(frozen=True, eq=False)
class RowFormat:
    """The places in a row: the action's columns, the observation's, and then those named below."""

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
        """A reward that the log never held has the nearest one's code. See `is_new_reward`."""
        return sum(len(side.columns) for side in self.alphabet.schema)

    @property
    def action(self) -> int:
        """The whole action."""
        return self.reward + 1

    @property
    def ending(self) -> int:
        return self.reward + 2

    @property
    def observation(self) -> int:
        """The whole observation."""
        return self.reward + 3

    @property
    def event(self) -> int:
        """The whole step, or the first observation, as the alphabet numbers them."""
        return self.reward + 4

    @property
    def is_new_reward(self) -> int:
        return self.reward + 5

    @property
    def width(self) -> int:
        return self.reward + 6

    @cached_property
    def labels(self) -> list[tuple[Label, ...]]:
        """Of each place up to the ending."""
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

    def of_start(self, observation: Label) -> Ints:
        """One row, for any first observation."""
        alphabet, row = self.alphabet, self.blank(1)
        row[0, self.observations] = alphabet.schema.observations.encode(observation)
        whole = row[0, self.observation] = _or_unknown(alphabet.observation_code(observation))
        row[0, self.event] = UNKNOWN if whole == UNKNOWN else alphabet.first_event + whole
        return row

    def of_step(self, action: Label, observation: Label, reward: float | None) -> Ints:
        """One row, for any labels."""
        alphabet, row = self.alphabet, self.of_start(observation)
        row[0, self.actions] = alphabet.schema.actions.encode(action)
        row[0, self.action] = _or_unknown(alphabet.action_code(action))
        if reward is not None:
            row[0, [self.reward, self.is_new_reward]] = self.reward_codes(reward)
        return self._completed(row)

    def of_draws(self, seen: Ints, actions: Ints, rewards: Floats) -> Ints:
        """Complete the rows of some observations. A first observation's action is `NONE`."""
        is_step, acted = actions != NONE, [*self.actions, self.action]
        seen[np.ix_(is_step, acted)] = self.of_actions[:, acted][actions[is_step]]
        seen[is_step, self.reward] = np.searchsorted(self._reward_cuts, rewards[is_step])
        seen[is_step, self.is_new_reward] = 0
        return seen

    def of_observations(self, theirs: Alphabet) -> Ints:
        """A row for each observation of any log."""
        return self.of_events(theirs)[theirs.first_event : theirs.end_event]

    @cached_property
    def _reward_cuts(self) -> Floats:
        rewards = self.alphabet.rewards
        ends = np.array(self.alphabet.reward_bins or rewards).reshape(len(rewards), -1)
        return np.asarray(ends[:-1, -1] / 2 + ends[1:, 0] / 2)

    def of_events(self, theirs: Alphabet) -> Ints:
        """A row for each event of any log."""
        return self._own_events if theirs is self.alphabet else self._of_events(theirs)

    @cached_property
    def _own_events(self) -> Ints:
        return self._of_events(self.alphabet)

    def _of_events(self, theirs: Alphabet) -> Ints:
        ours, rows = self.alphabet, self.blank(theirs.n_events)
        acted, seen = self.of_actions, self.blank(len(ours.observations))
        if theirs is ours or theirs == ours:
            seen[:, self.observations] = ours.schema.observations.codes
            seen[:, self.observation] = np.arange(len(seen))
            seen[:, self.event] = ours.first_event + np.arange(len(seen))
        else:
            actions = map(theirs.schema.actions.named, theirs.actions)
            acted = np.vstack([self.of_step(label, None, None) for label in actions])
            observations = map(theirs.schema.observations.named, theirs.observations)
            seen = np.vstack(list(map(self.of_start, observations)))
        rows[: theirs.end_event] = seen[theirs.move_observation[theirs.event_move]]
        steps, places = rows[: theirs.first_event], [*self.actions, self.action]
        steps[:, places] = acted[:, places][theirs.step_action]
        rewards = np.array(list(map(self.reward_codes, theirs.rewards)))
        steps[:, [self.reward, self.is_new_reward]] = rewards[theirs.step_reward]
        self._completed(steps)
        return rows

    def reward_codes(self, reward: float) -> tuple[int, bool]:
        if (code := self.alphabet.reward_code(reward)) is not None:
            return code, False
        return int(np.abs(np.subtract(self.alphabet.rewards, reward)).argmin()), True

    def step_codes(self, steps: Ints) -> Ints:
        """Of some rows, or `UNKNOWN` for a step that the log never held."""
        codes = steps[:, [self.action, self.observation, self.reward]].T
        keys, wanted = self._step_keys, self._key(*codes)
        places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        is_known = (codes >= 0).all(axis=0) & (steps[:, self.is_new_reward] <= 0)
        return np.where(is_known & (keys[places] == wanted), places, UNKNOWN)

    def _completed(self, steps: Ints) -> Ints:
        """Give some steps' rows their events, and blank the columns of a censored one."""
        steps[:, self.event] = self.step_codes(steps)
        if self.censored:
            is_blank = steps[:, self.observation] == self.alphabet.observation_code(None)
            steps[np.ix_(is_blank, self.observations)] = NONE
        return steps

    def _key(self, action: Ints, observation: Ints, reward: Ints) -> Ints:
        move = action.astype(np.int64) * len(self.alphabet.observations) + observation
        return np.asarray(move * len(self.alphabet.rewards) + reward)

    @cached_property
    def _step_keys(self) -> Ints:
        alphabet = self.alphabet
        return self._key(alphabet.step_action, alphabet.step_observation, alphabet.step_reward)


def row_format(alphabet: Alphabet, censored: bool) -> RowFormat:
    """The same object for all parts of a log, which then share what is compiled for it."""
    formats: dict[bool, RowFormat] = vars(alphabet).setdefault("_row_formats", {})
    return formats.setdefault(censored, RowFormat(alphabet, censored))


def _or_unknown(code: int | None) -> int:
    return UNKNOWN if code is None else code


@dataclass(frozen=True, eq=False)
class Steps:
    """Some steps as a conditional sees them: their rows, and what the memory held before each.

    Steps may share a row, so that a long log of wide observations takes little room.
    """

    form: RowFormat
    rows: Ints
    row: Ints  # of each step
    held: Mapping[MemoryTerm, Ints]  # each memory's value before each step
    states: Ints | None = None  # the whole memory's state before each, if those can be listed

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, at: Ints | Bools | slice) -> Steps:
        held = {term: values[at] for term, values in self.held.items()}
        states = None if self.states is None else self.states[at]
        return Steps(self.form, self.rows, self.row[at], held, states)

    def column(self, place: int) -> Ints:
        """Each step's code there, which is `UNKNOWN` for a label that the log never held."""
        codes = self.rows[:, place]
        if place == self.form.reward:
            codes = np.where(self.rows[:, self.form.is_new_reward] > 0, UNKNOWN, codes)
        return codes.take(self.row)

    def filled(self, places: Sequence[int], codes: Ints) -> Steps:
        """The same steps, with these codes in those places."""
        rows = self.rows[self.row]
        rows[:, places] = codes
        return replace(self, rows=rows, row=np.arange(len(rows), dtype=np.int32))
