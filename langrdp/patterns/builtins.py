"""The functions that the DSL cannot define for itself."""

from collections.abc import Callable, Sequence
from itertools import product

from langrdp.patterns.memory_calls import MEMORY_BUILTINS
from langrdp.patterns.source import Place
from langrdp.patterns.substitution import fresh
from langrdp.patterns.terms import (
    ANY,
    ANYTHING,
    Catalog,
    Concatenation,
    Domain,
    Fragment,
    Hole,
    Intersection,
    Literal,
    Members,
    Repeat,
    Template,
    Term,
    Until,
    Variable,
    joined,
)
from langrdp.patterns.values import (
    MAX_SIZE,
    Builtin,
    Mistake,
    Value,
    as_count,
    as_family,
    as_language,
    check_size,
    concatenation,
)


def members_of(family: Members, name: str = "p") -> list[Template]:
    """Templates with new variables that range over the family: just one, where a hole will do."""
    if len(family.templates) < 2 or family.free or family.has_questions:
        return [fresh(template) for template in family.templates]
    variable = Variable(name, family)
    return [Template((variable,), Hole(variable))]


def window(condition: Term) -> tuple[bool, list[Term]]:
    """Whether a question's condition begins with `...`, and its pattern for each step."""
    parts = condition.parts if isinstance(condition, Concatenation) else (condition,)
    eventually = parts[:1] == (ANYTHING,)
    steps = [step for part in parts[eventually:] for step in _steps(part)]
    if not steps:
        raise Mistake("A question's condition needs at least one step, such as [a O/R].")
    return eventually, steps


def _steps(term: Term) -> list[Term]:
    if not term.has_start and term.width is not None:
        as_count(term.width)
        if term.width == 1:
            return [term]
        if isinstance(term, Concatenation):
            return [step for part in term.parts for step in _steps(part)]
        if isinstance(term, Repeat):
            return _steps(term.parts[0]) * term.least
    raise Mistake(
        "A question's condition must be a fixed sequence of one-step patterns, which may "
        "follow a leading '...'. For any other form, use a plain language."
    )


def has_wide_hole(term: Term) -> bool:
    return any(isinstance(part, Hole) and part.width != 1 for part in term.walk())


def _tuples(
    k: int, family: Members, place: Place, combine: Callable[[list[Term]], Term]
) -> Members:
    """A language for each choice of k members."""
    if family.kinds:
        raise Mistake("Memories cannot be put in sequence. Use a family of plain languages.")
    if family.has_questions:
        raise Mistake("Questions cannot be put in sequence. Use a family of plain languages.")
    check_size(k * family.size)
    check_size(k * len(members_of(family)) ** min(k, MAX_SIZE.bit_length()))
    templates = []
    for chosen in product(*(members_of(family) for _ in range(k))):
        variables = tuple(variable for member in chosen for variable in member.variables)
        templates.append(Template(variables, combine([m.body for m in chosen]), place=place))
    return Members(tuple(templates))


def _in_order(place: Place, arguments: Sequence[Value]) -> Value:
    k, family, *length = arguments
    lengths = [Repeat(n, n, parts=(ANY,)) for n in map(as_count, length)]

    def spaced(parts: list[Term]) -> Term:
        pieces = [ANYTHING, *(piece for part in parts for piece in (part, ANYTHING))]
        return joined(Intersection, [concatenation(pieces), *lengths])

    return _tuples(as_count(k, least=1), as_family(family, place), place, spaced)


def _in_a_row(place: Place, arguments: Sequence[Value]) -> Value:
    k, family = arguments
    return _tuples(as_count(k), as_family(family, place), place, concatenation)


def _pick(place: Place, arguments: Sequence[Value]) -> Value:
    index, *choices = arguments
    if not isinstance(index, int) or not 1 <= index <= len(choices):
        raise Mistake(f"The first argument must be a whole number from 1 to {len(choices)}.")
    return choices[index - 1]


def _ask(place: Place, arguments: Sequence[Value]) -> Value:
    condition, outcomes = as_language(arguments[0]), as_family(arguments[1], place)
    if not has_wide_hole(condition):  # otherwise its members are checked as they are bound
        window(condition)
    bodies = [template.body for template in outcomes.templates]
    forms = {(body.width, body.has_start) for body in bodies}
    if outcomes.has_questions or outcomes.kinds or forms != {(1, False)}:
        raise Mistake(
            "A question's outcomes must be a family of one-step patterns, such as Outcomes. "
            "For any other form, use a plain language."
        )
    return Members((Template((), condition, outcomes, place),))


def _holds_until(place: Place, arguments: Sequence[Value]) -> Value:
    term = Until(parts=tuple(map(as_language, arguments)))
    if term.has_start:
        raise Mistake("[start ...] is allowed only at the front, so not inside holds_until.")
    return term


def _containing(place: Place, arguments: Sequence[Value]) -> Value:
    if not isinstance(part := arguments[0], Literal) or not part.text:
        raise Mistake('containing takes a part of a label, in quotes: containing("Fatal").')
    return Fragment(part.text, part.place)


BUILTINS = {
    "containing": Builtin(_containing, range(1, 2), 'containing("part of a label")'),
    "holds_until": Builtin(_holds_until, range(2, 3), "holds_until(p, q)"),
    "C": Builtin(_in_order, range(2, 4), "C(k, family) or C(k, family, length)"),
    "seq": Builtin(_in_a_row, range(2, 3), "seq(k, family)"),
    "pick": Builtin(_pick, range(2, MAX_SIZE), "pick(i, first, second, and so on)"),
    "ask": Builtin(_ask, range(2, 3), "ask(condition, outcomes)"),
    **MEMORY_BUILTINS,
}

_EVENT = Variable("p", Catalog.EVENTS)
CONSTANTS: dict[str, Value] = {
    **{kind.value: kind for kind in Domain},
    "Columns": Catalog.COLUMNS,
    "Events": Members((Template((_EVENT,), Hole(_EVENT)),), "Events"),
}
