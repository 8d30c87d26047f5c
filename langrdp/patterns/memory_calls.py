"""The built-in functions that make memories, and what each takes."""

from collections.abc import Callable, Sequence
from functools import partial

from langrdp.core.labels import text
from langrdp.patterns.source import Place
from langrdp.patterns.terms import (
    ANY,
    ARC,
    Argument,
    Call,
    Catalog,
    Column,
    Domain,
    Kind,
    Literal,
    Members,
    Term,
    Variable,
)
from langrdp.patterns.values import MAX_SIZE, Builtin, Mistake, Value, as_count, kind_of

REGISTERS = ("lag", "first", "last", "count", "balance", "fading")


def arc(source: Value, target: Value, pattern: Value) -> Call:
    return Call(ARC, (as_count(source), as_count(target), _one_step(pattern)))


def _column(value: Value) -> Argument:
    if isinstance(value, Literal | int):
        return value.text if isinstance(value, Literal) else text(value)
    if isinstance(value, Domain | Column):
        return value
    if isinstance(value, Variable) and value.domain is Catalog.COLUMNS:
        return value
    raise Mistake(
        f"Expected a column, not {kind_of(value)}. "
        'Give its name, as in "here", or action, observation or reward.'
    )


def _one_step(value: Value) -> Term:
    if isinstance(value, Term) and value.width == 1 and not value.has_start:
        return value
    found = "a language of other lengths" if isinstance(value, Term) else kind_of(value)
    raise Mistake(
        f'Expected a one-step pattern, such as [A (here="coffee")/R], not {found}. '
        "One step that is not p is (. & !p)."
    )


def _most(value: Value) -> int:
    return as_count(value, least=1)


def _register(name: str, usage: str, *readers: Callable[[Value], Argument]) -> Builtin:
    def apply(place: Place, arguments: Sequence[Value]) -> Value:
        values = [*arguments, ANY]  # first(c) is first(c, .)
        return Call(name, tuple(read(x) for read, x in zip(readers, values, strict=False)))

    return Builtin(apply, range(len(readers) - (name == "first"), len(readers) + 1), usage)


def _fading(place: Place, arguments: Sequence[Value]) -> Value:
    pattern, percent, *against = arguments
    if as_count(percent) > 99:
        raise Mistake("A trace keeps from 0 to 99 percent of itself at each step.")
    return Call("fading", (_one_step(pattern), as_count(percent), *map(_one_step, against)))


def _stages(place: Place, arguments: Sequence[Value]) -> Value:
    arcs = tuple(x for x in arguments if isinstance(x, Call) and x.name == ARC)
    if len(arcs) < len(arguments):
        raise Mistake("stages takes arcs, as in stages(0 -> 1: p, 1 -> 0: q).")
    return Call("stages", arcs)


def _each(memories: Value, wrap: Callable[[Call | Term], Call]) -> Value:
    """One memory wrapped, or each of a set."""
    if isinstance(memories, Term) or (isinstance(memories, Call) and memories.name != ARC):
        return wrap(memories)
    if not isinstance(memories, Members) or memories.has_questions:
        raise Mistake(f"Expected a memory, such as count(p, 3), not {kind_of(memories)}.")
    kinds = (Kind(item.variables, wrap(item.body), item.place) for item in memories.items)
    return Members(tuple(kinds))


def _since(place: Place, arguments: Sequence[Value]) -> Value:
    memory, reset = arguments
    return _each(memory, lambda inner: Call("since", (inner, _one_step(reset))))


def _per(place: Place, arguments: Sequence[Value]) -> Value:
    column, memory, *read = arguments
    return _each(memory, partial(_copies, _column(column), _column((*read, column)[0])))


def _copies(column: Argument, read: Argument, memory: Call | Term) -> Call:
    inner: Argument = memory
    while isinstance(inner, Call) and inner.name == "since":
        inner = inner.arguments[0]
    if not isinstance(inner, Call) or inner.name not in REGISTERS:
        raise Mistake(f"per keeps copies of a register. Use one of {', '.join(REGISTERS)}.")
    return Call("per", (column, memory, read))


MEMORY_BUILTINS = {
    "stages": Builtin(_stages, range(MAX_SIZE), "stages(0 -> 1: p, 1 -> 0: q)"),
    "lag": _register("lag", "lag(column, k)", _column, as_count),
    "first": _register("first", "first(column) or first(column, p)", _column, _one_step),
    "last": _register("last", "last(column, p)", _column, _one_step),
    "count": _register("count", "count(p, most)", _one_step, _most),
    "balance": _register("balance", "balance(p, q, most)", _one_step, _one_step, _most),
    "fading": Builtin(_fading, range(2, 4), "fading(p, percent) or fading(p, percent, q)"),
    "since": Builtin(_since, range(2, 3), "since(memory, p)"),
    "per": Builtin(_per, range(2, 4), "per(column, register) or per(column, register, column)"),
}
