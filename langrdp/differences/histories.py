"""What `differ` looks at: each thing that is predicted, after each kind of history."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints, Words
from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.keys import mix
from langrdp.episodes.schema import Columns
from langrdp.export.wording import has_actions, number, spell, spell_history, spell_step

LONGEST_WINDOW = 3  # steps
FEW_OBSERVATIONS = 40  # choices are compared after each. With more, only a model allows for them.


class Feature(NamedTuple):
    """A code for each position of a stream, and the words for it at one position."""

    codes: Ints | Words
    words: Callable[[int], str]


class Target(NamedTuple):
    """What happens at some positions, and what is known there beside the history."""

    where: Bools
    outcome: Feature
    given: Feature
    expected: Floats | None = None  # by position and outcome, in a model of both logs


@dataclass(frozen=True, eq=False)
class Positions:
    alphabet: Alphabet
    log: Stream

    def histories(self) -> Iterator[Feature]:
        """Summaries of what came before each position, the simplest first."""
        alphabet, times, schema = self.alphabet, self._times, self.alphabet.schema
        last, first = np.roll(self._seen, 1), self._seen[np.arange(len(times)) - times]
        yield self._nothing
        if len(alphabet.observations) > 1:
            for part in _parts(schema.observations, alphabet.observations, last, "{}", "{} = {}"):
                yield _worded("with {} just seen", part)
        if len(alphabet.rewards) > 1 and len(alphabet.observations) > 1:
            paid = np.roll(self._action * len(alphabet.rewards) + self._reward, 1)
            yield Feature(np.where(times > 1, paid, -1), self._last_pay)
        window = np.zeros(len(times), np.uint64)
        for back in range(1, LONGEST_WINDOW + 1):
            earlier = np.where(times >= back, np.roll(self.log.events, back) + 1, 0)
            window = mix(window) + earlier.astype(np.uint64)
            yield Feature(window, partial(self._last_steps, back))
        if np.ptp(first):
            yield Feature(first * len(alphabet.observations) + last, self._first_and_last)
        timed = mix((times * alphabet.n_events + self.log.events).astype(np.uint64))
        before = np.cumsum(timed) - timed
        whole = before - before[np.arange(len(times)) - times]
        yield Feature(whole, partial(self._last_steps, len(times)))

    def actions(self, chances: Floats | None) -> Iterator[Target]:
        """Given the last observation. `chances` are a model's, by position and action."""
        columns, labels = self.alphabet.schema.actions, self.alphabet.actions
        given = Feature(
            np.roll(self._seen, 1), lambda i: f"with {self._observation(i - 1)} just seen"
        )
        is_few = 1 < len(self.alphabet.observations) <= FEW_OBSERVATIONS or chances is None
        words = "choosing {}", "choosing {} = {}"
        each = _parts(columns, labels, np.arange(len(labels)), *words)
        for part, own in zip(_parts(columns, labels, self._action, *words), each, strict=True):
            sums = None if chances is None else chances @ np.eye(own.codes.max() + 1)[own.codes]
            yield Target(self._is_step, part, given if is_few else self._nothing, sums)

    def outcomes(self) -> Iterator[Target]:
        alphabet, events = self.alphabet, self.log.events
        given = Feature(self._action, lambda i: f"on {spell(alphabet.actions[self._action[i]])}")
        given = given if len(alphabet.actions) > 1 else self._nothing
        columns, labels = alphabet.schema.observations, alphabet.observations
        for part in _parts(columns, labels, self._seen, "seeing {}", "seeing {} = {}"):
            yield Target(self._is_step, part, given)
        paid = Feature(self._reward, lambda i: number(alphabet.rewards[self._reward[i]]))
        yield Target(self._is_step, _worded("a reward of {}", paid), given)
        ends = events == alphabet.end_event
        ending = Feature(1 - ends, lambda i: "an ending" if ends[i] else "going on")
        yield Target((self._times > 0) & (events != alphabet.cut_event), ending, self._nothing)

    def openings(self) -> Target:
        seen = Feature(self._seen, lambda i: f"starting at {self._observation(i)}")
        return Target(self._times == 0, seen, self._nothing)

    @cached_property
    def _times(self) -> Ints:
        return self.log.times()

    @cached_property
    def _is_step(self) -> Bools:
        return self.log.events < self.alphabet.first_event

    @cached_property
    def _seen(self) -> Ints:
        seen = self.alphabet.move_observation[self.alphabet.event_move]
        return np.append(seen, [0, 0])[self.log.events]

    @cached_property
    def _action(self) -> Ints:
        return self.alphabet.step_action[self.log.events * self._is_step]

    @cached_property
    def _reward(self) -> Ints:
        return self.alphabet.step_reward[self.log.events * self._is_step]

    @property
    def _nothing(self) -> Feature:
        return Feature(0 * self._times, lambda _: "")

    def _observation(self, position: int) -> str:
        return spell(self.alphabet.observations[self._seen[position]])

    def _last_pay(self, position: int) -> str:
        if self._times[position] == 1:
            return "at the first step"
        action, _, reward = self.alphabet.step(self.log.events[position - 1])
        return f"after {spell(action)} was paid {number(reward)}"

    def _first_and_last(self, position: int) -> str:
        first, last = map(self._observation, (position - self._times[position], position - 1))
        return f"after starting at {first} and coming to {last}"

    def _last_steps(self, back: int, position: int) -> str:
        time = int(self._times[position])
        steps = list(
            map(self.alphabet.step, self.log.events[position - min(back, time - 1) : position])
        )
        acts = has_actions(self.alphabet)
        if back < time:
            return f"after [{', '.join(spell_step(step, acts) for step in steps)}]"
        first = self.alphabet.observations[self._seen[position - time]]
        return f"after [{spell_history([first, *steps], acts)}]"


def _parts(
    columns: Columns, labels: tuple[object, ...], codes: Ints, whole: str, one: str
) -> Iterator[Feature]:
    """Each column of a label that has several, and then the whole label."""

    def words(place: int, position: int) -> str:
        column = columns.columns[place]
        value = column.labels[columns.codes[codes[position], place]]
        return one.format(spell(column.name), spell(value))

    for place in range(len(columns.columns)) if len(columns.columns) > 1 else ():
        yield Feature(columns.codes[codes, place].astype(np.int64), partial(words, place))
    yield Feature(codes, lambda position: whole.format(spell(labels[codes[position]])))


def _worded(form: str, feature: Feature) -> Feature:
    return Feature(feature.codes, lambda position: form.format(feature.words(position)))
