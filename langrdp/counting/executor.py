"""Where the work of reading is done and its results are held: in `local` or in `cluster`."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

from langrdp.counting.shards import StoredLog
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.log import Log

Handle: TypeAlias = Any  # stands for a result, and is replaced by it when passed to a function
Work: TypeAlias = Callable[..., Any]
Coded: TypeAlias = dict[str, NDArray[Any]]  # the arrays of an Episodes


@dataclass(frozen=True)
class Outline:
    """What is known of a log without asking its shards."""

    alphabet: Alphabet
    horizon: int
    n_episodes: int
    n_steps: int


class ShardedLog(StoredLog):
    def __init__(self, outline: Outline, place: str) -> None:
        self.alphabet, self.horizon = outline.alphabet, outline.horizon
        self.n_episodes, self.n_steps = outline.n_episodes, outline.n_steps
        self._place = place

    def __len__(self) -> int:
        return self.n_episodes

    def __repr__(self) -> str:
        sizes = f"{self.n_episodes:,} episodes, {self.n_steps:,} steps, horizon {self.horizon}"
        return f"<Log {self._place}: {sizes}>"


class Executor(Protocol):
    def map(self, work: Work, *arguments: Sequence[Any], stage: str = "") -> list[Handle]:
        """The results of `work`, whose progress is reported if it names its `stage`."""

    def total(self, work: Work, items: Sequence[Handle], add: Work = operator.add) -> Handle: ...

    def get(self, held: Handle) -> Any: ...

    def log(self, outline: Outline, encode: Work, drafts: Sequence[Handle]) -> Log:
        """The log whose shards' arrays are `encode(draft)`."""
