"""From a user's own automata-lib DFA to a term."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from langrdp.core.errors import PatternError
from langrdp.core.labels import text
from langrdp.core.numbering import Numbering
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages.steps.matching import Steps
from langrdp.patterns import terms
from langrdp.patterns.evaluation import evaluate
from langrdp.patterns.source import Source
from langrdp.patterns.terms import (
    EVERY,
    Choice,
    Comparison,
    Literal,
    Option,
    Span,
    Start,
    Term,
    joined,
    rewritten,
)

if TYPE_CHECKING:
    from automata.fa.dfa import DFA


def term_of(dfa: DFA) -> Term:
    """The DFA's language. If it has symbols for first observations, it reads one of them first."""
    patterns = {symbol: _pattern(symbol) for symbol in sorted(dfa.input_symbols, key=str)}
    steps = {symbol: p for symbol, p in patterns.items() if not isinstance(p, Start)}
    _check_exclusive(steps)
    by_state: dict[Any, list[Term]] = defaultdict(list)
    for symbol in patterns:
        if symbol not in steps:
            by_state[dfa.transitions[dfa.initial_state].get(symbol)].append(patterns[symbol])
    if len(by_state) < 2:
        return _automaton(dfa, next(iter(by_state), dfa.initial_state), steps)
    branches = [
        joined(terms.Concatenation, [joined(terms.Union, tests), _automaton(dfa, state, steps)])
        for state, tests in by_state.items()
    ]
    return joined(terms.Union, branches)


def over_bins(term: Term, alphabet: Alphabet) -> Term:
    """The term with whole bins in its automata, where `alphabet.word` spells one reward of each."""
    if alphabet.reward_bins is None:
        return term
    bins: dict[Option, Option] = {
        Comparison("=", Span(reward, reward)): Comparison("=", Span(*edges))
        for reward, edges in zip(alphabet.rewards, alphabet.reward_bins, strict=True)
    }

    def widened(part: Term) -> Term | None:
        if not isinstance(part, terms.Step):
            return None
        options = tuple(bins.get(option, option) for option in part.reward.options)
        return replace(part, reward=replace(part.reward, options=options))

    return rewritten(
        term, lambda part: rewritten(part, widened) if isinstance(part, terms.Automaton) else None
    )


def _pattern(symbol: object) -> Term:
    if isinstance(symbol, str) and re.match(r"\s*(\.|[\[(!].)", symbol):
        value, _ = evaluate(Source(symbol, "A symbol of the DFA"), Source("", ""))
        if isinstance(value, Start) or (
            isinstance(value, Term) and value.width == 1 and not value.has_start
        ):
            return value
    elif isinstance(symbol, str | int):  # a bare symbol, as `read_sequences` takes it
        return terms.Step(EVERY, Choice((Literal(text(symbol)),)), EVERY)
    raise PatternError(
        f"The DFA's symbol {symbol!r} is no step. Each symbol must be an observation, come from "
        "`alphabet.word`, "
        """or be a one-step pattern such as '["north" O/R]'."""
    )


def _check_exclusive(patterns: dict[str, Term]) -> None:
    steps, taken = Steps.conceivable(patterns.values()), 0
    for symbol, pattern in patterns.items():
        mask = steps.matching(pattern)
        if mask & taken:
            other = next(s for s, p in patterns.items() if steps.matching(p) & mask)
            raise PatternError(
                f"A step can match both of the DFA's symbols {other} and {symbol}, so its next "
                "state is unclear. Use symbols that exclude one another."
            )
        taken |= mask


def _automaton(dfa: DFA, initial: Any, patterns: dict[str, Term]) -> Term:
    if initial is None:
        return terms.NOTHING
    numbers = Numbering(initial)
    arcs: dict[tuple[int, int], list[Term]] = defaultdict(list)
    for source, state in enumerate(numbers.found):
        for symbol, target in ((s, dfa.transitions[state].get(s)) for s in patterns):
            if target is not None:
                arcs[source, numbers[target]].append(patterns[symbol])
    accepting = frozenset(numbers[state] for state in numbers if state in dfa.final_states)
    parts = tuple(joined(terms.Union, symbols) for symbols in arcs.values())
    return terms.Automaton(0, accepting, tuple(arcs), parts=parts)
