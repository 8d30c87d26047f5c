"""From rows to episodes, under any of the layouts in use."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.labels import Label, as_object, text
from langrdp.episodes.categorical import Categorical
from langrdp.episodes.coding import Census, Draft
from langrdp.episodes.episodes import AsLogged
from langrdp.logs.assembly.gaps import close_gaps
from langrdp.logs.assembly.identities import (
    Identities,
    identities,
    numbering_warning,
    owner_warning,
)
from langrdp.logs.assembly.ordering import check_order, in_order, is_numbered_by_flags, openings
from langrdp.logs.assembly.streams import (
    filler_warning,
    padding_warning,
    split_streams,
    without_fillers,
)
from langrdp.logs.columns.layout import OVER
from langrdp.logs.columns.rows import Rows
from langrdp.logs.options import Options, flag
from langrdp.logs.spreadsheets.missing import is_mark
from langrdp.logs.spreadsheets.spelling import folded

MANY_EPISODES = 20
MOST_CHANGES = 1000  # of a batch, among which a column that ever changes will show
UNFLAGGED = "unflagged"  # a warning that counts only where episodes differ in length


@dataclass(frozen=True)
class Findings:
    """What assembling a batch found. Those of all batches add up to the log's."""

    census: Census
    warnings: dict[str, str]  # at most one of each kind
    changes: list[tuple[Label, Label]] | None  # some observations and the next, if any has one
    was_sorted: bool
    is_spelled: bool  # whether any key is more than a number
    discarded: Counter[str]  # rows, by the option that left them out

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(
            self.census + other.census,
            other.warnings | self.warnings,
            other.changes if self.changes is None else self.changes + (other.changes or []),
            self.was_sorted or other.was_sorted,
            self.is_spelled or other.is_spelled,
            self.discarded + other.discarded,
        )


class Assembled(NamedTuple):
    draft: Draft
    findings: Findings
    places: Ints  # of each episode's first row in the log
    as_logged: AsLogged


def assemble(options: Options, step_names: Sequence[str], given: Rows) -> Assembled:
    """The batch's episodes, whose steps keep their numbers under `step_names`, if any."""
    warnings = given.warnings | numbering_warning(given, options)
    ordered = in_order(given)
    rows, follows = split_streams(ordered)
    opens = openings(rows)
    warnings |= check_order(rows, opens, options) | owner_warning(rows, opens, options)
    restarts, discarded = follows is None and not options.autoreset, Counter[str]()
    if follows is not None and not options.autoreset:
        warnings |= padding_warning(rows, opens, follows)
    if options.autoreset:
        fillers = _after_ends(rows, opens, follows, options)
        rows, discarded["autoreset"] = without_fillers(rows, fillers, options), int(fillers.sum())
        opens = openings(rows)
    acts = _acts(rows, opens)
    if options.autoreset is None and rows.ends.any():
        warnings |= filler_warning(rows, opens, _after_ends(rows, opens, follows, options), acts)
    if (whole := close_gaps(rows, opens, acts, options.gaps, restarts)) is not rows:
        rows, opens, discarded["gaps"] = whole, openings(whole), len(rows) - len(whole)
        acts = _acts(rows, opens)
    who = identities(rows, opens)
    episodes = _Episodes(rows, options, opens, acts, warnings)
    draft, changes = episodes.draft(who)
    was_sorted, is_spelled = ordered is not given, rows.episodes.is_spelled or not restarts
    census = draft.census(rows.layout.reward_edges)
    findings = Findings(census, warnings, changes, was_sorted, is_spelled, discarded)
    as_logged = AsLogged(who.key_columns, _step_numbers(rows, acts, step_names), episodes.before)
    return Assembled(draft, findings, who.places, as_logged)


def _step_numbers(rows: Rows, acts: Bools, names: Sequence[str]) -> pl.DataFrame | None:
    if not names:
        return None
    return pl.DataFrame({n: ticks[acts] for n, ticks in zip(names, rows.clock.ticks, strict=True)})


def _after_ends(rows: Rows, opens: Bools, follows: Bools | None, options: Options) -> Bools:
    """Whether each row is the next that its environment made after an episode's end."""
    if is_numbered_by_flags(rows):
        return opens & (rows.ids > 0)
    if follows is not None:
        return follows
    # Numbered episodes may be one environment's, which is enough to warn but not to drop rows.
    follows = opens & np.append(False, rows.ends[:-1] & (np.diff(rows.ids) == 1))
    return np.zeros_like(opens) if options.autoreset else follows


def _acts(rows: Rows, opens: Bools) -> Bools:
    """Whether each row is a step, and not only an observation."""
    if rows.has("action") or rows.has("next_observation"):
        return ~rows.actions.where(lambda action: action is None)
    if rows.has("reward"):
        return ~(opens & rows.rewards.spread(np.isnan(rows.rewards.values)))
    return ~(opens & rows.observations.where(lambda seen: seen is None))  # every event is a step


class _Episodes:
    """Rows in order, with each episode's first and last."""

    def __init__(
        self, rows: Rows, options: Options, opens: Bools, acts: Bools, warnings: dict[str, str]
    ) -> None:
        self.rows, self.options, self.opens, self.acts = rows, options, opens, acts
        self.closes = np.roll(opens, -1)
        self.starts, self.stops = np.flatnonzero(opens), np.flatnonzero(self.closes)
        self.warnings = warnings
        self.before = self._is_observed_before()

    def draft(self, who: Identities) -> tuple[Draft, list[tuple[Label, Label]] | None]:
        """The episodes, and some of the ways in which the observation changes within one."""
        before = self.before
        self._refuse_idle_rows(before)
        first, observations = self._observed_before() if before else self._observed_after()
        idle = ~self.acts[self.stops if before else self.starts]
        terminated, cut_off = self._endings()
        draft = Draft.of(
            first,
            self.rows.actions[self.acts],
            observations[self.acts],
            self._rewards(),
            lengths=self.stops - self.starts + 1 - idle,
            cut_off=cut_off,
            keys=who.keys,
        )
        draft = replace(draft, terminated=terminated)
        self._check_actions()
        draft = replace(
            draft, groups=who.groups, propensities=self._propensities(), sort_texts=who.sort_texts
        )
        return draft, self._changes(observations)

    def _changes(self, seen: Categorical) -> list[tuple[Label, Label]] | None:
        is_seen = ~seen.where(lambda observation: observation is None)
        if not (follows := is_seen & np.roll(is_seen, 1) & ~self.opens).any():
            return None
        rows = np.flatnonzero(follows & (seen.codes != np.roll(seen.codes, 1)))
        rows = rows[:: 1 + len(rows) // MOST_CHANGES]
        return list(zip(seen[rows - 1].cells(), seen[rows].cells(), strict=True))

    def _is_observed_before(self) -> bool:
        rows = self.rows
        if rows.has("next_observation"):
            return rows.has("observation")
        if self.options.observed:
            return self.options.observed == "before"
        longer = self.starts < self.stops
        if not self.acts[self.starts[longer]].all():
            return False
        if not self.acts[self.stops[longer]].any() and longer.any():
            return True  # every episode closes with an observation alone
        if rows.layout.may_be_before and longer.any():
            self.warnings["observed"] = (
                f"{rows.layout.source}: each observation is taken to follow the action on its row, "
                f"though {rows.layout.may_be_before}. Use {flag('observed', 'before')} if it was "
                f"seen before the action, or {flag('observed', 'after')} to accept this."
            )
        return False

    def _refuse_idle_rows(self, before: bool) -> None:
        self.rows.refuse(
            ~(self.acts | (self.closes if before else self.opens)),
            f"the action is blank, as only an episode's {'last' if before else 'first'} row's may "
            f"be. Fill it in, or check {flag('episode')} and {flag('observed')}. For a missed "
            f"trial, write a label such as 'missed', or delete the row and use "
            f"{flag('gaps', 'join')}.",
        )

    def _observed_after(self) -> tuple[Categorical, Categorical]:
        rows = self.rows
        seen = rows.next_observations if rows.has("next_observation") else rows.observations
        self._check_blanks(seen, self.acts)
        unseen = np.flatnonzero(self.acts[self.starts])
        self._check_firsts(unseen)
        return seen[self.starts].blanked(unseen), seen

    def _observed_before(self) -> tuple[Categorical, Categorical]:
        rows, seen = self.rows, self.rows.observations
        following = Categorical(seen.values, np.roll(seen.codes, -1)).blanked(self.stops)
        if not rows.has("next_observation"):
            self._check_blanks(following, ~self.closes)
            return seen[self.starts], following
        stated = rows.next_observations
        spellings = Categorical.concatenate([following.map(text), stated.map(text)]).codes
        cure = (
            f"check {flag('episode')} and {flag('step')}. To use next observations alone, use "
            f"{flag('observation', None)}."
        )
        if is_numbered_by_flags(rows):
            cure = (
                "if an episode met a time limit here, flag every such row in a column for "
                f"{flag('truncated')}. Name a column that numbers the episodes, or parallel "
                f"environments, with {flag('episode')}."
            )
        rows.refuse(
            (spellings[: len(rows)] != spellings[len(rows) :]) & ~self.closes,
            lambda row: (
                f"{rows.column('next_observation')} is {stated.values[stated.codes[row]]!r}, but "
                f"the following step sees {following.values[following.codes[row]]!r}. Rows are "
                f"missing, or out of order, or of different episodes: {cure}"
            ),
        )
        self._check_blanks(stated, self.acts)
        return seen[self.starts], stated

    def _check_firsts(self, unseen: Ints) -> None:
        if 0 < len(unseen) < len(self.starts) and not self.options.autoreset:
            row = int(self.starts[unseen[0]])
            self.warnings["first"] = (
                f"{self.rows.place(row)}: {self.rows.episode(row)} has no row for its first "
                "observation, though other episodes do, so that is read as None. Check that the "
                "row is not missing, nor its episode mistyped. A row with neither action nor "
                "observation accepts this."
            )

    def _check_blanks(self, seen: Categorical, expected: Bools) -> None:
        blank = seen.where(lambda observation: observation is None) & expected
        if blank.any() and (self.rows.has("observation") or self.rows.has("next_observation")):
            self.warnings["blank"] = (
                f"{self.rows.place(int(blank.argmax()))}: the step's observation is blank. Every "
                "such blank is read as the observation None. Fill them in if that is wrong."
            )

    def _check_actions(self) -> None:
        if not len(self.rows):
            return
        rows, firsts = self.rows, self.rows.actions[self.starts]
        first, source = firsts.values[firsts.codes[0]], rows.layout.source
        if len(self.starts) == len(rows):
            has_names = len(rows.layout.names[0] or ()) > 1 or as_object(first)
            if isinstance(first, tuple) and len(first) > 1 and not has_names:
                self.warnings["lists"] = (
                    f"{source}: each episode has one row, and its action is a list, which is read "
                    "as a single action. If a row is a whole episode, give each step its own row."
                )
        elif (
            first is not None and "mark" not in self.warnings and len(self.starts) >= MANY_EPISODES
        ):
            unearned = not np.nan_to_num(rows.rewards[self.starts].cells()).any()
            if unearned and (rows.actions.where(lambda a: a == first) == self.opens).all():
                self.warnings["placeholder"] = (
                    f"{source}: the action {first!r} is on every episode's first row and on no "
                    "other, and is read as a step. If it stands for no action, leave it blank."
                )

    def _rewards(self) -> Categorical:
        rows, rewards = self.rows, self.rows.rewards
        idle = np.flatnonzero(~self.acts)
        unearned = np.zeros(len(rows), bool)
        unearned[idle] = np.nan_to_num(rewards[idle].cells()) != 0
        rows.refuse(
            unearned,
            "there is a reward but no action. A reward belongs on the row of the action that "
            "earned it: move it there, or fill in the action.",
        )
        if (fill := self.options.blank_reward) is None:
            rows.refuse(
                rewards.spread(np.isnan(rewards.values)) & self.acts,
                self._blank_reward,
            )
        return replace(rewards, values=np.nan_to_num(rewards.values, nan=fill or 0))[self.acts]

    def _propensities(self) -> Floats | None:
        if self.rows.propensities is None:
            return None
        chances = self.rows.propensities.cells().astype(float)
        self.rows.refuse(
            ~((chances > 0) & (chances <= 1)) & self.acts,
            lambda row: (
                f"{self.rows.column('propensity')} is "
                f"{'blank' if np.isnan(chances[row]) else format(chances[row], 'g')}. It must be "
                "the chance with which this row's action was chosen, above 0 and at most 1: not a "
                f"percentage or a logarithm. Correct it, or leave out {flag('propensity')}."
            ),
        )
        return np.asarray(chances[self.acts])

    def _blank_reward(self, row: int) -> str:
        action = self.rows.actions.values[self.rows.actions.codes[row]]
        idle = f" If the action {action!r} means that there is none, use {flag('missing', action)}."
        return (
            "the reward is blank, or marked as missing. Fill it in or, if that means that nothing "
            f"was earned, use {flag('blank_reward', 0)}.{idle * is_mark(action)}"
        )

    def _endings(self) -> tuple[Bools, Bools]:
        """Whether each episode is marked as having ended by itself, and as having been cut off."""
        rows = self.rows
        last_acts = np.maximum(self.starts, self.stops - ~self.acts[self.stops])
        marked = {}
        for role, flags in ("terminated", rows.terminated), ("truncated", rows.truncated):
            marked[role] = flags[self.stops] | flags[last_acts]
            if flags.any():
                early = flags & ~self.closes
                early[last_acts] = False
                rows.refuse(
                    early,
                    f"the episode is marked {role}, but goes on. Check {flag('episode')} or, if "
                    f"the column is no such flag, use {flag(role, None)}. To end an episode at a "
                    f"flag, use {flag('episode', None)}, or name only the environment's column.",
                )
        unflagged = ~(marked["terminated"] | marked["truncated"])
        if rows.has("terminated") and not is_numbered_by_flags(rows):
            self._check_unflagged(last_acts[unflagged], self.starts[unflagged])
        ended = marked["terminated"]
        if any(folded(name) in OVER for name in rows.layout.roles.get("terminated", ())):
            ended = ended & ~marked["truncated"]
        # Where only flags end episodes, one without a flag was stopped by the end of the log.
        return ended, (marked["truncated"] | is_numbered_by_flags(rows)) & ~ended

    def _check_unflagged(self, lasts: Ints, starts: Ints) -> None:
        lengths = lasts - starts + self.acts[starts]
        if len(lasts := lasts[(lengths > 0) & (lengths != self.options.horizon)]):
            self.warnings[UNFLAGGED] = (
                f"{self.rows.place(int(lasts[0]))}: an episode stops here with no flag set. Every "
                "such episode is taken to have ended by itself. If they were cut off, mark them "
                f"in a column 'truncated', or give their time limit with {flag('horizon')}."
            )
