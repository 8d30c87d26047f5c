"""`write_episodes`."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from langrdp.core.arrays import Words
from langrdp.core.errors import ArgumentError
from langrdp.core.files import PathLike, atomic, checked_path
from langrdp.core.labels import Label
from langrdp.episodes.episodes import Episodes
from langrdp.episodes.keys import unmix
from langrdp.logs.forks import check_polars
from langrdp.logs.sources.files import FEATHER, JSON_LINES, PARQUET, TABBED, XES, format_suffix
from langrdp.logs.sources.signatures import WORKBOOKS
from langrdp.logs.sources.text_files import is_compressed
from langrdp.logs.spreadsheets.rounding import SPREADSHEET_DIGITS
from langrdp.logs.spreadsheets.spelling import cell_of

ROLES = "action", "observation"


def write_episodes(episodes: Episodes, path: PathLike) -> None:
    """Write episodes with a row for each step, so that `read_episodes` gives them back.

    The columns are `episode,step,action,observation,reward`, and where needed `truncated`, `group`,
    `propensity` and named parts such as `observation[x]`. A label that a spreadsheet would take for
    a formula gets an apostrophe in front.

    Args:
        episodes: A log in memory.
        path: The file. It is CSV unless its suffix names another format, and may end in .gz.
    """
    if not isinstance(episodes, Episodes):
        raise ArgumentError(f"Only Episodes in memory can be written, not {episodes!r:.80}.")
    check_polars()
    _write(_frame(episodes), path)


def write_table(frame: pl.DataFrame, path: PathLike) -> None:
    """Any frame, in any format of a log. In a spreadsheet's, its text stays text."""
    if format_suffix(checked_path(path)) not in (*PARQUET, *FEATHER, *JSON_LINES):
        for column in frame.select(pl.col(pl.String, pl.Categorical).cast(pl.String)):
            cells = {label: cell_of(label) for label in column.drop_nulls().unique()}
            frame = frame.with_columns(column.replace(cells))
        frame = frame.rename(lambda name: cell_of(name) or name)
    _write(frame, path)


def _write(frame: pl.DataFrame, path: PathLike) -> None:
    suffix = format_suffix(checked_path(path))
    if suffix in WORKBOOKS + XES:
        kind = "event log" if suffix in XES else "workbook"
        raise ArgumentError(f"Cannot write the {kind} {path}. End its name in .csv.")
    compression: Any = "gzip" if is_compressed(Path(path)) else "uncompressed"
    options = {"compression": compression, "check_extension": False}
    with atomic(path) as draft:
        if suffix in PARQUET:
            frame.write_parquet(parquet := BytesIO())  # polars hides the cause of a failed write
            draft.write_bytes(parquet.getbuffer())
        elif suffix in FEATHER:
            frame.write_ipc(draft)
        elif suffix in JSON_LINES:
            frame.write_ndjson(draft, **options)
        else:
            frame.write_csv(draft, separator="\t" if suffix in TABBED else ",", **options)


def _frame(episodes: Episodes) -> pl.DataFrame:
    alphabet, lengths = episodes.alphabet, np.diff(episodes.offsets)
    starts = episodes.offsets[:-1]

    def by_row(of_steps: Any, of_first_rows: Any) -> pl.Series:
        return pl.Series(np.insert(of_steps, starts, of_first_rows), nan_to_null=True)

    episode = np.repeat(np.arange(len(episodes)), lengths + 1)
    step = np.arange(len(episode)) - (starts + np.arange(len(episodes)))[episode]
    actions = by_row(alphabet.step_action[episodes.steps], len(alphabet.actions))
    observations = by_row(alphabet.step_observation[episodes.steps], episodes.first)
    rewards = episodes.rewards
    whole = (rewards % 1 == 0).all() and (abs(rewards) < 10**SPREADSHEET_DIGITS).all()
    columns = {
        "episode": _keys(episodes.keys).gather(episode),
        "step": step,
        "action": _cells([*alphabet.actions, None]).gather(actions),
        "observation": _cells(alphabet.observations).gather(observations),
        "reward": by_row(rewards, np.nan).cast(pl.Int64 if whole else pl.Float64),
    }
    if lengths.min() == episodes.horizon and episodes.ended.any():
        columns["terminated"] = (step == lengths[episode]) & episodes.ended[episode]
    if not episodes.ended.all() and lengths.min() < episodes.horizon:
        columns["truncated"] = (step == lengths[episode]) & ~episodes.ended[episode]
    if episodes.propensities is not None:
        columns["propensity"] = by_row(episodes.propensities, np.nan)
    if episodes.groups is not None:
        columns["group"] = _keys(episodes.groups).gather(episode)
    for role, parts, codes in zip(ROLES, alphabet.schema, (actions, observations), strict=True):
        for place, column in enumerate(parts.columns if parts.names else ()):
            cells = [*map(column.labels.__getitem__, parts.codes[:, place].tolist()), None]
            columns[f"{role}[{column.name}]"] = _cells(cells).gather(codes)
    is_first = pl.col("step") == 0
    says_nothing = is_first & pl.col("observation").filter(is_first).is_null().all()
    return pl.DataFrame(columns).filter(~(says_nothing & pl.Series(lengths[episode] > 0)))


def _cells(labels: Sequence[Label]) -> pl.Series:
    return pl.Series(list(map(cell_of, labels)), dtype=pl.String)


def _keys(hashes: Words) -> pl.Series:
    """Keys that hash as the episodes' own did, so that their folds are kept."""
    numbers = pl.Series(unmix(hashes).view(np.int64))
    is_short = numbers.is_between(0, 10**SPREADSHEET_DIGITS).all()
    return numbers if is_short else "#" + numbers.cast(pl.String)  # or a spreadsheet would round it
