"""Families of languages and questions, before and after they meet a log."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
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
from langrdp.languages.single import Language, alphabet_of, evaluated
from langrdp.languages.steps.matching import Steps
from langrdp.languages.users_dfa import over_bins, term_of
from langrdp.patterns.printing import family_text
from langrdp.patterns.source import error_at
from langrdp.patterns.substitution import assigned
from langrdp.patterns.terms import Domain, Literal, Members, Span, Template, Term
from langrdp.patterns.values import as_family

if TYPE_CHECKING:
    from automata.fa.dfa import DFA

FamilyLike: TypeAlias = "str | Family | Language | DFA | Sequence[FamilyLike]"


@dataclass(frozen=True, eq=False, repr=False)
class Family:
    """Languages and questions, not yet tied to any log. Make one with `langrdp.family`."""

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
        return _size(self._members, alphabet_of(alphabet))

    def bind(self, alphabet: Alphabet | Log) -> BoundFamily:
        labels = alphabet_of(alphabet)
        return _bound(self, labels, Steps.logged(labels))

    def languages(self, alphabet: Alphabet | Log) -> Iterator[Language]:
        """Each plain language as written, one at a time: as many as `size` counts."""
        labels = alphabet_of(alphabet)
        steps = Steps.logged(labels)
        steps.check_labels(_bodies(self._members, set()))
        for template in _templates(self._members, labels):
            yield from (Language(term, template.place, labels) for term in _terms(template, steps))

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
            *([g.n_languages, g.initial, g.accepting, g.arcs, g.masks] for g in self.groups),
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
    """The family that DSL text means, or that holds a language, a DFA, or each item of a list.

    `definitions` is more DSL text, or the `Path` of a file of it, whose names the text may use.
    """
    if isinstance(expression, Family):
        return expression
    members = _members(expression, definitions)
    if not members.templates:
        raise ArgumentError(f"The family {expression!r} has no members. Try 'X(3, 1)'.")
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


def _size(members: Members, alphabet: Alphabet) -> int:
    labels = alphabet.actions, alphabet.observations, alphabet.rewards
    sizes = dict(zip(Domain, map(len, labels), strict=True))
    return sum(
        prod(
            sizes[variable.domain]
            if isinstance(variable.domain, Domain)
            else _size(variable.domain, alphabet)
            for variable in template.variables
        )
        for template in members.templates
        if not template.outcomes
    )


def _templates(members: Members, alphabet: Alphabet) -> list[Template]:
    return [replace(each, body=over_bins(each.body, alphabet)) for each in members.templates]


def _terms(template: Template, steps: Steps) -> Iterator[Term]:
    def values(domain: Domain | Members) -> Iterable[Literal | Span | Term]:
        if isinstance(domain, Domain):
            return steps.values(domain)
        return (term for member in domain.templates for term in _terms(member, steps))

    if not template.outcomes:
        for chosen in product(*(values(variable.domain) for variable in template.variables)):
            yield assigned(template.body, dict(zip(template.variables, chosen, strict=True)))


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
    steps.check_labels(_bodies(family._members, set()))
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
