"""`learn_dfa`: a DFA from words that it must accept, and words that it must reject."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from langrdp.core.errors import ArgumentError, LimitError
from langrdp.core.numbering import Numbering
from langrdp.learning.automata.constants import MAX_STATES, MERGING
from langrdp.learning.options import checked_effort
from langrdp.learning.search.merging import Merged, MergeScore, PrefixTree

if TYPE_CHECKING:
    from automata.fa.dfa import DFA

Word: TypeAlias = tuple[Hashable, ...]

PASSES = 200  # at an effort of 1, or as many as the work allows
TREE_CELLS = 2**26  # symbols in all the words × different symbols
START, REJECT, ACCEPT, FIRST_SYMBOL = range(4)  # events. Both verdicts answer input 0.


def learn_dfa(
    accepted: Iterable[Sequence[Hashable]],
    rejected: Iterable[Sequence[Hashable]],
    *,
    effort: float = 1.0,
) -> DFA:
    """A small DFA that agrees with every word given, by evidence-driven state merging.

    Args:
        accepted: Words, each a string of one-character symbols or a sequence of symbols.
        rejected: The same.
        effort: A factor on the work of the search.

    Returns:
        A complete, minimal automata-lib DFA. It rejects where the words say nothing.
    """
    effort = checked_effort(effort)
    yes = _words("accepted", accepted)
    no = _words("rejected", rejected)
    if both := yes & no:
        raise ArgumentError(
            f"The word {list(min(both, key=repr))} is both accepted and rejected. "
            "Take it out of one list."
        )
    if not yes | no:
        raise ArgumentError(
            "There are no words to learn from. Give some accepted or rejected ones."
        )
    symbols = sorted({*chain(*yes, *no)}, key=repr)
    if (sum(map(len, yes | no)) + 3 * len(yes | no)) * (len(symbols) + 1) > TREE_CELLS:
        raise LimitError(
            f"The words' total length times their number of symbols is past the limit of "
            f"{TREE_CELLS:,}. Give fewer or shorter words."
        )
    code = {symbol: FIRST_SYMBOL + i for i, symbol in enumerate(symbols)}
    rows = sorted([START, *map(code.__getitem__, w), REJECT + (w in yes), START] for w in yes | no)
    events, bounds = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    inputs = np.maximum(np.arange(FIRST_SYMBOL + len(symbols)) - ACCEPT, 0)
    tree = PrefixTree.of(events, bounds, inputs, np.zeros(len(rows), int))
    agreement = np.zeros(len(inputs))
    agreement[[REJECT, ACCEPT]] = np.log((len(rows) + 2) / np.array([len(no) + 1, len(yes) + 1]))
    score = MergeScore(agreement, np.arange(len(inputs)), np.zeros(len(tree.position), int))
    if (found := tree.merged(score, MAX_STATES, MERGING * effort, round(PASSES * effort))) is None:
        raise LimitError(
            f"No DFA of up to {MAX_STATES:,} states was found that agrees with these words. Check "
            "their labels, or raise effort (--effort)."
        )
    return _dfa(found, symbols)


def _words(name: str, given: Any) -> set[Word]:
    try:
        words = None if isinstance(given, str | bytes) else {*map(tuple, given)}
    except TypeError:
        words = None
    if words is None or any("" in word for word in words):
        raise ArgumentError(
            f"{name}={given!r:.60} must be a list of words, such as ['ab', ''] or [['open', "
            "'close']], and no symbol may be empty."
        )
    return {tuple(s.item() if isinstance(s, np.generic) else s for s in word) for word in words}


def _dfa(found: Merged, symbols: Sequence[Any]) -> DFA:
    from automata.fa.dfa import DFA

    arrows = {(source, event): target for source, event, target in np.transpose(found[:3]).tolist()}
    numbers, transitions = Numbering(arrows[0, START]), {}
    for number, state in enumerate(numbers.found):
        targets = (arrows.get((state, FIRST_SYMBOL + i), 0) for i in range(len(symbols)))
        transitions[number] = {s: numbers[q] for s, q in zip(symbols, targets, strict=True)}
    return DFA(
        states={*transitions},
        input_symbols={*symbols},
        transitions=transitions,
        initial_state=0,
        final_states={numbers[state] for state in numbers.found if (state, ACCEPT) in arrows},
    ).minify()
