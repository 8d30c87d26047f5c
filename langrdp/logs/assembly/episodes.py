"""From rows to episodes, under any of the layouts in use."""

from dataclasses import dataclass, replace

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.core.labels import as_object, text
from langrdp.episodes.categorical import Categorical, objects
from langrdp.episodes.coding import Draft
from langrdp.episodes.keys import mix
from langrdp.logs.assembly.ordering import close_gaps, in_order, is_numbered_by_flags, openings
from langrdp.logs.columns.layout import VAGUE_NAMES
from langrdp.logs.columns.rows import Rows
from langrdp.logs.options import Options, flag
from langrdp.logs.spreadsheets.spelling import folded

MANY_EPISODES = 20
UNFLAGGED = "unflagged"  # a doubt that counts only where episodes differ in length


@dataclass(frozen=True)
class Assembled:
    draft: Draft
    doubts: dict[str, str]  # at most one of each kind
    observation_changes: bool  # within any episode


def assemble(options: Options, rows: Rows) -> Assembled:
    given = rows
    rows, opens = in_order(given)
    doubts = _doubt_order(rows) if rows is not given and options.columns["step"] is ... else {}
    acts = _acts(rows, opens)
    if (whole := close_gaps(rows, opens, acts, options.gaps)) is not rows:
        rows, opens = whole, openings(whole)
        acts = _acts(rows, opens)
    return _Episodes(rows, options, opens, acts, doubts).assemble()


def _doubt_order(rows: Rows) -> dict[str, str]:
    (name,) = rows.layout.roles.get("step", [""])
    doubt = (
        f"{rows.layout.source}: the rows were sorted by {name!r}. Accept this with "
        f"{flag('step', name)}, or keep them as they are with {flag('step', None)}."
    )
    return {"order": doubt} if folded(name) in VAGUE_NAMES else {}


def _acts(rows: Rows, opens: Bools) -> Bools:
    """Whether each row is a step, and not only an observation."""
    if rows.has("action") or rows.has("next_observation"):
        return ~rows.actions.where(lambda action: action is None)
    if rows.has("reward"):
        return ~(opens & rows.rewards.spread(np.isnan(rows.rewards.values)))
    return ~opens | (rows.clock == 1 if rows.clock.dtype.kind == "i" else False)


class _Episodes:
    """Rows in order, with each episode's first and last."""

    def __init__(
        self, rows: Rows, options: Options, opens: Bools, acts: Bools, doubts: dict[str, str]
    ) -> None:
        self.rows, self.options, self.opens, self.acts = rows, options, opens, acts
        self.closes = np.roll(opens, -1)
        self.starts, self.stops = np.flatnonzero(opens), np.flatnonzero(self.closes)
        self.doubts = doubts

    def assemble(self) -> Assembled:
        before = self._is_observed_before()
        self._refuse_idle_rows(before)
        first, observations = self._observed_before() if before else self._observed_after()
        idle = ~self.acts[self.stops if before else self.starts]
        draft = Draft.of(
            first,
            self.rows.actions[self.acts],
            observations[self.acts],
            self._rewards(),
            lengths=self.stops - self.starts + 1 - idle,
            cut_off=self._cut_off(),
            keys=mix(self.rows.ids[self.starts].astype(np.int64).view(np.uint64)),
        )
        self._doubt_actions()
        changes = (observations.codes != np.roll(observations.codes, 1)) & ~self.opens
        is_short = (self.stops - self.starts < 2).all()  # too short to tell
        return Assembled(draft, self.doubts, bool(changes.any() or is_short))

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
        if rows.layout.observation_is_left and longer.any():
            self.doubts["observed"] = (
                f"{rows.layout.source}: each observation is taken to follow the action on its row, "
                f"though its column comes first. Use {flag('observed', 'before')} if it was seen "
                f"before the action, or {flag('observed', 'after')} to accept this."
            )
        return False

    def _refuse_idle_rows(self, before: bool) -> None:
        self.rows.refuse(
            ~(self.acts | (self.closes if before else self.opens)),
            f"the action is blank, as only an episode's {'last' if before else 'first'} row's may "
            f"be. Fill it in, or check {flag('episode')} and {flag('observed')}.",
        )

    def _observed_after(self) -> tuple[Categorical, Categorical]:
        rows = self.rows
        seen = rows.next_observations if rows.has("next_observation") else rows.observations
        self._doubt_blanks(seen, self.acts)
        unseen = np.flatnonzero(self.acts[self.starts])
        self._doubt_firsts(unseen)
        return _blanked(seen[self.starts], unseen), seen

    def _observed_before(self) -> tuple[Categorical, Categorical]:
        rows, seen = self.rows, self.rows.observations
        following = _blanked(Categorical(seen.values, np.roll(seen.codes, -1)), self.stops)
        if not rows.has("next_observation"):
            self._doubt_blanks(following, ~self.closes)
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
                f"{flag('truncated')}, or number the episodes in one for {flag('episode')}."
            )
        rows.refuse(
            (spellings[: len(rows)] != spellings[len(rows) :]) & ~self.closes,
            lambda row: (
                f"{rows.column('next_observation')} is {stated.values[stated.codes[row]]!r}, but "
                f"the following step sees {following.values[following.codes[row]]!r}. Rows are "
                f"missing, or out of order, or of different episodes: {cure}"
            ),
        )
        self._doubt_blanks(stated, self.acts)
        return seen[self.starts], stated

    def _doubt_firsts(self, unseen: Ints) -> None:
        if 0 < len(unseen) < len(self.starts):
            row = int(self.starts[unseen[0]])
            self.doubts["first"] = (
                f"{self.rows.place(row)}: {self.rows.episode(row)} has no row for its first "
                "observation, though other episodes do, so that is read as None. Check that the "
                "row is not missing, nor its episode mistyped. A row with neither action nor "
                "observation accepts this."
            )

    def _doubt_blanks(self, seen: Categorical, expected: Bools) -> None:
        blank = seen.where(lambda observation: observation is None) & expected
        if blank.any() and (self.rows.has("observation") or self.rows.has("next_observation")):
            self.doubts["blank"] = (
                f"{self.rows.place(int(blank.argmax()))}: the step's observation is blank. Every "
                "such blank is read as the observation None. Fill them in if that is wrong."
            )

    def _doubt_actions(self) -> None:
        rows, firsts = self.rows, self.rows.actions[self.starts]
        first, source = firsts.values[firsts.codes[0]], rows.layout.source
        if len(self.starts) == len(rows):
            has_names = len(rows.layout.names[0] or ()) > 1 or as_object(first)
            if isinstance(first, tuple) and len(first) > 1 and not has_names:
                self.doubts["lists"] = (
                    f"{source}: each episode has one row, and its action is a list, which is read "
                    "as a single action. If a row is a whole episode, give each step its own row."
                )
        elif first is not None and len(self.starts) >= MANY_EPISODES:
            unearned = not np.nan_to_num(rows.rewards[self.starts].cells()).any()
            if unearned and (rows.actions.where(lambda a: a == first) == self.opens).all():
                self.doubts["placeholder"] = (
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
                "the reward is blank, or no number. Fill it in or, if a blank means that nothing "
                f"was earned, use {flag('blank_reward', 0)}.",
            )
        return replace(rewards, values=np.nan_to_num(rewards.values, nan=fill or 0))[self.acts]

    def _cut_off(self) -> Bools:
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
                    f"the column is no such flag, use {flag(role, None)}.",
                )
        unflagged = ~(marked["terminated"] | marked["truncated"])
        if rows.has("terminated") and not is_numbered_by_flags(rows):
            self._doubt_unflagged(last_acts[unflagged], self.starts[unflagged])
        # Where only flags end episodes, one without a flag was stopped by the end of the log.
        return np.asarray(
            (marked["truncated"] | is_numbered_by_flags(rows)) & ~marked["terminated"]
        )

    def _doubt_unflagged(self, lasts: Ints, starts: Ints) -> None:
        lengths = lasts - starts + self.acts[starts]
        if len(lasts := lasts[(lengths > 0) & (lengths != self.options.horizon)]):
            self.doubts[UNFLAGGED] = (
                f"{self.rows.place(int(lasts[0]))}: an episode stops here with no flag set. Every "
                "such episode is taken to have ended by itself. If they were cut off, mark them "
                f"in a column 'truncated', or give their time limit with {flag('horizon')}."
            )


def _blanked(column: Categorical, rows: Ints) -> Categorical:
    codes = column.codes.astype(np.min_scalar_type(len(column.values)))
    codes[rows] = len(column.values)
    return Categorical(objects([*column.values, None]), codes)
