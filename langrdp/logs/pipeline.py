"""The one path from batches of pieces to a log: rows, whole episodes, a census, and codes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LogError, warn
from langrdp.episodes.coding import Census, Codebook
from langrdp.episodes.discreteness import FEW_LABELS, why_not_labels
from langrdp.episodes.log import Log
from langrdp.logs.assembly import UNFLAGGED, Assembled, assemble
from langrdp.logs.label_cells import not_labels
from langrdp.logs.layout import Layout
from langrdp.logs.options import Options, flag
from langrdp.logs.ordering import is_numbered_by_flags, number_by_flags
from langrdp.logs.pools import Coded, Held, Outline, Pool
from langrdp.logs.rows import Rows, check_alike, read_rows
from langrdp.logs.spelling import likeness
from langrdp.logs.strays import whole_episodes


@dataclass(frozen=True)
class _Survey:
    """What a batch's rows say before they are episodes."""

    layout: Layout
    n_rows: int
    n_ends: int
    why_empty: str
    by_flags: bool
    files: list[tuple[str, bool]]  # each one's name, and whether its last row is flagged

    @classmethod
    def of(cls, rows: Rows) -> list[_Survey]:
        ends = rows.terminated | rows.truncated
        by_flags, files = is_numbered_by_flags(rows), []
        if by_flags:
            origins = rows.origin_indices()
            lasts = np.flatnonzero(np.diff(origins, append=-1))
            files = [(rows.origins[origins[row]][0].name, bool(ends[row])) for row in lasts]
        n_ends = int(np.count_nonzero(ends))
        return [cls(rows.layout, len(rows), n_ends, rows.why_empty, by_flags, files)]


@dataclass(frozen=True)
class _Findings:
    census: Census
    doubts: dict[str, str]
    observation_changes: bool

    @classmethod
    def of(cls, reward_edges: Sequence[float], assembled: Assembled) -> _Findings:
        census = assembled.draft.census(reward_edges)
        return cls(census, assembled.doubts, assembled.observation_changes)

    def __add__(self, other: _Findings) -> _Findings:
        changes = self.observation_changes or other.observation_changes
        return _Findings(self.census + other.census, other.doubts | self.doubts, changes)


def build_log(batches: Sequence[Any], options: Options, pool: Pool) -> Log:
    rows, layout = _rows(batches, options, pool)
    drafts = whole_episodes(partial(assemble, options), rows, options, pool)
    del rows  # so that their memory and files are freed
    findings = pool.get(pool.total(partial(_Findings.of, layout.reward_edges), drafts))
    census, source = findings.census, layout.source if len(batches) == 1 else "The log"
    codebook = Codebook(census, options.horizon, source)
    _check_labels(findings, layout, options)
    for kind, doubt in (layout.doubts | findings.doubts).items():
        if kind != UNFLAGGED or len(census.lengths) > 1:
            warn(doubt)
    steps = pool.get(pool.total(partial(_steps_in, codebook), drafts, np.union1d))
    outline = Outline(codebook.alphabet(steps), codebook.horizon, census.n_episodes, census.n_steps)
    return pool.log(outline, partial(_encode, codebook, steps), drafts)


def _rows(batches: Sequence[Any], options: Options, pool: Pool) -> tuple[list[Held], Layout]:
    """The batches that have any rows, with their episodes' keys."""
    every = pool.map(partial(read_rows, options), batches, stage="Reading")
    surveys: list[_Survey] = pool.get(pool.total(_Survey.of, every))
    rows = [held for held, survey in zip(every, surveys, strict=True) if survey.n_rows]
    if not rows:
        raise LogError(surveys[0].why_empty)
    surveys = [survey for survey in surveys if survey.n_rows]
    for survey in surveys:
        check_alike(surveys[0].layout, survey.layout)
    if surveys[0].by_flags:
        _doubt_open_ends([file for survey in surveys for file in survey.files])
        ended_before = accumulate((survey.n_ends for survey in surveys[:-1]), initial=0)
        rows = pool.map(number_by_flags, rows, list(ended_before))
    return rows, surveys[0].layout


def _doubt_open_ends(files: list[tuple[str, bool]]) -> None:
    for (name, flagged), (following, _) in pairwise(files):
        if name != following and not flagged:
            warn(
                f"The last episode of {name} has no end flag, so it is taken to go on in "
                f"{following}. If it was cut off instead, mark its last row truncated."
            )
            return


def _check_labels(findings: _Findings, layout: Layout, options: Options) -> None:
    census, roles = findings.census, layout.roles
    observed = roles.get("observation") or roles.get("next_observation", ())
    observations = [spelling for spelling in census.observations if spelling]
    for names, labels in (roles.get("action", ()), list(census.actions)), (observed, observations):
        reason = why_not_labels(labels, census.n_steps)
        is_constant = labels is observations and not findings.observation_changes
        if is_constant and len(labels) > max(FEW_LABELS, census.n_episodes / 2):
            reason = f"looks like an identifier: no episode sees two of its {len(labels):,} values"
        if options.max_labels:
            excess = f"has {len(labels):,} values, and max_labels is {options.max_labels:,}"
            reason = excess if len(labels) > options.max_labels else None
        if reason:
            raise not_labels(layout.source, names, reason, len(labels))
        if options.case is None:
            _doubt_case(labels, layout.source)


def _doubt_case(spellings: list[str], source: str) -> None:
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


def _encode(codebook: Codebook, steps: Ints, assembled: Assembled) -> Coded:
    return codebook.encode(assembled.draft, steps)
