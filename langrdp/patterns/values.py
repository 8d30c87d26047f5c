"""The kinds of value that an expression may have, and what is said when one is misplaced."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from langrdp.core.errors import LangRDPError, LimitError, PatternError
from langrdp.core.labels import text
from langrdp.patterns.source import Place
from langrdp.patterns.syntax import MAX_DEPTH
from langrdp.patterns.terms import (
    ARC,
    EMPTY,
    Call,
    Catalog,
    Column,
    Concatenation,
    Domain,
    Kind,
    Literal,
    Members,
    Repeat,
    Template,
    Term,
    Variable,
    joined,
)

MAX_COUNT = 10_000
MAX_SIZE = 200_000

Scalar: TypeAlias = int | float | Literal | Variable | Domain | Column
Sized: TypeAlias = Term | Members | Call
Value: TypeAlias = Sized | Catalog | Scalar | tuple[Scalar, ...]


class Builtin(NamedTuple):
    apply: Callable[[Place, Sequence[Value]], Value]
    n_arguments: range
    usage: str


@dataclass
class Mistake(Exception):
    """An error that does not yet know its place. The evaluator gives it one."""

    message: str
    kind: type[LangRDPError] = PatternError


def kind_of(value: Value) -> str:
    match value:
        case Term():
            return "a language"
        case Members():
            return "a family"
        case Domain():
            return f"the log's {value.value}s"
        case Call():
            return "an arc" if value.name == ARC else "a memory"
        case Catalog():
            return "the log's columns"
        case Column() | Variable(domain=Catalog.COLUMNS):
            return "a column"
        case tuple():
            return "a set of labels"
        case Literal() | Variable():
            return "a label"
    return f"the number {text(value)}"


def as_language(value: Value) -> Term:
    if isinstance(value, Term):
        return value
    if isinstance(value, Members):
        cure = "Take its members one by one, as in { ... p ... for p in G1 }."
    elif isinstance(value, Call):
        cure = "Arcs go in stages(...), and memories are joined by braces, as in {m1, m2}."
    elif isinstance(value, tuple) and all(isinstance(item, int) for item in value):
        cure = "A repeat's { must touch what it repeats, as in .{3}."
    else:
        cure = 'Labels go inside a step, [action observation/reward], as in ["north" O/R].'
    raise Mistake(f"Expected a language, not {kind_of(value)}. {cure}")


def as_family(value: Value, place: Place | None) -> Members:
    """A lone language or memory counts as a family of one."""
    if isinstance(value, Members):
        return value
    if isinstance(value, Call) and value.name != ARC:
        return Members((Kind((), value, place),))
    return Members((Template((), as_language(value), place=place),))


def as_count(value: Value, least: int = 0) -> int:
    if not isinstance(value, int) or value < least:
        raise Mistake(f"Expected a whole number, at least {least}, not {kind_of(value)}.")
    if value > MAX_COUNT:
        message = f"The count {value:,} is past the limit of {MAX_COUNT:,}. Use a smaller one."
        raise Mistake(message, LimitError)
    return value


def number(digits: str) -> int | float:
    if abs(float(digits)) == float("inf") or len(digits) > 400:
        raise Mistake("This number is too large or too long. Use one that a float can hold.")
    return int(digits) if digits.lstrip("-").isdigit() else float(digits)


def label_text(quoted: str) -> str:
    try:
        return str(json.loads(quoted, strict=False))
    except ValueError:
        raise Mistake(r"This label has an unknown escape. Write a backslash as \\.") from None


def check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise Mistake(
            f"Written out, this has more than the limit of {MAX_SIZE:,} parts. "
            "Use smaller counts, or fewer definitions that repeat one another.",
            LimitError,
        )


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        message = f"Patterns and definitions nest deeper than the limit of {MAX_DEPTH}."
        raise Mistake(f"{message} Flatten them.", LimitError)


def concatenation(parts: list[Term]) -> Term:
    check_size(sum(part.size for part in parts))
    moved = False
    for part in parts:
        if moved and part.has_start:
            raise Mistake('[start ...] is allowed only at the front, as in [start "x"] ... p ...')
        moved = moved or part.width != 0
    return joined(Concatenation, parts)


def repeat(value: Value, least: int, most: int | None) -> Term:
    body = as_language(value)
    if body.has_start and most not in (0, 1):
        raise Mistake("[start ...] is allowed only at the front, so it cannot be repeated.")
    return EMPTY if most == 0 else Repeat(least, most, parts=(body,))
