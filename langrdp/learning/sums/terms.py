"""What a sum may be made of. A *term* is some effects that are kept or dropped together."""

from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import TypeAlias, cast

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.core.labels import Label, text
from langrdp.episodes.bins import numbers_of
from langrdp.languages.memories import any_of, column_names, step_pattern
from langrdp.learning.factored.sample import ColumnSample
from langrdp.model.evidence import HISTORY, INPUTS, SUBJECT, TIME
from langrdp.model.sums.additive import Effect, Regressor
from langrdp.model.trees.features import Feature
from langrdp.patterns.memories import ColumnName, Count, Fading, Lag
from langrdp.patterns.terms import ANY, Domain

Term: TypeAlias = tuple[Effect, ...]

RATES = 0, 30, 50, 60, 70, 80, 85, 90, 93, 95, 97, 98, 99  # percent kept at each step
LISTED_RATES = 0, 50, 70, 80, 90  # for outcomes, whose states a plan must list
SLOW = 90  # a trace of the target itself that is this slow only follows a subject's own bias
MOST_LEVELS = 32  # of a column that has a weight for each
MOST_FEEDBACK = 9  # labels of a column by which a choice's trace is divided
LONGEST_CLOCK = 4_000


def for_choices(sample: ColumnSample) -> list[Term]:
    form, names = sample.form, column_names(sample.form.alphabet)
    terms = [*_time(sample), *_own_choices(sample), *_wins_and_losses(sample)]
    present = []
    for column in form.observations:
        now, before = (Feature(Lag(names[column], k)) for k in (0, 1))
        present.append(_inputs(sample, form.action, now, column, _called(sample, column), INPUTS))
        earlier = f"the previous {_called(sample, column)}"
        terms += _inputs(sample, form.action, before, column, earlier, HISTORY)
        terms += _usual_inputs(sample, column)
    return [*chain(*present), *_together(present), *terms]


def for_outcome(sample: ColumnSample, target: int, features: Sequence[Feature]) -> list[Term]:
    """`features` are those of the row's earlier columns that the target may depend on."""
    form, names, terms = sample.form, column_names(sample.form.alphabet), list[Term]()
    acted, row, last = list[list[Term]](), list[list[Term]](), list[list[Term]]()
    for feature in features:
        column = cast(int, feature.column)
        own = _inputs(sample, target, feature, column, _called(sample, column), INPUTS)
        (acted if column in sample.acted else row).append(own)
    for column in form.observations:
        latest, name = Feature(Lag(names[column], 0)), f"the last {_called(sample, column)}"
        last.append(_inputs(sample, target, latest, column, name, INPUTS))
    terms += [
        *chain(*acted, *last, *row),
        *_together(acted[:1] + last),
        *_together(acted[:1] + row),
    ]
    for column in {*form.actions, target} & {*sample.remembered}:
        for label in form.labels[column] if form.size(column) <= MOST_FEEDBACK else ():
            pattern = step_pattern({names[column]: label}, form.alphabet)
            for rate in LISTED_RATES[column == target :]:
                name = f"{form.names[column]} = {text(label)}"
                trace = Fading(pattern, rate)
                terms.append(
                    _each_label(sample, target, name, HISTORY, Feature(trace), _unit(trace))
                )
    return terms


def is_joint(term: Term) -> bool:
    return len({effect.regressors[0].feature for effect in term}) > 1


def _called(sample: ColumnSample, column: int) -> str:
    name = sample.form.names[column]
    return f"column {name}" if name.isdigit() else name


def _together(columns: Sequence[list[Term]]) -> list[Term]:
    """One term for several columns, whose effects may each be too small to pay alone."""
    simplest = [terms[0] for terms in columns if terms]
    return [tuple(chain(*simplest))] if len(simplest) > 2 else []


def _inputs(
    sample: ColumnSample, target: int, feature: Feature, column: int, name: str, source: str
) -> list[Term]:
    """A slope if the column holds numbers, and a weight for each of its labels."""
    labels, terms = [None, *sample.form.labels[column]], list[Term]()
    times = np.bincount(sample.rows[:, column].clip(-1) + 1, minlength=len(labels))
    present = np.flatnonzero(times * [label is not None for label in labels])
    if len(present) > 1 and (numbers := numbers_of(labels)) is not None:
        mean = np.average(numbers[present], weights=times[present])
        spread = np.average((numbers[present] - mean) ** 2, weights=times[present]) ** 0.5
        values = np.nan_to_num((numbers - mean) / (spread or 1)).round(4)
        slopes = _each_label(sample, target, name, source, feature, values)
        terms.append(tuple(effect._replace(is_slope=True) for effect in slopes))
    # Numbers that go together have more weights by level than can be told apart, or read.
    is_first = source == INPUTS and column == sample.form.observations[0]
    by_level = not terms or is_first or target != sample.form.action
    if by_level and 1 + len(terms) < len(present) <= MOST_LEVELS:
        present = present[np.argsort(values[present])] if terms else present
        levels = (
            _each_label(sample, target, f"{name} = {text(labels[code])}", source, feature, marks)
            for code in np.delete(present, times[present].argmax())
            for marks in [np.eye(len(labels))[code]]
        )
        terms.append(tuple(effect for level in levels for effect in level))
    return terms


def _time(sample: ColumnSample) -> Iterator[Term]:
    longest = min(int(np.diff(sample.stream.bounds).max()), LONGEST_CLOCK)
    clock, times = Feature(Count(ANY, longest)), np.linspace(-1, 1, longest + 1)
    for name, values in ("time", times), ("either end of the episode", 2 * times**2 - 1):
        yield _each_label(sample, sample.form.action, name, TIME, clock, values.round(4))


def _own_choices(sample: ColumnSample) -> Iterator[Term]:
    """Traces of each action, alone and by what followed it. All actions share one weight."""
    form, names = sample.form, column_names(sample.form.alphabet)
    feedback: dict[str, dict[ColumnName, Label]] = {}
    few = [c for c in (form.reward, *form.observations) if 1 < form.size(c) <= MOST_FEEDBACK]
    for column in few:
        for label in filter(text, form.labels[column]):
            words = f"that earned {text(label)}"
            words = (
                words
                if column == form.reward
                else f"followed by {form.names[column]} = {text(label)}"
            )
            feedback[f"choices {words}"] = {names[column]: label}
    seen, paid = list(filter(text, form.alphabet.observations)), form.alphabet.rewards
    if len(few) > 1 and len(seen) * len(paid) <= MOST_FEEDBACK:
        for label, reward in product(seen, paid):
            words = f"choices followed by {text(label)}" + f" that earned {text(reward)}" * (
                len(paid) > 1
            )
            feedback[words] = {Domain.O: label, Domain.R: reward}
    feedback["its own choices"] = {}
    for name, tests in feedback.items():
        first, *others = (
            step_pattern({Domain.A: action, **tests}, form.alphabet)
            for action in form.alphabet.actions
        )
        for rate in RATES:
            traces = {label: Fading(p, rate) for label, p in enumerate([first, *others])}
            if len(others) == 1:  # only the difference matters, and one register holds that
                traces = {1: Fading(others[0], rate, first)}
            regressors = tuple(
                Regressor(Feature(t), _unit(t), label) for label, t in traces.items()
            )
            source = SUBJECT if rate >= SLOW and not tests else HISTORY
            yield (Effect(name, source, regressors, repeats=True),)


def _wins_and_losses(sample: ColumnSample) -> Iterator[Term]:
    """Win-stay lose-shift as one weight, where there are two actions and two rewards."""
    alphabet = sample.form.alphabet
    if len(alphabet.actions) == len(alphabet.rewards) == 2:
        steps = product(alphabet.actions, alphabet.rewards)
        tests: Iterator[dict[ColumnName, Label]] = ({Domain.A: a, Domain.R: r} for a, r in steps)
        first_lost, first_won, second_lost, second_won = (step_pattern(t, alphabet) for t in tests)
        up, down = any_of([second_won, first_lost]), any_of([first_won, second_lost])
        for trace in (Fading(up, rate, down) for rate in RATES):
            regressor = Regressor(Feature(trace), _unit(trace), 1)
            yield (
                Effect("staying after wins and shifting after losses", HISTORY, (regressor,), True),
            )


def _usual_inputs(sample: ColumnSample, column: int) -> Iterator[Term]:
    """Slow traces of an input, without which a run of like inputs would pass for a bias."""
    form, name = sample.form, column_names(sample.form.alphabet)[column]
    labels = list(filter(text, form.labels[column]))
    if (numbers := numbers_of(labels)) is not None:
        labels = [labels[i] for i in np.argsort(numbers)]
    if 1 < len(labels) <= (2 if numbers is None else MOST_LEVELS):
        halves = labels[-(len(labels) // 2) :], labels[: len(labels) // 2]
        up, down = (any_of([step_pattern({name: x}, form.alphabet) for x in h]) for h in halves)
        words = f"a run of {form.names[column]} toward {text(labels[-1])}"
        for trace in (Fading(up, rate, down) for rate in RATES if rate >= SLOW):
            yield _each_label(sample, form.action, words, SUBJECT, Feature(trace), _unit(trace))


def _each_label(
    sample: ColumnSample, target: int, name: str, source: str, feature: Feature, values: Floats
) -> Term:
    """A weight for each label but the first, against which the others' odds are taken."""
    labels = range(1, sample.form.size(target))
    return tuple(Effect(name, source, (Regressor(feature, values, label),)) for label in labels)


def _unit(trace: Fading) -> Floats:
    return (np.arange(-trace.grid if trace.against else 0, trace.grid + 1) / trace.grid).round(4)
