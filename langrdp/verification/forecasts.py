"""The predictions of two models, side by side, after every history that both allow."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from langrdp.core.errors import warn
from langrdp.core.labels import Label, quoted, text
from langrdp.episodes.alphabet import Alphabet, Step
from langrdp.model.compiled import LabelledMDP
from langrdp.solving.mdp import EXACT, INITIAL

SIGNS = {-1: "<0", 0: "0", 1: ">0"}
FIRST, ENDING = "the first observation", "whether the episode ends"


@dataclass(frozen=True, eq=False)
class Forecast:
    """One model's distribution over outcomes, keyed by how the DSL spells each."""

    action: Label
    tries: int
    chances: Counter[str]
    onward: dict[str, tuple[Any, int]]  # the item of a trace, and its transition
    case: Hashable = None  # what it is a forecast for: a state, or a rate of ending


class Pair(NamedTuple):
    trail: Any  # None, or an earlier trail and an item
    subject: str
    one: Forecast
    other: Forecast

    @property
    def gap(self) -> float:
        """The total variation distance."""
        if not (self.one.chances and self.other.chances):
            return 1.0
        return float((self.one.chances - self.other.chances).total())

    @property
    def action(self) -> Label:
        return (self.one if self.one.chances else self.other).action

    @property
    def history(self) -> list[Any]:
        trail, items = self.trail, []
        while trail is not None:
            trail, item = trail
            items.append(item)
        return items[::-1]


def forecast_pairs(first: LabelledMDP, second: LabelledMDP, horizon: float) -> Iterator[list[Pair]]:
    """Breadth first, the pairs that are new at each pair of states."""
    by_sign = first.alphabet.reward_bins != second.alphabet.reward_bins
    if by_sign:
        warn("The two models' rewards are not in the same bins, so only their signs are compared.")
    ours, theirs = _Forecaster(first, by_sign), _Forecaster(second, by_sign)
    last_change = max(first.endings.periods[-1], second.endings.periods[-1])
    queue: list[tuple[Any, int, int, int]] = [(None, -1, -1, -1)]  # with the transitions just taken
    reached, compared = set[object](), set[tuple[Forecast, Forecast]]()
    for trail, time, i, j in queue:
        if trail is None:
            firsts = _aligned(ours.at(INITIAL)[FIRST], theirs.at(INITIAL)[FIRST])
            pairs = [Pair(None, FIRST, *firsts)]
        else:
            pairs = [Pair(trail, ENDING, ours.ending(i, time), theirs.ending(j, time))]
            if pairs[0].one.chances["going on"] and pairs[0].other.chances["going on"]:
                one, other = ours.at(int(first.target[i])), theirs.at(int(second.target[j]))
                pairs += [
                    Pair(
                        trail, subject, one.get(subject, ours.none), other.get(subject, theirs.none)
                    )
                    for subject in one | other
                ]
        yield [pair for pair in pairs if (pair.one, pair.other) not in compared]
        compared.update((pair.one, pair.other) for pair in pairs)
        for pair in pairs if time + 1 < horizon else ():
            for outcome, (item, i) in pair.one.onward.items():
                if outcome in pair.other.onward:
                    j = pair.other.onward[outcome][1]
                    kinds = first.endings.kind[i], second.endings.kind[j]
                    key = first.target[i], second.target[j], *kinds, min(time + 1, last_change)
                    if key not in reached:
                        reached.add(key)
                        queue.append(((trail, item), time + 1, i, j))


def _aligned(one: Forecast, other: Forecast) -> tuple[Forecast, Forecast]:
    """Match a machine's only first output with the blank one of a log that omits it."""

    def blank(sure: Forecast, blind: Forecast) -> Forecast:
        if sure.tries != EXACT or len(sure.onward) > 1 or list(blind.onward) != [quoted(None)]:
            return sure
        return replace(
            sure,
            chances=blind.chances,
            onward=dict(zip(blind.onward, sure.onward.values(), strict=True)),
        )

    return blank(one, other), blank(other, one)


class _Forecaster:
    """A model's forecasts, cached so that no pair of them is compared twice."""

    def __init__(self, mdp: LabelledMDP, by_sign: bool) -> None:
        self._mdp, self._by_sign = mdp, by_sign
        self.at, self._ending = cache(self._at), cache(self._ending_of)
        # An exact model knows that an action is not offered, where a log has only not tried it.
        self.none = Forecast(None, EXACT * mdp.is_exact, Counter(), {})

    def ending(self, transition: int, time: int) -> Forecast:
        endings = self._mdp.endings
        return self._ending(
            float(endings.chance(transition, time)), endings.tries(transition, time)
        )

    def _ending_of(self, rate: float, tries: int) -> Forecast:
        chances: Any = Counter({"an ending": rate, "going on": 1 - rate})
        return Forecast(None, tries, chances, {}, (rate, tries))

    def _at(self, state: int) -> dict[str, Forecast]:
        mdp, found = self._mdp, dict[str, Forecast]()
        for transition in mdp.transitions(state):
            action, seen, _ = step = mdp.step(transition)
            if state == INITIAL:
                item, subject, outcome = seen, FIRST, quoted(seen)
            else:
                item, (subject, outcome) = step, spelled(step, mdp.alphabet, self._by_sign)
            tries = int(mdp.samples[transition])
            forecast = found.setdefault(subject, Forecast(action, tries, Counter(), {}, state))
            forecast.chances[outcome] += mdp.probability[transition]
            forecast.onward[outcome] = item, transition
        return found


def spelled(step: Step, alphabet: Alphabet, by_sign: bool) -> tuple[str, str]:
    """What is forecast at a step, and its outcome."""
    paid = SIGNS[np.sign(step.reward)] if by_sign else _bin_text(alphabet, step.reward)
    return f"what follows {quoted(step.action)}", f"{quoted(step.observation)}/{paid}"


def _bin_text(alphabet: Alphabet, reward: float) -> str:
    """Two logs agree on a bin's ends, though not on its mean."""
    code = alphabet.reward_code(reward) if alphabet.reward_bins else None
    ends = alphabet.reward_bins[code] if alphabet.reward_bins and code is not None else [reward]
    return " to ".join(dict.fromkeys(map(text, ends)))
