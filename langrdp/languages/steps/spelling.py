"""Refusing a label or a column that the user wrote and the log lacks."""

from collections.abc import Iterable

import numpy as np

from langrdp.core.errors import did_you_mean
from langrdp.core.labels import quoted
from langrdp.languages.steps.labels import Labels, listed
from langrdp.languages.steps.matching import Steps, options_in
from langrdp.patterns.printing import column_text
from langrdp.patterns.source import error_at
from langrdp.patterns.terms import Choice, ColumnTests, Comparison, Domain, Literal, Term

_FORM = "a step is [action observation/reward]"


def check_labels(patterns: Iterable[Term], steps: Steps) -> None:
    for kind, option in options_in(patterns):
        if kind is Domain.R:
            continue
        own, other = steps.labels(kind), steps.labels(Domain.O if kind is Domain.A else Domain.A)
        if isinstance(option, Literal) and option.place and option.text not in own.whole.code_of:
            raise error_at(option.place, _unknown(option.text, own, other))
        for name, choice in option.tests if isinstance(option, ColumnTests) else ():
            if isinstance(name, Literal):
                _check_column(name, choice, own, other)


def _unknown(label: str, own: Labels, other: Labels) -> str:
    homes = [name for name in own.names if label in own.columns[name].code_of]
    if label in other.whole.code_of:
        hint = f" It is an {other.kind.value}, and {_FORM}."
    elif homes:
        hint = f" It is a label of one column: write ({column_text(homes[0])}={quoted(label)})."
    else:
        hint = did_you_mean(label, own.texts)
    return f"The log has no {own.kind.value} {quoted(label)}.{hint} It has {listed(own.texts)}."


def _check_column(name: Literal, choice: Choice, own: Labels, other: Labels) -> None:
    column = quoted(name.text)
    if name.text not in own.columns and name.text in other.names:
        message = f"{column} is a column of the {other.kind.value}, and {_FORM}."
        raise error_at(name.place, message)
    cells = own.column(name.text, name.place)
    for option in choice.options:
        if isinstance(option, Literal) and option.place and option.text not in cells.code_of:
            hint = did_you_mean(option.text, cells.texts)
            doubt = f"The column {column} has no label {quoted(option.text)}.{hint}"
        elif isinstance(option, Comparison) and np.isnan(cells.numbers).all():
            doubt = f"The column {column} has no numbers to compare."
        else:
            continue
        raise error_at(option.place, f"{doubt} It has {listed(cells.texts)}.")
