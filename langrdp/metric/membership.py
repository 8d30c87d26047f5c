"""Which languages hold each suffix, for all suffixes in one backward pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from langrdp.core.arrays import Bools, Ints, Words
from langrdp.core.errors import LimitError
from langrdp.core.kernels import kernel
from langrdp.counting.counts import Counts, bucket
from langrdp.counting.layers import Suffixes
from langrdp.counting.shards import Shard
from langrdp.counting.spill import Arrays
from langrdp.counting.stream import ByTime, Fold, by_time, stream
from langrdp.languages import BoundFamily, Group

BLOCK_BYTES = 2**25
MAX_SHARD_BYTES = 2**34
BATCH = 256  # episodes carried backward side by side


@dataclass(frozen=True)
class Matcher:
    """A family's tables, which are all that a shard needs of it."""

    groups: tuple[Group, ...]
    key: str

    @classmethod
    def of(cls, family: BoundFamily) -> "Matcher":
        return cls(family.groups, family.key)

    @property
    def n_languages(self) -> int:
        return sum(group.n_languages for group in self.groups)


def language_counts(family: Matcher, suffixes: Suffixes) -> Counts:
    """For each candidate and language, how many of its suffixes the language holds."""
    shard, fold, time, members, bounds = suffixes
    now = by_time(shard, fold).at(time)
    return Counts.sum(
        [
            Counts(*_count_bits(bits[now], members, bounds, first, family.n_languages))
            for first, bits in memberships(shard, fold, family)
        ]
    )


def verdict_counts(
    shard: Shard, fold: Fold, family: Matcher, positions: Ints, groups: Ints
) -> tuple[Ints, Ints, Ints]:
    """For groups of the stream's positions: (group, verdict, how many suffixes get it).

    A verdict is `(length * n_languages + language) * 2 + holds`. A language such as `... p ...`
    is likelier to hold a longer suffix, so each length is counted apart.
    """
    log, bounds, n = by_time(shard, fold), stream(shard, fold).bounds, family.n_languages
    episode = np.searchsorted(bounds, positions, side="right") - 1
    lengths = bounds[episode + 1] - positions - 2
    rows = log.bounds[positions - bounds[episode]] + np.argsort(log.begins)[episode]
    kinds, kind = np.unique(groups * len(log.bounds) + lengths, return_inverse=True)
    members, begins = bucket(kind.astype(np.int32), len(kinds))
    held = np.zeros(len(kinds) * n, np.int64)
    for first, bits in memberships(shard, fold, family):
        keys, counts = _count_bits(bits, rows[members].astype(np.int32), begins, first, n)
        held[keys] = counts
    counts = np.stack([np.repeat(np.diff(begins), n) - held, held], axis=1).ravel()
    kind, verdict = np.divmod(np.flatnonzero(counts), 2 * n)
    group, length = np.divmod(kinds[kind], len(log.bounds))
    return group, length * 2 * n + verdict, counts[counts > 0]


def memberships(shard: Shard, fold: Fold, family: Matcher) -> Iterator[tuple[int, Words]]:
    """Blocks of bits, a row for each position of `ByTime`, with their first language's index."""
    log = by_time(shard, fold)
    if len(log.events) * family.n_languages // 8 > MAX_SHARD_BYTES:
        raise LimitError(
            f"Matching {family.n_languages:,} languages against {len(log.events):,} suffixes would "
            f"take more than {MAX_SHARD_BYTES // 2**30} GiB. Use a smaller family."
        )
    width, first = max(1, BLOCK_BYTES // (8 * len(log.events) + 1)), 0
    for group in family.groups:
        for word in range(0, group.masks.shape[2], width):
            compute = partial(_block, log, group, slice(word, word + width))
            (bits,) = shard.cached(("bits", fold, family.key, first, word), compute)
            yield first + 64 * word, bits
        first += group.n_languages


def _block(log: ByTime, group: Group, words: slice) -> Arrays:
    masks = np.ascontiguousarray(group.masks[:, :, words].T)
    languages = np.arange(words.start * 64, (words.start + len(masks)) * 64) < group.n_languages
    used = np.packbits(languages, bitorder="little").view("<u8")
    arcs, accepting = np.array(group.arcs, np.int32), np.array(group.accepting)
    return (_backward(log.events, log.bounds, masks, used, arcs, accepting),)


@kernel
def _backward(
    events: Ints, times: Ints, masks: Words, used: Words, arcs: Ints, accepting: Bools
) -> Words:
    """Carry backward, for each DFA state, the languages that accept the rest from there."""
    bits = np.zeros((len(events), len(masks)), np.uint64)
    later = np.zeros((len(accepting), BATCH), np.uint64)
    now = np.zeros_like(later)
    for first in range(0, times[1] if len(times) > 1 else 0, BATCH):
        longest = 0
        while longest + 2 < len(times) and times[longest + 2] - times[longest + 1] > first:
            longest += 1
        for word in range(len(masks)):
            going = 0  # how many of these episodes take a step after this time
            for time in range(longest - 1, -1, -1):
                following = events[times[time + 1] : times[time + 2]][first : first + BATCH]
                for state in range(len(accepting)):
                    now[state, :going] = 0
                    # With a plain 0, numba would make the word a float and lose bits.
                    verdicts = used[word] if accepting[state] else np.uint64(0)
                    now[state, going : len(following)] = verdicts
                for arc in range(len(arcs)):
                    source, target, mask = now[arcs[arc, 0]], later[arcs[arc, 1]], masks[word, arc]
                    for i in range(going):
                        source[i] |= mask[np.uint32(following[i])] & target[i]
                going, rows = len(following), bits[times[time] + first :]
                for i in range(going):
                    rows[i, word] = now[0, i]
                later, now = now, later
    return bits


@kernel
def _count_bits(
    bits: Words, members: Ints, bounds: Ints, first: int, n_languages: int
) -> tuple[Ints, Ints]:
    """Sum each group's rows bit by bit. Eight counters of one byte share a machine word."""
    n_words, ones = bits.shape[1], np.uint64(0x0101010101010101)
    keys, counts, size = np.empty(4096, np.int64), np.empty(4096, np.int64), 0
    totals = np.zeros(64, np.int64)
    rows = np.zeros(255, np.uint64)  # as many as a byte can count, side by side for SIMD
    for group in range(len(bounds) - 1):
        if size + 64 * n_words > len(keys):
            room = np.empty(len(keys) + 64 * n_words, np.int64)
            keys, counts = np.concatenate((keys, room)), np.concatenate((counts, room))
        for word in range(n_words):
            seen = np.uint64(0)
            for start in range(bounds[group], bounds[group + 1], len(rows)):
                batch = members[start : min(start + len(rows), bounds[group + 1])]
                for i in range(len(batch)):
                    rows[i] = bits[np.uint32(batch[i]), word]
                    seen |= rows[i]
                for lane in range(8 if seen else 0):
                    counters = np.uint64(0)
                    for i in range(len(batch)):
                        counters += (rows[i] >> np.uint64(lane)) & ones
                    for byte in range(8):
                        totals[8 * byte + lane] += np.int64(counters >> np.uint64(8 * byte)) & 255
            for bit in range(64 if seen else 0):
                keys[size] = group * n_languages + first + 64 * word + bit
                counts[size] = totals[bit]
                size += totals[bit] > 0
                totals[bit] = 0
    return keys[:size].copy(), counts[:size].copy()
