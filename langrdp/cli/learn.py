"""`langrdp learn`: from a log to a model, a policy and a summary."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from langrdp.cli.console import AsJson, out, print_json
from langrdp.cli.family_options import FamilyOption, PatternsOption, chosen_family
from langrdp.cli.learning_options import Effort, Of, OfOption, StateLimit, state_limit
from langrdp.cli.log_options import LogArgument, reads_log
from langrdp.cli.progress import progress_bar
from langrdp.core.errors import ArgumentError
from langrdp.core.files import check_writable

if TYPE_CHECKING:
    from langrdp.learning.adact.tests import Test
    from langrdp.model.rdp import RDP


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
    of: OfOption = Of.OUTCOMES,
    max_states: StateLimit = "100000",
    remember: Annotated[
        str | None,
        typer.Option(metavar="DSL", help="What you know that the model must remember."),
    ] = None,
    effort: Effort = 1.0,
    deterministic: Annotated[
        bool | None,
        typer.Option(
            "--deterministic/--random",
            help="Whether each action has one outcome after each history. Default: ask the log.",
            show_default=False,
        ),
    ] = None,
    start: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="A model of an earlier log, to keep what it had right."),
    ] = None,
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
    if output:
        check_writable(output, inputs=log.paths)
    if delta is not None and threshold is not None:
        raise ArgumentError("Give --delta or --threshold, not both.")
    if method is Method.AUTO and (delta, threshold) != (None, None):
        raise ArgumentError(
            "--delta and --threshold are for the paper's tests. Add --method language."
        )
    if method in (Method.PREFIX, Method.SKETCH) and (family or patterns):
        raise ArgumentError(f"The {method} test uses no family. Use --method language or auto.")
    options: dict[str, object] = {
        "memory": remember,
        "effort": effort,
        "max_states": state_limit(max_states),
        "of": of.value,
        "deterministic": deterministic,
    }
    if start:
        from langrdp.machines.loading import load_rdp

        options["start"] = load_rdp(start)
    with progress_bar() as progress:
        import langrdp.logs  # noqa: F401  (before the thread starts, as they share imports)

        # Loading the learner takes as long as reading millions of steps, so do both at once.
        with ThreadPoolExecutor(1) as background:
            learner = background.submit(_learner, method, family, patterns, delta, threshold)
            episodes = log.read(progress)
        rdp = learner.result()(episodes, progress=progress, **options)
    from langrdp.export.kinds import usual_policy
    from langrdp.export.summary import summary_facts, summary_lines
    from langrdp.logs.summary import describe

    if output:
        rdp.save(output)
    subject = usual_policy(rdp) or rdp
    if as_json:
        print_json(summary_facts(subject))
    else:
        saved = ["", f"Saved the model to {output}."] if output else []
        out.print("\n".join([*describe(episodes), "", *summary_lines(subject), *saved]))


def _learner(
    method: Method,
    expression: str | None,
    patterns: Path | None,
    delta: float | None,
    threshold: float | None,
) -> "Callable[..., RDP]":
    from langrdp.core.kernels import warm_up
    from langrdp.learning.adact.tests import LanguageTest, PrefixTest, SketchTest
    from langrdp.learning.learn import learn

    family = chosen_family(expression, patterns)
    warm_up()
    if method is Method.AUTO:
        return partial(learn, family=family)
    kind: Callable[..., Test] = PrefixTest if method is Method.PREFIX else SketchTest
    if method is Method.LANGUAGE:
        import automata.fa.dfa  # noqa: F401  (which the family will need, once it has the labels)

        kind = partial(LanguageTest, family or LanguageTest.family)
    test = kind(delta=LanguageTest.delta if delta is None else delta, threshold=threshold)
    return partial(learn, test=test)
