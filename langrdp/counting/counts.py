"""Sparse tables of integers that add: the form in which shards reply."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.kernels import kernel, subkernel


class Rows(NamedTuple):
    """A table by rows: row `i` has the entries from `bounds[i]` to `bounds[i + 1]`."""

    bounds: Ints
    columns: Ints
    counts: Ints


@dataclass(frozen=True, eq=False)
class Counts:
    """A count for each key. With two dimensions, a key is `row * width + column`."""

    keys: Ints  # int64, ascending
    counts: Ints  # int64

    @classmethod
    def tally(cls, keys: Ints, weights: Ints | None = None) -> Counts:
        """How often each key occurs, or the sum of its weights. Key -1 is left out."""
        weights = np.empty(0, np.int64) if weights is None else weights
        distinct, counts = _tally(keys.astype(np.int64, copy=False), weights)
        order = np.argsort(distinct)
        return cls(distinct[order], counts[order])

    @classmethod
    def of(cls, dense: Ints) -> Counts:
        """Keyed by the places in the flattened array."""
        keys = np.flatnonzero(dense.astype(bool))  # which is several times quicker than on integers
        return cls(keys, dense.ravel()[keys].astype(np.int64))

    @classmethod
    def sum(cls, tables: Sequence[Counts]) -> Counts:
        if len(tables) == 1:
            return tables[0]
        keys = np.concatenate([np.empty(0, np.int64), *(table.keys for table in tables)])
        counts = np.concatenate([np.empty(0, np.int64), *(table.counts for table in tables)])
        order = np.argsort(keys, kind="stable")  # which merges the sorted runs
        keys, counts = keys[order], counts[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        return cls(keys[firsts], np.add.reduceat(counts, firsts))

    def __add__(self, other: Counts) -> Counts:
        return Counts.sum([self, other])

    def __getitem__(self, keys: Ints) -> Ints:
        return np.append(self.counts, 0)[find(self.keys, keys)]

    def where(self, keep: np.typing.NDArray[np.bool_]) -> Counts:
        return Counts(self.keys[keep], self.counts[keep])

    def rows(self, n_rows: int, width: int) -> Rows:
        bounds = np.searchsorted(self.keys, np.arange(n_rows + 1) * width)
        return Rows(bounds, self.keys % max(width, 1), self.counts)


@subkernel
def slot_of(slots: Ints, key: int) -> int:
    """Where a hash table, whose size is a power of two, holds the key or has room for it."""
    mask = np.uint64(len(slots) - 1)
    slot = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) & mask
    while slots[slot] != key and slots[slot] >= 0:
        slot = (slot + np.uint64(1)) & mask
    return slot  # type: ignore[return-value]


@kernel
def hashed(keys: Ints, values: Ints) -> tuple[Ints, Ints]:
    """A hash table of these keys (ignoring -1) and values, with room to spare."""
    size = 4096
    while size < 4 * len(keys):
        size *= 2
    slots, held = np.full(size, -1), np.zeros(size, np.int64)
    for i in range(len(keys)):
        if keys[i] >= 0:
            slot = slot_of(slots, keys[i])
            slots[slot], held[slot] = keys[i], values[i]
    return slots, held


@kernel
def _tally(keys: Ints, weights: Ints) -> tuple[Ints, Ints]:
    slots, sums = hashed(keys[:0], weights[:0])
    done = filled = 0
    while True:
        while done < len(keys) and 2 * filled < len(slots):
            if keys[done] >= 0:
                slot = slot_of(slots, keys[done])
                filled += slots[slot] < 0
                slots[slot] = keys[done]
                sums[slot] += weights[done] if len(weights) else 1
            done += 1
        if done == len(keys):
            return slots[slots >= 0], sums[slots >= 0]
        slots, sums = hashed(slots, sums)


@kernel
def find(known: Ints, keys: Ints) -> Ints:
    """The index in `known` of each key, and -1 for one that is not there."""
    slots, places = hashed(known, np.arange(1, len(known) + 1))
    found = np.empty(len(keys), np.int32)
    for i in range(len(keys)):
        found[i] = places[slot_of(slots, keys[i])] - 1
    return found


@kernel
def bucket(groups: Ints, n_groups: int) -> tuple[Ints, Ints]:
    """The indices of each group's members, in order, and where each group's begin.

    Group -1 is left out.
    """
    bounds = np.zeros(n_groups + 3, np.int64)
    for group in groups:
        bounds[group + 3] += 1
    bounds = np.cumsum(bounds)
    members = np.empty(len(groups), np.int32)
    for i, group in enumerate(groups):
        members[bounds[group + 2]] = i
        bounds[group + 2] += 1
    return members, bounds[1:-1]


@dataclass(frozen=True)
class Tables:
    """Several tables of counts in one reply."""

    each: list[Counts]

    def __add__(self, other: Tables) -> Tables:
        return Tables([ours + theirs for ours, theirs in zip(self.each, other.each, strict=True)])
