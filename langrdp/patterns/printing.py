"""From values back to DSL text, which needs no definitions to parse again."""

from collections.abc import Mapping
from itertools import count
from typing import TypeAlias

from langrdp.core.labels import quoted, text
from langrdp.patterns import terms
from langrdp.patterns.terms import Choice, Domain, Members, Option, Template, Term, Variable

Names: TypeAlias = Mapping[Variable, str]

_OPERATORS = {terms.Union: " | ", terms.Intersection: " & ", terms.Concatenation: " "}
_LOOSEST_FIRST = [*_OPERATORS, terms.Complement, terms.Repeat]
_QUANTIFIERS = {(0, None): "*", (1, None): "+", (0, 1): "?"}
_SHORTHANDS = {terms.ANY: ".", terms.ANYTHING: "...", terms.EMPTY: ".{0}"}


def language_text(term: Term, names: Names | None = None) -> str:
    return _text(term, names or {})


def factor_text(term: Term) -> str:
    """The term's text, with the brackets that it needs in a sequence."""
    return _text(term, {}, _LOOSEST_FIRST.index(terms.Concatenation))


def _text(term: Term, names: Names, tightness: int = 0) -> str:
    """The term's text, in brackets if it binds less tightly than its surroundings need."""
    if term.size <= terms.ANYTHING.size and term in _SHORTHANDS:
        return _SHORTHANDS[term]
    if type(term) not in _LOOSEST_FIRST:
        return _atom(term, names)
    own = _LOOSEST_FIRST.index(type(term))
    parts = [_text(part, names, own) for part in term.parts]
    match term:
        case terms.Complement():
            whole = f"!{parts[0]}"
        case terms.Repeat(least=least, most=most):
            bounds = least if least == most else f"{least},{'' if most is None else most}"
            whole = parts[0] + _QUANTIFIERS.get((least, most), f"{{{bounds}}}")
        case _:
            whole = _OPERATORS[type(term)].join(parts)
    return f"({whole})" if own < tightness else whole


def _atom(term: Term, names: Names) -> str:
    match term:
        case terms.Step():
            action, seen, reward = (_choice(c, kind, names) for kind, c in term.choices.items())
            return f"[{action} {seen}/{reward}]"
        case terms.Start():
            return f"[start {_choice(term.observation, Domain.O, names)}]"
        case terms.Hole():
            return names.get(term.variable, term.variable.name)
    assert isinstance(term, terms.Automaton)
    accepting = " ".join(["accept", *map(str, sorted(term.accepting))])
    arcs = [
        f"{source} -> {target}: {_text(part, names)}"
        for (source, target), part in zip(term.arcs, term.parts, strict=True)
    ]
    return f"automaton({', '.join([f'start {term.initial}', accepting, *arcs])})"


def _choice(choice: Choice, kind: Domain, names: Names) -> str:
    options = [_option(option, names) for option in choice.options]
    if not options:
        return kind.name if choice.negated else f"!{kind.name}"
    return "!" * choice.negated + (options[0] if len(options) == 1 else f"{{{', '.join(options)}}}")


def _option(option: Option, names: Names) -> str:
    if isinstance(option, terms.Literal):
        return quoted(option.text)
    if isinstance(option, Variable):
        return names.get(option, option.name)
    operator, operand = option.operator.lstrip("="), option.operand
    if isinstance(operand, Variable):
        return operator + _option(operand, names)
    if not operator and operand.low < operand.high:
        return f"{text(operand.low)} to {text(operand.high)}"
    return operator + text(operand.low if operator in ("<", ">=") else operand.high)


def family_text(members: Members, names: Names | None = None) -> str:
    if members.name:
        return members.name
    if members.pieces:
        return " | ".join(family_text(piece, names) for piece in members.pieces)
    if not any(template.variables for template in members.templates):
        return f"{{ {', '.join(_member(t, names or {}) for t in members.templates)} }}"
    return " | ".join(f"{{ {_member(t, names or {})} }}" for t in members.templates)


def _member(template: Template, outer: Names) -> str:
    names, loops = dict(outer), []
    for variable in template.variables:
        domain, taken = variable.domain, set(names.values())
        letter = domain.name.lower() if isinstance(domain, Domain) else "p"
        candidates = (f"{letter}{number if number > 1 else ''}" for number in count(1))
        names[variable] = next(name for name in candidates if name not in taken)
        over = domain.name if isinstance(domain, Domain) else family_text(domain)
        loops.append(f"{names[variable]} in {over}")
    body = _text(template.body, names)
    if template.outcomes:
        body = f"ask({body}, {family_text(template.outcomes, names)})"
    return f"{body} for {', '.join(loops)}" if loops else body
