"""A log in memory, as integer codes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from langrdp.core.arrays import Bools, Floats, Ints, Words
from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.coding import UNNAMED, Codebook, Draft, Names
from langrdp.episodes.log import Log
from langrdp.episodes.padded import code_indices, code_labels, draft_of


@dataclass(frozen=True, eq=False, repr=False)
class Episodes(Log):
    """Episodes in memory. Episode `i` takes `steps[offsets[i]:offsets[i + 1]]`."""

    alphabet: Alphabet
    horizon: int
    first: Ints  # int32: each episode's first observation
    steps: Ints  # int32
    offsets: Ints  # int64, from 0
    ended: Bools  # whether each episode ended by itself, and was not merely cut off
    keys: Words  # a stable, uniform hash of each episode's key, from which folds are taken
    exact_rewards: Floats | None = None  # each step's reward, where the alphabet's are bins

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_episodes", len(self.first))
        object.__setattr__(self, "n_steps", len(self.steps))

    @classmethod
    def from_arrays(
        cls,
        actions: ArrayLike,
        observations: ArrayLike,
        rewards: ArrayLike,
        *,
        lengths: ArrayLike | None = None,
        ended: ArrayLike | None = None,
        horizon: int | None = None,
    ) -> Episodes:
        """Episodes from arrays of shapes (n, H), (n, H + 1) and (n, H).

        What lies past an episode's entry in `lengths` is padding. `ended` is False for an episode
        that was cut off, and `horizon` is the step at which any would have been.
        """
        coders = code_labels, code_labels
        draft = draft_of(actions, observations, rewards, coders, lengths, ended)
        return cls.from_draft(draft, horizon)

    @classmethod
    def from_codes(
        cls,
        actions: ArrayLike,
        observations: ArrayLike,
        rewards: ArrayLike,
        *,
        action_labels: Iterable[Label],
        observation_labels: Iterable[Label],
        lengths: ArrayLike | None = None,
        ended: ArrayLike | None = None,
        horizon: int | None = None,
    ) -> Episodes:
        """As `from_arrays`, but faster: actions and observations index their lists of labels."""
        coders = (
            partial(code_indices, list(action_labels)),
            partial(code_indices, list(observation_labels)),
        )
        draft = draft_of(actions, observations, rewards, coders, lengths, ended)
        return cls.from_draft(draft, horizon)

    @classmethod
    def from_draft(cls, draft: Draft, horizon: int | None, names: Names = UNNAMED) -> Episodes:
        codebook = Codebook(draft.census(), horizon)
        steps = codebook.steps_in(draft)
        return cls(
            codebook.alphabet(steps, names), codebook.horizon, **codebook.encode(draft, steps)
        )

    def __len__(self) -> int:
        return self.n_episodes

    def __getitem__(self, index: int) -> list[Any]:
        """An episode as a trace: its first observation, then its steps."""
        if not isinstance(index, Integral):
            raise ArgumentError(
                f"Episodes are indexed by one whole number, not {index!r}. For a smaller log, "
                "give a list of traces to `read_episodes`."
            )
        index = range(len(self))[index]
        span = slice(self.offsets[index], self.offsets[index + 1])
        steps = [self.alphabet.step(code) for code in self.steps[span].tolist()]
        if self.exact_rewards is not None:
            exact = self.exact_rewards[span].tolist()
            steps = [step._replace(reward=r) for step, r in zip(steps, exact, strict=True)]
        return [self.alphabet.observations[self.first[index]], *steps]

    def __iter__(self) -> Iterator[list[Any]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<Episodes: {len(self):,} episodes, {self.n_steps:,} steps, horizon {self.horizon}>"

    def split(self, count: int) -> list[Episodes]:
        """At most `count` parts, of about as many steps each."""
        cuts = np.searchsorted(self.offsets, np.linspace(0, self.n_steps, count + 1)[1:-1])
        bounds = sorted({0, *cuts.tolist(), len(self)})
        return [self.part(start, stop) for start, stop in pairwise(bounds)]

    def part(self, start: int, stop: int) -> Episodes:
        """Episodes `start` to `stop`, under the whole log's alphabet and horizon."""
        span = slice(self.offsets[start], self.offsets[stop])
        return replace(
            self,
            first=self.first[start:stop],
            steps=self.steps[span],
            offsets=self.offsets[start : stop + 1] - self.offsets[start],
            ended=self.ended[start:stop],
            keys=self.keys[start:stop],
            exact_rewards=None if self.exact_rewards is None else self.exact_rewards[span],
        )
