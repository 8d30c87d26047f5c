"""The options by which a command is given a family of languages, or a property."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from langrdp.core.errors import ArgumentError
from langrdp.core.files import read_text

if TYPE_CHECKING:
    from langrdp.languages import Family, Language

FamilyOption = Annotated[
    str | None,
    typer.Option(
        "--family", metavar="EXPR", help="A family in the pattern DSL, such as 'X(3, 1)'."
    ),
]
PatternsOption = Annotated[
    Path | None,
    typer.Option("--patterns", metavar="FILE", help="A file of definitions in the pattern DSL."),
]
LtlOption = Annotated[
    bool, typer.Option("--ltl", help="Read the property as LTLf, such as 'G(req -> F ack)'.")
]


def chosen_family(expression: str | None, patterns: Path | None) -> "Family | None":
    """The family that --family and --patterns give, or None if neither is there."""
    from langrdp.languages import family

    if expression and expression.endswith(".rdp"):
        raise ArgumentError(f"--family takes DSL text. For a file, use --patterns {expression}.")
    if expression is not None:
        return family(expression, definitions=patterns or "")
    return None if patterns is None else family(only_name(patterns), definitions=patterns)


def only_name(patterns: Path) -> str:
    """The one definition of the file that takes no arguments and that no other uses."""
    from langrdp.patterns.source import Source
    from langrdp.patterns.syntax import parse_definitions

    definitions = parse_definitions(Source(read_text(patterns), str(patterns))).values()
    used = {
        name
        for definition in definitions
        for node in definition.body.find_data("name")
        if (name := node.children[0]) != definition.name
    }
    names = [d.name for d in definitions if not d.parameters and d.name not in used]
    if len(names) != 1:
        found = f"It defines {', '.join(names)}." if names else "It defines none that stands alone."
        raise ArgumentError(f"Say with --family which family of {patterns} to use. {found}")
    return names[0]


def chosen_property(text: str, is_ltl: bool, patterns: Path | None) -> "str | Language":
    from langrdp.languages import ltl

    return ltl(text, definitions=patterns or "") if is_ltl else text
