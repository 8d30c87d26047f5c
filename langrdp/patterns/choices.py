"""What the three tests of `[action observation/reward]` mean."""

import re
from collections.abc import Callable
from typing import TypeAlias

from langrdp.core.labels import text
from langrdp.patterns.scopes import Scope
from langrdp.patterns.source import Place, error_at
from langrdp.patterns.syntax import Node
from langrdp.patterns.terms import Choice, Comparison, Domain, Literal, Option, Span, Variable
from langrdp.patterns.values import Mistake, Value, kind_of, number

Evaluate: TypeAlias = Callable[[Node, Scope], Value]


def choice(test: Node, kind: Domain, scope: Scope, evaluate: Evaluate) -> Choice:
    negated, *nodes = test.children
    options: list[Option] = []
    for node in nodes:
        place = scope.place(node)
        try:
            if node.data in ("comparison", "span"):
                options.append(_comparison(node, kind, scope, evaluate))
            elif (value := evaluate(node, scope)) is kind:
                return Choice((), negated=not negated)
            else:
                labels = value if isinstance(value, tuple) else (value,)
                options.extend(_option(label, kind, place) for label in labels)
        except Mistake as mistake:
            raise error_at(place, mistake.message, mistake.kind) from None
    return Choice(tuple(options), bool(negated))


def _comparison(node: Node, kind: Domain, scope: Scope, evaluate: Evaluate) -> Comparison:
    if kind is not Domain.R:
        raise Mistake(f'Only rewards are compared. List each {kind.value}, as in {{"x", "y"}}.')
    first, last = node.children
    operand = _reward(evaluate(last, scope))
    if node.data == "comparison":
        return Comparison(str(first).replace("==", "="), operand, scope.place(node))
    low = _reward(evaluate(first, scope))
    if isinstance(low, Variable) or isinstance(operand, Variable) or low > operand:
        raise Mistake("A range of rewards is two numbers, the smaller first, as in 0 to 1.")
    return Comparison("=", Span(low.low, operand.high), scope.place(node))


def _option(value: Value, kind: Domain, place: Place) -> Option:
    """The value as one thing that a step's action, observation or reward may be."""
    if kind is Domain.R:
        return Comparison("=", _reward(value), place)
    if isinstance(value, int | float):
        return Literal(text(value), place)
    if isinstance(value, Literal) or (isinstance(value, Variable) and value.domain is not Domain.R):
        return value
    found = "a reward" if isinstance(value, Variable) else kind_of(value)
    raise Mistake(f"Expected an {kind.value}, not {found}. A step is [action observation/reward].")


def _reward(value: Value) -> Span | Variable:
    if isinstance(value, Variable) and value.domain is Domain.R:
        return value
    if isinstance(value, Literal) and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value.text):
        value = number(value.text)
    if not isinstance(value, int | float):
        raise Mistake(f"Expected a reward, which is a number, not {kind_of(value)}.")
    return Span(float(value), float(value))
