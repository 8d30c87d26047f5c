"""`read_episodes`."""

from collections.abc import Mapping, Sequence
from typing import Any

from langrdp.core.labels import Label
from langrdp.core.progress import Progress, checked_progress, quietly
from langrdp.counting.cluster import DaskExecutor
from langrdp.counting.local import LocalExecutor
from langrdp.episodes.log import Log
from langrdp.logs.forks import check_polars
from langrdp.logs.options import (
    Case,
    ColumnName,
    ColumnNames,
    Decimal,
    Gaps,
    Observed,
    Options,
    size_in_bytes,
)
from langrdp.logs.pipeline import build_log
from langrdp.logs.sources.batches import batches_of


def read_episodes(
    source: Any,
    *,
    episode: ColumnNames = ...,
    step: ColumnNames = ...,
    action: ColumnNames = ...,
    observation: ColumnNames = ...,
    reward: ColumnName = ...,
    next_observation: ColumnNames = ...,
    terminated: ColumnName = ...,
    truncated: ColumnName = ...,
    group: ColumnNames = None,
    propensity: str | None = None,
    where: Mapping[str, Label | list[Label]] | None = None,
    horizon: int | None = None,
    observed: Observed | None = None,
    bins: Mapping[str, Sequence[float]] | None = None,
    max_labels: int | None = None,
    case: Case | None = None,
    gaps: Gaps | None = None,
    blank_reward: float | None = None,
    missing: Label | Sequence[Label] = None,
    autoreset: bool | None = None,
    keep_error_cells: bool = False,
    units_row: bool = False,
    decimal: Decimal | None = None,
    time_format: str | None = None,
    encoding: str = "utf-8",
    memory: int | str = "1GiB",
    client: Any = None,
    progress: Progress = quietly,
) -> Log:
    """Read a log that has a row for each step.

    Args:
        source: A CSV, TSV, Parquet, Feather or JSON Lines file; a folder, a glob or a list of
            them; a polars, pandas or Dask frame; a Minari dataset; a dict of columns; or a list
            of dicts, or of episodes as `[first observation, (action, observation, reward), ...]`.
        episode, step, action, observation, reward, next_observation, terminated, truncated:
            The column of each role, or None if there is none. By default it is found by its
            usual names. Keys, steps and labels may have a list of columns.
        group: The columns of a subject or the like, whose episodes are held out together.
        propensity: The column of the chance with which the logged action was chosen, from above 0
            to 1. `evaluate` weights episodes by it, and otherwise by a chance that it learns.
        where: Keep only the rows in which each of these columns has its value, or one of a list.
        horizon: The step at which episodes were cut off.
        observed: Whether a row's observation was seen "before" its action or "after" it.
        bins: For a column of measurements, the edges at which to cut it into labels. For the
            reward's, those of the bins that it gets if it has many values.
        max_labels: Accept this many actions or observations, however they look.
        case: "fold" labels that differ only in case into one, or "keep" them apart.
        gaps: Where steps are missing, "cut" the episode off there, or "join" the two sides.
        blank_reward: What a blank reward stands for.
        missing: What the log writes for a blank, such as "NA"; or [] if only a blank is one.
        autoreset: Whether the row after each episode's end is a vector environment's filler.
        keep_error_cells: Take a spreadsheet's `#N/A` and the like as labels.
        units_row: Skip the row under the header.
        decimal: The decimal mark, where numbers could be read either way.
        time_format: The `strftime` form of a step column's times, if it is not ISO 8601.
        encoding: The encoding of text files.
        memory: A budget, in bytes or as "500MB". A larger log is read shard by shard.
        client: A Dask client, on whose workers the log is read and stays.
        progress: Called with the name of a stage, its shards that are done, and their number.

    Returns:
        `Episodes` if the log fits in memory. Otherwise a log whose shards lie in temporary files
        or on the cluster, which every learner takes alike.
    """
    options = Options(
        columns={
            "episode": episode,
            "step": step,
            "action": action,
            "observation": observation,
            "reward": reward,
            "next_observation": next_observation,
            "terminated": terminated,
            "truncated": truncated,
            "group": group,
            "propensity": propensity,
        },
        where=where or {},
        horizon=horizon,
        observed=observed,
        bins=bins or {},
        max_labels=max_labels,
        case=case,
        gaps=gaps,
        blank_reward=blank_reward,
        missing=[missing] if isinstance(missing, str | int | float) else missing,
        autoreset=autoreset,
        keep_error_cells=keep_error_cells,
        units_row=units_row,
        decimal=decimal,
        time_format=time_format,
        encoding=encoding,
        memory=size_in_bytes(memory),
    )
    check_polars()
    progress = checked_progress(progress)
    if client is not None:
        cluster = DaskExecutor(client, options.memory, progress)
        return build_log(batches_of(source, options, len(cluster.seats())), options, cluster)
    batches = batches_of(source, options)
    executor = LocalExecutor(options.memory, progress, spill=len(batches) > 1)
    return build_log(batches, options, executor)
