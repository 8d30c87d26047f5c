"""Families of languages and questions, before and after they meet a log."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from math import prod
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from langrdp.core.errors import ArgumentError
from langrdp.core.files import PathLike
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.log import Log
from langrdp.languages.binding.binder import Binder, Block
from langrdp.languages.binding.groups import Group, grouped
from langrdp.languages.binding.limits import MAX_ALL_STATES, check_limit
from langrdp.languages.binding.questions import QuestionBinder, Questions
from langrdp.languages.memories import check_written
from langrdp.languages.single import Language, alphabet_of, evaluated
from langrdp.languages.steps.matching import Steps
from langrdp.languages.steps.spelling import check_labels
from langrdp.languages.users_dfa import over_bins, term_of
from langrdp.patterns.memories import MemoryTerm, memory_of
from langrdp.patterns.printing import family_text
from langrdp.patterns.source import error_at
from langrdp.patterns.substitution import instances
from langrdp.patterns.terms import (
    Catalog,
    Column,
    Domain,
    Kind,
    Literal,
    Members,
    Span,
    Template,
    Term,
)
from langrdp.patterns.values import as_family

if TYPE_CHECKING:
    from automata.fa.dfa import DFA

FamilyLike: TypeAlias = "str | Family | Language | DFA | Sequence[FamilyLike]"

MOST_COMBINATIONS = 400  # of columns and events, in one kind of memory


@dataclass(frozen=True, eq=False, repr=False)
class Family:
    """Languages, questions and memories, not yet tied to a log. Make one with `langrdp.family`."""

    _members: Members

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"langrdp.family({self._text!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Family) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __or__(self, other: FamilyLike) -> Family:
        return family([self, other])

    def __ror__(self, other: FamilyLike) -> Family:
        return family([other, self])

    def size(self, alphabet: Alphabet | Log) -> int:
        """How many plain languages the family has as written, for this log's labels."""
        return _size(self._members, Steps.logged(alphabet_of(alphabet)))

    def bind(self, alphabet: Alphabet | Log) -> BoundFamily:
        labels = alphabet_of(alphabet)
        return _bound(self, labels, Steps.logged(labels))

    def languages(self, alphabet: Alphabet | Log) -> Iterator[Language]:
        """Each plain language as written, one at a time: as many as `size` counts."""
        labels = alphabet_of(alphabet)
        steps = Steps.logged(labels)
        check_labels(_bodies(self._members, set()), steps)
        for template in _templates(self._members, labels):
            for term in () if template.outcomes else instances(template, steps.values):
                yield Language(term, template.place, labels)

    @property
    def has_memories(self) -> bool:
        return bool(self._members.kinds)

    def memories(
        self, alphabet: Alphabet | Log, events: Sequence[Term], names: Sequence[str] | None = None
    ) -> Iterator[MemoryTerm]:
        """Each distinct memory of its kinds, one at a time.

        `Events` are the patterns given, and `Columns` those of the `names`, or all.
        A kind that combines columns or events takes only the first few of each.
        """
        labels = alphabet_of(alphabet)
        steps, seen = Steps.logged(labels), set[MemoryTerm]()

        def values(
            kind: Kind, domain: Domain | Column | Catalog
        ) -> Iterable[Literal | Span | Term]:
            if not isinstance(domain, Catalog):
                return steps.values(domain)
            columns = list(map(Literal, steps.observations.names if names is None else names))
            c, e = (
                sum(x.domain is each for x in kind.variables)
                for each in (Catalog.COLUMNS, Catalog.EVENTS)
            )
            if c + e > 1:
                columns = columns[: int(MOST_COMBINATIONS ** (1 / (c + e)))]
            if domain is Catalog.COLUMNS:
                return columns
            return events[: int((MOST_COMBINATIONS / max(len(columns), 1) ** c) ** (1 / max(e, 1)))]

        for kind in self._members.kinds:
            check_written(kind.body, labels)
            check_labels((body for inner in kind.families for body in _bodies(inner, set())), steps)
        for kind in self._members.kinds:
            for memory in map(memory_of, instances(kind, partial(values, kind))):
                if memory not in seen:
                    seen.add(memory)
                    yield memory

    def refuse_memories(self, user: str) -> None:
        """`user`, such as "A distance", works on plain languages alone."""
        if self.has_memories:
            raise ArgumentError(
                f"{user} needs a family of plain languages, and {self} holds memories. "
                "Those go to `learn`."
            )

    @cached_property
    def _text(self) -> str:
        return family_text(self._members)


@dataclass(frozen=True, eq=False, repr=False)
class BoundFamily:
    """A family's tables for one log. Languages that agree on every logged step are built once."""

    size: int  # as written
    groups: tuple[Group, ...]
    questions: tuple[Questions, ...]
    _blocks: tuple[Block, ...]  # one for each group
    _binder: Binder
    _alphabet: Alphabet

    @property
    def n_languages(self) -> int:
        return sum(group.n_languages for group in self.groups)

    def language(self, index: int) -> Language:
        """Indices run through the groups in order."""
        rest = range(self.n_languages)[index]
        for block in self._blocks:
            if rest < len(block.rows):
                break
            rest -= len(block.rows)
        term = self._binder.term(block.shape, block.rows[rest])
        return Language(term, block.place, self._alphabet)

    @cached_property
    def key(self) -> str:
        """Equal, in any process, for bindings whose tables are equal."""
        tables = [
            *([g.n_languages, g.accepting, g.arcs, g.masks] for g in self.groups),
            *(
                [q.eventually, q.n_questions, q.n_outcomes, q.keys, q.outcomes]
                for q in self.questions
            ),
        ]
        digest = hashlib.sha256()
        for array in (np.ascontiguousarray(table) for fields in tables for table in fields):
            digest.update(f"{array.dtype}{array.shape}".encode())
            digest.update(array.reshape(-1).data)
        return digest.hexdigest()[:24]


def family(expression: FamilyLike, *, definitions: PathLike = "") -> Family:
    """Make a family of languages, questions and kinds of memory, for a learner to try.

    Args:
        expression: DSL text such as "X(3, 1)", a `Language`, an automata-lib DFA, or a list.
        definitions: More DSL text, or the `Path` of a file of it, whose names the text may use.

    Returns:
        A `Family`, which takes its labels from each log that it is used on.
    """
    if isinstance(expression, Family):
        return expression
    members = _members(expression, definitions)
    if not members.items:
        raise ArgumentError(f"The family {expression!r} has no members. Try 'X(3, 1)'.")
    for template in filter(_uses_catalog, members.templates):
        raise error_at(
            template.place,
            "Columns and Events are for kinds of memory, as in { flag(p) for p in Events }. "
            'Languages range over A, O, R or one column, as in for v in O("here").',
        )
    return Family(members)


def _members(expression: FamilyLike, definitions: PathLike) -> Members:
    match expression:
        case str():
            return as_family(*evaluated(expression, definitions))
        case Family():
            return expression._members
        case Language():
            return as_family(expression.term, expression.place)
        case list() | tuple():
            return Members.union(_members(item, definitions) for item in expression)
    from automata.fa.dfa import DFA

    if isinstance(expression, DFA):
        return as_family(term_of(expression), None)
    raise ArgumentError(
        f"{expression!r} is no family. Give DSL text such as 'X(3, 1)', a language, "
        "an automata-lib DFA, or a list of those."
    )


def _size(members: Members, steps: Steps) -> int:
    return sum(
        prod(
            _size(v.domain, steps) if isinstance(v.domain, Members) else len(steps.values(v.domain))
            for v in template.variables
        )
        for template in members.templates
        if not template.outcomes
    )


def _uses_catalog(template: Template) -> bool:
    inner = (member for family in template.families for member in family.templates)
    own = any(isinstance(variable.domain, Catalog) for variable in template.variables)
    return own or any(map(_uses_catalog, inner))


def _templates(members: Members, alphabet: Alphabet) -> list[Template]:
    return [replace(each, body=over_bins(each.body, alphabet)) for each in members.templates]


def _bodies(members: Members, seen: set[int]) -> Iterator[Term]:
    """Every language written in the family, those of its holes and outcomes too."""
    if id(members) not in seen:
        seen.add(id(members))
        for template in members.templates:
            yield template.body
            for inner in template.families:
                yield from _bodies(inner, seen)


@lru_cache(maxsize=16)
def _bound(family: Family, alphabet: Alphabet, steps: Steps) -> BoundFamily:
    """`steps` is in the cache's key since it tells the label True from 1, as `alphabet` cannot."""
    templates = _templates(family._members, alphabet)
    _refuse_starts(templates)
    check_labels(_bodies(family._members, set()), steps)
    binder = Binder(steps)
    groups, blocks = list[Group](), list[Block]()
    plain = binder.blocks([template for template in templates if not template.outcomes])
    for block in sorted(plain, key=lambda block: block.shape.size):
        spent = sum(group.masks.nbytes for group in groups)
        if built := grouped(block, binder.masks, len(steps), spent):
            groups.append(built[0])
            blocks.append(built[1])
            states = sum(len(group.accepting) for group in groups)
            check_limit(states, MAX_ALL_STATES, "DFA states in all", block.place)
    asker = QuestionBinder(binder)
    questions = tuple(q for t in templates if t.outcomes for q in asker.questions(t))
    size = family.size(alphabet)
    return BoundFamily(size, tuple(groups), questions, tuple(blocks), binder, alphabet)


def _refuse_starts(templates: Sequence[Template]) -> None:
    for template in templates:
        if template.body.has_start:
            raise error_at(
                template.place,
                "A family is matched against suffixes, which have no first observation. "
                "Remove [start ...], which is for properties.",
            )
