"""Of very many registers, find the few that may tell something where a tree is unsure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import LimitError
from langrdp.core.kernels import kernel
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.factored.trees.contexts import Contexts
from langrdp.learning.factored.trees.growing import examples_of
from langrdp.model.memory import Reading
from langrdp.model.trees.features import Feature, codes_alike, compared
from langrdp.patterns.memories import MemoryTerm

BATCH = 256  # registers that run side by side
MOST_CELLS = 2**20  # values × outcomes; past these, some share a cell


class Unsure(NamedTuple):
    """Several columns' contexts, one after another."""

    positions: Ints
    bounds: Ints
    outcomes: Ints
    owner: Ints  # of each context: the place of its column

    @classmethod
    def of(cls, sample: ColumnSample, contexts: Mapping[int, Contexts]) -> Unsure:
        sizes = [np.diff(each.bounds) for each in contexts.values()]
        owner = np.repeat(np.arange(len(sizes)), list(map(len, sizes)))
        positions = np.concatenate([np.empty(0, int), *(it.positions for it in contexts.values())])
        bounds = np.cumsum([0, *chain(*sizes)])
        columns = np.repeat(np.array([*contexts], int)[owner], np.diff(bounds))
        return cls(positions, bounds, sample.rows[positions, columns], owner)


@dataclass(frozen=True, eq=False)
class Screen:
    """It runs its registers once, and can then be asked about any steps."""

    sample: ColumnSample
    registers: Sequence[MemoryTerm]
    among: int  # how many they were chosen from

    def shortlist(
        self, contexts: Mapping[int, Contexts], partners: list[Feature], size: int
    ) -> dict[int, list[int]]:
        """For each column, the places of the registers that it seems to depend on most."""
        unsure, (register, values) = Unsure.of(self.sample, contexts), self._features
        known = examples_of(self.sample, self.sample.form.reward, unsure.positions, partners)
        crossed = np.vstack([np.zeros(len(unsure.positions), np.int32), known.values])
        evidence = _evidence(values, unsure, crossed, np.append(1, known.sizes), len(contexts))
        ranked = (register[np.argsort(-each, kind="stable")].tolist() for each in evidence)
        best = (sorted(islice(dict.fromkeys(each), size)) for each in ranked)
        return dict(zip(contexts, best, strict=True))

    @cached_property
    def _features(self) -> tuple[Ints, Ints]:
        """For each register, and each comparison of one with an action: the register and values."""
        sample, found = self.sample, []
        compared_with = cache(lambda place: comparisons(sample, readings[place]))
        readings: dict[int, Reading] = {}
        for i, reading, values in run_registers(sample, self.registers):
            if sample.acted or not reading.depends_on_action:
                readings[key := id(reading.texts)] = reading  # most registers share theirs
                found.append((i, values.astype(np.uint16)))
                for column in compared_with(key):
                    alike = codes_alike(reading, sample.form, column)
                    equal = compared(values, reading, alike, sample.rows[:, column])
                    found.append((i, equal.astype(np.uint16)))
        register, rows = zip(*found, strict=True)
        return np.array(register), np.array(rows)


def comparisons(sample: ColumnSample, reading: Reading) -> list[int]:
    """The action's columns that a memory's value could be equal to."""
    form = sample.form
    return [
        c for c in form.actions if sample.acted and (codes_alike(reading, form, c) >= 0).sum() > 1
    ]


def run_registers(
    sample: ColumnSample, registers: Sequence[MemoryTerm], first: int = 0, batch: int = BATCH
) -> Iterator[tuple[int, Reading, Ints]]:
    """Each register's place, and its values. One that is past the limits is left out."""
    for start in range(0, len(registers), batch):
        some = list(registers[start : start + batch])
        try:
            readings, values = sample.readings(some)
        except LimitError:
            yield from run_registers(sample, some * (batch > 1), first + start, max(batch // 16, 1))
        else:
            yield from zip(count(first + start), readings, values, strict=False)


@kernel
def _evidence(
    values: Ints, unsure: Unsure, partners: Ints, partner_sizes: Ints, n_columns: int
) -> Floats:
    """By column and feature, about the nats that speak for a dependence, crossed with any partner.

    Each step adds how much likelier the earlier ones with its value make its outcome. That has a
    mean of 0 and a known variance where nothing depends, however sparse the counts.
    """
    positions, bounds, outcomes, owner = unsure
    width = outcomes.max() + 1
    odds, kinds = np.empty(len(outcomes), np.float32), np.zeros(len(owner))
    for context in range(len(owner)):
        totals = np.zeros(width)
        for i in range(bounds[context], bounds[context + 1]):
            kinds[context] += totals[outcomes[i]] == 0
            totals[outcomes[i]] += 1
        for i in range(bounds[context], bounds[context + 1]):
            odds[i] = (bounds[context + 1] - bounds[context]) / totals[outcomes[i]]
    weights = (1 / (np.arange(2 * len(outcomes) + 1) + 2)).astype(np.float32)
    found, sums = np.zeros((n_columns, len(values))), np.zeros(n_columns)
    counts, own = np.zeros(MOST_CELLS + width + 1, np.int32), np.empty(len(positions), np.uint32)
    cells = np.empty(len(positions), np.uint32)
    for feature in range(len(values)):
        for i in range(len(positions)):
            own[i] = values[feature, positions[i]]
        for partner in range(len(partners)):
            for i in range(len(own)):
                cell = (own[i] * partner_sizes[partner] + partners[partner, i]) * (width + 1)
                cells[i] = cell & (MOST_CELLS - 1)
            sums[:] = 0
            for context in range(len(owner)):
                total = variance = np.float32(0)
                for i in range(np.uint64(bounds[context]), np.uint64(bounds[context + 1])):
                    cell, same = cells[i], cells[i] + np.uint32(outcomes[i] + 1)
                    n, weight = np.float32(counts[cell]), weights[np.uint32(counts[cell])]
                    total += min((np.float32(counts[same]) * odds[i] - n) * weight, np.float32(8))
                    variance += n * weight * weight
                    counts[cell], counts[same] = counts[cell] + 1, counts[same] + 1
                for i in range(np.uint64(bounds[context]), np.uint64(bounds[context + 1])):
                    counts[cells[i]] = counts[cells[i] + np.uint32(outcomes[i] + 1)] = 0
                z = total / np.sqrt(max(variance * (kinds[context] - 1), 1))
                sums[owner[context]] += max(z - 1, 0) ** 2 / 2
            for column in range(n_columns):
                found[column, feature] = max(found[column, feature], sums[column])
    return found
