"""Putting values in the place of variables."""

from dataclasses import replace

from langrdp.patterns.terms import (
    Assignment,
    Choice,
    Comparison,
    Hole,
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
        label = values.get(option, option)
        assert isinstance(label, Literal | Variable)
        return label
    if isinstance(option, Comparison) and isinstance(option.operand, Variable):
        reward = values.get(option.operand, option.operand)
        assert isinstance(reward, Span | Variable)
        return replace(option, operand=reward)
    return option


def assigned_template(template: Template, values: Assignment) -> Template:
    """The template with values for some of its own variables, or of those around it."""
    outcomes = template.outcomes
    if outcomes and not outcomes.free.isdisjoint(values):
        outcomes = Members(tuple(assigned_template(t, values) for t in outcomes.templates))
    variables = tuple(variable for variable in template.variables if variable not in values)
    return Template(variables, assigned(template.body, values), outcomes, template.place)


def fresh(template: Template) -> Template:
    """The same template with new variables, which vary apart from those of any other copy."""
    new = {variable: replace(variable) for variable in template.variables}
    return replace(assigned_template(template, new), variables=tuple(new.values()))
