"""From DSL text to a syntax tree, by the grammar in grammars/patterns.lark."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from langrdp.core.errors import LangRDPError, LimitError
from langrdp.core.files import grammar_text
from langrdp.patterns.source import Place, Source, error_at

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 100
STEP_FORM = 'A step is [action observation/reward], as in ["north" O/R] or [A (here="desk")/>0].'

Node: TypeAlias = Tree[Any]

_WHOLE = slice(None)
_TERMINALS = {
    "NAME": "a name",
    "CONTAINING": "a name",
    "NUMBER": "a number",
    "COLUMN": "a column's name",
    "LABEL": "a quoted label",
    "QUANTIFIER": "a repeat",
    "_REPEAT": "a repeat",
    "COMPARATOR": "a comparison",
    "_CALL": "'('",
    "_DOT": "'.'",
    "_DOTS": "'...'",
    "_NEWLINE": "the end of the line",
    "$END": "the end of the line",
}
_HINTS = {
    r"\.\.": "A run of dots is one or three long: '. .' is two steps, '...' any number.",
    r"['‘’“”]": 'Labels take straight double quotes, as in "north".',  # noqa: RUF001
    r"[|&]": "To go on over several lines, put the whole pattern in brackets.",
    r"=|$": "Is a bracket left open, or a part missing?",
    r'"[^"\n]*$': "This label lacks its closing quote.",
}


@dataclass(frozen=True)
class Definition:
    name: str
    parameters: tuple[str, ...]
    body: Node
    source: Source


class _TooDeepError(Exception):
    """Its argument is the offset of a bracket."""


class _Brackets(PostLex):
    """Drops the newlines inside brackets, and limits their nesting."""

    always_accept = ("_NEWLINE",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth = 0
        for token in stream:
            depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
            if depth > MAX_DEPTH:
                raise _TooDeepError(token.start_pos)
            if not depth or token.type != "_NEWLINE":
                yield token


@cache
def parser() -> Lark:
    return Lark(
        grammar_text("patterns.lark"),
        parser="lalr",
        start=["definitions", "expression"],
        postlex=_Brackets(),
        propagate_positions=True,
    )


def parse_expression(source: Source, part: slice = _WHOLE) -> Node:
    body: Node = _parse(source, "expression", part).children[0]
    return body


def parse_definitions(source: Source) -> dict[str, Definition]:
    definitions: dict[str, Definition] = {}
    for node in _parse(source, "definitions").children:
        name, (_, parameters, body) = str(node.children[0]), node.children
        place, names = Place(source, node.meta.start_pos), tuple(map(str, parameters.children))
        if name in definitions:
            raise error_at(place, f"{name} is defined twice. Rename or remove one of them.")
        if len(set(names)) < len(names):
            raise error_at(place, f"{name} has two parameters of one name. Rename one of them.")
        if {name, *names} & {"A", "O", "R"}:
            raise error_at(place, "A, O and R are the log's labels. Choose another name.")
        definitions[name] = Definition(name, names, body, source)
    return definitions


def _parse(source: Source, start: str, part: slice = _WHOLE) -> Node:
    if len(source.text) > MAX_CHARACTERS:
        raise LimitError(
            f"{source.name} is longer than the limit of {MAX_CHARACTERS:,} characters. "
            "Say the same with comprehensions."
        )
    try:
        padding = " " * (part.start or 0)  # so that offsets count from the start of the source
        return parser().parse(padding + source.text[part], start=start)
    except _TooDeepError as error:
        message = f"Brackets nest deeper than the limit of {MAX_DEPTH}. Flatten the pattern."
        raise error_at(_place(source, error.args[0]), message, LimitError) from None
    except UnexpectedCharacters as error:
        offset = error.pos_in_stream or 0
        raise _unexpected(source, offset, repr(error.char), error.interactive_parser) from None
    except UnexpectedToken as error:
        token = error.token
        offset = len(source.text.rstrip()) if token.type == "$END" else token.start_pos or 0
        found = "end of the line" if token.type in ("$END", "_NEWLINE") else repr(token[:30])
        raise _unexpected(source, offset, found, error.interactive_parser) from None


def _unexpected(source: Source, offset: int, found: str, stopped: Any) -> LangRDPError:
    *others, last = sorted({_spelling(terminal) for terminal in stopped.accepts()})
    expected = f"{', '.join(others)} or {last}" if others else last
    rest = source.text[offset:].partition("\n")[0]
    hints = [hint for start, hint in _HINTS.items() if re.match(start, rest)]
    if _in_step(source.text[:offset]):
        hints.append(STEP_FORM)
    message = " ".join([f"Unexpected {found}. Expected {expected}.", *hints])
    return error_at(_place(source, offset), message)


def _in_step(before: str) -> bool:
    """Whether the text leaves a `[` open."""
    bare = re.sub(r'"(?:[^"\\\n]|\\.)*"|#.*', "", before)
    return bare.rfind("[") > bare.rfind("]")


def _spelling(terminal: str) -> str:
    return _TERMINALS.get(terminal) or repr(parser().get_terminal(terminal).pattern.value)


def _place(source: Source, offset: int) -> Place:
    """A place in text that does not parse, in the definition that last began before it."""
    heads = re.findall(r"^[ \t]*(\w+)(?:\([\w, ]*\))?[ \t]*=", source.text[:offset], re.MULTILINE)
    return Place(source, offset, heads[-1] if heads else None)
