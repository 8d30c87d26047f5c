"""From an LTLf formula to a term. A formula becomes the language of the suffixes where it is true.

A suffix with no steps has no position, so there an atom, X, F and U are false.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache, lru_cache

from lark import Lark, UnexpectedInput, UnexpectedToken

from langrdp.core.errors import LangRDPError, LimitError, did_you_mean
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
    "LTLf has !, &, |, ->, <->, X, WX, F, G, U and W, with spaces between the letters, and atoms "
    'such as [A "ack"/R] or the name of one.'
)
_OTHER_SPELLINGS = {"[]": "G", "<>": "F", "&&": "&", "||": "|", "~": "!", "<=>": "<->", "=>": "->"}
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
}


@cache
def _parser() -> Lark:
    return Lark(grammar_text("ltl.lark"), parser="lalr", propagate_positions=True)


@lru_cache(maxsize=64)
def translate(formula: Source, definitions: Source) -> Term:
    if len(formula.text) > MAX_CHARACTERS:
        raise LimitError(
            f"{formula.name} is longer than the limit of {MAX_CHARACTERS:,} characters. "
            "Give its atoms short names."
        )
    try:
        tree = _parser().parse(formula.text)
    except UnexpectedInput as error:
        raise _unexpected(formula, error) from None
    return _term(tree, Scope(formula, parse_definitions(definitions)), Evaluator(), 1)


def _term(node: Node, scope: Scope, evaluator: Evaluator, depth: int) -> Term:
    try:
        check_depth(depth)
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
        cure = f"For operators, write {' '.join(word)}." if re.fullmatch("[XFG]+", word) else cure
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
    near = text[max(offset - 1, 0) : offset + 3]
    hints = (f"Write {ours} for {sign}." for sign, ours in _OTHER_SPELLINGS.items() if sign in near)
    return error_at(Place(formula, offset), f"Unexpected {found!r}. {next(hints, _SYNTAX)}")
