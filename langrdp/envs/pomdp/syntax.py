"""The text of a .POMDP file, as statements."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken

from langrdp.core.errors import WorldError
from langrdp.core.files import grammar_text

_EXPECTED = {
    "NUMBERS": "a number such as 0.5",
    "NAME": "a name",
    "INDEX": "an index",
    "COLON": "':'",
    "TABLE": "a keyword such as 'states:' or 'T:'",
}


@dataclass(frozen=True, slots=True)
class Statement:
    """`keyword: index : index values`. Only T, O and R have indices."""

    line: int
    keyword: str
    indices: list[str]
    values: list[Token]

    @property
    def words(self) -> list[str]:
        return [word for token in self.values for word in token.split()]

    def numbers(self, count: int, what: str) -> list[float]:
        """The values, if they are `count` numbers."""
        for token in self.values:
            if token.type != "NUMBERS":
                raise self.error(f"takes {what}, not {token.value!r}")
        numbers = list(map(float, self.words))
        if len(numbers) != count:
            raise self.error(f"takes {what}, and has {len(numbers):,}")
        if not all(map(math.isfinite, numbers)):
            raise self.error("holds a number that is too large")
        return numbers

    def error(self, problem: str, advice: str = "") -> WorldError:
        heading = f"{self.keyword}: {' : '.join(self.indices)}".strip()
        return WorldError(f"line {self.line}: '{heading}' {problem}.{advice}")


class _Statements(Transformer[Token, list[Statement]]):
    start = list

    def setting(self, parts: list[Token]) -> Statement:
        return _statement(parts[0], [], parts[1:])

    def entry(self, parts: list[Token]) -> Statement:
        keyword, *rest = parts
        indices = [token for token in rest if token.type in ("INDEX", "ANY")]
        values = rest[len(indices) :]
        if _is_value(indices, values):
            last = indices.pop()
            values.insert(0, last.update("NUMBERS" if last.isdigit() else "NAME"))
        return _statement(keyword, indices, values)

    def name_index(self, parts: list[Token]) -> Token:
        return parts[0].update("INDEX")


def _statement(keyword: Any, indices: list[Token], values: list[Token]) -> Statement:
    words = [index.value for index in indices]
    return Statement(keyword.line, " ".join(keyword[:-1].split()), words, values)


def _is_value(indices: list[Token], values: list[Token]) -> bool:
    """Whether the last index is in truth a value that follows a colon."""
    if len(indices) < 2:
        return False
    before, last = indices[-2:]
    if not values:
        return last.isdigit() or last in ("uniform", "identity", "reset")
    starts_a_row = before.line != last.line == values[0].line
    return last.isdigit() and starts_a_row and len(" ".join(values).split()) > 1


@cache
def _parser() -> Lark:
    return Lark(grammar_text("pomdp.lark"), parser="lalr", transformer=_Statements())


def parse(text: str) -> list[Statement]:
    try:
        statements: Any = _parser().parse(text)
    except UnexpectedInput as error:
        raise WorldError(_explain(error, text)) from None
    return list(statements)


def _explain(error: Any, text: str) -> str:
    is_token = isinstance(error, UnexpectedToken)
    allowed = error.expected if is_token else error.allowed
    expected = " or ".join(words for kind, words in _EXPECTED.items() if kind in allowed)
    if is_token and error.token.type == "$END":
        return f"line {error.line}: the file ends where {expected} should follow."
    line = text.split("\n")[error.line - 1]
    found = line[error.column - 1 :].split()[0][:30]
    return (
        f"line {error.line}, column {error.column}: expected {expected}, and found {found!r} "
        f"in {line[max(0, error.column - 40) : error.column + 40].strip()!r}."
    )
