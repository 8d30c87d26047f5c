"""A log in memory, as integer codes."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike

from langrdp.core.arrays import Bools, Floats, Ints, Words, spans
from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.categorical import Categorical, objects
from langrdp.episodes.coding import UNNAMED, Codebook, Draft, Names
from langrdp.episodes.keys import mix, unmix
from langrdp.episodes.log import Log
from langrdp.episodes.padded import code_indices, code_labels, draft_of
from langrdp.episodes.ranks import KeySample
from langrdp.episodes.schema import Columns, Schema

if TYPE_CHECKING:
    import polars as pl

_BY_EPISODE = "first", "ended", "keys", "groups", "ranks"
_BY_STEP = "steps", "exact_rewards", "propensities"


@dataclass(frozen=True, eq=False)
class AsLogged:
    """How the log identified episodes and steps, for output. Only a log in memory keeps this."""

    keys: pl.DataFrame | None = None  # each episode's key and group
    steps: pl.DataFrame | None = None  # each step's numbers, such as a block's and a trial's
    observed_before: bool = False  # whether a row held what was seen before its action
    is_excerpt: bool = False  # of a larger log, whose keys it lacks


@dataclass(frozen=True, eq=False, repr=False)
class Episodes(Log):
    """A log in memory. Make one with `read_episodes`, `read_sequences` or `from_arrays`.

    An index gives an episode as `[first observation, (action, observation, reward), ...]`, a slice
    gives a smaller log, and `+` joins two logs.
    """

    alphabet: Alphabet
    horizon: int
    first: Ints  # int32: each episode's first observation
    steps: Ints  # int32
    offsets: Ints  # int64: episode `i` takes `steps[offsets[i]:offsets[i + 1]]`
    ended: Bools  # whether each episode ended by itself, and was not merely cut off
    keys: Words  # a stable, uniform hash of each episode's key, from which folds are taken
    exact_rewards: Floats | None = None  # each step's reward, where the alphabet's are bins
    propensities: Floats | None = None  # the logged chance of each step's action, if there is one
    groups: Words | None = None  # a uniform hash of each episode's group, if the log has groups
    # For each episode, the share of the log that comes before it in the order of their keys.
    ranks: Floats = field(default_factory=lambda: np.empty(0))
    as_logged: AsLogged = field(default_factory=AsLogged)

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_episodes", len(self.first))
        object.__setattr__(self, "n_steps", len(self.steps))
        if len(self.ranks) != len(self.keys):
            object.__setattr__(self, "ranks", KeySample.of(self.keys).ranks(self.keys))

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
        """Make a log from arrays that have a row for each of n episodes.

        Args:
            actions: Labels, of shape (n, H).
            observations: Labels, of shape (n, H + 1), with the first observation in front.
            rewards: Numbers, of shape (n, H).
            lengths: Each episode's steps, past which its row is padding.
            ended: False for each episode that was cut off.
            horizon: The step at which episodes were cut off.

        Returns:
            The episodes, in the order of the rows.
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
        """As `from_arrays`, but faster: actions and observations are indices into lists of labels.

        Args:
            action_labels, observation_labels: Those lists, which may be of any length.
        """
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

    @overload
    def __getitem__(self, index: int) -> list[Any]: ...
    @overload
    def __getitem__(self, index: slice) -> Episodes: ...
    def __getitem__(self, index: int | slice) -> list[Any] | Episodes:
        """An episode as a trace: its first observation, then its steps. A slice is a log."""
        if isinstance(checked := checked_index(index, len(self)), range):
            return self.take(np.array(checked)).by_itself()
        index = checked
        span = slice(self.offsets[index], self.offsets[index + 1])
        steps = [self.alphabet.step(code) for code in self.steps[span].tolist()]
        if self.exact_rewards is not None:
            exact = self.exact_rewards[span].tolist()
            steps = [step._replace(reward=r) for step, r in zip(steps, exact, strict=True)]
        return [self.alphabet.observations[self.first[index]], *steps]

    def __iter__(self) -> Iterator[list[Any]]:
        return (self[index] for index in range(len(self)))

    def __add__(self, more: Episodes) -> Episodes:
        """One log of these episodes and then `more`, which are renumbered if any keys clash."""
        if not isinstance(more, Episodes):
            raise ArgumentError(
                f"Only Episodes in memory can be added, not {more!r:.80}. Make them with "
                "`read_episodes`, which also reads a list of files as one log."
            )
        schema = self.alphabet.schema
        for own, other in zip(schema, more.alphabet.schema, strict=True):
            own.check_alike(other)
        whole = _recoded([self, more], max(self.horizon, more.horizon), ())
        keys, groups = more.keys, None
        if np.isin(more.keys, self.keys, kind="sort").any():  # NumPy 2.0's tables overflow
            last = unmix(self.keys).view(np.int64).max()
            keys = mix((last + 1 + np.arange(len(more))).view(np.uint64))
        if self.groups is not None or more.groups is not None:
            sides = (self.groups, self.keys), (more.groups, keys)
            groups = np.concatenate([mix(alone) if g is None else g for g, alone in sides])
        return replace(
            whole,
            keys=np.append(self.keys, keys),
            groups=groups,
            ranks=np.append(self.ranks * len(self), (more.ranks * len(more)) + len(self))
            / len(whole),
        )

    @property
    def rewards(self) -> Floats:
        """Of each step, exactly."""
        if self.exact_rewards is not None:
            return self.exact_rewards
        return np.asarray(np.array(self.alphabet.rewards)[self.alphabet.step_reward][self.steps])

    def key_frame(self) -> pl.DataFrame:
        """A row for each episode: its key and its group as the log had them, or else its number."""
        import polars as pl

        if self.as_logged.keys is None:
            return pl.DataFrame({"episode": unmix(self.keys).view(np.int64)})
        return self.as_logged.keys

    def __repr__(self) -> str:
        return f"<Episodes: {len(self):,} episodes, {self.n_steps:,} steps, horizon {self.horizon}>"

    def split(self, count: int) -> list[Episodes]:
        """At most `count` parts, of about as many steps each."""
        cuts = np.searchsorted(self.offsets, np.linspace(0, self.n_steps, count + 1)[1:-1])
        bounds = sorted({0, *cuts.tolist(), len(self)})
        return [self.part(start, stop) for start, stop in pairwise(bounds)]

    def part(self, start: int, stop: int) -> Episodes:
        """Episodes `start` to `stop`, under the whole log's alphabet and horizon."""
        steps = slice(self.offsets[start], self.offsets[stop])
        offsets = self.offsets[start : stop + 1] - self.offsets[start]
        return self._selected(slice(start, stop), steps, offsets)

    def take(self, indices: Ints) -> Episodes:
        """These episodes, under the whole log's alphabet and horizon."""
        starts, stops = self.offsets[indices], self.offsets[indices + 1]
        return self._selected(
            indices, spans(starts, stops), np.append(0, np.cumsum(stops - starts))
        )

    def by_itself(self) -> Episodes:
        """A part of a log as a log of its own, with only the labels that it holds."""
        edges = [least for least, _ in (self.alphabet.reward_bins or ())[1:]]
        ranks = np.sort(self.ranks).searchsorted(self.ranks) / len(self)
        return replace(_recoded([self], self.horizon, edges), groups=self.groups, ranks=ranks)

    def arrays(self) -> dict[str, Any]:
        """The arrays of codes, by the names of their fields."""
        arrays = {name: getattr(self, name) for name in (*_BY_EPISODE, *_BY_STEP, "offsets")}
        return {name: array for name, array in arrays.items() if array is not None}

    def _selected(self, episodes: Any, steps: Any, offsets: Ints) -> Episodes:
        arrays = {
            name: array[steps if name in _BY_STEP else episodes]
            for name, array in self.arrays().items()
            if name != "offsets"
        }
        own = self.as_logged
        keys = None if own.keys is None else own.keys[episodes]
        numbers = None if own.steps is None else own.steps[steps]
        as_logged = replace(own, keys=keys, steps=numbers)
        return replace(self, **arrays, offsets=offsets, as_logged=as_logged)


def checked_index(index: object, length: int) -> int | range:
    """The episode, or the episodes, that an index names in a log of this length."""
    if isinstance(index, Integral):
        return range(length)[int(index)]
    if not isinstance(index, slice):
        raise ArgumentError(f"Episodes are indexed by a whole number or a slice, not {index!r}.")
    if not (chosen := range(length)[index]):
        raise ArgumentError(f"That slice holds none of the log's {length:,} episodes.")
    return chosen


def joined(parts: Sequence[Episodes]) -> Episodes:
    """Parts of one log, one after another."""
    if len(parts) == 1:
        return parts[0]
    each = [part.arrays() for part in parts]
    arrays = {
        name: np.concatenate([part[name] for part in each])
        if all(name in part for part in each)
        else None
        for name in each[0]
    }
    lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
    fields: dict[str, Any] = arrays | {"offsets": np.cumsum(lengths)}
    return replace(parts[0], **fields, as_logged=_joined_as_logged(parts))


def _joined_as_logged(parts: Sequence[Episodes]) -> AsLogged:
    """Steps keep their numbers only if every part has some."""
    if all(part.as_logged.keys is None for part in parts):
        return AsLogged()
    import polars as pl

    concat = partial(pl.concat, how="diagonal_relaxed")
    numbers = [part.as_logged.steps for part in parts if part.as_logged.steps is not None]
    return AsLogged(
        concat([part.key_frame() for part in parts]),
        concat(numbers) if len(numbers) == len(parts) else None,
        any(part.as_logged.observed_before for part in parts),
    )


def _recoded(logs: list[Episodes], horizon: int, reward_edges: Sequence[float]) -> Episodes:
    """The logs' episodes under one new alphabet, whose labels have the form of the first's."""
    drafts = [_draft(log, logs[0].alphabet.schema) for log in logs]
    codebook = Codebook(reduce(operator.add, (d.census(reward_edges) for d in drafts)), horizon)
    steps = reduce(np.union1d, map(codebook.steps_in, drafts))
    actions, observations = (
        next((columns.names for columns in side if columns.names), None)
        for side in zip(*(log.alphabet.schema for log in logs), strict=True)
    )
    alphabet = codebook.alphabet(steps, (actions, observations))
    coded: Iterator[dict[str, Any]] = (
        codebook.encode(draft, steps)
        | {"ended": log.ended, "propensities": log.propensities, "as_logged": log.as_logged}
        for log, draft in zip(logs, drafts, strict=True)
    )
    return joined([Episodes(alphabet, horizon, **fields) for fields in coded])


def _draft(log: Episodes, schema: Schema) -> Draft:
    def aligned(labels: Sequence[Label], own: Columns, wanted: Columns) -> Any:
        return objects(labels if own is wanted else map(wanted.aligned, map(own.named, labels)))

    alphabet = log.alphabet
    actions = aligned(alphabet.actions, alphabet.schema.actions, schema.actions)
    seen = aligned(alphabet.observations, alphabet.schema.observations, schema.observations)
    rewards = Categorical(np.array(alphabet.rewards), alphabet.step_reward[log.steps])
    return Draft.of(
        Categorical(seen, log.first),
        Categorical(actions, alphabet.step_action[log.steps]),
        Categorical(seen, alphabet.step_observation[log.steps]),
        rewards if log.exact_rewards is None else Categorical.of(log.exact_rewards),
        lengths=np.diff(log.offsets),
        cut_off=~log.ended,
        keys=log.keys,
    )
