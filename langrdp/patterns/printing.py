"""From values back to DSL text, which needs no definitions to parse again."""

import json
import re
from collections.abc import Mapping
from itertools import count
from typing import TypeAlias

from langrdp.core.labels import quoted, text
from langrdp.patterns import terms
from langrdp.patterns.terms import (
    Argument,
    Call,
    Catalog,
    Choice,
    Column,
    Domain,
    Kind,
    Members,
    Option,
    Template,
    Term,
    Variable,
)

Names: TypeAlias = Mapping[Variable, str]

_OPERATORS = {terms.Union: " | ", terms.Intersection: " & ", terms.Concatenation: " "}
_LOOSEST_FIRST = [*_OPERATORS, terms.Complement, terms.Repeat]
_QUANTIFIERS = {(0, None): "*", (1, None): "+", (0, 1): "?"}
_INTEGER = r"0|-?[1-9][0-9]{0,14}"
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
        case terms.Until():
            return f"holds_until({', '.join(_text(part, names) for part in term.parts)})"
        case terms.Hole():
            return names.get(term.variable, term.variable.name)
    assert isinstance(term, terms.Automaton)
    accepting = " ".join(["accept", *map(str, sorted(term.accepting))])
    arcs = [
        f"{source} -> {target}: {_text(part, names)}"
        for (source, target), part in zip(term.arcs, term.parts, strict=True)
    ]
    return f"automaton({', '.join([f'start {term.initial}', accepting, *arcs])})"


def _choice(choice: Choice, kind: Domain, names: Names, in_column: bool = False) -> str:
    options = [
        option.text
        if in_column and type(option) is terms.Literal and re.fullmatch(_INTEGER, option.text)
        else _option(option, kind, names)
        for option in choice.options
    ]
    if not options:
        return kind.name if choice.negated else f"!{kind.name}"
    return "!" * choice.negated + (options[0] if len(options) == 1 else f"{{{', '.join(options)}}}")


def column_text(name: str) -> str:
    """A column's name, as a test of it is written."""
    return name if re.fullmatch(r"\w+(\.\w+)*", name) else _string(name)


def _string(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def _column_test(name: terms.Literal | Variable, choice: Choice, kind: Domain, names: Names) -> str:
    if isinstance(name, Variable):
        word = names.get(name, name.name)
    else:
        word = _string(name.text) if name.text in names.values() else column_text(name.text)
    test = _choice(choice, kind, names, in_column=True)
    return word + "=" * (test[0] not in "<>") + test


def _option(option: Option, kind: Domain, names: Names) -> str:
    if isinstance(option, terms.ColumnTests):
        return f"({', '.join(_column_test(*test, kind, names) for test in option.tests)})"
    if isinstance(option, terms.Fragment):
        return f"containing({quoted(option.text)})"
    if isinstance(option, terms.Literal):
        return quoted(option.text)
    if isinstance(option, Variable):
        return names.get(option, option.name)
    operator, operand = option.operator.lstrip("="), option.operand
    if isinstance(operand, Variable):
        return operator + _option(operand, kind, names)
    if not operator and operand.low < operand.high:
        return f"{text(operand.low)} to {text(operand.high)}"
    return operator + text(operand.low if operator in ("<", ">=") else operand.high)


def family_text(members: Members, names: Names | None = None) -> str:
    if members.name:
        return members.name
    if members.pieces:
        return " | ".join(family_text(piece, names) for piece in members.pieces)
    if not any(item.variables for item in members.items):
        return f"{{ {', '.join(_member(item, names or {}) for item in members.items)} }}"
    return " | ".join(f"{{ {_member(item, names or {})} }}" for item in members.items)


def _member(item: Template | Kind, outer: Names) -> str:
    names, loops = dict(outer), []
    for variable in item.variables:
        domain, taken = variable.domain, set(names.values())
        other = "v" if isinstance(domain, Column) else "c" if domain is Catalog.COLUMNS else "p"
        letter = domain.name.lower() if isinstance(domain, Domain) else other
        candidates = (f"{letter}{number if number > 1 else ''}" for number in count(1))
        names[variable] = next(name for name in candidates if name not in taken)
        loops.append(f"{names[variable]} in {domain_text(domain)}")
    body = _argument(item.body, names)
    if isinstance(item, Template) and item.outcomes:
        body = f"ask({body}, {family_text(item.outcomes, names)})"
    return f"{body} for {', '.join(loops)}" if loops else body


def domain_text(domain: Domain | Column | Catalog | Members) -> str:
    if isinstance(domain, Members):
        return family_text(domain)
    if isinstance(domain, Column):
        return f"{domain.kind.name}({_string(domain.name)})"
    return domain.name if isinstance(domain, Domain) else domain.value


def memory_call_text(written: Call | Term) -> str:
    return _argument(written, {})


def _argument(argument: Argument, names: Names) -> str:
    match argument:
        case Term():
            return _text(argument, names)
        case Call():
            return _call(argument, names)
        case Variable():
            return names.get(argument, argument.name)
        case Domain():
            return argument.value
        case Column():
            return domain_text(argument)
    return _string(argument) if isinstance(argument, str) else str(argument)


def _call(call: Call, names: Names) -> str:
    """In the shortest of its spellings."""
    words = [_argument(argument, names) for argument in call.arguments]
    match call.name, words:
        case terms.ARC, [source, target, pattern]:
            return f"{source} -> {target}: {pattern}"
        case "stages", [_, _, _, *_]:
            return "stages(\n" + "".join(f"    {arc},\n" for arc in words) + ")"
        case "count", [pattern, "1"]:
            return f"flag({pattern})"
        case "count", [".", most]:
            return f"clock({most})"
        case "first", [column, "."]:
            return f"first({column})"
        case "per", [column, register, read] if read == column:
            return f"per({column}, {register})"
    return f"{call.name}({', '.join(words)})"
