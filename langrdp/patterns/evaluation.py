"""From a syntax tree to a value. Comprehensions stay symbolic, so no alphabet is needed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from langrdp.core.errors import LimitError
from langrdp.core.labels import text
from langrdp.patterns import terms
from langrdp.patterns.builtins import members_of
from langrdp.patterns.choices import choice
from langrdp.patterns.memory_calls import arc
from langrdp.patterns.scopes import Scope, in_prelude, named, placed
from langrdp.patterns.source import Place, Source, error_at
from langrdp.patterns.substitution import fresh
from langrdp.patterns.syntax import Definition, Node, parse_definitions, parse_expression
from langrdp.patterns.terms import Call, Catalog, Choice, Column, Domain, Members, Term, Variable
from langrdp.patterns.values import (
    Builtin,
    Mistake,
    Scalar,
    Sized,
    Value,
    as_count,
    as_family,
    as_language,
    check_depth,
    check_size,
    concatenation,
    kind_of,
    label_text,
    number,
    repeat,
)

MAX_WORK = 200_000
QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


@lru_cache(maxsize=64)
def evaluate(expression: Source, definitions: Source) -> tuple[Sized, Place]:
    """The language, memory or family that an expression means, and the place to blame for it."""
    scope, node = Scope(expression, parse_definitions(definitions)), parse_expression(expression)
    value, place = Evaluator().value(node, scope), scope.place(node)
    try:
        return value if isinstance(value, Members | Call) else as_language(value), place
    except Mistake as mistake:
        raise error_at(place, mistake.message) from None


def _column(kind: Domain, arguments: list[Value], place: Place) -> Column:
    name, *more = arguments
    if more or not isinstance(name, terms.Literal | int):
        raise Mistake(f'The labels of one column are {kind.name}("its name").')
    return Column(kind, text(name) if isinstance(name, int) else name.text, place)


class Evaluator:
    """Has a method for each rule of the grammar, named after it."""

    def __init__(self) -> None:
        self._constants: dict[int, Value] = {}
        self._depth = self._work = 0

    def value(self, node: Node, scope: Scope) -> Value:
        self._depth += 1
        try:
            self._spend(1)
            check_depth(self._depth)
            value: Value = getattr(self, f"_{node.data}")(node, scope)
            if isinstance(value, Sized):
                check_size(value.size)
                check_depth(value.depth)
            return value
        except Mistake as mistake:
            raise error_at(scope.place(node), mistake.message, mistake.kind) from None
        finally:
            self._depth -= 1

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise Mistake(
                f"Expanding this takes more than the limit of {MAX_WORK:,} steps. "
                "Use smaller ranges, or fewer definitions that repeat one another.",
                LimitError,
            )

    def _values(self, nodes: list[Node], scope: Scope) -> list[Value]:
        values, size = [], 0
        for node in nodes:
            values.append(value := self.value(node, scope))
            check_size(size := size + (value.size if isinstance(value, Sized) else 1))
        return values

    def _languages(self, node: Node, scope: Scope) -> list[Term]:
        return list(map(as_language, self._values(node.children, scope)))

    # Names

    def _name(self, node: Node, scope: Scope) -> Value:
        return self._call(node, scope)

    def _call(self, node: Node, scope: Scope) -> Value:
        name, nodes = str(node.children[0]), node.children[1:]
        meaning, arguments = scope.look_up(name), self._values(nodes, scope)
        if isinstance(meaning, Builtin):
            if len(arguments) not in meaning.n_arguments:
                raise Mistake(f"{name} is called as {meaning.usage}.")
            value = meaning.apply(scope.place(node), arguments)
            self._spend(len(value.items) if isinstance(value, Members) else 0)
            return named(value, name, arguments)
        if arguments and meaning in (Domain.A, Domain.O):
            return _column(Domain(meaning), arguments, scope.place(node))
        parameters = meaning.parameters if isinstance(meaning, Definition) else ()
        if len(arguments) != len(parameters):
            raise Mistake(
                f"{name} is called as {name}({', '.join(parameters)}), with no space before '('."
                if parameters
                else f"{name} takes no arguments. For a sequence, put a space before '('."
            )
        if not isinstance(meaning, Definition):
            return meaning
        if id(meaning) in self._constants:
            return self._constants[id(meaning)]
        value = self.value(meaning.body, scope.entering(meaning, arguments, scope.place(node)))
        value = named(value, name, arguments) if in_prelude(meaning) else placed(value, meaning)
        if not parameters:
            self._constants[id(meaning)] = value
        return value

    def _number(self, node: Node, scope: Scope) -> Value:
        return number(str(node.children[0]))

    def _label(self, node: Node, scope: Scope) -> Value:
        return terms.Literal(label_text(str(node.children[0])), scope.place(node))

    # Steps

    def _any_step(self, node: Node, scope: Scope) -> Value:
        return terms.ANY

    def _any_steps(self, node: Node, scope: Scope) -> Value:
        return terms.ANYTHING

    def _step(self, node: Node, scope: Scope) -> Value:
        tests = zip(node.children, Domain, strict=True)
        return terms.Step(*(self._choice(test, kind, scope) for test, kind in tests))

    def _first(self, node: Node, scope: Scope) -> Value:
        return terms.Start(
            self._choice(node.children[0], Domain.O, scope), origin=scope.place(node)
        )

    def _choice(self, node: Node, kind: Domain, scope: Scope) -> Choice:
        found = choice(node, kind, scope, self.value)
        self._spend(len(found.options) // 10)
        return found

    # Languages

    def _sequence(self, node: Node, scope: Scope) -> Value:
        return concatenation(self._languages(node, scope))

    def _intersection(self, node: Node, scope: Scope) -> Value:
        return terms.joined(terms.Intersection, self._languages(node, scope))

    def _complement(self, node: Node, scope: Scope) -> Value:
        return terms.Complement(parts=tuple(self._languages(node, scope)))

    def _quantified(self, node: Node, scope: Scope) -> Value:
        body, mark = node.children
        return repeat(self.value(body, scope), *QUANTIFIERS[str(mark)])

    def _exactly(self, node: Node, scope: Scope) -> Value:
        body, count = self._values(node.children, scope)
        return repeat(body, as_count(count), as_count(count))

    def _between(self, node: Node, scope: Scope) -> Value:
        body, low, high = node.children
        least = as_count(self.value(low, scope)) if low else 0
        most = as_count(self.value(high, scope), least) if high else None
        return repeat(self.value(body, scope), least, most)

    def _automaton(self, node: Node, scope: Scope) -> Value:
        initial, accepting, *arcs = node.children
        first, *last = map(as_count, self._values([initial, *accepting.children], scope))
        triples = [self._values(arc.children, scope) for arc in arcs]
        parts = tuple(as_language(pattern) for _, _, pattern in triples)
        if any(part.width != 1 or part.has_start for part in parts):
            raise Mistake("Each arc of an automaton needs a one-step pattern, such as [A O/>0].")
        pairs = tuple((as_count(source), as_count(target)) for source, target, _ in triples)
        return terms.Automaton(first, frozenset(last), pairs, parts=parts)

    def _arc(self, node: Node, scope: Scope) -> Value:
        return arc(*self._values(node.children, scope))

    # Families

    def _union(self, node: Node, scope: Scope) -> Value:
        values = self._values(node.children, scope)
        families = [value for value in values if isinstance(value, Members)]
        if len(families) == len(values):
            return Members.union(families)
        if families:
            raise Mistake(
                "| joins two languages or two families, not one of each. "
                "Put braces around the language, as in G1 | { p }."
            )
        return terms.joined(terms.Union, map(as_language, values))

    def _braces(self, node: Node, scope: Scope) -> Value:
        values = self._values(node.children, scope)
        labels = [v for v in values if isinstance(v, Scalar)]
        if labels and len(labels) == len(values):
            return tuple(labels)
        places = map(scope.place, node.children)
        return Members(tuple(t for f in map(as_family, values, places) for t in f.items))

    def _comprehension(self, node: Node, scope: Scope) -> Value:
        body, *loops = node.children
        rounds: list[tuple[Scope, tuple[Variable, ...]]] = [(scope, ())]
        for loop in loops:
            rounds = [
                (outer.binding(str(loop.children[0]), value), variables + new)
                for outer, variables in rounds
                for value, new in self._range(loop, outer)
            ]
        items, size = [], 0
        for inner, variables in rounds:
            for item in as_family(self.value(body, inner), scope.place(body)).items:
                items.append(replace(item, variables=variables + item.variables))
                check_size(size := size + items[-1].size)
        self._spend(len(items))
        return Members(tuple(items))

    def _range(self, loop: Node, scope: Scope) -> Iterator[tuple[Value, tuple[Variable, ...]]]:
        """Each value of a loop's name, with the variables that are left in it."""
        name, first, last = loop.children
        over = self.value(first, scope)
        if last:
            over = tuple(range(as_count(over), as_count(self.value(last, scope)) + 1))
        if isinstance(over, Domain | Column | Catalog):
            variable = Variable(str(name), over)
            yield variable, (variable,)
        elif isinstance(over, tuple):
            self._spend(len(over))
            yield from ((label, ()) for label in over)
        elif isinstance(over, Sized):
            family = as_family(over, scope.place(first))
            for kind in map(fresh, family.kinds):
                self._spend(kind.size)
                yield kind.body, kind.variables
            plain = Members(family.templates) if family.kinds else family
            for member in members_of(plain, str(name)):
                self._spend(member.body.size)
                question = Members((replace(member, variables=()),))
                yield question if member.outcomes else member.body, member.variables
        else:
            raise Mistake(
                f"{name} cannot range over {kind_of(over)}. "
                "Use A, O, R, a family, a set of labels, or a range such as 1 to 3."
            )
