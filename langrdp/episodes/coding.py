"""From a log's own labels to an alphabet and codes that depend on nothing but the log.

Each shard is first a `Draft`, under labels of its own. The drafts' censuses add up to the log's,
which gives a `Codebook`, and the steps that the drafts hold under it complete the alphabet.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from langrdp.core.arrays import Bools, Floats, Ints, Words
from langrdp.core.errors import LogError, whole_number
from langrdp.core.labels import Label, plain, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.categorical import Categorical, combinations, lookup
from langrdp.episodes.ranks import KeySample
from langrdp.episodes.reward_bins import RewardHistogram

Names: TypeAlias = tuple[tuple[str, ...] | None, tuple[str, ...] | None]
"""The names of the actions' columns and of the observations', where the log gives them."""

UNNAMED: Names = None, None
MAX_REWARD = 1e30  # so that sums of squares of returns stay far from overflow


@dataclass(frozen=True)
class Draft:
    """Episodes as they were read. `steps` index the kinds of step that they hold."""

    first: Categorical
    lengths: Ints
    cut_off: Bools  # marked truncated, and not terminated
    keys: Words
    steps: Ints
    kind_actions: Categorical
    kind_observations: Categorical
    kind_rewards: Floats
    kind_counts: Ints
    terminated: Bools | bool = False  # marked as having ended by itself
    groups: Words | None = None
    propensities: Floats | None = None
    sort_texts: NDArray[Any] | None = None  # of keys that are not numbers: see `ranks`

    @classmethod
    def of(
        cls,
        first: Categorical,
        actions: Categorical,
        observations: Categorical,
        rewards: Categorical,
        *,
        lengths: Ints,
        cut_off: Bools,
        keys: Words,
    ) -> Draft:
        (a, o, r), steps, counts = combinations([actions, observations, rewards])
        acted = Categorical(actions.values, a).compact()
        seen = Categorical(observations.values, o).compact()
        earned = rewards.values[r].astype(float)
        return cls(first.compact(), lengths, cut_off, keys, steps, acted, seen, earned, counts)

    @cached_property
    def spellings(self) -> tuple[list[str], ...]:
        """The text of the values of `first`, `kind_actions` and `kind_observations`."""
        columns = self.first, self.kind_actions, self.kind_observations
        return tuple(list(map(text, column.values.tolist())) for column in columns)

    def census(self, reward_edges: Sequence[float] = ()) -> Census:
        firsts, actions, seen = self.spellings
        return Census(
            _by_text(actions, self.kind_actions.values),
            _by_text(firsts + seen, [*self.first.values, *self.kind_observations.values]),
            RewardHistogram.of(self.kind_rewards, self.kind_counts, reward_edges),
            frozenset(np.unique(self.lengths).tolist()),
            KeySample.of(self.keys, self.sort_texts),
            len(self.lengths),
            len(self.steps),
        )


@dataclass(frozen=True)
class Census:
    """The labels, rewards, lengths and keys of some episodes. Censuses add in any order."""

    actions: dict[str, Label]  # by their text
    observations: dict[str, Label]
    rewards: RewardHistogram
    lengths: frozenset[int]
    keys: KeySample
    n_episodes: int
    n_steps: int

    def __add__(self, other: Census) -> Census:
        return Census(
            _merged(self.actions, other.actions),
            _merged(self.observations, other.observations),
            self.rewards + other.rewards,
            self.lengths | other.lengths,
            self.keys + other.keys,
            self.n_episodes + other.n_episodes,
            self.n_steps + other.n_steps,
        )


class Codebook:
    """The codes of a whole log's labels and rewards, and its horizon."""

    def __init__(
        self, census: Census, horizon: int | None, name: str = "The log", *, complete: bool = False
    ) -> None:
        """Episodes that are `complete` ended by themselves even if all are of one length."""
        if not census.n_steps:
            raise LogError(f"{name} has no steps. An episode needs an action to learn from.")
        if (largest := np.abs([census.rewards.least, census.rewards.greatest]).max()) > MAX_REWARD:
            raise LogError(
                f"{name} has a reward of size {largest:g}, and the limit is {MAX_REWARD:g}. If it "
                "stands for a missing one, correct it. Otherwise measure rewards in a larger unit."
            )
        longest = max(census.lengths)
        self.horizon = longest if horizon is None else whole_number("horizon", horizon)
        if self.horizon < longest:
            raise LogError(
                f"{name} has an episode of {longest} steps, but the stated horizon is {horizon}. "
                f"State the step at which episodes were cut off (--horizon, horizon=), at least "
                f"{longest}, or leave it out. To look less far ahead, use plan(rdp, horizon=)."
            )
        # Unless a horizon cut them off, even the longest of ragged episodes ended by themselves.
        ragged = complete or len(census.lengths) > 1
        self._longest_ended = longest if ragged and horizon is None else self.horizon - 1
        self._census, self._is_limited = census, horizon is not None
        self._actions, self._observations = (
            {spelling: code for code, spelling in enumerate(sorted(labels))}
            for labels in (census.actions, census.observations)
        )
        self._least, self._rewards, self._greatest = zip(*census.rewards.bins(), strict=True)
        self._binned = not census.rewards.exact
        self._shape = len(self._actions), len(self._observations), len(self._rewards)

    def steps_in(self, draft: Draft) -> Ints:
        """A number for each step that the draft holds, ascending."""
        return np.unique(self._step_numbers(draft))

    def alphabet(self, steps: Ints, names: Names = UNNAMED) -> Alphabet:
        """The log's alphabet, given the union of its drafts' `steps_in`."""
        a, o, r = (codes.tolist() for codes in np.unravel_index(steps, self._shape))
        alphabet = Alphabet(
            tuple(map(self._census.actions.get, self._actions)),
            tuple(map(self._census.observations.get, self._observations)),
            self._rewards,
            tuple(zip(a, o, r, strict=True)),
            tuple(zip(self._least, self._greatest, strict=True)) if self._binned else None,
            *names,
        )
        if names != UNNAMED and names != (fit := tuple(each.names for each in alphabet.schema)):
            return replace(alphabet, action_names=fit[0], observation_names=fit[1])
        return alphabet

    def encode(self, draft: Draft, steps: Ints) -> dict[str, Any]:
        """The arrays of a draft's `Episodes`, by the names of its fields."""
        step_codes = np.searchsorted(steps, self._step_numbers(draft)).astype(np.int32)
        exact = {"exact_rewards": lookup(draft.kind_rewards, draft.steps)} if self._binned else {}
        is_short = draft.lengths <= self._longest_ended
        return {
            "first": _recode(draft.first, draft.spellings[0], self._observations),
            "steps": lookup(step_codes, draft.steps),
            "offsets": np.concatenate([[0], np.cumsum(draft.lengths, dtype=np.int64)]),
            "ended": (is_short | (draft.terminated & (not self._is_limited))) & ~draft.cut_off,
            "keys": draft.keys,
            "ranks": self._census.keys.ranks(draft.keys, draft.sort_texts),
            **({} if draft.groups is None else {"groups": draft.groups}),
            **({} if draft.propensities is None else {"propensities": draft.propensities}),
            **exact,
        }

    def _step_numbers(self, draft: Draft) -> Ints:
        actions = _recode(draft.kind_actions, draft.spellings[1], self._actions)
        observations = _recode(draft.kind_observations, draft.spellings[2], self._observations)
        rewards = np.searchsorted(self._greatest, draft.kind_rewards)
        return np.asarray(np.ravel_multi_index((actions, observations, rewards), self._shape))


def alphabet_for(
    steps: Sequence[tuple[Label, Label, float]], firsts: Iterable[Label]
) -> tuple[Alphabet, list[int]]:
    """The alphabet of just these steps and first observations, and the code of each step."""
    acted, seen, earned = zip(*steps, strict=True)
    actions, a = sorted_by_text(acted)
    observations, o = sorted_by_text([*firsts, *seen])
    rewards, r = np.unique(np.array(earned, float), return_inverse=True)
    triples = list(zip(a, o[-len(steps) :], r.tolist(), strict=True))
    codes = {triple: code for code, triple in enumerate(sorted(set(triples)))}
    alphabet = Alphabet(actions, observations, tuple(rewards.tolist()), tuple(codes))
    return alphabet, [codes[triple] for triple in triples]


def sorted_by_text(labels: Sequence[Label]) -> tuple[tuple[Label, ...], list[int]]:
    spellings = list(map(text, labels))
    distinct = dict(zip(spellings, labels, strict=True))
    codes = {spelling: code for code, spelling in enumerate(sorted(distinct))}
    return tuple(map(distinct.get, codes)), [codes[spelling] for spelling in spellings]


def _by_text(spellings: Iterable[str], labels: Iterable[Label]) -> dict[str, Label]:
    """One label for each text. Of `4` and `"4"`, it is the same one whichever came first."""
    chosen: dict[str, Label] = {}
    for spelling, label in zip(spellings, map(plain, labels), strict=True):
        if (other := chosen.setdefault(spelling, label)) is not label:
            chosen[spelling] = max(label, other, key=repr)
    return chosen


def _merged(some: dict[str, Label], more: dict[str, Label]) -> dict[str, Label]:
    both = some.keys() & more.keys()
    return some | more | {key: max(some[key], more[key], key=repr) for key in both}


def _recode(column: Categorical, spellings: list[str], codes: dict[str, int]) -> Ints:
    return np.array([codes[spelling] for spelling in spellings], np.int32)[column.codes]
