"""One language: its text, its verdict on a trace, and its DFA."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isnan
from typing import TYPE_CHECKING

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.core.display import Drawable
from langrdp.core.errors import ArgumentError, warn
from langrdp.core.files import PathLike, read_text
from langrdp.core.labels import Label
from langrdp.episodes.alphabet import Alphabet, Step, Trace
from langrdp.episodes.log import Log
from langrdp.languages.dfa.recognizer import Recognizer
from langrdp.languages.steps.labels import Labels
from langrdp.languages.steps.matching import Steps, options_by_kind
from langrdp.languages.steps.spelling import check_labels
from langrdp.languages.users_dfa import term_of
from langrdp.patterns import terms
from langrdp.patterns.evaluation import evaluate
from langrdp.patterns.ltl import translate
from langrdp.patterns.printing import language_text
from langrdp.patterns.source import Place, Source, error_at
from langrdp.patterns.terms import Call, Domain, Members, Span, Term
from langrdp.patterns.values import Sized

if TYPE_CHECKING:
    from automata.fa.dfa import DFA

_NO_LABELS = Alphabet((None,), (None,), (0.0,), ((0, 0, 0),))


@dataclass(frozen=True, eq=False)
class CodedDFA:
    """A language's DFA over a log's codes.

    `doomed` and `safe` allow for every conceivable step, and not only for the logged ones.
    """

    start: Ints  # [first observation]
    next: Ints  # [state, step]
    accepting: Bools
    doomed: Bools  # it fails whatever follows
    safe: Bools  # nothing can spoil it


@dataclass(frozen=True, repr=False)
class Language(Drawable):
    """A set of traces. Make one with `langrdp.language`; `str` gives its DSL text."""

    term: Term
    place: Place | None = field(default=None, compare=False)
    _alphabet: Alphabet = field(default=_NO_LABELS, compare=False)  # of the log that it came from
    formula: str | None = field(default=None, compare=False)  # the LTLf that it came from
    is_strict: bool = field(default=True, compare=False)  # it refuses a label that a log lacks

    def __str__(self) -> str:
        return language_text(self.term)

    def __repr__(self) -> str:
        return f"langrdp.language({str(self)!r})"

    def __contains__(self, trace: Trace) -> bool:
        return self.holds(trace)

    def holds(self, trace: Trace, log: Alphabet | Log | None = None) -> bool:
        """Whether it holds of `[first observation, (action, observation, reward), ...]`.

        `log` gives names to the columns of labels that are tuples.
        """
        alphabet = self._alphabet if log is None else alphabet_of(log)
        dfa, seen = self.recognizer, self._steps_of(*_split(trace, alphabet), alphabet)
        state = dfa.starts(seen)[0]
        for kind in dfa.classify(seen).tolist():
            state = dfa.next[state, kind]
        return bool(dfa.accepting[state])

    def coded(self, alphabet: Alphabet | Log) -> CodedDFA:
        dfa, steps = self.recognizer, self._logged(alphabet)
        following = np.ascontiguousarray(dfa.next[:, dfa.classify(steps)])
        return CodedDFA(dfa.starts(steps), following, dfa.accepting, dfa.doomed, dfa.safe)

    def unmatched(self, alphabet: Alphabet | Log) -> list[str]:
        """The language's step patterns that match no logged step."""
        steps = self._logged(alphabet)
        patterns = dict.fromkeys(part for part in self.term.walk() if isinstance(part, terms.Step))
        return [language_text(pattern) for pattern in patterns if not steps.matching(pattern)]

    def to_dfa(self, alphabet: Alphabet | Log) -> DFA:
        """A complete automata-lib DFA that reads `alphabet.word(trace)`."""
        from automata.fa.dfa import DFA

        labels, dfa = alphabet_of(alphabet), self.recognizer
        symbols, steps = labels.symbols, self._logged(labels).completed()
        step_symbols = [
            labels.step_symbol(Step(labels.actions[a], labels.observations[o], labels.rewards[r]))
            for a, o, r in steps.triples
        ]
        start_symbols = list(map(labels.start_symbol, labels.observations))
        initial, sink = len(dfa.next), len(dfa.next) + 1
        stuck = dict.fromkeys(symbols, sink)
        rows = dfa.next[:, dfa.classify(steps)].tolist()
        transitions = [stuck | dict(zip(step_symbols, row, strict=True)) for row in rows]
        transitions += [stuck | dict(zip(start_symbols, dfa.starts(steps).tolist(), strict=True))]
        return DFA(
            states=set(range(sink + 1)),
            input_symbols=symbols,
            transitions=dict(enumerate([*transitions, stuck])),
            initial_state=initial,
            final_states=set(np.flatnonzero(dfa.accepting).tolist()),
        )

    @cached_property
    def recognizer(self) -> Recognizer:
        return Recognizer(self.term, self.place, Steps.conceivable([self.term]))

    def recognizer_within(self, alphabet: Alphabet) -> Recognizer:
        """One that knows only the logged kinds of step, and so may have fewer states."""
        return Recognizer(self.term, self.place, self._logged(alphabet))

    def _steps_of(self, first: Label, steps: Sequence[Step], alphabet: Alphabet) -> Steps:
        """The trace's steps, with its first observation as observation 0."""
        schema, options = alphabet.schema, options_by_kind([self.term])
        actions, observations = [s.action for s in steps], [first, *(s.observation for s in steps)]
        return Steps(
            Labels.given(Domain.A, actions, schema.actions, options[Domain.A]),
            Labels.given(Domain.O, observations, schema.observations, options[Domain.O]),
            tuple(Span(step.reward, step.reward) for step in steps),
            tuple((t, t + 1, t) for t in range(len(steps))),
        )

    def _logged(self, alphabet: Alphabet | Log) -> Steps:
        steps = Steps.logged(alphabet_of(alphabet))
        if self.is_strict:
            check_labels([self.term], steps)
        return steps


def language(text: str | Language | DFA, *, definitions: PathLike = "") -> Language:
    """Parse a pattern, which is a regular expression over steps.

    Args:
        text: DSL text, such as "eventually([A O/>0])", or an automata-lib DFA.
        definitions: More DSL text, or the `Path` of a file of it, whose names the text may use.

    Returns:
        The `Language` of the traces that match it.
    """
    if isinstance(text, Language):
        return text
    if not isinstance(text, str) and hasattr(text, "final_states"):
        return Language(term_of(text))
    value, place = evaluated(text, definitions)
    if isinstance(value, Members):
        message = "Expected a language, not a family. Join languages with |, without braces."
        raise error_at(place, message)
    if isinstance(value, Call):
        raise error_at(place, "Expected a language, not a memory, which has no verdict on a trace.")
    if any(map(_misreads_start, value.walk())):
        problem = "By itself, [start ...] holds only of a trace with no steps."
        warn(place.describe(f'{problem} For any trace that starts so, write ([start "x"] ...).'))
    return Language(value, place)


def ltl(formula: str, *, definitions: PathLike = "") -> Language:
    """Parse a formula of linear temporal logic over an episode's steps (LTLf).

    Args:
        formula: Text such as "G(req -> F ack)". An atom is a one-step pattern, or its name.
        definitions: DSL text, or the `Path` of a file of it, that defines those names.

    Returns:
        The `Language` of the traces that satisfy it.
    """
    if not isinstance(formula, str):
        raise ArgumentError(f"{formula!r} is no formula. Give text, such as 'G ![A O/<0]'.")
    source = _source(formula, "The formula")
    return Language(translate(source, _definitions(definitions)), Place(source, 0), formula=formula)


def _misreads_start(term: Term) -> bool:
    """Whether `!` or `&` takes a bare test of the start, as if that allowed any steps after it."""
    bare = [part.has_start and part.width == 0 for part in term.parts]
    is_mixed = isinstance(term, terms.Intersection) and not all(bare)
    return any(bare) and (is_mixed or isinstance(term, terms.Complement))


def evaluated(expression: object, definitions: PathLike) -> tuple[Sized, Place]:
    if not isinstance(expression, str):
        raise ArgumentError(f"{expression!r} is no pattern. Give DSL text, such as '... [A O/>0]'.")
    return evaluate(_source(expression, "The pattern"), _definitions(definitions))


def _definitions(definitions: PathLike) -> Source:
    name = "The definitions"
    if isinstance(definitions, os.PathLike):
        name, definitions = os.fspath(definitions), read_text(definitions)
    if not isinstance(definitions, str):
        raise ArgumentError(f"definitions={definitions!r} must be DSL text, or a Path.")
    return _source(definitions, name)


def alphabet_of(log: Alphabet | Log) -> Alphabet:
    alphabet = getattr(log, "alphabet", log)
    if not isinstance(alphabet, Alphabet):
        raise ArgumentError(f"{log!r} has no alphabet. Give episodes, or `rdp.alphabet`.")
    return alphabet


def _source(text: str, name: str) -> Source:
    return Source(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), name)


def _split(trace: Trace, alphabet: Alphabet) -> tuple[Label, list[Step]]:
    """The first observation and the steps, with labels as given, which may name their parts."""
    items = list(trace)
    _, steps = alphabet.split(items)
    # With no log to say so, a first observation such as (14, 3, 0) looks like a step.
    triples = [isinstance(seen, tuple) and len(seen) == 3 for _, seen, _ in steps]
    is_mistaken = len(steps) > 1 and not triples[0] and all(triples[1:])
    first = items.pop(0) if len(steps) < len(items) or is_mistaken else None
    if any(isnan(reward) for _, _, reward in items):
        raise ArgumentError("A reward of this trace is NaN. Give each step a number.")
    return first, [Step(action, seen, float(reward)) for action, seen, reward in items]
