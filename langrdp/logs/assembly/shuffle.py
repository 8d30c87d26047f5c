"""Episodes whose rows lie in several batches are taken out of them, into a batch of their own."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LogError
from langrdp.counting.executor import Executor, Handle, Work
from langrdp.episodes.keys import mix
from langrdp.logs.assembly.ordering import openings
from langrdp.logs.columns.rows import Rows, concatenate
from langrdp.logs.options import ROW_BYTES, Options, flag

STAGE = "Finding episodes"
ID_BYTES = 32  # of memory for each id, while repeated ones are found


def whole_episodes(
    work: Work, rows: Sequence[Handle], options: Options, executor: Executor
) -> list[Handle]:
    """The results of `work` on batches that each hold whole episodes, and at least one."""
    if len(rows) == 1 or not len(split := _split_ids(rows, options, executor)):
        return executor.map(work, rows, stage=STAGE)
    counts = executor.get(executor.total(partial(_count, split), rows))
    touched = [held for held, (moved, _) in zip(rows, counts, strict=True) if moved]
    if (moved := sum(moved for moved, _ in counts)) > options.rows_in_memory:
        _refuse(split[:1], moved, touched, executor)
    gathered = executor.total(partial(_among, split), touched)
    settled = [held for held, (_, others) in zip(rows, counts, strict=True) if others]
    return [
        *executor.map(partial(_without, split, work), settled, stage=STAGE),
        *executor.map(partial(_together, work), [gathered]),
    ]


def _split_ids(rows: Sequence[Handle], options: Options, executor: Executor) -> Ints:
    """The ids that occur in several batches, found a share at a time to bound the memory."""
    runs = executor.get(executor.total(_count_runs, rows))
    shares = 1 + min(runs * ID_BYTES // options.memory, len(rows))
    found = []
    for share in range(shares):
        ids = executor.total(partial(_ids, share, shares), rows)
        found.append(executor.get(*executor.map(_repeats, [ids])))
    return np.concatenate(found)


def _refuse(example: Ints, moved: int, rows: Sequence[Handle], executor: Executor) -> None:
    (episode, here), (_, there), *_ = executor.get(
        executor.total(partial(_first_place, example), rows)
    )
    raise LogError(
        f"The rows of {episode} are spread over {here} and {there}. Bringing all such episodes "
        f"together would take {moved * ROW_BYTES / 1e6:,.1f} MB. Allow that with "
        f"{flag('memory')}, or keep each episode's rows together in one file. If each file "
        f"numbers its own episodes, add 'file' to {flag('episode')}."
    )


def _count_runs(rows: Rows) -> int:
    return int(np.count_nonzero(openings(rows)))


def _ids(share: int, shares: int, rows: Rows) -> list[Ints]:
    ids = np.sort(rows.ids[openings(rows)])
    ids = ids[np.append(True, ids[1:] != ids[:-1])]
    return [ids[mix(ids.astype(np.uint64)) % np.uint64(shares) == share]]


def _repeats(ids: list[Ints]) -> Ints:
    every = np.concatenate(ids)
    every.sort()
    return np.unique(every[1:][every[1:] == every[:-1]])


def _count(ids: Ints, rows: Rows) -> list[tuple[int, int]]:
    moved = int(np.count_nonzero(np.isin(rows.ids, ids)))
    return [(moved, len(rows) - moved)]


def _among(ids: Ints, rows: Rows) -> list[Rows]:
    return [rows[np.isin(rows.ids, ids)].compact()]


def _first_place(ids: Ints, rows: Rows) -> list[tuple[str, str]]:
    return [(part.episode(0), part.place(0)) for part in _among(ids, rows) if len(part)]


def _without(ids: Ints, work: Work, rows: Rows) -> Handle:
    return work(rows[np.isin(rows.ids, ids, invert=True)])


def _together(work: Work, parts: list[Rows]) -> Handle:
    return work(concatenate(parts))
