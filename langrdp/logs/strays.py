"""Episodes whose rows lie in several batches are taken out of them, into a batch of their own."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LogError
from langrdp.episodes.keys import mix
from langrdp.logs.options import ROW_BYTES, Options, flag
from langrdp.logs.ordering import openings
from langrdp.logs.pools import Held, Pool, Work
from langrdp.logs.rows import Rows, concatenate

STAGE = "Finding episodes"
ID_BYTES = 32  # that finding the repeats among ids takes for each


def whole_episodes(work: Work, rows: Sequence[Held], options: Options, pool: Pool) -> list[Held]:
    """The results of `work` on batches that each hold whole episodes, and at least one."""
    if len(rows) == 1 or not len(strays := _stray_ids(rows, options, pool)):
        return pool.map(work, rows, stage=STAGE)
    counts = pool.get(pool.total(partial(_count, strays), rows))
    touched = [held for held, (astray, _) in zip(rows, counts, strict=True) if astray]
    if (astray := sum(astray for astray, _ in counts)) > options.rows_in_memory:
        _refuse(strays[:1], astray, touched, pool)
    gathered = pool.total(partial(_among, strays), touched)
    settled = [held for held, (_, others) in zip(rows, counts, strict=True) if others]
    return [
        *pool.map(partial(_without, strays, work), settled, stage=STAGE),
        *pool.map(partial(_together, work), [gathered]),
    ]


def _stray_ids(rows: Sequence[Held], options: Options, pool: Pool) -> Ints:
    """Ids are compared a share at a time, and where they are held."""
    runs = pool.get(pool.total(_count_runs, rows))
    shares = 1 + min(runs * ID_BYTES // options.memory, len(rows))
    found = []
    for share in range(shares):
        ids = pool.total(partial(_ids, share, shares), rows)
        found.append(pool.get(*pool.map(_repeats, [ids])))
    return np.concatenate(found)


def _refuse(example: Ints, astray: int, rows: Sequence[Held], pool: Pool) -> None:
    (episode, here), (_, there), *_ = pool.get(pool.total(partial(_sighting, example), rows))
    raise LogError(
        f"The rows of {episode} are spread over {here} and {there}. Bringing all such episodes "
        f"together would take {astray * ROW_BYTES / 1e6:,.1f} MB. Allow that with "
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
    astray = int(np.count_nonzero(np.isin(rows.ids, ids)))
    return [(astray, len(rows) - astray)]


def _among(ids: Ints, rows: Rows) -> list[Rows]:
    return [rows[np.isin(rows.ids, ids)].compact()]


def _sighting(ids: Ints, rows: Rows) -> list[tuple[str, str]]:
    return [(part.episode(0), part.place(0)) for part in _among(ids, rows) if len(part)]


def _without(ids: Ints, work: Work, rows: Rows) -> Held:
    return work(rows[np.isin(rows.ids, ids, invert=True)])


def _together(work: Work, parts: list[Rows]) -> Held:
    return work(concatenate(parts))
