"""Counts of the prefixes of suffixes: exactly, or in Count-Min sketches.

A prefix is known by a 64-bit hash of its steps, so the possible ones are never enumerated.
"""

from dataclasses import dataclass
from math import ceil, e, log

import numpy as np

from langrdp.core.arrays import Floats, Ints, Words
from langrdp.core.kernels import kernel, subkernel
from langrdp.counting.counts import Counts
from langrdp.counting.layers import Suffixes
from langrdp.counting.stream import by_time, stream
from langrdp.episodes.keys import mix


@subkernel
def _extend(prefix: np.uint64, step: int) -> np.uint64:
    prefix = (prefix + np.uint64(step + 1)) * np.uint64(0x9E3779B97F4A7C15)
    prefix = (prefix ^ (prefix >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return prefix ^ (prefix >> np.uint64(29))


def _starts(suffixes: Suffixes) -> tuple[Ints, Ints, Ints]:
    """The stream, where each suffix begins in it, and where each candidate's suffixes begin."""
    shard, fold, time, members, bounds = suffixes
    return stream(shard, fold).events, by_time(shard, fold).begins[members] + time + 1, bounds


def prefix_width(n_candidates: int) -> int:
    """How many hashes of prefixes a table's key has room for, beside the candidate."""
    return 1 << (62 - n_candidates.bit_length())


def prefix_counts(n_steps: int, suffixes: Suffixes) -> Counts:
    """For each candidate and prefix, how many of its suffixes begin so."""
    width = prefix_width(len(suffixes.bounds) - 1)
    keys, counts = np.unique(_prefix_keys(*_starts(suffixes), n_steps, width), return_counts=True)
    return Counts(keys, counts)


@kernel
def _prefix_keys(events: Ints, starts: Ints, bounds: Ints, n_steps: int, width: int) -> Ints:
    keys = [0][:0]
    for candidate in range(len(bounds) - 1):
        for at in starts[bounds[candidate] : bounds[candidate + 1]]:
            prefix = np.uint64(0)
            while events[at] < n_steps:
                prefix, at = _extend(prefix, events[at]), at + 1
                keys.append(candidate * width + int(np.int64(prefix) & (width - 1)))
    return np.array(keys)


@dataclass(frozen=True)
class CountMin:
    """The shape and the hashes of Count-Min sketches. Sketches of one kind merge by adding."""

    width: int
    salts: Words  # one for each row

    @classmethod
    def within(cls, error: float, failure: float, seed: int) -> "CountMin":
        """A count is too high by over `error` of the total with probability at most `failure`."""
        rows = np.arange(ceil(log(1 / failure)), dtype=np.uint64)
        return cls(ceil(e / error), mix(mix(np.array([seed], np.uint64)) + rows))

    def sketch(self, n_steps: int, suffixes: Suffixes) -> Ints:
        """Each candidate's sketch of the prefixes of its suffixes: (candidates, depth, width)."""
        return _sketch(*_starts(suffixes), n_steps, self.salts, self.width)

    def heavy(self, n_steps: int, sketches: Ints, least: Floats, suffixes: Suffixes) -> Counts:
        """Stream each candidate's prefixes through its sketch, for those that reach `least`."""
        return Counts.tally(_heavy(*_starts(suffixes), n_steps, self.salts, sketches, least))

    def cells(self, prefixes: Ints) -> Ints:
        """For each prefix, the counters of a flattened sketch whose least is its estimate."""
        return _cells(prefixes.astype(np.uint64), self.salts, self.width)


@subkernel
def _cell(prefix: np.uint64, salt: np.uint64, width: int) -> np.uint64:
    hashed = _extend((prefix & np.uint64(2**63 - 1)) ^ salt, 0)
    return (hashed >> np.uint64(32)) * np.uint64(width) >> np.uint64(32)


@kernel
def _cells(prefixes: Words, salts: Words, width: int) -> Ints:
    cells = np.empty((len(prefixes), len(salts)), np.int64)
    for i, prefix in enumerate(prefixes):
        for row, salt in enumerate(salts):
            cells[i, row] = row * width + np.int64(_cell(prefix, salt, width))
    return cells


@kernel
def _sketch(
    events: Ints, starts: Ints, bounds: Ints, n_steps: int, salts: Words, width: int
) -> Ints:
    sketches = np.zeros((len(bounds) - 1, len(salts), width), np.uint32)
    for candidate, sketch in enumerate(sketches):
        for at in starts[bounds[candidate] : bounds[candidate + 1]]:
            prefix = np.uint64(0)
            while events[at] < n_steps:
                prefix, at = _extend(prefix, events[at]), at + 1
                for row, salt in enumerate(salts):
                    sketch[row, _cell(prefix, salt, width)] += 1
    return sketches


@kernel
def _heavy(
    events: Ints,
    starts: Ints,
    bounds: Ints,
    n_steps: int,
    salts: Words,
    sketches: Ints,
    least: Floats,
) -> Ints:
    found = {0}
    found.clear()
    for candidate, sketch in enumerate(sketches):
        for at in starts[bounds[candidate] : bounds[candidate + 1]]:
            prefix, estimate = np.uint64(0), np.inf
            # No prefix is more common than a shorter one, so the first light one ends the search.
            while events[at] < n_steps and estimate >= least[candidate]:
                prefix, at = _extend(prefix, events[at]), at + 1
                for row, salt in enumerate(salts):
                    estimate = min(estimate, sketch[row, _cell(prefix, salt, sketch.shape[1])])
                if estimate >= least[candidate]:
                    found.add(np.int64(prefix & np.uint64(2**63 - 1)))  # type: ignore[arg-type]
    return np.array(list(found), np.int64)
