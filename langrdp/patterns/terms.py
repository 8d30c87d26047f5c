"""What DSL text evaluates to: languages, memories and families that have not met an alphabet."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import NamedTuple, TypeAlias

from langrdp.patterns.source import Place


class Domain(Enum):
    """All of a log's labels of one kind."""

    A = "action"
    O = "observation"  # noqa: E741
    R = "reward"


class Catalog(Enum):
    """What kinds of memory range over. The learner says what is in each."""

    COLUMNS = "Columns"
    EVENTS = "Events"


@dataclass(frozen=True)
class Column:
    """One column of the action or of the observation, and so all of a log's labels in it."""

    kind: Domain
    name: str
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class Variable:
    """Ranges over a log's labels or a family's members. Equal only to itself."""

    name: str
    domain: Domain | Column | Catalog | Members


@dataclass(frozen=True)
class Literal:
    text: str
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Fragment(Literal):
    """Stands for every label that contains its text."""


class Span(NamedTuple):
    """A closed range of numbers, most often a single one."""

    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    operator: str  # =, <, <=, > or >=
    operand: Span | Variable
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class ColumnTests:
    """Passes a label whose named columns each pass their choice."""

    tests: tuple[tuple[Literal | Variable, Choice], ...]


Option: TypeAlias = Literal | Comparison | Variable | ColumnTests


@dataclass(frozen=True)
class Choice:
    """Passes a label that meets any of the options or, if negated, none of them."""

    options: tuple[Option, ...]
    negated: bool = False

    @cached_property
    def variables(self) -> frozenset[Variable]:
        operands = (o.operand if isinstance(o, Comparison) else o for o in self.options)
        tests = [test for o in self.options if isinstance(o, ColumnTests) for test in o.tests]
        own = [x for x in [*operands, *(name for name, _ in tests)] if isinstance(x, Variable)]
        return frozenset(own).union(*(choice.variables for _, choice in tests))


EVERY = Choice((), negated=True)


@dataclass(frozen=True)
class Term:
    """A language. Its measures are worked out as it is made, so that none needs recursion.

    `origin` is the definition to name in an error that comes up only when the language is built.
    """

    parts: tuple[Term, ...] = field(default=(), kw_only=True)
    origin: Place | None = field(default=None, kw_only=True, compare=False, repr=False)
    size: int = field(init=False, compare=False, repr=False)  # in nodes, were nothing shared
    depth: int = field(init=False, compare=False, repr=False)
    width: int | None = field(init=False, compare=False, repr=False)  # if all traces have one
    has_start: bool = field(init=False, compare=False, repr=False)
    variables: frozenset[Variable] = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        inner = self._inner()
        vars(self).update(
            size=1 + sum(part.size for part in inner),
            depth=1 + max((part.depth for part in inner), default=0),
            width=_width(self, [part.width for part in inner]),
            has_start=isinstance(self, Start) or any(part.has_start for part in inner),
            variables=self._variables(),
        )

    def _inner(self) -> tuple[Term, ...]:
        return self.parts

    def _variables(self) -> frozenset[Variable]:
        return frozenset().union(*(part.variables for part in self.parts))

    def walk(self) -> Iterator[Term]:
        """This term and all within it, from left to right."""
        pending = [self]
        while pending:
            term = pending.pop()
            yield term
            pending.extend(reversed(term.parts))


@dataclass(frozen=True)
class Step(Term):
    action: Choice = EVERY
    observation: Choice = EVERY
    reward: Choice = EVERY

    @property
    def choices(self) -> dict[Domain, Choice]:
        return {Domain.A: self.action, Domain.O: self.observation, Domain.R: self.reward}

    def _variables(self) -> frozenset[Variable]:
        return self.action.variables | self.observation.variables | self.reward.variables


@dataclass(frozen=True)
class Start(Term):
    """Tests the first observation, and consumes no step."""

    observation: Choice

    @property
    def choices(self) -> dict[Domain, Choice]:
        return {Domain.O: self.observation}

    def _variables(self) -> frozenset[Variable]:
        return self.observation.variables


@dataclass(frozen=True)
class Hole(Term):
    """Stands for each member of a family in turn."""

    variable: Variable

    @property
    def members(self) -> Members:
        assert isinstance(self.variable.domain, Members)
        return self.variable.domain

    def _inner(self) -> tuple[Term, ...]:
        if self.variable.domain is Catalog.EVENTS:
            return (ANY,)
        return tuple(template.body for template in self.members.templates)

    def _variables(self) -> frozenset[Variable]:
        return frozenset([self.variable])


@dataclass(frozen=True)
class Slot(Term):
    """Stands for some set of steps, in the shape that many languages share."""

    index: int


class Concatenation(Term):
    pass


class Union(Term):
    pass


class Intersection(Term):
    pass


class Complement(Term):
    pass


@dataclass(frozen=True)
class Repeat(Term):
    least: int
    most: int | None


@dataclass(frozen=True)
class Automaton(Term):
    """Arc `i`, from a source state to a target, reads one step that matches part `i`."""

    initial: int
    accepting: frozenset[int]
    arcs: tuple[tuple[int, int], ...]


class Until(Term):
    """Some suffix with steps is in the second part, and every longer suffix is in the first."""


def _width(term: Term, widths: list[int | None]) -> int | None:
    """The number of steps in each of the language's traces, given those of its parts."""
    match term:
        case Step() | Slot():
            return 1
        case Start():
            return 0
        case Concatenation() if None not in widths:
            return sum(filter(None, widths))
        case Intersection():
            return next((width for width in widths if width is not None), None)
        case Repeat() if widths[0] is not None and term.least == term.most:
            return widths[0] * term.least
        case Union() | Hole() if len(set(widths)) == 1:
            return widths[0]
    return None


ANY = Step()
EMPTY = Concatenation()
ANYTHING = Repeat(0, None, parts=(ANY,))
NOTHING = Complement(parts=(ANYTHING,))


def joined(kind: type[Concatenation | Union | Intersection], parts: Iterable[Term]) -> Term:
    """The parts under one associative operator, flattened."""
    parts = list(parts)
    flat = tuple(leaf for part in parts for leaf in (part.parts if type(part) is kind else [part]))
    half = sum(part.size for part in parts) / 2
    origin = next((part.origin for part in parts if type(part) is kind and part.size > half), None)
    return flat[0] if len(flat) == 1 else kind(parts=flat, origin=origin)


def nullable(term: Term) -> bool:
    """Whether the language holds the trace with no steps."""
    match term:
        case Concatenation() | Intersection():
            return all(map(nullable, term.parts))
        case Complement():
            return not nullable(term.parts[0])
        case Repeat(least=0):
            return True
        case Until():
            return False
        case Automaton():
            return term.initial in term.accepting
    return any(map(nullable, term.parts))


def rewritten(term: Term, replacement: Callable[[Term], Term | None]) -> Term:
    """The term with each outermost piece replaced for which there is a replacement."""
    if (new := replacement(term)) is not None:
        return new
    if not term.parts:
        return term
    parts = [rewritten(part, replacement) for part in term.parts]
    if isinstance(term, Concatenation | Union | Intersection):
        whole = joined(type(term), parts)
        return replace(whole, origin=term.origin) if term.origin else whole
    return replace(term, parts=tuple(parts))


@dataclass(frozen=True)
class _Item:
    """Stands for one member of a family for each value of the variables."""

    variables: tuple[Variable, ...]
    body: Term | Call

    @cached_property
    def free(self) -> frozenset[Variable]:
        """The variables of the comprehensions around it."""
        inside = self.body.variables.union(*(family.free for family in self.families))
        return inside.difference(self.variables)

    @property
    def families(self) -> list[Members]:
        """Those that its holes range over."""
        return [v.domain for v in self.variables if isinstance(v.domain, Members)]

    @cached_property
    def size(self) -> int:
        return self.body.size + len(self.variables) + sum(f.size for f in self.families)

    @cached_property
    def depth(self) -> int:
        return max([self.body.depth, *(2 + family.depth for family in self.families)])


@dataclass(frozen=True)
class Template(_Item):
    """Languages or, with outcomes, questions."""

    body: Term
    outcomes: Members | None = None
    place: Place | None = field(default=None, compare=False, repr=False)

    @property
    def families(self) -> list[Members]:
        """Those that its holes and its outcomes range over."""
        return super().families + ([self.outcomes] if self.outcomes else [])


ARC = "->"
"""The name of the call that stands for `source -> target: pattern`."""


@dataclass(frozen=True)
class Call:
    """A memory as written, which may have variables in it. `memories.py` has what it means."""

    name: str
    arguments: tuple[Argument, ...]

    def leaves(self) -> Iterator[Argument]:
        """Its numbers, columns and patterns, and those of the calls within it."""
        for argument in self.arguments:
            yield from argument.leaves() if isinstance(argument, Call) else [argument]

    @cached_property
    def variables(self) -> frozenset[Variable]:
        inner = [leaf.variables for leaf in self.leaves() if isinstance(leaf, Term)]
        return frozenset(leaf for leaf in self.leaves() if isinstance(leaf, Variable)).union(*inner)

    @cached_property
    def size(self) -> int:
        return 1 + sum(x.size for x in self.arguments if isinstance(x, Term | Call))

    @cached_property
    def depth(self) -> int:
        return 1 + max((x.depth for x in self.arguments if isinstance(x, Term | Call)), default=0)


Argument: TypeAlias = int | str | Domain | Column | Variable | Term | Call


@dataclass(frozen=True)
class Kind(_Item):
    """Memories."""

    body: Call
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Members:
    """A family. It prints as its `name`, or as the union of its `pieces`, if it has either."""

    items: tuple[Template | Kind, ...]
    name: str | None = field(default=None, compare=False)
    pieces: tuple[Members, ...] = field(default=(), compare=False, repr=False)

    @classmethod
    def union(cls, families: Iterable[Members]) -> Members:
        pieces = tuple(piece for f in families for piece in (not f.name and f.pieces) or [f])
        return cls(tuple(item for piece in pieces for item in piece.items), pieces=pieces)

    @cached_property
    def templates(self) -> tuple[Template, ...]:
        return tuple(item for item in self.items if isinstance(item, Template))

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(item for item in self.items if isinstance(item, Kind))

    @cached_property
    def free(self) -> frozenset[Variable]:
        return frozenset().union(*(item.free for item in self.items))

    @cached_property
    def size(self) -> int:
        return len(self.pieces) + sum(item.size for item in self.items)

    @cached_property
    def depth(self) -> int:
        return max((item.depth for item in self.items), default=0)

    @cached_property
    def has_questions(self) -> bool:
        return any(template.outcomes for template in self.templates)


Assignment: TypeAlias = Mapping[Variable, Literal | Span | Variable | Term]
