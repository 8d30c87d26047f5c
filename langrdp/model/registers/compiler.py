"""From memories as the DSL has them to a program."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cache, lru_cache
from itertools import product
from math import prod
from typing import NamedTuple, cast

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.core.errors import LimitError, PatternError
from langrdp.core.labels import Label, text
from langrdp.languages.memories import classify, columns_of, language_table
from langrdp.model.memory import MAX_LISTED, Reading, Slot
from langrdp.model.registers.program import (
    AUTOMATON,
    CLEAR,
    KEEP,
    LATCH,
    NO_KEY,
    PUSH,
    SHIFT,
    Program,
)
from langrdp.model.rows import RowFormat
from langrdp.patterns import memories
from langrdp.patterns.memories import ColumnName, MemoryTerm
from langrdp.patterns.terms import ANY, Term

MAX_SLOTS = 2**16


class Compiled(NamedTuple):
    program: Program
    slots: list[Slot]
    readings: list[Reading]
    columns: set[int]  # that it reads


class Symbols(NamedTuple):
    """A row's *symbol* is the sum of a share for its code in each of some columns."""

    shares: list[tuple[int, Ints]]  # a column, and the share by code, from -2
    size: int

    @classmethod
    def of(cls, classes: Sequence[Ints]) -> Symbols:
        shares, weight = [], 1
        for column in reversed(range(len(classes))):
            if size := int(classes[column].max()):
                shares.append((column, np.roll(classes[column], 2) * weight))
                weight *= size + 1
        return cls(shares, weight)

    def paired(self, other: Symbols) -> Symbols:
        own = [(column, shares * other.size) for column, shares in self.shares]
        return Symbols(own + other.shares, self.size * other.size)


class _Rule(NamedTuple):
    symbols: Symbols
    table: Ints  # by a slot's value and a symbol


class Compiler:
    """Compiles memories for one log's labels, and each pattern only once."""

    def __init__(self, form: RowFormat) -> None:
        self.form = form
        self.matches, self.automaton = cache(self._matches), cache(self._automaton)
        self.shift = cache(self._shift)
        self.columns = cache(lambda name: tuple(columns_of(name, form.alphabet)))
        self.of_columns = cache(self._of_columns)

    def labels(self, columns: tuple[int, ...]) -> Sequence[Label]:
        """Of some columns together."""
        _check(prod(map(self.form.size, columns)))
        each = [self.form.labels[column] for column in columns]
        return each[0] if len(each) == 1 else list(product(*each))

    def _of_columns(self, columns: tuple[int, ...]) -> Reading:
        labels = [None, *self.labels(columns)]
        return Reading(labels, list(map(text, labels)), is_ordered=False)

    def compile(self, terms: Sequence[MemoryTerm]) -> Compiled:
        return _Builder(self, terms).finished()

    def _matches(self, *patterns: Term) -> tuple[Symbols, Bools]:
        """By pattern and symbol."""
        classes, matches = classify(patterns, self.form.alphabet, flat=True)
        return Symbols.of(classes), matches

    def _shift(self, pattern: Term, if_empty: int, if_full: int) -> _Rule:
        """What a shift register does on a step that matches."""
        symbols, matches = self.matches(pattern)
        return _Rule(symbols, np.where(matches, [[if_empty], [if_full]], KEEP))

    def _automaton(self, term: MemoryTerm) -> _Rule:
        if isinstance(term, memories.LanguageState):
            classes, table = language_table(term.language, self.form.alphabet, flat=True)
            return _Rule(Symbols.of(classes), table)
        if isinstance(term, memories.Count):
            symbols, matches = self.matches(term.pattern)
            return _Rule(
                symbols, np.minimum(np.arange(term.most + 1)[:, None] + matches, term.most)
            )
        if isinstance(term, memories.Balance):
            (ups, up), (downs, down), n = (
                *map(self.matches, (term.up, term.down)),
                2 * term.most + 1,
            )
            values = (np.arange(n)[:, None] + term.most) % n + (1 * up.T - down).ravel()
            return _Rule(ups.paired(downs), (values.clip(0, n - 1) - term.most) % n)
        if isinstance(term, memories.Fading):
            return self._fading(term)
        assert isinstance(term, memories.Stages)
        patterns = tuple(dict.fromkeys(pattern for _, _, pattern in term.arcs))
        symbols, matches = self.matches(*patterns)
        n_states = 1 + max((max(arc[:2]) for arc in term.arcs), default=0)
        _check(n_states)
        table = np.repeat(np.arange(n_states)[:, None], matches.shape[1], axis=1)
        matching = dict(zip(patterns, matches, strict=True))
        for source, target, pattern in reversed(term.arcs):
            table[source, matching[pattern]] = target
        return _Rule(symbols, table)

    def _fading(self, term: memories.Fading) -> _Rule:
        """It moves by one value at least, or rounding would keep it from ever fading away."""
        symbols, matches = self.matches(term.pattern)
        aims, below = 1 * matches, _below_zero(term)
        if term.against:
            others, down = self.matches(term.against)
            symbols, aims = symbols.paired(others), (aims.T - down).ravel()
        n = below + term.grid + 1
        values = (np.arange(n)[:, None] + below) % n - below
        gaps = aims * term.grid - values
        moves = np.maximum((np.abs(gaps) * (100 - term.percent) + 50) // 100, 1) * np.sign(gaps)
        return _Rule(symbols, (values + moves) % n)


def _below_zero(term: MemoryTerm) -> int:
    """How many of a memory's values are negative."""
    if isinstance(term, memories.Fading):
        return term.grid if term.against else 0
    return term.most if isinstance(term, memories.Balance) else 0


@lru_cache(maxsize=8)
def compiler_of(form: RowFormat) -> Compiler:
    return Compiler(form)


class _Register(NamedTuple):
    first: int
    width: int  # of one copy
    read: int  # the slot that is read, in the first copy
    offset: int  # which is added to its value, so that a balance can start at 0
    reading: Reading
    key: int = NO_KEY
    copies: int = 0


class _Builder:
    def __init__(self, compiler: Compiler, terms: Sequence[MemoryTerm]) -> None:
        self._compiler, self._form = compiler, compiler.form
        self._slots: list[Slot] = []
        self._updates: list[Sequence[int]] = []
        self._keys: dict[tuple[int, ...], int] = {}
        self._tests: list[tuple[int, int]] = []
        self._parts: dict[str, list[Ints]] = {"classes": [], "tables": [], "copies": []}
        self._sizes, self._placed = dict.fromkeys(self._parts, 0), dict[int, tuple[int, ...]]()
        self._latest = np.full(self._form.width, -1)
        # The lags of one column share their slots, and an index reads the latest of them.
        depths: dict[tuple[int, ...], int] = {}
        for term in terms:
            if isinstance(term, memories.Lag):
                columns = compiler.columns(term.column)
                depths[columns] = max(depths.get(columns, 0), term.k)
            for column in self._indexed_by(term):
                depths.setdefault((column,), 0)
        self._lags = {columns: self._lag_line(columns, k) for columns, k in depths.items()}
        self._registers = [self._shared(term) or self._register(term, term) for term in terms]

    def finished(self) -> Compiled:
        keys = np.zeros((len(self._keys), self._form.width))
        for columns, key in self._keys.items():
            sizes = [self._form.size(column) for column in columns]
            keys[key, columns] = [prod(sizes[i + 1 :]) for i in range(len(columns))]
        reads = [
            (r.read, r.width, r.key, r.copies, r.offset, len(r.reading.labels))
            for r in self._registers
        ]
        parts = (np.concatenate([np.empty(0), *part]) for part in self._parts.values())
        tests = np.reshape(self._tests, (-1, 2))
        arrays = np.reshape(self._updates, (-1, 10)), np.reshape(reads, (-1, 6)), keys, tests
        rest = self._latest, self._digits()
        program = Program(*(np.array(x, np.int32, order="C") for x in (*arrays, *parts, *rest)))
        columns_read = {column for columns in self._keys for column in columns}
        columns_read |= {column for column, _ in self._tests}
        return Compiled(program, self._slots, [r.reading for r in self._registers], columns_read)

    def _digits(self) -> Ints:
        digits, weight = [], 1
        for _, least, stop in self._slots:
            digits.append((least, weight))
            if (weight := weight * (stop - least)) >= MAX_LISTED:
                return np.zeros((0, 2), int)
        return np.reshape(digits, (-1, 2))

    def _indexed_by(self, term: MemoryTerm) -> list[int]:
        while isinstance(term, memories.Since):
            term = term.memory
        columns = self._compiler.columns(term.read) if isinstance(term, memories.Per) else ()
        return [column for column in columns if column not in self._form.actions]

    def _lag_line(self, columns: tuple[int, ...], k: int) -> int:
        first, stop = len(self._slots), len(self._compiler.labels(columns)) + 1
        # No state is without an observation, so one that the log never held counts as the first.
        least = int(columns[0] in self._form.observations)
        pushes = self._compiler.shift(ANY, PUSH, PUSH)
        self._add([Slot((columns, i), 0 if i else least, stop) for i in range(k + 1)])
        self._update(SHIFT, first, k + 1, NO_KEY, self._key(columns), pushes, least)
        if len(columns) == 1 and columns[0] not in self._form.actions:
            self._latest[columns] = first
        return first

    def _shared(self, term: MemoryTerm) -> _Register | None:
        if not isinstance(term, memories.Lag):
            return None
        columns = self._compiler.columns(term.column)
        first = self._lags[columns]
        return _Register(first, 1, first + term.k, 0, self._compiler.of_columns(columns))

    def _register(
        self, term: MemoryTerm, name: Hashable, index: ColumnName | None = None
    ) -> _Register:
        """Give a memory its slots and updates, with a copy for each label of any `index`."""
        indexed = () if index is None else self._compiler.columns(index)
        key = self._key(indexed) if indexed else NO_KEY
        if isinstance(term, memories.Since):
            inner = self._register(term.memory, name, index)
            width = inner.width if indexed else len(self._slots) - inner.first
            clears = self._compiler.shift(term.reset, CLEAR, CLEAR)
            self._update(SHIFT, inner.first, width, key, NO_KEY, clears)
            return inner
        if isinstance(term, memories.Per):
            if indexed:
                raise PatternError(f"{term} is inside another per(...). Use one index.")
            inner = self._register(term.memory, name, term.column)
            written, read = map(self._compiler.columns, (term.column, term.read))
            copy_of = {
                text(label): copy for copy, label in enumerate(self._compiler.labels(written))
            }
            copies = [copy_of.get(text(label), -1) for label in self._compiler.labels(read)]
            reading = inner.reading._replace(depends_on_action=read[0] in self._form.actions)
            where = self._put("copies", copies)
            return inner._replace(reading=reading, key=self._key(read), copies=where)

        first, width, offset = len(self._slots), 1, 0
        if isinstance(term, memories.Lag | memories.First | memories.Last):
            columns = self._compiler.columns(term.column)
            reading = self._compiler.of_columns(columns)
            if isinstance(term, memories.Lag):
                kind, width, pattern = SHIFT, term.k + 1, cast(Term, ANY)
            else:
                kind, pattern = LATCH, term.pattern
            when_full = KEEP if isinstance(term, memories.First) else PUSH
            rule = self._compiler.shift(pattern, PUSH, when_full)
            self._update(kind, first, width, key, self._key(columns), rule)
        else:
            rule = self._compiler.automaton(term)
            offset = _below_zero(term)
            is_ordered = isinstance(term, memories.Count | memories.Balance | memories.Fading)
            reading = _numbers(range(-offset, len(rule.table) - offset), is_ordered)
            self._update(AUTOMATON, first, 1, key, NO_KEY, rule)
        n_slots = width * prod(map(self._form.size, indexed))
        _check(n_slots)
        self._add([Slot((name, i), 0, len(reading.labels)) for i in range(n_slots)])
        return _Register(first, width, first + width - 1, offset, reading)

    def _update(
        self, kind: int, first: int, width: int, key: int, pushed: int, rule: _Rule, least: int = 0
    ) -> None:
        if id(rule) not in self._placed:  # the compiler keeps each rule, for all that share it
            (shares, size), begin = rule.symbols, len(self._tests)
            self._tests += [(column, self._put("classes", each) + 2) for column, each in shares]
            table = self._put("tables", rule.table.ravel())
            self._placed[id(rule)] = begin, len(self._tests), table, size
        self._updates.append((kind, first, width, key, pushed, *self._placed[id(rule)], least))

    def _put(self, part: str, values: Sequence[int] | Ints) -> int:
        self._parts[part].append(np.asarray(values))
        self._sizes[part] += len(values)
        return self._sizes[part] - len(values)

    def _key(self, columns: tuple[int, ...]) -> int:
        return self._keys.setdefault(columns, len(self._keys))

    def _add(self, slots: list[Slot]) -> None:
        self._slots += slots
        _check(len(self._slots))


def _check(size: int) -> None:
    if size > MAX_SLOTS:
        raise LimitError(
            f"This memory needs {size:,} cells or values, and the limit is {MAX_SLOTS:,}. "
            "Remember fewer columns, or fewer steps."
        )


@lru_cache(maxsize=256)
def _numbers(values: range, is_ordered: bool) -> Reading:
    return Reading(values, list(map(text, values)), is_ordered)
