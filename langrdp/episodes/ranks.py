"""Each episode's place in its log's natural order, whatever the order of rows and shards.

Keys that are whole numbers come first, by their value, and then the others by their sort text.
Places are counted among a sample, the keys with the least hashes, so that no shard needs the rest.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from langrdp.core.arrays import Floats, Words
from langrdp.episodes.keys import unmix

SAMPLE = 1024


@dataclass(frozen=True)
class KeySample:
    keys: Words
    texts: NDArray[Any]  # blank for a key that is a number

    @classmethod
    def of(cls, keys: Words, texts: NDArray[Any] | None = None) -> KeySample:
        least = np.argpartition(keys, SAMPLE)[:SAMPLE] if len(keys) > SAMPLE else slice(None)
        keys = keys[least]
        return cls(keys, np.full(len(keys), "", object) if texts is None else texts[least])

    def __add__(self, other: KeySample) -> KeySample:
        return KeySample.of(np.append(self.keys, other.keys), np.append(self.texts, other.texts))

    def ranks(self, keys: Words, texts: NDArray[Any] | None = None) -> Floats:
        """For each key, the share of the log that comes before it."""
        is_number = self.texts == ""
        numbers = np.sort(unmix(self.keys[is_number]).view(np.int64))
        reached = numbers.searchsorted(unmix(keys).view(np.int64), "right")
        if texts is not None:
            among_texts = np.sort(self.texts).searchsorted(texts, "right")
            reached = np.where(texts == "", reached, among_texts)
        shares: Floats = (np.maximum(reached - 1, 0) / len(self.keys)).astype(np.float32)
        return shares
