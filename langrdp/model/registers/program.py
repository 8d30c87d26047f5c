"""Memories compiled to a few array operations, and the kernel that runs them.

All the memories of a model keep their values in one vector of *slots*, which start at 0. A slot
that holds a label holds its code plus one. Counters, flags and automata are all transition
tables; lags and first and last values are all shift registers.
"""

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.kernels import kernel

AUTOMATON, SHIFT, LATCH = 0, 1, 2  # a latch is a shift register that waits for a value
KEEP, PUSH, CLEAR = 0, 1, 2  # what a shift register does
NO_KEY = -1


class Program(NamedTuple):
    """A *key* numbers the labels of some columns, and a *symbol* the classes of a row's codes."""

    updates: Ints  # kind, first slot, slots, key of the copy, key to push, tests, table, least
    reads: Ints  # first slot, slots of a copy, key of the copy, its `copies`, offset, values
    keys: Ints  # by key and column: its weight
    tests: Ints  # column, and where its `classes` begin
    classes: Ints  # by code: its share of the symbol
    tables: Ints  # by a slot's value and a symbol: its next value, or a shift register's move
    copies: Ints  # by the key that is read: the copy, or -1
    latest: Ints  # by column: the slot of its latest value, or -1
    digits: Ints  # by slot, its least value and its weight in a state's number; or none


@kernel
def run(program: Program, states: Ints, bounds: Ints, rows: Ints, row: Ints, move: bool) -> Ints:
    """Each memory's value before each row, and last the state's number, if there are `digits`.

    State `i` takes the steps from `bounds[i]`, and is changed in place. `row` gives each step's.
    """
    updates, reads, keys, tests, classes, tables, copies, latest, digits = program
    readings = np.ones((len(reads) + 1, len(row)), np.int32)
    written, current = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    for i in range(len(states)):
        for at in range(bounds[i], bounds[i + 1]):
            for key in range(len(keys)):
                written[key] = current[key] = 0
                for column in range(keys.shape[1]):
                    if keys[key, column]:
                        code = old = rows[row[at], column]
                        if latest[column] >= 0:
                            old = states[i, latest[column]] - 1
                        written[key] += keys[key, column] * code if code >= 0 else -(2**32)
                        current[key] += keys[key, column] * old if old >= 0 else -(2**32)
            for m in range(len(reads)):
                slot, key = reads[m, 0], reads[m, 2]
                copy = 0
                if key != NO_KEY:
                    copy = copies[reads[m, 3] + current[key]] if current[key] >= 0 else -1
                value = states[i, slot + copy * reads[m, 1]] if copy >= 0 else 0
                readings[m, at] = (value + reads[m, 4]) % reads[m, 5] if reads[m, 4] else value
            for slot in range(len(digits)):
                readings[-1, at] += max(states[i, slot] - digits[slot, 0], 0) * digits[slot, 1]
            for u in range(len(updates) * move):
                kind, first, width = updates[u, 0], updates[u, 1], updates[u, 2]
                if updates[u, 3] != NO_KEY:
                    if written[updates[u, 3]] < 0:
                        continue
                    first += written[updates[u, 3]] * width
                symbol = updates[u, 7]
                for t in range(updates[u, 5], updates[u, 6]):
                    symbol += classes[tests[t, 1] + rows[row[at], tests[t, 0]]]
                if kind == AUTOMATON:
                    states[i, first] = tables[symbol + states[i, first] * updates[u, 8]]
                    continue
                what = tables[symbol + (states[i, first] > 0) * updates[u, 8]]
                if what == CLEAR:
                    for slot in range(first, first + width):
                        states[i, slot] = 0
                elif what == PUSH and (kind == SHIFT or written[updates[u, 4]] >= 0):
                    for slot in range(first + width - 1, first, -1):
                        states[i, slot] = states[i, slot - 1]
                    states[i, first] = max(written[updates[u, 4]] + 1, updates[u, 9])
    return readings
