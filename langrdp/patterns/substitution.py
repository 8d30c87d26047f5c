"""Putting values in the place of variables."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import product
from typing import TypeAlias, TypeVar, overload

from langrdp.patterns.terms import (
    Argument,
    Assignment,
    Call,
    Catalog,
    Choice,
    Column,
    ColumnTests,
    Comparison,
    Domain,
    Hole,
    Kind,
    Literal,
    Members,
    Option,
    Span,
    Start,
    Step,
    Template,
    Term,
    Variable,
    rewritten,
)

Item = TypeVar("Item", Template, Kind)
Values: TypeAlias = Callable[[Domain | Column | Catalog], Iterable[Literal | Span | Term]]


def assigned(term: Term, values: Assignment) -> Term:
    def replacement(part: Term) -> Term | None:
        match part:
            case _ if not any(variable in values for variable in part.variables):
                return part
            case Step():
                return Step(*(assigned_choice(c, values) for c in part.choices.values()))
            case Start():
                return replace(part, observation=assigned_choice(part.observation, values))
            case Hole():
                value = values[part.variable]
                assert isinstance(value, Variable | Term)
                return Hole(value) if isinstance(value, Variable) else value
        return None

    return rewritten(term, replacement)


def assigned_choice(choice: Choice, values: Assignment) -> Choice:
    if not choice.variables:
        return choice
    return Choice(tuple(_assigned_option(o, values) for o in choice.options), choice.negated)


def _assigned_option(option: Option, values: Assignment) -> Option:
    if isinstance(option, Variable):
        return _assigned_label(option, values)
    if isinstance(option, ColumnTests):
        tests = ((_assigned_label(n, values), assigned_choice(c, values)) for n, c in option.tests)
        return ColumnTests(tuple(tests))
    if isinstance(option, Comparison) and isinstance(option.operand, Variable):
        reward = values.get(option.operand, option.operand)
        assert isinstance(reward, Span | Variable)
        return replace(option, operand=reward)
    return option


def _assigned_label(label: Literal | Variable, values: Assignment) -> Literal | Variable:
    value = values.get(label, label) if isinstance(label, Variable) else label
    assert isinstance(value, Literal | Variable)
    return value


def assigned_call(call: Call, values: Assignment) -> Call:
    def argument(old: Argument) -> Argument:
        if isinstance(old, Variable):
            column = _assigned_label(old, values)
            return column.text if isinstance(column, Literal) else column
        if isinstance(old, Call):
            return assigned_call(old, values)
        return assigned(old, values) if isinstance(old, Term) else old

    return Call(call.name, tuple(map(argument, call.arguments)))


def assigned_template(template: Template, values: Assignment) -> Template:
    """The template with values for some of its own variables, or of those around it."""
    outcomes = template.outcomes
    if outcomes and not outcomes.free.isdisjoint(values):
        outcomes = Members(tuple(assigned_template(t, values) for t in outcomes.templates))
    variables = tuple(variable for variable in template.variables if variable not in values)
    return Template(variables, assigned(template.body, values), outcomes, template.place)


def fresh(item: Item) -> Item:
    """The same with new variables, which vary apart from those of any other copy."""
    new = {variable: replace(variable) for variable in item.variables}
    if isinstance(item, Kind):
        return Kind(tuple(new.values()), assigned_call(item.body, new), item.place)
    return replace(assigned_template(item, new), variables=tuple(new.values()))


@overload
def instances(item: Template, values: Values) -> Iterator[Term]: ...
@overload
def instances(item: Kind, values: Values) -> Iterator[Call]: ...
def instances(item: Template | Kind, values: Values) -> Iterator[Term | Call]:
    """The body for each value of the variables, in turn. `values` says what a domain holds."""

    def over(domain: Domain | Column | Catalog | Members) -> Iterable[Literal | Span | Term]:
        if isinstance(domain, Members):
            return (term for member in domain.templates for term in instances(member, values))
        return values(domain)

    for chosen in product(*(over(variable.domain) for variable in item.variables)):
        body, assignment = item.body, dict(zip(item.variables, chosen, strict=True))
        yield (
            assigned(body, assignment)
            if isinstance(body, Term)
            else assigned_call(body, assignment)
        )
