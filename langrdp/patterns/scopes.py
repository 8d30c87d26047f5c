"""What names mean at a point in the text, and where errors there are to point."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from langrdp.core.errors import did_you_mean
from langrdp.core.files import grammar_text
from langrdp.patterns.builtins import BUILTINS, CONSTANTS
from langrdp.patterns.source import Place, Source
from langrdp.patterns.syntax import Definition, Node, parse_definitions
from langrdp.patterns.terms import Domain, Members, Term
from langrdp.patterns.values import Builtin, Mistake, Value

TEMPORAL = "G", "F", "U"  # operators of LTLf, which are no names here


@cache
def prelude() -> Mapping[str, Definition]:
    return parse_definitions(Source(grammar_text("prelude.rdp"), "The prelude"))


def in_prelude(definition: Definition) -> bool:
    return prelude().get(definition.name) is definition


@dataclass(frozen=True)
class Scope:
    source: Source
    definitions: Mapping[str, Definition]  # the user's own, which hide the prelude's
    values: Mapping[str, Value] = field(default_factory=dict)
    callers: tuple[Definition, ...] = ()  # outermost first
    call: Place | None = None  # inside the prelude: the user's call that led there

    def place(self, node: Node) -> Place:
        within = self.callers[-1].name if self.callers else None
        return self.call or Place(self.source, node.meta.start_pos, within)

    def look_up(self, name: str) -> Value | Definition | Builtin:
        tables: list[Mapping[str, Value | Definition | Builtin]]
        tables = [self.values, Domain.__members__, self.definitions, prelude(), BUILTINS, CONSTANTS]
        for table in tables:
            if name in table:
                return table[name]
        hint = did_you_mean(name, [known for table in tables for known in table])
        cure = f'Define it or, if it is a label or a column, quote it: "{name}".'
        if name in TEMPORAL:
            hint = " For a formula of LTLf, use langrdp.ltl (--ltl)."
        raise Mistake(f"{name} is not defined.{hint} {cure}")

    def binding(self, name: str, value: Value) -> Scope:
        if name in Domain.__members__:
            raise Mistake("A, O and R are the log's labels. Choose another name.")
        return replace(self, values={**self.values, name: value})

    def entering(self, definition: Definition, arguments: list[Value], call: Place) -> Scope:
        names = [caller.name for caller in self.callers]
        if any(caller is definition for caller in self.callers):
            cycle = " -> ".join([*names[names.index(definition.name) :], definition.name])
            raise Mistake(
                f"{definition.name} is recursive ({cycle}), and no definition may use itself. "
                "Repeat with *, + or {m,n} instead."
            )
        values = dict(zip(definition.parameters, arguments, strict=True))
        callers = (*self.callers, definition)
        if in_prelude(definition):
            within = replace(call, definition=call.definition or definition.name)
            return Scope(definition.source, {}, values, callers, within)
        return Scope(definition.source, self.definitions, values, callers)


def named(value: Value, name: str, arguments: list[Value]) -> Value:
    """A family of the prelude prints as the call that made it, if its arguments have names too."""
    words = [a.name if isinstance(a, Members) else isinstance(a, int) and str(a) for a in arguments]
    if not isinstance(value, Members) or name == "pick" or not all(words):
        return value
    return Members(value.items, f"{name}({', '.join(map(str, words))})" if words else name)


def placed(value: Value, definition: Definition) -> Value:
    """A language remembers the user's definition that made it, though not a mere alias."""
    if not isinstance(value, Term) or (value.origin and definition.body.data == "name"):
        return value
    place = Place(definition.source, definition.body.meta.start_pos, definition.name)
    return replace(value, origin=place)
