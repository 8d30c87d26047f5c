"""The one path from batches of chunks to a log: rows, whole episodes, a census, and codes."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import Any

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LogError, warn
from langrdp.core.labels import Label, text
from langrdp.core.wording import counted
from langrdp.counting.executor import PLACES, Coded, Executor, Handle, Outline
from langrdp.episodes.bins import as_number, numbers_of
from langrdp.episodes.coding import Census, Codebook
from langrdp.episodes.discreteness import (
    FEW_FRACTIONS,
    FEW_LABELS,
    MAX_LABELS,
    why_not_labels,
    why_not_observations,
    why_too_many,
)
from langrdp.episodes.keys import unmix
from langrdp.episodes.log import Log
from langrdp.episodes.schema import Schema
from langrdp.logs.assembly.episodes import UNFLAGGED, Assembled, Findings, assemble
from langrdp.logs.assembly.ordering import is_numbered_by_flags, number_by_flags
from langrdp.logs.assembly.shuffle import whole_episodes
from langrdp.logs.columns.labels import not_labels, too_many
from langrdp.logs.columns.layout import Layout
from langrdp.logs.columns.rows import Rows, check_alike, read_rows
from langrdp.logs.options import Options, flag
from langrdp.logs.spreadsheets.spelling import likeness

STEP_BYTES, FLOAT_BYTES, EPISODE_BYTES = 4, 8, 25  # of a log in memory
_NOTES = logging.getLogger("langrdp")


@dataclass(frozen=True)
class _Overview:
    """What a batch's rows say before they are episodes."""

    layout: Layout
    n_rows: int
    number_bytes: int
    units: Counter[str]
    n_ends: int
    why_empty: str
    by_flags: bool
    files: list[tuple[str, bool]]  # each one's name, and whether its last row is flagged

    @classmethod
    def of(cls, rows: Rows) -> list[_Overview]:
        ends = rows.ends
        by_flags, files = is_numbered_by_flags(rows), []
        if by_flags:
            origins = rows.located(rows.numbers)[0]
            lasts = np.flatnonzero(np.diff(origins, append=-1))
            files = [(rows.segments[origins[row]].origin.name, bool(ends[row])) for row in lasts]
        sizes = len(rows), rows.clock.number_bytes, rows.units, int(np.count_nonzero(ends))
        return [cls(rows.layout, *sizes, rows.why_empty, by_flags, files)]


def build_log(batches: Sequence[Any], options: Options, executor: Executor) -> Log:
    rows, overviews = _rows(batches, options, executor)
    layout, widths = overviews[0].layout, [overview.number_bytes for overview in overviews]
    size = sum(overview.n_rows for overview in overviews) * (STEP_BYTES + max(widths))
    step_names = layout.roles["step"] if all(widths) and executor.has_room(size) else ()
    drafts = whole_episodes(partial(assemble, options, step_names), rows, options, executor)
    del rows  # so that their memory and files are freed
    findings = executor.get(executor.total(attrgetter("findings"), drafts))
    census, source = findings.census, layout.source if len(batches) == 1 else "The log"
    codebook = Codebook(census, options.horizon, source, complete=options.unit == "sequence")
    _check_combinations(census, layout, options)
    steps = executor.get(executor.total(partial(_steps_in, codebook), drafts, np.union1d))
    alphabet = codebook.alphabet(steps, layout.names)
    _check_labels(alphabet.schema, findings, layout, options)
    for kind, message in (layout.warnings | findings.warnings).items():
        if kind != UNFLAGGED or len(census.lengths) > 1:
            warn(message)
    _report_discards(findings, source, options)
    by_number = findings.was_sorted and not findings.is_spelled
    outline = Outline(alphabet, codebook.horizon, census.n_episodes, census.n_steps)
    size += EPISODE_BYTES * census.n_episodes
    floats = bool(alphabet.reward_bins) + ("propensity" in layout.roles)
    size += FLOAT_BYTES * floats * census.n_steps
    encode = partial(_encode, codebook, steps, by_number, executor.has_room(size))
    return executor.log(outline, encode, drafts, size)


def _rows(
    batches: Sequence[Any], options: Options, executor: Executor
) -> tuple[list[Handle], list[_Overview]]:
    """The batches that have any rows, with their episodes' keys."""
    every = executor.map(partial(read_rows, options), batches, range(len(batches)), stage="Reading")
    overviews: list[_Overview] = executor.get(executor.total(_Overview.of, every))
    rows = [held for held, overview in zip(every, overviews, strict=True) if overview.n_rows]
    if not rows:
        raise LogError(overviews[0].why_empty)
    units = sum((overview.units for overview in overviews), Counter[str]())
    if left_out := units["read"] - units["kept"]:
        _NOTES.info(f"the filter leaves out {left_out:,} of {counted(units['read'], options.unit)}")
    overviews = [overview for overview in overviews if overview.n_rows]
    for overview in overviews:
        check_alike(overviews[0].layout, overview.layout)
    if overviews[0].by_flags:
        _warn_of_open_ends([file for overview in overviews for file in overview.files])
        ended_before = accumulate((overview.n_ends for overview in overviews[:-1]), initial=0)
        rows = executor.map(number_by_flags, rows, list(ended_before))
    return rows, overviews


def _report_discards(findings: Findings, source: str, options: Options) -> None:
    if lost := findings.discarded["gaps"]:
        warn(
            f"{source}: cutting episodes at gaps leaves out {counted(lost, 'row')}, and keeps "
            f"{counted(findings.census.n_steps, 'step')}. If nothing is missing at the gaps, use "
            f"{flag('gaps', 'join')}."
        )
    if fillers := findings.discarded["autoreset"]:
        _NOTES.info(f"autoreset leaves out {counted(fillers, 'filler row')}")
    elif options.autoreset:
        warn(
            f"{source} has no row that follows a flagged end under the same key, so no filler was "
            f"left out. Name only the environment's column with {flag('episode')} or, if there is "
            f"one environment, use {flag('episode', None)}."
        )


def _warn_of_open_ends(files: list[tuple[str, bool]]) -> None:
    for (name, flagged), (following, _) in pairwise(files):
        if name != following and not flagged:
            warn(
                f"The last episode of {name} has no end flag, so it is taken to go on in "
                f"{following}. If it was cut off instead, mark its last row truncated."
            )
            return


def _check_combinations(census: Census, layout: Layout, options: Options) -> None:
    for names, labels in zip(layout.labelled, (census.actions, census.observations), strict=True):
        if reason := why_too_many(len(labels), options.max_labels):
            raise too_many(layout.source, names, reason, len(labels))


def _check_labels(schema: Schema, findings: Findings, layout: Layout, options: Options) -> None:
    for names, columns in zip(layout.labelled, schema, strict=True):
        for place, column in enumerate(columns.columns):
            labels = list(filter(None, map(text, column.labels)))
            is_seen = columns is schema.observations
            moves = (
                tuple(column.labels[columns.encode(x)[place]] for x in pair)
                for pair in findings.changes or ()
            )
            if reason := _why_refused(labels, is_seen, moves, findings, options):
                if len(names) == len(columns.columns):
                    raise not_labels(layout.source, [names[place]], reason, len(labels))
                reason = f"has a part, {column.name}, that {reason}"
                raise not_labels(layout.source, names, reason, len(labels))
            if options.case is None and len(labels) <= MAX_LABELS:
                _warn_of_case(labels, layout.source)


def _why_refused(
    labels: list[str],
    is_seen: bool,
    moves: Iterable[tuple[Label, ...]],
    findings: Findings,
    options: Options,
) -> str | None:
    """`moves` are some of an observed column's values, each with the next in its episode."""
    census, n = findings.census, len(labels)
    if options.max_labels:
        return (
            f"has {n:,} values, and max_labels is {options.max_labels:,}"
            if n > options.max_labels
            else None
        )
    reason = why_not_labels(labels, census.n_steps)
    if not is_seen or (n <= FEW_LABELS and not reason):
        return reason
    changes, numbers = [(a, b) for a, b in moves if a != b], numbers_of(labels)
    is_name = numbers is None or not np.any(numbers % 1)
    if is_name and findings.changes is not None and not changes and n > census.n_episodes / 2:
        return f"looks like an identifier: no episode sees two of its {n:,} values"
    rises = ((as_number(a) or 0) < (as_number(b) or 0) for a, b in changes)
    if reason and numbers is not None and len(changes) > FEW_FRACTIONS and all(rises):
        return f"looks like a time: its {n:,} values only ever rise within an episode"
    return why_not_observations(labels, census.n_steps)


def _warn_of_case(spellings: list[str], source: str) -> None:
    for one, other in pairwise(sorted(spellings, key=likeness)):
        if likeness(one) == likeness(other):
            detail = "case" if one.casefold() == other.casefold() else "how they are typed"
            warn(
                f"{source}: the labels {one!r} and {other!r} differ only in {detail}, and are kept "
                f"apart. Use {flag('case', 'fold')} to make them one, or {flag('case', 'keep')} "
                "to accept this."
            )
            return


def _steps_in(codebook: Codebook, assembled: Assembled) -> Ints:
    return codebook.steps_in(assembled.draft)


def _encode(
    codebook: Codebook, steps: Ints, by_number: bool, in_memory: bool, assembled: Assembled
) -> Coded:
    """Episodes keep the log's order, unless it needed sorting and their keys are numbers."""
    places = unmix(assembled.draft.keys).view(np.int64) if by_number else assembled.places
    coded = codebook.encode(assembled.draft, steps) | {PLACES: places}
    return coded | {"as_logged": assembled.as_logged} if in_memory else coded
