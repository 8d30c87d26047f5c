"""`langrdp languages`: list a family's languages for a log, or draw one."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import langrdp
from langrdp.cli.console import AsJson, show
from langrdp.cli.family_options import FamilyOption, PatternsOption, chosen_family
from langrdp.cli.log_options import LogArgument, reads_log
from langrdp.core.errors import ArgumentError
from langrdp.core.files import check_writable

if TYPE_CHECKING:
    from langrdp.episodes.alphabet import Alphabet
    from langrdp.languages import Family

DEFAULT_FAMILY = "X(3, 1)"
MAX_NUMBER = 100_000  # of a language to list or to draw


@reads_log
def languages(
    log: LogArgument,
    family: FamilyOption = None,
    patterns: PatternsOption = None,
    limit: Annotated[
        int, typer.Option(metavar="N", min=0, max=MAX_NUMBER, help="List the first N languages.")
    ] = 200,
    draw: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=MAX_NUMBER, help="Draw the DFA of language N."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The drawing: .svg, .png or .dot.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List a family's languages for a log, and flag the empty, universal and equal ones."""
    if draw and not output:
        raise ArgumentError("--draw needs a file to draw in. Add -o dfa.svg.")
    if output:
        check_writable(output, inputs=[*log.paths, patterns] if patterns else log.paths)
    chosen = chosen_family(family, patterns) or langrdp.family(DEFAULT_FAMILY)
    alphabet = log.read().alphabet
    if output:
        result = _draw(chosen, alphabet, draw, output)
        lines = [f"Drew {result['language']} in {output}."]
    else:
        result = _listing(chosen, alphabet, limit)
        lines = _lines(result)
    show(as_json, result, lines)


def _draw(
    family: "Family", alphabet: "Alphabet", number: int | None, output: Path
) -> dict[str, Any]:
    from langrdp.export.language_diagram import draw_language

    size = family.size(alphabet)
    if not size:
        raise ArgumentError("This family has no plain language to draw. Questions have no DFA.")
    if (number is None and size > 1) or (number or 1) > size:
        raise ArgumentError(f"Say which language to draw, with --draw N, from 1 to {size:,}.")
    language = next(islice(family.languages(alphabet), (number or 1) - 1, None))
    draw_language(language, alphabet, output)
    return {"language": str(language), "output": str(output)}


def _listing(family: "Family", alphabet: "Alphabet", limit: int) -> dict[str, Any]:
    from langrdp.languages.listing import entries

    bound = family.bind(alphabet)
    listed = islice(entries(family, alphabet), limit)
    return {
        "family": str(family),
        "size": bound.size,
        "built": bound.n_languages,
        "languages": [{**vars(entry), "language": str(entry.language)} for entry in listed],
        "memories": family.has_memories,
        "questions": [
            {"count": q.n_questions, "outcomes": q.n_outcomes, "first": q.condition(0)}
            for q in bound.questions
        ],
    }


def _lines(listing: dict[str, Any]) -> list[str]:
    entries, size = listing["languages"], listing["size"]
    lines = [f"Languages: {size:,} as written, {listing['built']:,} built for this log."]
    if entries:
        lines.append("Flags are judged over the kinds of step that the log holds.")
        lines.append(f"\n{'':>6}  states  {'flag':<15}  language")
    lines += [
        f"{e['number']:>6}  {e['states']:>6}  {_flag(e):<15}  {e['language']}" for e in entries
    ]
    if size > len(entries):
        lines.append(f"... and {size - len(entries):,} more. Raise --limit to list them.")
    lines += [
        f"Questions: {q['count']:,} like {q['first']}, with {q['outcomes']:,} outcomes."
        for q in listing["questions"]
    ]
    if listing["memories"]:
        lines.append("Its kinds of memory are not listed: `learn` searches them.")
    return lines


def _flag(entry: dict[str, Any]) -> str:
    if entry["empty"] or entry["universal"]:
        return "empty" if entry["empty"] else "universal"
    return f"equal to {entry['equal_to']}" if entry["equal_to"] else ""
