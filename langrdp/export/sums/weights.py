"""A sum's weights in words."""

from itertools import groupby
from math import log
from typing import NamedTuple

import numpy as np

from langrdp.episodes.bins import numbers_of
from langrdp.export.factored.phrases import column, series
from langrdp.export.wording import spell, visible
from langrdp.model.evidence import HISTORY, INPUTS, SUBJECT, TIME
from langrdp.model.sums.additive import Additive, Effect
from langrdp.patterns.memories import Fading

MOST_CLAUSES = 2  # of history, in the sentence
STEADY = 0.8  # the correlation of weights with their levels that counts as a trend


class Weight(NamedTuple):
    """A row of the table. A weight is in log-odds, and a number's is for one standard deviation."""

    target: str
    source: str
    term: str
    toward: str
    weight: float
    error: float
    keeps: float | None  # the share of a trace that is left after one step

    @property
    def fading(self) -> str:
        if not self.keeps:
            return "" if self.keeps is None else "last step only"
        half_life = f"{log(0.5) / log(self.keeps):.2g}"
        return "halves at each step" if half_life == "1" else f"halves in {half_life} steps"


def weights_of(own: Additive) -> list[Weight]:
    form, rows = own.memory.form, []
    for effect in own.effects:
        (trace, _), _, label = effect.regressors[0]
        toward = "the same" if effect.repeats else spell(form.labels[own.column][label])
        keeps = trace.percent / 100 if isinstance(trace, Fading) else None
        figures = effect.weight, effect.error, keeps
        rows.append(
            Weight(form.names[own.column], effect.source, visible(effect.name), toward, *figures)
        )
    return sorted(rows, key=lambda row: (INPUTS, TIME, SUBJECT, HISTORY).index(row.source))


def sentence(own: Additive) -> str:
    by_source = {
        source: [effect for effect in own.effects if effect.source == source]
        for source in (INPUTS, TIME, SUBJECT, HISTORY)
    }
    clauses = [_inputs(by_source[INPUTS])] if by_source[INPUTS] else []
    clauses += ["changes with the time"] * bool(by_source[TIME])
    clauses += ["has a bias that varies by subject or drifts"] * bool(by_source[SUBJECT])
    strongest = sorted(by_source[HISTORY], key=lambda e: -abs(e.weight) / max(e.error, 1e-9))
    leanings = {_name(effect): _leaning(effect) for effect in reversed(strongest)}
    clauses += [leanings[name] for name in dict.fromkeys(map(_name, strongest))][:MOST_CLAUSES]
    name = column(own.memory.form.names[own.column])
    subject = "The chooser" if own.column == own.memory.form.action else name[0].upper() + name[1:]
    return f"{subject} {series(clauses or ['has the same chances whatever came before'])}."


def _inputs(effects: list[Effect]) -> str:
    trends = {name: _trend(list(own)) for name, own in groupby(effects, _name)}
    if len(trends) == 2 and min(trends.values()) < 0 < max(trends.values()):
        return "weighs {1} against {0}".format(*sorted(trends, key=trends.__getitem__))
    return f"goes by {series(map(_name, effects))}"


def _trend(effects: list[Effect]) -> float:
    """Whether the weights of one column rise or fall with its value, or 0 if they do neither."""
    if len(effects) == 1:
        return effects[0].weight * effects[0].is_slope
    values = numbers_of([effect.name.partition(" = ")[2] for effect in effects])
    if values is None or len({*values}) < len(effects):
        return 0.0
    correlation = float(np.corrcoef(values, [effect.weight for effect in effects])[0, 1])
    return correlation * (abs(correlation) > STEADY)


def _name(effect: Effect) -> str:
    is_trace = isinstance(effect.regressors[0].feature.memory, Fading)
    return visible(effect.name if is_trace else effect.name.partition(" = ")[0])


def _leaning(effect: Effect) -> str:
    trace = effect.regressors[0].feature.memory
    when = "" if not isinstance(trace, Fading) else " lately" if trace.percent else " last time"
    if effect.repeats:
        return f"leans {'toward' if effect.weight > 0 else 'away from'} {_name(effect)}{when}"
    return f"is swayed by {_name(effect)}{when}"
