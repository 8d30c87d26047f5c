"""Labels and columns that the user wrote and the log lacks."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from langrdp.core.errors import did_you_mean
from langrdp.core.labels import quoted
from langrdp.languages.steps.labels import Labels, listed
from langrdp.languages.steps.matching import Steps, options_in
from langrdp.patterns.printing import column_text
from langrdp.patterns.source import Place, error_at
from langrdp.patterns.terms import Choice, ColumnTests, Comparison, Domain, Literal, Term

_FORM = "a step is [action observation/reward]"


class Unknown(NamedTuple):
    kind: Domain
    label: Literal
    place: Place
    message: str


def check_labels(patterns: Iterable[Term], steps: Steps) -> None:
    for unknown in unknown_labels(patterns, steps):
        raise error_at(unknown.place, unknown.message)


def unknown_labels(patterns: Iterable[Term], steps: Steps, owner: str = "log") -> Iterator[Unknown]:
    """Labels that the steps lack. A column that they lack is refused, since no event adds one."""
    for kind, option in options_in(patterns):
        if kind is Domain.R:
            continue
        own, other = steps.labels(kind), steps.labels(Domain.O if kind is Domain.A else Domain.A)
        if isinstance(option, Literal) and option.place and not own.whole.meeting([option]).any():
            message = f"The {owner} has no {kind.value} {quoted(option.text)}."
            yield Unknown(kind, option, option.place, message + _hint(option.text, own, other))
        for name, choice in option.tests if isinstance(option, ColumnTests) else ():
            if isinstance(name, Literal):
                yield from _unknown_cells(name, choice, own, other)


def _hint(label: str, own: Labels, other: Labels) -> str:
    homes = [name for name in own.names if label in own.columns[name].code_of]
    if label in other.whole.code_of:
        hint = f" It is an {other.kind.value}, and {_FORM}."
    elif homes:
        hint = f" It is a label of one column: write ({column_text(homes[0])}={quoted(label)})."
    else:
        hint = did_you_mean(label, own.texts)
    return f"{hint} It has {listed(own.texts)}."


def _unknown_cells(name: Literal, choice: Choice, own: Labels, other: Labels) -> Iterator[Unknown]:
    column = quoted(name.text)
    if name.text not in own.columns and name.text in other.names:
        message = f"{column} is a column of the {other.kind.value}, and {_FORM}."
        raise error_at(name.place, message)
    cells = own.column(name.text, name.place)
    for option in choice.options:
        if isinstance(option, Literal) and option.place and not cells.meeting([option]).any():
            hint = f"{did_you_mean(option.text, cells.texts)} It has {listed(cells.texts)}."
            message = f"The column {column} has no label {quoted(option.text)}.{hint}"
            yield Unknown(own.kind, option, option.place, message)
        elif isinstance(option, Comparison) and np.isnan(cells.numbers).all():
            message = f"The column {column} has no numbers to compare."
            raise error_at(option.place, f"{message} It has {listed(cells.texts)}.")
