"""Whether two models predict alike, and if not, the shortest history that tells them apart."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from langrdp.core.errors import ArgumentError, LimitError, warn, whole_number
from langrdp.core.labels import Label, quoted, text
from langrdp.core.wording import counted
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.rdp import RDP, check_model
from langrdp.solving.mdp import INITIAL
from langrdp.verification.wording import Printable, chance, times, trace_lines

MAX_PAIRS = 1_000_000
ROUNDING = 1e-12
SIGNS = {-1: "<0", 0: "0", 1: ">0"}


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(Printable):
    """What `compare` found."""

    equivalent: bool
    gap: float  # where they differ or, if they are equivalent, the largest anywhere
    history: list[Any] | None  # a trace; empty if they differ in their first observations
    action: Label  # whose outcome differs; None if it is the start or the ending that does
    reason: str

    def __bool__(self) -> bool:
        return self.equivalent

    def __str__(self) -> str:
        return "\n".join([self.reason, *(trace_lines(self.history) if self.history else [])])


class _Forecast(NamedTuple):
    """What one model says will come of something, keyed by how the DSL spells each outcome."""

    action: Label
    tries: int
    chances: Counter[str]
    onward: dict[str, tuple[Any, int]]  # the item of a trace, and its transition


_UNTRIED = _Forecast(None, 0, Counter(), {})


def compare(
    first: RDP, second: RDP, *, tolerance: float = 0.05, horizon: int | None = None
) -> Comparison:
    """Whether two models' predictions are within `tolerance` after every history both allow.

    The gap between two predictions is their total variation distance. By default, histories run
    to the shorter of the models' horizons.
    """
    check_model("first", first)
    check_model("second", second)
    if not isinstance(tolerance, Real) or not 0 <= float(tolerance) < 1:
        raise ArgumentError(f"tolerance={tolerance!r} must be at least 0, and below 1.")
    shorter = min(first.horizon, second.horizon)
    horizon = shorter if horizon is None else whole_number("horizon", horizon)
    largest = 0.0
    for trail, subject, one, other in _forecast_pairs(first, second, horizon):
        if (gap := _gap(one, other)) > tolerance + ROUNDING:
            history = _history(trail)
            return Comparison(
                equivalent=False,
                gap=gap,
                history=history,
                action=(one if one.tries else other).action,
                reason=_difference(subject, gap, one, other) + " The history:" * bool(history),
            )
        largest = max(largest, gap)
    reason = (
        f"Equivalent for {counted(horizon, 'step')}: no two predictions are more than "
        f"{chance(largest)} apart, and the tolerance is {tolerance:g}."
    )
    return Comparison(equivalent=True, gap=largest, history=None, action=None, reason=reason)


def _forecast_pairs(
    first: RDP, second: RDP, horizon: int
) -> Iterator[tuple[Any, str, _Forecast, _Forecast]]:
    """Breadth first over pairs of states. A trail is None, or an earlier trail and an item."""
    by_sign = first.alphabet.reward_bins != second.alphabet.reward_bins
    if by_sign:
        warn("The two logs' rewards are not in the same bins, so only their signs are compared.")
    forecasts = cache(lambda rdp, state: _forecasts(rdp, state, by_sign))
    one_mdp, other_mdp = first.mdp, second.mdp
    last_change = max(one_mdp.endings.periods[-1], other_mdp.endings.periods[-1])
    queue: list[tuple[Any, int, int, int]] = [(None, -1, -1, -1)]  # with the transitions just taken
    seen = set()
    for trail, time, i, j in queue:
        p, q = (int(one_mdp.target[i]), int(other_mdp.target[j])) if trail else (INITIAL, INITIAL)
        endings = (_ending(first, i, time), _ending(second, j, time)) if trail else None
        if endings:
            yield trail, "whether the episode ends", *endings
        if endings and not all(ending.chances["going on"] for ending in endings):
            continue
        ours, theirs = forecasts(first, p), forecasts(second, q)
        for subject in ours | theirs:
            one, other = ours.get(subject, _UNTRIED), theirs.get(subject, _UNTRIED)
            yield trail, subject, one, other
            for outcome, (item, i) in one.onward.items() if time + 1 < horizon else ():
                if outcome in other.onward:
                    j = other.onward[outcome][1]
                    kinds = one_mdp.endings.kind[i], other_mdp.endings.kind[j]
                    key = one_mdp.target[i], other_mdp.target[j], *kinds, min(time + 1, last_change)
                    if key not in seen:
                        seen.add(key)
                        queue.append(((trail, item), time + 1, i, j))
        if len(seen) > MAX_PAIRS:
            raise LimitError(
                f"The models are past the limit of {MAX_PAIRS:,} pairs of states. "
                "Give a shorter horizon."
            )


def _bin_text(alphabet: Alphabet, reward: float) -> str:
    """Two logs agree on a bin's ends, though not on its mean."""
    code = alphabet.reward_code(reward)
    ends = alphabet.reward_bins[code] if alphabet.reward_bins and code is not None else [reward]
    return " to ".join(dict.fromkeys(map(text, ends)))


def _ending(rdp: RDP, transition: int, time: int) -> _Forecast:
    rate = float(rdp.mdp.endings.chance(transition, time))
    chances: Any = Counter({"an ending": rate, "going on": 1 - rate})
    return _Forecast(None, rdp.mdp.endings.tries(transition, time), chances, {})


def _forecasts(rdp: RDP, state: int, by_sign: bool) -> dict[str, _Forecast]:
    alphabet, found = rdp.mdp.alphabet, dict[str, _Forecast]()
    for transition in rdp.mdp.transitions(state):
        if state == INITIAL:
            item, action = alphabet.observations[rdp.mdp.observation[transition]], None
            subject, outcome = "the first observation", quoted(item)
        else:
            action, seen, reward = item = rdp.mdp.step(transition)
            subject = f"what follows {quoted(action)}"
            paid = SIGNS[np.sign(reward)] if by_sign else _bin_text(alphabet, reward)
            outcome = f"{quoted(seen)}/{paid}"
        tries = int(rdp.mdp.samples[transition])
        forecast = found.setdefault(subject, _Forecast(action, tries, Counter(), {}))
        forecast.chances[outcome] += rdp.mdp.probability[transition]
        forecast.onward[outcome] = item, transition
    return found


def _gap(one: _Forecast, other: _Forecast) -> float:
    if not (one.chances and other.chances):
        return 1.0
    return float((one.chances - other.chances).total())


def _history(trail: Any) -> list[Any]:
    items = []
    while trail is not None:
        trail, item = trail
        items.append(item)
    return items[::-1]


def _difference(subject: str, gap: float, one: _Forecast, other: _Forecast) -> str:
    if not (one.chances and other.chances):
        which = "first" if one.chances else "second"
        return f"Different: only the {which} model knows {subject}."
    outcome = max(one.chances | other.chances, key=lambda o: abs(one.chances[o] - other.chances[o]))
    return (
        f"Different: the models are {chance(gap)} apart on {subject}. "
        f"The first gives {outcome} probability {chance(one.chances[outcome])} (the case was "
        f"logged {times(one.tries)}), and the second {chance(other.chances[outcome])} "
        f"({times(other.tries)})."
    )
