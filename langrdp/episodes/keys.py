"""The hash of an episode's number, from which folds are taken. It must never change."""

import numpy as np

from langrdp.core.arrays import Words

_OFFSET = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = 0xBF58476D1CE4E5B9, 0x94D049BB133111EB


def mix(keys: Words) -> Words:
    """SplitMix64's hash of each integer."""
    keys = keys + _OFFSET
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(_FIRST)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(_SECOND)
    return keys ^ (keys >> np.uint64(31))


def unmix(hashes: Words) -> Words:
    """The integers that `mix` to these."""
    hashes = _unshift(hashes, 31) * np.uint64(pow(_SECOND, -1, 2**64))
    hashes = _unshift(hashes, 27) * np.uint64(pow(_FIRST, -1, 2**64))
    return _unshift(hashes, 30) - _OFFSET


def _unshift(words: Words, shift: int) -> Words:
    return np.bitwise_xor(words, (words >> np.uint64(shift)) ^ (words >> np.uint64(2 * shift)))
