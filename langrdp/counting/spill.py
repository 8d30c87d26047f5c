"""Room for arrays: memory up to a budget, and temporary files after that."""

from __future__ import annotations

import mmap
import os
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

DEFAULT_MEMORY = 512 * 2**20

Arrays: TypeAlias = tuple[NDArray[Any], ...]


@dataclass(frozen=True)
class _Filed:
    """An array's bare bytes in a file: parsing a .npy header would cost more than most queries."""

    path: Path
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def mapped(self) -> NDArray[Any]:
        with self.path.open("r+b", buffering=0) as file:
            return np.frombuffer(mmap.mmap(file.fileno(), 0), self.dtype).reshape(self.shape)


Kept: TypeAlias = NDArray[Any] | _Filed


class Scratch:
    """Room for what shards work out: memory up to a budget in bytes, and files after that."""

    def __init__(self, memory: int = DEFAULT_MEMORY) -> None:
        self._free = memory
        self._lock = threading.Lock()
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def has_room(self, arrays: Arrays) -> bool:
        return sum(array.nbytes for array in arrays) <= self._free

    def keep(self, array: NDArray[Any]) -> Kept:
        with self._lock:
            if array.nbytes <= max(self._free, 4096):
                self._free -= array.nbytes
                return array
            self._folder = self._folder or tempfile.TemporaryDirectory(prefix="langrdp-")
        handle, name = tempfile.mkstemp(dir=self._folder.name)
        with os.fdopen(handle, "wb") as file:
            array.tofile(file)
        return _Filed(Path(name), array.dtype, array.shape)

    @staticmethod
    def fetch(kept: Kept) -> NDArray[Any]:
        """The array that was kept. One in a file is mapped, not read."""
        return kept.mapped() if isinstance(kept, _Filed) else kept

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()
