"""From an LTLf formula to a term. A formula becomes the language of the suffixes where it is true.

A suffix with no steps has no position, so there an atom, X, F and U are false.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache

from lark import Lark, UnexpectedInput, UnexpectedToken

from langrdp.core.errors import LangRDPError, LimitError, did_you_mean, warn
from langrdp.core.files import grammar_text
from langrdp.patterns import terms
from langrdp.patterns.evaluation import Evaluator
from langrdp.patterns.scopes import Scope, prelude
from langrdp.patterns.source import Place, Source, error_at
from langrdp.patterns.syntax import Node, parse_definitions, parse_expression
from langrdp.patterns.terms import ANY, ANYTHING, NOTHING, Term, joined, nullable
from langrdp.patterns.values import Mistake, as_language, check_depth, check_size

MAX_CHARACTERS = 100_000
SOME_STEPS = terms.Repeat(1, None, parts=(ANY,))

_SYNTAX = (
    "LTLf has !, &, |, ->, <->, X, WX, F, G, U, W, R, M and last, and atoms such as "
    '[A "ack"/R] or the name of one.'
)
_BINARY = {"until", "weak_until", "release", "strong_release"}
# For each operator, those that other tools group otherwise when they stand beside it unbracketed.
_DISPUTED = {"implication": {"implication"}} | dict.fromkeys(_BINARY, _BINARY)
_LEXEME = re.compile(r'"(?:[^"\\\n]|\\.)*+"|\[[^\[\]]*+\]|#.*|\w+')
_WORDS = {"always": "G p", "eventually": "F p", "never": "G !p", "until": "p U q", "next": "X p"}


def _not(p: Term) -> Term:
    return p.parts[0] if isinstance(p, terms.Complement) else terms.Complement(parts=(p,))


def _all(*parts: Term) -> Term:
    return joined(terms.Intersection, parts)


def _any(*parts: Term) -> Term:
    return joined(terms.Union, parts)


def _after(gap: Term, p: Term) -> Term:
    """`p` is true at a step that follows the gap."""
    return joined(terms.Concatenation, [gap, _all(SOME_STEPS, p) if nullable(p) else p])


def _always(p: Term) -> Term:
    return _not(_after(ANYTHING, _not(p)))


_OPERATORS: Mapping[str, Callable[..., Term]] = {
    "true": lambda: ANYTHING,
    "false": lambda: NOTHING,
    "negation": _not,
    "conjunction": _all,
    "disjunction": _any,
    "implication": lambda p, q: _any(_not(p), q),
    "equivalence": lambda p, q: _any(_all(p, q), _all(_not(p), _not(q))),
}
_TEMPORAL: Mapping[str, Callable[..., Term]] = {
    "next": lambda p: _after(ANY, p),
    "weak_next": lambda p: _not(_after(ANY, _not(p))),
    "eventually": lambda p: _after(ANYTHING, p),
    "always": _always,
    "until": lambda p, q: terms.Until(parts=(p, q)),
    "weak_until": lambda p, q: _any(terms.Until(parts=(p, q)), _always(p)),
    "release": lambda p, q: _not(terms.Until(parts=(_not(p), _not(q)))),
    "strong_release": lambda p, q: terms.Until(parts=(q, _all(p, q))),
}


@cache
def _parser() -> Lark:
    return Lark(grammar_text("ltl.lark"), parser="lalr", propagate_positions=True)


def translate(formula: Source, definitions: Source) -> Term:
    if len(formula.text) > MAX_CHARACTERS:
        raise LimitError(
            f"{formula.name} is longer than the limit of {MAX_CHARACTERS:,} characters. "
            "Give its atoms short names."
        )
    names = parse_definitions(definitions)
    spaced = _LEXEME.sub(lambda word: _apart(word[0], names), formula.text)
    formula = Source(spaced, formula.name)
    try:
        tree = _parser().parse(formula.text)
    except UnexpectedInput as error:
        raise _unexpected(formula, error) from None
    term = _term(tree, Scope(formula, names), Evaluator(), 1)
    for offset, doubt in list(_doubts(tree, formula.text))[:1]:
        warn(Place(formula, offset).describe(doubt))
    return term


def _apart(word: str, names: Collection[str]) -> str:
    """`G F a` for `GFa`, unless that is a name."""
    operators = re.match("(WX|[XFG])*", word)
    for end in range(operators.end() if operators and word not in names else 0, 0, -1):
        if word[end:] in names or word[end:] in ("", "last", "true", "false"):
            return " ".join([*re.findall("W?.", word[:end]), word[end:]]).strip()
    return word


def _doubts(tree: Node, text: str) -> Iterator[tuple[int, str]]:
    """Where another tool would give the same text another meaning."""
    brackets = "Tools differ on how to group this chain. It is read as {}. Add brackets."
    for node in tree.iter_subtrees():
        first, last = node.children[:1], node.children[-1:]
        if node.data in _DISPUTED and last[0].data in _DISPUTED[node.data]:
            if last[0].meta.end_pos == node.meta.end_pos:
                yield node.meta.start_pos, brackets.format("grouping to the right")
        elif node.data == "equivalence" and first[0].data == "implication":
            if first[0].meta.start_pos == node.meta.start_pos:
                yield node.meta.start_pos, brackets.format("(p -> q) <-> r")
        elif node.data == "next" and "X[!]" in text and text[node.meta.start_pos :][:4] != "X[!]":
            yield node.meta.start_pos, "X is strong here, as X[!] is. For Spot's weak X, write WX."


def _term(node: Node, scope: Scope, evaluator: Evaluator, depth: int) -> Term:
    try:
        check_depth(depth)
        if node.children == ["last"] and "last" not in scope.definitions:
            return ANY  # a suffix of exactly one step
        if node.data == "atom":
            return joined(terms.Concatenation, [_atom(node, scope, evaluator), ANYTHING])
        parts = [_term(child, scope, evaluator, depth + 1) for child in node.children]
        if node.data in _TEMPORAL and any(part.has_start for part in parts):
            raise Mistake(
                "[start ...] tests the first observation, which is no step. Keep it outside X, F, "
                'G, U and W, as in [start "x"] -> G p.'
            )
        term = (_TEMPORAL.get(node.data) or _OPERATORS[node.data])(*parts)
        check_size(term.size)
        check_depth(term.depth)
        return term
    except Mistake as mistake:
        raise error_at(scope.place(node), mistake.message, mistake.kind) from None


def _atom(node: Node, scope: Scope, evaluator: Evaluator) -> Term:
    word = str(node.children[0])
    if word in _WORDS and word not in scope.definitions:
        raise Mistake(f"In LTLf, {word} is written {_WORDS[word]}.")
    if word.isidentifier() and word not in scope.definitions and word not in prelude():
        step = f'[A "{word}"/R]'
        cure = f"For an observation write {step}, or define {word} = {step}."
        raise Mistake(f"{word} is not defined.{did_you_mean(word, scope.definitions)} {cure}")
    text = parse_expression(scope.source, slice(node.meta.start_pos, node.meta.end_pos))
    atom = as_language(evaluator.value(text, scope))
    if atom.width != (0 if atom.has_start else 1):
        raise Mistake(
            f"An atom is a pattern of exactly one step, and {word} is not. Write what spans steps "
            "with X, F, G and U. In a definition, one step that is not p is (. & !p)."
        )
    return atom


def _unexpected(formula: Source, error: UnexpectedInput) -> LangRDPError:
    text = formula.text
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        message = "The formula ends too soon. Is a bracket left open, or a part missing?"
        return error_at(Place(formula, len(text.rstrip())), message)
    offset = error.pos_in_stream or 0
    found = str(error.token)[:30] if isinstance(error, UnexpectedToken) else text[offset]
    return error_at(Place(formula, offset), f"Unexpected {found!r}. {_SYNTAX}")
