"""What the three tests of `[action observation/reward]` mean."""

import re
from collections.abc import Callable
from typing import TypeAlias

from langrdp.core.labels import text
from langrdp.patterns.scopes import Scope
from langrdp.patterns.source import Place, error_at
from langrdp.patterns.syntax import STEP_FORM, Node
from langrdp.patterns.terms import (
    Catalog,
    Choice,
    ColumnTests,
    Comparison,
    Domain,
    Literal,
    Option,
    Span,
    Variable,
)
from langrdp.patterns.values import Mistake, Value, kind_of, label_text, number

Evaluate: TypeAlias = Callable[[Node, Scope], Value]


def choice(
    test: Node, kind: Domain, scope: Scope, evaluate: Evaluate, in_column: bool = False
) -> Choice:
    negated, *nodes = test.children
    options: list[Option] = []
    for node in nodes:
        place = scope.place(node)
        try:
            if node.data == "columns":
                if kind is Domain.R or in_column:
                    raise Mistake(f"Only an action or an observation has columns. {STEP_FORM}")
                tests = (_column_test(child, kind, scope, evaluate) for child in node.children)
                options.append(ColumnTests(tuple(tests)))
            elif node.data in ("comparison", "span"):
                if kind is not Domain.R and not in_column:
                    raise Mistake(
                        f"Only rewards and columns are compared. List each {kind.value}, as in "
                        '{"x", "y"}, or name its column, as in (0>3).'
                    )
                options.append(_comparison(node, scope, evaluate))
            elif (value := evaluate(node, scope)) is kind:
                return Choice((), negated=not negated)
            else:
                labels = value if isinstance(value, tuple) else (value,)
                options.extend(_option(label, kind, place, in_column) for label in labels)
        except Mistake as mistake:
            raise error_at(place, mistake.message, mistake.kind) from None
    return Choice(tuple(options), bool(negated))


def _column_test(
    node: Node, kind: Domain, scope: Scope, evaluate: Evaluate
) -> tuple[Literal | Variable, Choice]:
    """`name=test`, or for short `name!=test` and `name>number`."""
    _, negated, operator, test = node.children
    word, place = str(node.children[0]), scope.place(node)
    if operator in ("=", "=="):
        passes = choice(test, kind, scope, evaluate, in_column=True)
    else:
        inner, operand, *more = test.children
        if inner or more or operand.data not in ("name", "number", "label"):
            raise Mistake(f"A column is compared with one number, as in (x{operator}3).")
        passes = Choice((Comparison(str(operator), _reward(evaluate(operand, scope)), place),))
    name: Literal | Variable = Literal(label_text(word) if word[0] == '"' else word, place)
    # Any other name is the column's own, so that `at(x) = [A (x=x)/R]` means what it seems to.
    if isinstance(bound := scope.values.get(word), Variable) and bound.domain is Catalog.COLUMNS:
        name = bound
    return name, Choice(passes.options, passes.negated != bool(negated))


def _comparison(node: Node, scope: Scope, evaluate: Evaluate) -> Comparison:
    first, last = node.children
    operand = _reward(evaluate(last, scope))
    if node.data == "comparison":
        return Comparison(str(first).replace("==", "="), operand, scope.place(node))
    low = _reward(evaluate(first, scope))
    if isinstance(low, Variable) or isinstance(operand, Variable) or low > operand:
        raise Mistake("A range is two numbers, the smaller first, as in 0 to 1.")
    return Comparison("=", Span(low.low, operand.high), scope.place(node))


def _option(value: Value, kind: Domain, place: Place, in_column: bool) -> Option:
    """The value as one thing that a step's action, observation or reward may be."""
    domain = value.domain if isinstance(value, Variable) else None
    if kind is Domain.R or (in_column and domain is Domain.R):
        return Comparison("=", _reward(value), place)
    if isinstance(value, int | float):
        return Literal(text(value), place)
    if in_column and isinstance(value, Variable) and domain is kind:
        raise Mistake(
            f"{value.name} ranges over whole {kind.value}s. "
            f'For the labels of one column, write {value.name} in {kind.name}("its name").'
        )
    if isinstance(value, Literal | Variable) and domain not in (Domain.R, Catalog.COLUMNS):
        return value
    found = "a reward" if domain is Domain.R else kind_of(value)
    raise Mistake(f"Expected an {kind.value}, not {found}. {STEP_FORM}")


def _reward(value: Value) -> Span | Variable:
    if isinstance(value, Variable) and value.domain is Domain.R:
        return value
    if isinstance(value, Literal) and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value.text):
        value = number(value.text)
    if not isinstance(value, int | float):
        raise Mistake(f"Expected a reward or another number, not {kind_of(value)}. {STEP_FORM}")
    return Span(float(value), float(value))
