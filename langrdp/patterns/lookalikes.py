"""The LTLf formula that a pattern looks like, since `always` and `eventually` are regular here."""

from collections.abc import Iterator

from langrdp.patterns import terms
from langrdp.patterns.printing import language_text
from langrdp.patterns.terms import ANY, ANYTHING, Term, joined, nullable

_CONNECTIVES: dict[type[Term], str] = {terms.Union: " | ", terms.Intersection: " & "}


class _UnlikeError(Exception):
    """The pattern has a part that nobody would take for LTLf."""


def lookalikes(term: Term) -> Iterator[tuple[Term, str]]:
    """The pattern, or else its operands under `!`, `&` and `|`, each with its reading as LTLf."""
    if ANYTHING not in term.walk() and not any(map(_invariant, term.walk())):
        return
    try:
        yield term, _formula(term)
    except _UnlikeError:
        if isinstance(term, terms.Complement | terms.Union | terms.Intersection):
            for part in term.parts:
                yield from lookalikes(part)


def _formula(term: Term) -> str:
    if isinstance(term, terms.Step):
        return "true" if term == ANY else language_text(term)
    if isinstance(term, terms.Complement):
        return f"!{_formula(term.parts[0])}"
    if type(term) in _CONNECTIVES:
        return f"({_CONNECTIVES[type(term)].join(map(_formula, term.parts))})"
    if invariant := _invariant(term):
        return f"G {_formula(invariant)}"
    if isinstance(term, terms.Concatenation) and term.parts:
        head, *rest = term.parts
        if len(rest) > 1 and rest[-1] == ANYTHING and (head == ANYTHING or _invariant(head)):
            goal, invariant = _formula(joined(terms.Concatenation, rest[:-1])), _invariant(head)
            return f"({_formula(invariant)} U {goal})" if invariant else f"F {goal}"
        if head.width == 1:
            tail = joined(terms.Concatenation, rest)
            return f"({_formula(head)} & {'WX' if nullable(tail) else 'X'} {_formula(tail)})"
    raise _UnlikeError


def _invariant(term: Term) -> Term | None:
    """The `p` of `always(p)`."""
    if not (isinstance(term, terms.Repeat) and (term.least, term.most) == (0, None)):
        return None
    body = term.parts[0]
    if isinstance(body, terms.Intersection) and body.parts[0] == ANY:
        return joined(terms.Intersection, body.parts[1:])
    return None
