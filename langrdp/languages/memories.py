"""Memories as text, and the tables by which a model runs them on a log's codes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NoReturn, TypeAlias

import numpy as np

from langrdp.core.errors import ArgumentError, warn
from langrdp.core.files import PathLike
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages.single import Language, evaluated
from langrdp.languages.steps.columns import any_of, column_names, columns_of, step_pattern
from langrdp.languages.steps.grid import Classified, check_cells, classify, coarsest
from langrdp.languages.steps.matching import Steps
from langrdp.languages.steps.spelling import check_labels
from langrdp.languages.users_dfa import over_bins, term_of
from langrdp.patterns.memories import LanguageState, MemoryTerm, call_of, memory_of
from langrdp.patterns.printing import domain_text
from langrdp.patterns.source import error_at
from langrdp.patterns.substitution import instances
from langrdp.patterns.terms import Call, Catalog, Column, Domain, Step, Term
from langrdp.patterns.values import as_family

if TYPE_CHECKING:
    from automata.fa.dfa import DFA

__all__ = [
    "MemoryLike",
    "any_of",
    "check_memory",
    "classify",
    "column_names",
    "columns_of",
    "language_table",
    "memory_text",
    "parse_memory",
    "step_pattern",
]

MemoryLike: TypeAlias = "str | Language | DFA"

LINE_WIDTH = 80


def parse_memory(memory: MemoryLike, definitions: PathLike = "") -> tuple[MemoryTerm, ...]:
    """The factors of a memory, in the order written. `{}` has none."""
    if isinstance(memory, Language):
        return (LanguageState(memory.term),)
    if not isinstance(memory, str):
        return (LanguageState(_term_of(memory)),)
    value, place = evaluated(memory, definitions)
    members = as_family(value, place)
    if members.has_questions:
        raise error_at(place, "A question is no memory. Give questions as a family.")

    def refuse(domain: Domain | Column | Catalog) -> NoReturn:
        raise error_at(
            place,
            f"This ranges over {domain_text(domain)}, so it is a kind of memory and not one "
            "memory. List the ones you mean, or give it as a family for the learner to search.",
        )

    return tuple(memory_of(each) for item in members.items for each in instances(item, refuse))


def memory_text(factors: Sequence[MemoryTerm]) -> str:
    """DSL text that `parse_memory` takes back with no definitions."""
    texts = list(map(str, factors))
    if len(texts) == 1:
        return texts[0]
    line = f"{{{', '.join(texts)}}}"
    if len(line) <= LINE_WIDTH and "\n" not in line:
        return line
    return "{\n" + "".join(f"    {text}".replace("\n", "\n    ") + ",\n" for text in texts) + "}"


def check_memory(factors: Iterable[MemoryTerm], alphabet: Alphabet) -> None:
    """Refuse a column or a label that the log lacks."""
    for factor in factors:
        check_written(call_of(factor), alphabet)


def check_written(written: Call | Term, alphabet: Alphabet) -> None:
    for argument in written.leaves() if isinstance(written, Call) else [written]:
        if isinstance(argument, Term):
            check_labels([argument], Steps.logged(alphabet))
        elif isinstance(argument, str | Column):
            columns_of(argument, alphabet)


def language_table(language: Term, alphabet: Alphabet, *, flat: bool = False) -> Classified:
    """The DFA's next state, by state and classes. State 0 is before the first observation.

    A reward that is missing or new can leave it open which way a step goes. The DFA then stays put.
    """
    dfa = Language(over_bins(language, alphabet)).recognizer
    starts = [Step(observation=test.observation) for test in dfa.tests]
    classes, matches = classify([*dfa.patterns, *starts], alphabet, flat=True)
    check_cells((1 + len(dfa.next)) * matches.shape[1])
    table = np.empty((1 + len(dfa.next), matches.shape[1]), np.int32)
    rows, which = np.unique(matches.T, axis=0, return_inverse=True)
    for number, row in enumerate(rows.tolist()):
        matched, passed = row[: len(dfa.patterns)], tuple(row[len(dfa.patterns) :])
        c = dfa.class_of.get(sum(bit << slot for slot, bit in enumerate(matched)))
        following = np.arange(len(dfa.next)) if c is None else dfa.next[:, c]
        table[:, which.reshape(-1) == number] = 1 + np.c_[[dfa.initial.get(passed, 0), *following]]
    return coarsest(classes, table, flat)


def _term_of(dfa: object) -> Term:
    from automata.fa.dfa import DFA

    if not isinstance(dfa, DFA):
        raise ArgumentError(
            f"{dfa!r} is no memory. Give DSL text such as 'lag(observation, 1)', a language, "
            "or an automata-lib DFA."
        )
    if len(dfa.states) > 1 and len(dfa.final_states) in (0, len(dfa.states)):
        warn(
            "A DFA is remembered as its language, and this one's states all give one verdict, so "
            "they may count as one. Make only some of them final, or write it with stages(...)."
        )
    return term_of(dfa)
