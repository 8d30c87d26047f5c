"""A chooser as a DFA."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

from langrdp.core.errors import LimitError
from langrdp.episodes.alphabet import Step
from langrdp.model.chooser.chooser import Chooser
from langrdp.solving.mdp import INITIAL

if TYPE_CHECKING:
    from automata.fa.dfa import DFA

MAX_TRANSITIONS = 500_000  # each is worked out by itself: some seconds


def chooser_dfa(chooser: Chooser) -> DFA:
    """It accepts the episodes whose every choice has a chance, whatever their feedback."""
    from automata.fa.dfa import DFA

    own, states = chooser.recoding.logged, range(1, chooser.n_states)
    if (size := chooser.n_states * len(own.symbols)) > MAX_TRANSITIONS:
        raise LimitError(
            f"This chooser's DFA would have {size:,} transitions, and the limit is "
            f"{MAX_TRANSITIONS:,}. Learn it with a smaller max_states."
        )
    rows: dict[int | str, dict[str, int | str]] = {
        state: dict.fromkeys(own.symbols, "sink") for state in [INITIAL, *states, "sink"]
    }
    for seen in own.observations:
        rows[INITIAL][own.start_symbol(seen)] = chooser.follow(INITIAL, None, seen)[0]
    for state in states:
        possible = (action for action, chance in chooser.choices(state).items() if chance)
        for step in product(possible, own.observations, own.rewards):
            rows[state][own.step_symbol(Step(*step))] = chooser.read(state, *step)[0]
    return DFA(
        states=set(rows),
        input_symbols=own.symbols,
        transitions=rows,
        initial_state=INITIAL,
        final_states=set(states),
    )
