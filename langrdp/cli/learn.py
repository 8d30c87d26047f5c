"""`langrdp learn`: from a log to a model, a policy and a summary."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from langrdp.cli.console import AsJson, out, print_json
from langrdp.cli.family_options import FamilyOption, PatternsOption, chosen_family
from langrdp.cli.log_options import LogArgument, describe, reads_log
from langrdp.cli.progress import progress_bar
from langrdp.core.errors import ArgumentError
from langrdp.core.files import check_writable

if TYPE_CHECKING:
    from langrdp.languages import Family
    from langrdp.learning.paper import Test


class Method(StrEnum):
    AUTO = "auto"
    LANGUAGE = "language"
    PREFIX = "prefix"
    SKETCH = "sketch"


@reads_log
def learn(
    log: LogArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save the model here.")
    ] = None,
    method: Annotated[
        Method, typer.Option(help="The default learner, or AdaCT-H with one of the paper's tests.")
    ] = Method.AUTO,
    family: FamilyOption = None,
    patterns: PatternsOption = None,
    delta: Annotated[
        float | None, typer.Option(help="A paper test's chance of error. Default: 0.05.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="A paper test's fixed threshold, in place of --delta.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Learn an automaton from a log, plan a policy on it, and say how far to trust both."""
    from langrdp.export.summary import summary_facts, summary_lines
    from langrdp.learning import learners
    from langrdp.planning.planner import plan

    if output:
        check_writable(output, inputs=log.paths)
    chosen = chosen_family(family, patterns)
    given = {"delta": delta, "threshold": threshold}
    test = _test(method, chosen, {name: x for name, x in given.items() if x is not None})
    with progress_bar() as progress:
        episodes = log.read(progress)
        rdp = learners.learn(
            episodes, family=None if test else chosen, test=test, progress=progress
        )
    if output:
        rdp.save(output)
    policy = plan(rdp)
    if as_json:
        print_json(summary_facts(policy))
    else:
        saved = ["", f"Saved the model to {output}."] if output else []
        out.print("\n".join([*describe(episodes), "", *summary_lines(policy), *saved]))


def _test(method: Method, family: "Family | None", options: dict[str, float]) -> "Test | None":
    from langrdp.learning.paper import LanguageTest, PrefixTest, SketchTest

    if len(options) > 1:
        raise ArgumentError("Give --delta or --threshold, not both.")
    delta, threshold = options.get("delta", 0.05), options.get("threshold")
    if method is Method.AUTO:
        if options:
            raise ArgumentError(
                f"--{min(options)} is for the paper's tests. Add --method language."
            )
        return None
    if method is Method.LANGUAGE:
        return LanguageTest(family or LanguageTest.family, delta=delta, threshold=threshold)
    if family:
        raise ArgumentError(f"The {method} test uses no family. Use --method language or auto.")
    kind = PrefixTest if method is Method.PREFIX else SketchTest
    return kind(delta=delta, threshold=threshold)
