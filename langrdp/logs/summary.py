"""What was read, in lines for a person: enough to see at once if a column was misunderstood."""

from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.labels import Label, quoted, text
from langrdp.core.wording import counted, shortlist
from langrdp.counting.shards import Shard
from langrdp.counting.threads import open_shards
from langrdp.episodes.alphabet import Alphabet, Step, Trace
from langrdp.episodes.log import Log
from langrdp.episodes.schema import Columns
from langrdp.logs.columns.labels import NO_ACTION

SHOWN_STEPS = 3
SHOWN_LABELS = 6


def describe(log: Log) -> list[str]:
    """The log's size and labels, and its first steps as they were understood."""
    alphabet = log.alphabet
    with open_shards(log) as shards:
        preview = shards.ask(_Preview.at, light=True)
    lengths = "" if log.n_steps == log.n_episodes * log.horizon else "up to "
    ended = f"; {preview.n_ended:,} ended by themselves" if preview.n_ended else ""
    if bins := alphabet.reward_bins:
        rewards = f"{bins[0][0]:g} to {bins[-1][1]:g}, in {len(bins)} bins"
    else:
        rewards = _some([f"{reward:.12g}" for reward in alphabet.rewards])
    first, *steps = preview.trace
    return [
        f"Read {counted(log.n_episodes, 'episode')} of {lengths}{counted(log.horizon, 'step')} "
        f"({log.n_steps:,} in all{ended}).",
        *_time_limit(log, *preview.latest),
        f"  actions       {_some(list(map(_shown, alphabet.actions)))}",
        *_columns(alphabet.schema.actions),
        f"  observations  {_some([_shown(o) for o in alphabet.observations if o is not None])}",
        *_columns(alphabet.schema.observations),
        f"  rewards       {rewards}",
        "The first episode begins"
        + (":" if first is None else f" by seeing {_shown(first)}, then:"),
        *(_step(step, alphabet) for step in steps),
    ]


def _step(step: Step, alphabet: Alphabet) -> str:
    action, seen, reward = step
    if alphabet.actions == (NO_ACTION,) and alphabet.rewards == (0,):
        return f"  sees {_shown(seen)}"
    return f"  does {_shown(action)}, earns {reward:.12g}, then sees {_shown(seen)}"


def _columns(columns: Columns) -> list[str]:
    if not (columns.names and columns.is_tuple):
        return []
    return [f"    in columns  {_some(list(map(_shown, columns.names)))}"]


def _time_limit(log: Log, before: int, last: int) -> list[str]:
    """A hint, if endings pile up at the last step."""
    if last < max(10, 2 * before, log.n_episodes / 25):
        return []
    cure = f"If a time limit cut them off, add --horizon {log.horizon}."
    return [f"{last:,} of them end after exactly {counted(log.horizon, 'step')}. {cure}"]


@dataclass(frozen=True)
class _Preview:
    n_ended: int
    latest: Ints  # of those, how many did so one step before the horizon, and at it
    trace: Trace  # the start of the first episode that has a step, if any has

    @staticmethod
    def at(shard: Shard) -> "_Preview":
        episodes = shard.load()
        first = int(np.argmax(episodes.offsets[1:] > 0))
        trace = episodes[first][: 1 + SHOWN_STEPS] if episodes.n_steps else []
        lengths = np.diff(episodes.offsets)[episodes.ended]
        latest = np.bincount(lengths, minlength=episodes.horizon + 1)[-2:]
        return _Preview(len(lengths), latest, trace)

    def __add__(self, other: "_Preview") -> "_Preview":
        counts = self.n_ended + other.n_ended, self.latest + other.latest
        return _Preview(*counts, self.trace or other.trace)


def _shown(label: Label) -> str:
    spelling = text(label)
    if not spelling:
        return "nothing"
    is_plain = spelling.isprintable() and (isinstance(label, tuple) or "," not in spelling)
    spelling = spelling if is_plain else quoted(label)
    return spelling if len(spelling) <= 40 else spelling[:37] + "..."


def _some(items: list[str]) -> str:
    return shortlist(items, SHOWN_LABELS) or "none"
