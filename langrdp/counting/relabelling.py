"""A log under other labels for its observations, wherever its episodes are held."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.labels import Label
from langrdp.counting.shards import Reply, Shard, Shards, StoredLog
from langrdp.counting.spill import Arrays
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.coding import sorted_by_text
from langrdp.episodes.episodes import Episodes
from langrdp.episodes.log import Log


def relabelled(log: Log, labels: Sequence[Label], names: tuple[str, ...] | None) -> Log:
    """Observation `i` becomes `labels[i]`. Several may become one."""
    old, (observations, codes) = log.alphabet, sorted_by_text(labels)
    triples = [old.step_action, np.array(codes)[old.step_observation], old.step_reward]
    steps, step_codes = np.unique(triples, axis=1, return_inverse=True)
    alphabet = replace(
        old,
        observations=observations,
        steps=tuple(map(tuple, steps.T.tolist())),
        observation_names=names,
    )
    change = _Change(alphabet, np.array(codes, np.int32), step_codes.ravel().astype(np.int32))
    if isinstance(log, Episodes):
        return change.of(log)
    assert isinstance(log, StoredLog)
    return _RelabelledLog(log, change)


class _Change(NamedTuple):
    alphabet: Alphabet
    observations: Ints
    steps: Ints

    def of(self, episodes: Episodes) -> Episodes:
        first, steps = self.observations[episodes.first], self.steps[episodes.steps]
        return replace(episodes, alphabet=self.alphabet, first=first, steps=steps)


class _RelabelledLog(StoredLog):
    def __init__(self, log: StoredLog, change: _Change) -> None:
        self._log, self._change, self.alphabet = log, change, change.alphabet
        self.horizon, self.n_episodes, self.n_steps = log.horizon, log.n_episodes, log.n_steps

    @contextmanager
    def shards(self) -> Iterator[Shards]:
        with self._log.shards() as shards:
            yield _RelabelledShards(shards, self._change)


@dataclass(frozen=True, eq=False)
class _RelabelledShards:
    shards: Shards
    change: _Change

    def ask(self, query: Callable[[Shard], Reply], *, light: bool = False) -> Reply:
        return self.shards.ask(partial(_asked, query, self.change), light=light)


class _RelabelledShard(Shard):
    def __init__(self, shard: Shard, change: _Change) -> None:
        self.load, self._shard = lambda: change.of(shard.load()), shard

    def cached(self, key: Hashable, compute: Callable[[], Arrays], *, spill: bool = True) -> Arrays:
        return self._shard.cached(("relabelled", key), compute, spill=spill)


def _asked(query: Callable[[Shard], Reply], change: _Change, shard: Shard) -> Reply:
    return query(_RelabelledShard(shard, change))
