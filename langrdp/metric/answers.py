"""How the suffixes after each edge answer a set of questions."""

from __future__ import annotations

import uuid
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.kernels import kernel, subkernel
from langrdp.core.sorting import stable_order
from langrdp.counting.counts import Counts, bucket, find
from langrdp.counting.layers import Suffixes
from langrdp.counting.runs import run
from langrdp.counting.shards import Shard
from langrdp.counting.spill import Arrays
from langrdp.counting.stream import Fold, by_time, stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages import Questions
from langrdp.metric.membership import Matcher, verdict_counts

MOST_PENDING = 16  # of the "next time" questions, a suffix answers the nearest this many
BATCH = 128  # suffixes whose answers are fetched before any is counted, so that the fetches overlap


class Window(NamedTuple):
    """A template of questions, over events. An answer is `question * n_outcomes + outcome`."""

    keys: Ints  # (length, events): these sum to the question, and -1 does not fit
    outcomes: Ints  # of the last event
    n_outcomes: int
    eventually: bool

    @classmethod
    def of(cls, questions: Questions, alphabet: Alphabet) -> Window:
        others = 0, alphabet.n_events - alphabet.first_event
        keys = np.pad(questions.keys, ((0, 0), others), constant_values=-1)
        outcomes = np.pad(questions.outcomes, others, constant_values=-1)
        return cls(keys, outcomes.astype(np.int64), questions.n_outcomes, questions.eventually)

    @classmethod
    def ending(cls, alphabet: Alphabet) -> Window:
        """Does the episode end here by itself (1), or go on (0)?"""
        outcomes = np.full(alphabet.n_events, -1)
        outcomes[: alphabet.first_event], outcomes[alphabet.end_event] = 0, 1
        return cls(np.minimum(outcomes, 0)[None], outcomes, 2, False)

    @classmethod
    def ending_after_action(cls, alphabet: Alphabet) -> Window:
        """Is the next step, with this action, the last (1) or not (0)?"""
        ending, actions = cls.ending(alphabet), np.full(alphabet.n_events, -1)
        actions[: alphabet.first_event] = alphabet.step_action
        return ending._replace(keys=np.vstack([actions, ending.keys]))

    def without(self, events: Ints) -> Window:
        """The same, with no answer where one of these events would give it."""
        outcomes = self.outcomes.copy()
        outcomes[events] = -1
        return self._replace(outcomes=outcomes)

    @classmethod
    def response(cls, alphabet: Alphabet) -> Window:
        """After this observation, which action?"""
        keys, outcomes = np.zeros((2, alphabet.n_events), np.int64), np.full(alphabet.n_events, -1)
        keys[0] = np.append(alphabet.move_observation[alphabet.event_move], [-1, -1])
        outcomes[: alphabet.first_event] = alphabet.step_action
        return cls(keys, outcomes, len(alphabet.actions), False)

    def answers(self, events: Ints) -> Ints:
        """The answer that begins right after each position, or -1."""
        return _window_answers(events, self.keys, self.outcomes, self.n_outcomes)


def window_counts(window: Window, fold: Fold, shard: Shard) -> Counts:
    return Counts.tally(window.answers(stream(shard, fold).events))


def family_counts(family: Matcher, fold: Fold, shard: Shard) -> Counts:
    events, bounds, _ = stream(shard, fold)
    positions = np.delete(np.arange(len(events)), bounds[1:] - 1)
    _, verdicts, counts = verdict_counts(shard, fold, family, positions, positions * 0)
    return Counts.tally(verdicts, counts)


@dataclass(frozen=True)
class AnswerIndex:
    """The answers worth counting, as the columns of a table with a row for each edge.

    The first columns are the events, and count what came next. Each window's answers follow,
    and then the verdicts of the family's plain languages.
    """

    n_events: int
    windows: tuple[Window, ...]
    family: Matcher | None
    answers: tuple[Ints, ...]  # for each window, and for the family: sorted
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def firsts(self) -> Ints:
        """The first column of each window and of the family, and then the table's width."""
        return np.cumsum([self.n_events, *map(len, self.answers)])

    def of_layer(self, suffixes: Suffixes) -> Counts:
        shard, fold, time, members, bounds = suffixes
        positions = (by_time(shard, fold).begins[members] + time).astype(np.int32)
        return self.count(shard, fold, positions, bounds, spill=True)

    def count(
        self, shard: Shard, fold: Fold, positions: Ints, bounds: Ints, spill: bool = False
    ) -> Counts:
        """The answers of the suffixes of these positions, which `bounds` divides into rows."""
        events, width = stream(shard, fold).events, int(self.firsts[-1])
        by_position = partial(self._by_position, events)
        prompt, stops, pending = shard.cached((self.name, fold), by_position, spill=spill)
        table = Counts(*_count(events, prompt, stops, pending, positions, bounds, width))
        if self.family is None:
            return table
        groups = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        asked = positions[bounds[0] : bounds[-1]]
        rows, verdicts, counts = verdict_counts(shard, fold, self.family, asked, groups)
        column = find(self.answers[-1], verdicts)
        keys = np.where(column < 0, -1, rows * width + self.firsts[-2] + column)
        return table + Counts.tally(keys, counts)

    def _by_position(self, events: Ints) -> Arrays:
        """Each position's immediate answers, by window, and its answers that come later."""
        found: dict[bool, list[Ints]] = {False: [], True: []}
        question = np.zeros(self.firsts[-1], np.int32)
        for window, known, first in zip(self.windows, self.answers, self.firsts, strict=False):
            if len(known):
                place = np.append(np.arange(first, first + len(known)), -1).astype(np.int32)
                found[window.eventually].append(place.take(find(known, window.answers(events))))
                asked = known // window.n_outcomes
                question[first : first + len(known)] = first + np.searchsorted(asked, asked)
        prompt, awaited = (
            np.stack(found[kind], axis=1) if found[kind] else np.empty((len(events), 0), np.int32)
            for kind in (False, True)
        )
        return prompt, *_pending(events, awaited, question, self.n_events - 2)


def edge_answers(
    automaton: Ints, rows: Ints, index: AnswerIndex, fold: Fold, shard: Shard
) -> Counts:
    """The answers after each edge. `rows` gives each state and event's row, or -1 for none."""
    cells = run(automaton, stream(shard, fold).events)
    return index.count(shard, fold, *bucket(rows.take(cells), rows.max() + 1))


@kernel
def _window_answers(events: Ints, keys: Ints, outcomes: Ints, n_outcomes: int) -> Ints:
    answers = np.full(len(events), -1)
    for position in range(len(events) - len(keys)):
        outcome = outcomes[np.uint32(events[position + len(keys)])]
        question, misfit = 0, outcome
        for slot in range(len(keys)):
            key = keys[slot, np.uint32(events[position + 1 + slot])]
            question, misfit = question + key, misfit | key
        answers[position] = question * n_outcomes + outcome if misfit >= 0 else -1
    return answers


@kernel
def _pending(events: Ints, awaited: Ints, question: Ints, end_event: int) -> tuple[Ints, Ints]:
    """For each position, the next answer to each question and where it comes, nearest first.

    Position `p` has the (column, place) pairs from `stops[p + 1]` to `stops[p]`.
    """
    stops = np.zeros(len(events) + 1, np.int64)
    entries = np.empty((4 * len(events) + 64, 2), np.int32)
    size = 0
    for position in range(len(events) - 1, -1, -1):
        if size + MOST_PENDING > len(entries):
            entries = np.concatenate((entries, entries))
        begin = size
        for window in range(min(awaited.shape[1], MOST_PENDING)):
            entries[size, 0], entries[size, 1] = awaited[position, window], position
            size += awaited[position, window] >= 0
        fresh = size
        if events[position] < end_event:
            for old in range(stops[position + 2], begin):
                column, stale = entries[old, 0], size - begin == MOST_PENDING
                for new in range(begin, fresh):
                    stale |= question[np.uint32(entries[new, 0])] == question[np.uint32(column)]
                if not stale:
                    entries[size, 0], entries[size, 1] = column, entries[old, 1]
                    size += 1
        stops[position] = size
    return stops, entries[:size]


@kernel
def _count(
    events: Ints,
    prompt: Ints,
    stops: Ints,
    pending: Ints,
    positions: Ints,
    bounds: Ints,
    width: int,
) -> tuple[Ints, Ints]:
    keys, counts, size = np.empty(4096, np.int64), np.empty(4096, np.int64), 0
    row = np.zeros(width + 1, np.int64)  # shifted by one, so that -1, no answer, has a place
    most = 1 + prompt.shape[1] + MOST_PENDING  # answers of one suffix
    noted = np.empty(most * BATCH, np.int32)
    for group in range(len(bounds) - 1):
        members, n = positions[bounds[group] : bounds[group + 1]], 0
        for start in range(0, len(members), BATCH):
            n = _note(events, prompt, stops, pending, members[start : start + BATCH + 1], noted)
            for column in noted[:n]:
                row[np.uint32(column + 1)] += 1
        few = len(members) <= BATCH and 16 * n < width  # then `noted` has them all
        found = _sorted(noted[:n]) if few else np.flatnonzero(row[1:])
        if size + len(found) > len(keys):
            room = np.empty(len(keys) + len(found), np.int64)
            keys, counts = np.concatenate((keys, room)), np.concatenate((counts, room))
        row[0] = 0
        for column in found:
            keys[size], counts[size], row[column + 1] = group * width + column, row[column + 1], 0
            size += counts[size] > 0
    return keys[:size].copy(), counts[:size].copy()


@subkernel
def _note(
    events: Ints, prompt: Ints, stops: Ints, pending: Ints, positions: Ints, noted: Ints
) -> int:
    """Write down the answers of a batch of one edge's positions, and say how many there are."""
    n = 0
    for i in range(min(len(positions), BATCH)):
        here, following = np.uint32(positions[i]), np.uint32(positions[i] + 1)
        noted[np.uint32(n)] = events[following]
        for window in range(prompt.shape[1]):
            noted[np.uint32(n + 1 + window)] = prompt[here, window]
        n += 1 + prompt.shape[1]
        # An event that this edge's next visit also waits for is counted then, and only once.
        revisit = positions[min(i + 1, len(positions) - 1)]
        for entry in range(np.uint64(stops[following]), np.uint64(stops[here])):
            if here < revisit <= pending[entry, 1]:
                break
            noted[np.uint32(n)] = pending[entry, 0]
            n += 1
    return n


@subkernel
def _sorted(columns: Ints) -> Ints:
    found = stable_order(columns.astype(np.float64))
    for i in range(len(found)):
        found[i] = columns[found[i]]
    return found
