"""Logged or simulated episodes, a step at a time, with what the model made of each."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.counting.stream import CUT, ENDS, GOES_ON, Stream, stream_of
from langrdp.episodes.episodes import Episodes
from langrdp.model.dynamics.simulator import ModelSimulator
from langrdp.model.memory import Memory
from langrdp.model.rows import NONE, RowFormat, Steps
from langrdp.solving.simulation import Rollouts


@dataclass(frozen=True, eq=False)
class Histories:
    """A stream whose events are numbers of `rows`. Its other arrays go by step."""

    rows: Ints
    stream: Stream
    reward: Floats
    ended: Ints  # by episode: `ENDS` or `CUT`
    form: RowFormat

    @classmethod
    def logged(cls, form: RowFormat, log: Episodes) -> Histories:
        fates = np.where(log.ended, ENDS, CUT)
        return cls(form.of_events(form.alphabet), stream_of(log), log.rewards, fates, form)

    @classmethod
    def simulated(cls, form: RowFormat, system: ModelSimulator, played: Rollouts) -> Histories:
        taken = np.arange(len(played.action)) < played.lengths[:, None]
        starts = np.cumsum(played.lengths) - played.lengths
        rewards, n = played.reward.T[taken], len(starts)
        rows = form.of_draws(
            system.seen(np.insert(played.observation.T[taken], starts, played.first)),
            np.insert(played.action.T[taken], starts, NONE),
            np.insert(rewards, starts, 0),
        )
        stops = np.cumsum(played.lengths + 1)
        events = np.insert(np.arange(len(rows), dtype=np.int32), stops, len(rows))
        stream = Stream(events, np.append(0, stops + np.arange(1, n + 1)), events[:0])
        fates = np.where(played.ended, ENDS, CUT)
        return cls(np.vstack([rows, form.blank(1)]), stream, rewards, fates, form)

    @property
    def n_episodes(self) -> int:
        return len(self.ended)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.stream.bounds) - 2

    @cached_property
    def episode(self) -> Ints:
        return np.repeat(np.arange(self.n_episodes), self.lengths)

    @cached_property
    def position(self) -> Ints:
        """Of each step in the stream."""
        return np.arange(len(self.episode)) + 2 * self.episode + 1

    @cached_property
    def time(self) -> Ints:
        """How many steps came before it."""
        return np.asarray(self.position - 1 - self.stream.bounds[self.episode])

    @property
    def steps(self) -> Ints:
        """Each step's row."""
        return self.rows.take(self.stream.events[self.position], axis=0)

    @cached_property
    def action(self) -> Ints:
        return np.asarray(self.rows[self.stream.events[self.position], self.form.action], np.int64)

    @cached_property
    def fate(self) -> Ints:
        is_last = self.time + 1 == self.lengths[self.episode]
        return np.where(is_last, self.ended[self.episode], GOES_ON)

    def through(self, memory: Memory) -> Steps:
        """Every position, as a memory reads it."""
        return memory.history(self.rows, self.stream)

    def by_episode(self, values: Floats) -> Floats:
        """The sums of a value for each step."""
        return np.asarray(np.bincount(self.episode, values, self.n_episodes), float)
