"""`langrdp dfa`: a DFA from an Abbadingo file of labelled words."""

from pathlib import Path
from typing import Annotated

import typer

import langrdp
from langrdp.cli.console import AsJson, show
from langrdp.cli.learning_options import Effort
from langrdp.core.errors import ArgumentError
from langrdp.core.files import check_writable
from langrdp.core.wording import counted


def dfa(
    words: Annotated[
        Path, typer.Argument(help="An Abbadingo file. 1 is accepted, 0 rejected and -1 unknown.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write it as DOT.")
    ] = None,
    effort: Effort = 1.0,
    encoding: Annotated[str, typer.Option(help="That of the file.")] = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Learn a DFA that agrees with some accepted and rejected words."""
    from langrdp.export.dfa import dfa_graph
    from langrdp.export.graphs import write_graph
    from langrdp.logs.sequences.abbadingo import labelled_words

    if output:
        if output.suffix.lower() not in (".dot", ".svg", ".pdf", ".png"):
            raise ArgumentError(f"End the name {output} in .dot, .svg, .pdf or .png.")
        check_writable(output, inputs=[words])
    accepted, rejected = labelled_words(words, encoding)
    found = langrdp.learn_dfa(accepted, rejected, effort=effort)
    if output:
        write_graph(dfa_graph(found), output)
    facts = {"states": len(found.states), "accepted": len(accepted), "rejected": len(rejected)}
    line = (
        f"A DFA of {counted(len(found.states), 'state')} agrees with {len(accepted):,} accepted "
        f"and {len(rejected):,} rejected words."
    )
    lines = [line, *[f"Wrote {output}."] * bool(output)]
    show(as_json, facts | {"output": output and str(output)}, lines)
