"""Which registers there are, and what each would tell about the steps where a tree is unsure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse
from math import log
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.languages import Family, family
from langrdp.languages.memories import column_names
from langrdp.learning.factored.events import Events
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.factored.screening import Screen, comparisons
from langrdp.learning.factored.trees.contexts import Contexts
from langrdp.learning.factored.trees.growing import examples_of
from langrdp.learning.factored.trees.splits import promises_of
from langrdp.model.trees.features import Feature, codes_alike
from langrdp.patterns.memories import Balance, Count, MemoryTerm, Per, Since

MOST_EVENTS = 100  # that kinds of register range over
MOST_PAIRED = 64  # registers that are tried two at a time


SHORTLIST = 12  # registers for each column, whose gains are worked out


class Promise(NamedTuple):
    term: MemoryTerm
    gain: float
    cost: float  # in nats. A small memory is likelier.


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
    found = dict.fromkeys(kinds.memories(form.alphabet, patterns, names))
    # A balance says as much with its patterns the other way round.
    for term in [term for term in found if isinstance(term, Balance)]:
        if term in found:
            found.pop(replace(term, up=term.down, down=term.up), None)
    return list(found)


def usual_registers(sample: ColumnSample, extra: Family | None) -> list[MemoryTerm]:
    """The prelude's, and the user's own."""
    own = candidates(sample, extra) if extra else []
    kinds = family("Memories | PastRewards" if sample.reads_rewards else "Memories")
    return list(dict.fromkeys([*candidates(sample, kinds), *own]))


def matching_actions(sample: ColumnSample, term: MemoryTerm) -> int:
    """How many of the actions' labels are values of a memory."""
    (reading,) = sample.compiler.compile([term]).readings
    return sum(
        int((codes_alike(reading, sample.form, c) >= 0).sum()) for c in comparisons(sample, reading)
    )


def gains_of(
    sample: ColumnSample,
    registers: Sequence[MemoryTerm],
    column: int,
    contexts: Contexts,
    partners: list[Feature],
) -> Floats:
    """About what each register would gain: alone, or crossed with a partner."""
    gains, positions = np.zeros(len(registers)), contexts.positions
    for i, term in enumerate(registers if len(positions) else ()):
        reading = sample.reading(term)[0]
        if sample.acted or not reading.depends_on_action:
            own = [Feature(term), *(Feature(term, c) for c in comparisons(sample, reading))]
            examples = examples_of(sample, column, positions, own + partners)
            gains[i] = promises_of(examples, contexts.bounds, len(own), len(examples.sizes)).sum()
    return gains


def promises(
    screen: Screen, contexts: Mapping[int, Contexts], partners: list[Feature], size: int = SHORTLIST
) -> dict[int, list[Promise]]:
    """For each column, the registers that may gain most, the best first."""
    sample, found = screen.sample, {}
    for column, places in screen.shortlist(contexts, partners, size).items():
        terms = [screen.registers[i] for i in places]
        sample.run(terms)
        gains = gains_of(sample, terms, column, contexts[column], partners).tolist()
        costs = (log(screen.among * len(sample.reading(t)[0].labels)) for t in terms)
        found[column] = sorted(map(Promise, terms, gains, costs), key=lambda it: it.cost - it.gain)
    return found


def best_pair(screen: Screen, column: int, contexts: Contexts) -> tuple[list[MemoryTerm], float]:
    """Two registers that promise much for a column, if there are any, and what they cost."""

    def best(partners: Sequence[MemoryTerm]) -> list[Promise]:
        return promises(screen, {column: contexts}, list(map(Feature, partners)), 3)[column]

    if len(screen.registers) < 2:
        return [], 0.0
    screen.sample.run(screen.registers)
    one = best(screen.registers)[0]
    if one.gain <= one.cost:
        return [], 0.0
    other = next(each for each in best([one.term]) if each.term != one.term)
    return [one.term, other.term], one.cost + other.cost


def smaller(term: MemoryTerm) -> list[MemoryTerm]:
    """The same register with lower limits on its count, the lowest first."""
    if isinstance(term, Per | Since):
        return [replace(term, memory=inner) for inner in smaller(term.memory)]
    if isinstance(term, Count | Balance):
        return [replace(term, most=most) for most in range(1, min(term.most, 256))]
    return []
