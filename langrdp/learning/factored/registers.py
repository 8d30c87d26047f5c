"""Screen registers: which would tell most about the steps where a tree is unsure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, filterfalse
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import LimitError
from langrdp.languages import Family, family
from langrdp.languages.memories import column_names
from langrdp.learning.factored.events import Events
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.factored.trees.contexts import Contexts
from langrdp.learning.factored.trees.growing import examples_of
from langrdp.learning.factored.trees.splits import Examples, promises_of
from langrdp.learning.options import check_reads_no_reward
from langrdp.model.memory import Reading
from langrdp.model.trees.features import EQUALS, Feature, codes_alike, compared
from langrdp.patterns.memories import Balance, Count, MemoryTerm, Per, Since

BATCH = 64  # registers that run side by side
MOST_EVENTS = 100  # that kinds of register range over
MOST_PAIRED = 64  # registers that are tried two at a time


class Promises(NamedTuple):
    gains: Floats  # by register
    sizes: Floats  # how many values each can have

    @property
    def costs(self) -> Floats:
        """In nats. A small memory is likelier."""
        return np.log(len(self.sizes) * self.sizes)


def candidates(sample: ColumnSample, kinds: Family, first: Sequence[int] = ()) -> list[MemoryTerm]:
    """Every register of some kinds.

    Where there are too many events, those of the `first` columns are kept, and then those of the
    columns with the fewest labels.
    """
    form = sample.form
    columns = list(filterfalse(sample.is_thin, sample.remembered))
    columns.sort(key=lambda column: (column not in first, form.size(column)))
    names = [str(column_names(form.alphabet)[c]) for c in columns if c in form.observations]
    events = Events.of(sample, [(column,) for column in columns])
    patterns = list(map(events.pattern, range(min(len(events), MOST_EVENTS))))
    return list(kinds.memories(form.alphabet, patterns, names))


def usual_registers(sample: ColumnSample, extra: Family | None) -> list[MemoryTerm]:
    """The prelude's, and the user's own."""
    own = candidates(sample, extra) if extra else []
    check_reads_no_reward(own, sample.compiler)
    kinds = family("Memories | PastRewards" if sample.of_actions else "Memories")
    return list(dict.fromkeys([*candidates(sample, kinds), *own]))


def comparisons(sample: ColumnSample, reading: Reading) -> list[int]:
    """The action's columns that a memory's value could be equal to."""
    form = sample.form
    return [
        c for c in form.actions if sample.acted and (codes_alike(reading, form, c) >= 0).sum() > 1
    ]


def matching_actions(sample: ColumnSample, term: MemoryTerm) -> int:
    """How many of the actions' labels are values of a memory."""
    (reading,) = sample.compiler.compile([term]).readings
    return sum(
        int((codes_alike(reading, sample.form, c) >= 0).sum()) for c in comparisons(sample, reading)
    )


def promises(
    sample: ColumnSample,
    registers: Sequence[MemoryTerm],
    contexts: Mapping[int, Contexts],
    partners: list[Feature],
) -> dict[int, Promises]:
    """For each column, about what each register would gain: alone, or crossed with a partner."""
    form, n_values = sample.form, np.ones(len(registers))
    gains = np.zeros((len(contexts), len(registers)))
    # Every column's contexts in one row, so that a register costs one call however many there are.
    runs = [np.diff(each.bounds) for each in contexts.values()]
    owner = np.repeat(np.arange(len(runs)), list(map(len, runs)))
    positions = np.concatenate([np.empty(0, int), *(each.positions for each in contexts.values())])
    bounds = np.cumsum([0, *chain(*runs)])
    outcomes = sample.rows[positions, np.repeat(np.array([*contexts], int)[owner], np.diff(bounds))]
    known = examples_of(sample, form.reward, positions, partners)
    n_outcomes = int(outcomes.max(initial=0)) + 1
    for i, reading, values in _run(sample, registers if contexts else []):
        if reading.depends_on_action and not sample.acted:
            continue
        n_values[i], own = len(reading.labels), [values[positions]]
        for column in comparisons(sample, reading):
            alike = codes_alike(reading, form, column)
            own.append(compared(own[0], reading, alike, sample.rows[positions, column]))
        examples = Examples(
            np.vstack([*own, known.values]),
            np.append([len(reading.labels)] + [EQUALS + 1] * (len(own) - 1), known.sizes),
            np.append([reading.is_ordered] + [False] * (len(own) - 1), known.ordered),
            outcomes,
            n_outcomes,
        )
        each = promises_of(examples, bounds, len(own), len(examples.sizes))
        gains[:, i] = np.bincount(owner, each, len(contexts))
    return {column: Promises(each, n_values) for column, each in zip(contexts, gains, strict=True)}


def best_pair(
    sample: ColumnSample, column: int, contexts: Contexts
) -> tuple[list[MemoryTerm], float]:
    """Two registers that promise much for a column, if there are any, and what they cost."""
    registers = candidates(sample, family("Paired"))[:MOST_PAIRED]

    def best(
        among: list[MemoryTerm], partners: list[MemoryTerm]
    ) -> tuple[MemoryTerm, float, float]:
        found = promises(sample, among, {column: contexts}, list(map(Feature, partners)))[column]
        place = int(np.argmax(found.gains - found.costs))
        return among[place], found.gains[place], found.costs[place]

    if len(registers) < 2:
        return [], 0.0
    one, gain, cost = best(registers, registers)
    if gain <= cost:
        return [], 0.0
    other, _, other_cost = best([each for each in registers if each != one], [one])
    return [one, other], cost + other_cost


def smaller(term: MemoryTerm) -> list[MemoryTerm]:
    """The same register with lower limits on its count, the lowest first."""
    if isinstance(term, Per | Since):
        return [replace(term, memory=inner) for inner in smaller(term.memory)]
    if isinstance(term, Count | Balance):
        return [replace(term, most=most) for most in range(1, min(term.most, 256))]
    return []


def _run(
    sample: ColumnSample, registers: Sequence[MemoryTerm], first: int = 0
) -> Iterator[tuple[int, Reading, Ints]]:
    """Each register's place, and its values. One that is past the limits is left out."""
    for start in range(0, len(registers), BATCH):
        batch = list(registers[start : start + BATCH])
        try:
            readings, values = sample.readings(batch)
        except LimitError:
            for i in range(len(batch) * (len(batch) > 1)):
                yield from _run(sample, [batch[i]], first + start + i)
        else:
            yield from zip(count(first + start), readings, values, strict=False)
