"""The tables by which a kernel runs many languages of one shape at once, a bit for each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from langrdp.core.arrays import Bools, Ints, Words
from langrdp.languages.binding.binder import Block
from langrdp.languages.binding.limits import MAX_BYTES, MAX_CLASSES, check_limit
from langrdp.languages.dfa.compiler import compiled
from langrdp.languages.steps.matching import Mask, classes, unpacked


@dataclass(frozen=True, eq=False)
class Group:
    """Languages whose DFAs have the same states, and differ in which steps take which arc.

    Bit `b` of `masks[step, arc, w]` says that language `64 * w + b` takes the arc on the step.
    State 0 is initial.
    """

    n_languages: int
    accepting: Bools  # [state]
    arcs: Ints  # int32 [arc, (source, target)], without the dead state
    masks: Words  # [step, arc, word]


def grouped(
    block: Block, masks: Sequence[Mask], n_steps: int, spent: int
) -> tuple[Group, Block] | None:
    """The block's languages that some logged steps satisfy, if any do, and their tables.

    `spent` is how many bytes the family's other groups take.
    """
    group = _tables(block, masks, n_steps, spent)
    if group is None or not (possible := _satisfiable(group)).any():
        return None
    if possible.all():
        return group, block
    del group
    return grouped(replace(block, rows=block.rows[possible]), masks, n_steps, spent)


def _tables(block: Block, masks: Sequence[Mask], n_steps: int, spent: int) -> Group | None:
    n_languages, n_slots = block.rows.shape
    n_words = -(-n_languages // 64)
    n_bytes = n_steps * n_words * 8
    check_limit(spent + n_bytes * (n_slots + 2), MAX_BYTES, "bytes of tables", block.place)

    # Each of these integers is a matrix of bits, with a row for a step and a column for a language.
    slots = [_matrix(column, masks, n_steps, n_words) for column in block.rows.T]
    row = ((1 << n_languages) - 1).to_bytes(n_words * 8, "little")
    everything = int.from_bytes(row * n_steps, "little")

    signatures = []
    for signature, _ in classes(slots, everything):
        signatures.append(signature)
        check_limit(len(signatures), max(n_steps, MAX_CLASSES), "classes of step", block.place)
    dfa = compiled(block.shape, tuple(signatures), block.place)
    if dfa.dead[0]:
        return None
    live = [state for state, dead in enumerate(dfa.dead) if not dead]
    numbers = {state: number for number, state in enumerate(live)}
    pairs = sorted({(q, target) for q in live for target in dfa.next[q] if target in numbers})
    check_limit(spent + n_bytes * len(pairs), MAX_BYTES, "bytes of tables", block.place)

    arc_of = {pair: arc for arc, pair in enumerate(pairs)}
    table = np.zeros((n_steps, len(pairs), n_words), np.uint64)
    for c, (_, members) in enumerate(classes(slots, everything)):
        bits = np.frombuffer(members.to_bytes(n_bytes, "little"), "<u8").reshape(n_steps, n_words)
        for state in live:
            if (arc := arc_of.get((state, dfa.next[state][c]))) is not None:
                table[:, arc] |= bits
    arcs = np.array([[numbers[state] for state in pair] for pair in pairs], np.int32)
    return Group(n_languages, np.array(dfa.accepting)[live], arcs.reshape(-1, 2), table)


def _matrix(patterns: Ints, masks: Sequence[Mask], n_steps: int, n_words: int) -> int:
    """The bits that say which steps each language's pattern matches, transposed while packed."""
    distinct, which = np.unique(patterns, return_inverse=True)
    width = -(-n_steps // 8)
    packed = b"".join(masks[pattern].to_bytes(width, "little") for pattern in distinct.tolist())
    by_octet = np.frombuffer(packed, np.uint8).reshape(-1, width).T.take(which, axis=1)
    matrix = np.zeros((width, 8, n_words * 8), np.uint8)
    for bit in range(8):
        bits = np.packbits(by_octet & np.uint8(1 << bit), axis=1, bitorder="little")
        matrix[:, bit, : bits.shape[1]] = bits
    return int.from_bytes(matrix.tobytes(), "little")


def _satisfiable(group: Group) -> Bools:
    """Whether each language holds of some sequence of logged steps."""
    arriving = defaultdict(list)
    takers = np.bitwise_or.reduce(group.masks, axis=0).astype("<u8")
    for (source, target), words in zip(group.arcs.tolist(), takers, strict=True):
        arriving[target].append((source, int.from_bytes(words.tobytes(), "little")))
    can_accept = [(1 << group.n_languages) - 1 if accepts else 0 for accepts in group.accepting]
    pending = np.flatnonzero(group.accepting).tolist()
    while pending:
        target = pending.pop()
        for source, languages in arriving[target]:
            if more := languages & can_accept[target] & ~can_accept[source]:
                can_accept[source] |= more
                pending.append(source)
    return unpacked(can_accept[0], group.n_languages)
