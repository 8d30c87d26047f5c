"""Places in DSL text, and errors that point at them."""

from dataclasses import dataclass

from langrdp.core.errors import LangRDPError, PatternError

CONTEXT = 60  # characters shown on each side of a caret


@dataclass(frozen=True)
class Source:
    text: str
    name: str


@dataclass(frozen=True)
class Place:
    source: Source
    offset: int
    definition: str | None = None  # the one that the place lies in

    def describe(self, message: str) -> str:
        """The message, with where it applies, the line, and a caret."""
        line, column = self.position
        text = self.source.text.split("\n")[line - 1]
        shown = "".join(mark if mark.isprintable() else " " for mark in text)
        before, after = shown[: column - 1][-CONTEXT:], shown[column - 1 :][:CONTEXT]
        within = f", in {self.definition}" if self.definition else ""
        return (
            f"{self.source.name}, line {line}, column {column}{within}: {message}\n"
            f"    {before}{after}\n    {' ' * len(before)}^"
        )

    @property
    def position(self) -> tuple[int, int]:
        """The line and the column, both from 1."""
        text = self.source.text
        return text.count("\n", 0, self.offset) + 1, self.offset - text.rfind("\n", 0, self.offset)


def error_at(
    place: Place | None, message: str, kind: type[LangRDPError] = PatternError
) -> LangRDPError:
    """An error that points at `place`, and has its `line` and `column`."""
    if place is None:
        return kind(message)
    error = kind(place.describe(message))
    vars(error).update(zip(("line", "column"), place.position, strict=True))
    return error
