"""Room for intermediate results: memory up to a budget, and temporary files after that."""

from __future__ import annotations

import mmap
import os
import pickle
import tempfile
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

DEFAULT_MEMORY = 512 * 2**20

Arrays: TypeAlias = tuple[NDArray[Any], ...]


class Spilled:
    """A value in a private temporary file, which lasts as long as this object.

    An array is kept as its bare bytes: parsing a header would cost more than most queries.
    """

    def __init__(self, value: object) -> None:
        handle, name = tempfile.mkstemp(prefix="langrdp-")
        self._path = Path(name)
        self.delete = weakref.finalize(self, _delete, self._path, os.getpid())
        self._array: tuple[np.dtype[Any], tuple[int, ...]] | None = None
        with os.fdopen(handle, "wb") as file:
            if isinstance(value, np.ndarray) and value.size:  # an empty file cannot be mapped
                self._array = value.dtype, value.shape
                value.tofile(file)
            else:
                pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)

    def load(self) -> Any:
        """The value. An array is mapped, not read, so writes to it last."""
        with self._path.open("r+b") as file:
            if self._array is None:
                return pickle.load(file)
            dtype, shape = self._array
            return np.frombuffer(mmap.mmap(file.fileno(), 0), dtype).reshape(shape)


Kept: TypeAlias = NDArray[Any] | Spilled


class Scratch:
    """Room for what shards work out: memory up to a budget in bytes, and files after that."""

    def __init__(self, memory: int = DEFAULT_MEMORY) -> None:
        self._free = memory
        self._lock = threading.Lock()
        self._spilled: list[Spilled] = []

    def has_room(self, arrays: Arrays) -> bool:
        return sum(array.nbytes for array in arrays) <= self._free

    def keep(self, array: NDArray[Any]) -> Kept:
        with self._lock:
            if array.nbytes <= max(self._free, 4096):
                self._free -= array.nbytes
                return array
        self._spilled.append(spilled := Spilled(array))
        return spilled

    @staticmethod
    def fetch(kept: Kept) -> NDArray[Any]:
        array: NDArray[Any] = kept.load() if isinstance(kept, Spilled) else kept
        return array

    def close(self) -> None:
        for spilled in self._spilled:
            spilled.delete()


def _delete(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked process has only borrowed the file
        with suppress(OSError):
            path.unlink()
