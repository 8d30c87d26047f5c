"""The two ways in: `learn`, and the paper's `adact_h`."""

import logging
from dataclasses import replace
from typing import Any

from langrdp.core.errors import ArgumentError, warn
from langrdp.core.progress import Progress, quietly
from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.episodes.log import Log, checked_log
from langrdp.languages.families import FamilyLike
from langrdp.languages.memories import MemoryLike
from langrdp.learning.adact.layers import learn_layers
from langrdp.learning.adact.learner import AdaCT
from langrdp.learning.adact.tests import LanguageTest, Test
from langrdp.learning.automata.deterministic import without_contradictions
from langrdp.learning.automata.learners import Layers
from langrdp.learning.chooser.learner import check_has_choices, learn_chooser
from langrdp.learning.diagnostics import doubts
from langrdp.learning.factored.learner import SAMPLE_STEPS, Unbounded, is_narrow
from langrdp.learning.factored.merged import OnTellingColumns
from langrdp.learning.hidden.learner import Hidden
from langrdp.learning.learner import Learner, Part
from langrdp.learning.options import MAX_STATES, Options
from langrdp.learning.resuming import resumed
from langrdp.learning.selection import FIRST_LEARNER, best_model, cross_validate, with_evidence
from langrdp.learning.small.learner import Remembered, Small
from langrdp.model.evidence import Evidence
from langrdp.model.rdp import RDP

FEW_STEPS = 100
LONG_WORK = 1e6  # values that are searched, or counted fifty at a time: about a minute


def learn(
    episodes: Log,
    *,
    max_states: int | None = MAX_STATES,
    memory: "MemoryLike | None" = None,
    of: str = "outcomes",
    effort: float = 1.0,
    start: RDP | None = None,
    family: "FamilyLike | None" = None,
    test: Test | None = None,
    client: Any = None,
    progress: Progress | None = None,
) -> RDP:
    """The best model that the log supports, with evidence of how far to trust it.

    `max_states` bounds its states, unless it is None. `memory` is what you already know that it
    must remember. `effort` scales the work of every search. `family` adds questions, languages or
    kinds of memory to the learners' own. With `test`, the model is `adact_h`'s, and only the
    evidence is added. `client` is a Dask client to count on. With `of="actions"` it models the
    chooser: the next action, given all that came before it. `start` is a model of an earlier log
    of the same system, whose structure is kept unless this log speaks for another.
    """
    if family is not None and test is not None:
        raise ArgumentError(
            "Give family= or test=, not both: test=LanguageTest(family) joins them."
        )
    if memory is not None and test is not None:
        raise ArgumentError("Give memory= or test=, not both: the paper's method finds its own.")
    if start is not None and (test is not None or of == "actions"):
        raise ArgumentError(
            "Only the default learner of outcomes starts from a model. Leave out start= (--start)."
        )
    log = _placed(episodes, client)
    options = Options.checked(log.alphabet, max_states, memory, effort, family, progress, of)
    options = options.starting_from(start, log.alphabet)
    if of == "actions":
        check_has_choices(log, options, test)
    if test is None:
        _say_if_long(log, options.effort)
    with open_shards(log) as shards:
        whole = Part(log, shards, EVERYTHING)
        if of == "actions":
            model = learn_chooser(whole, options)
        elif test is None:
            model = best_model(whole, _learners(options), options)
            model = without_contradictions(model, whole, options)
        else:
            compare = _checked_test(test).comparer(log.alphabet)
            model = _with_test(whole, AdaCT(compare, options.progress))
        for doubt in () if model.is_chooser else doubts(model, whole):
            warn(doubt)
    if log.n_steps < FEW_STEPS:
        warn(f"The log is too small to trust: it has {log.n_steps} steps. Log more episodes.")
    return model


def adact_h(
    episodes: Log,
    test: Test | None = None,
    delta: float | None = None,
    *,
    client: Any = None,
    progress: Progress | None = None,
) -> RDP:
    """The paper's algorithm: a layered RDP whose states the test tells apart.

    `delta` takes the place of the test's own, which is 0.05 unless it was given another.
    """
    test = _checked_test(LanguageTest() if test is None else test)
    log = _placed(episodes, client)
    compare = (test if delta is None else replace(test, delta=delta)).comparer(log.alphabet)
    with open_shards(log) as shards:
        return learn_layers(Part(log, shards, EVERYTHING), compare, progress or quietly)


def _learners(options: Options) -> list[Learner]:
    """The simplest kind first. Only trees can use a memory that is given."""
    whole_cycles, factored, kept = resumed(options)
    if options.given:
        return [factored, Unbounded(factored)]
    cycles = OnTellingColumns(whole_cycles, factored, combines=True)
    merging: list[Learner] = [cycles]
    if options.max_states < MAX_STATES:  # what it finds may not fit, and then says what is lost
        merging = [Small(once := Remembered(cycles), options), once]
    return [
        *merging,
        OnTellingColumns(Layers(options), factored),
        factored,
        Unbounded(factored),
        Hidden(options.for_beliefs),
        *kept,
    ]


def _say_if_long(log: Log, effort: float) -> None:
    columns = len(log.alphabet.schema.observations.columns)
    searched = 0 if is_narrow(log) else min(log.n_steps, SAMPLE_STEPS) * (columns + 2)
    if searched * effort + log.n_steps * columns / 50 > LONG_WORK:
        logging.getLogger("langrdp").info(
            "this log is large, and may take minutes; a lower effort (--effort 0.3) is quicker"
        )


def _with_test(whole: Part, learner: AdaCT) -> RDP:
    """The paper's model, with the same evidence as any other has."""
    evidence = Evidence("The paper's method was asked for.", None)
    contest = cross_validate(whole, [learner], Options())
    if contest and contest.holdout.by_episode:
        evidence = Evidence(f"{evidence.reason} {contest.method}", contest.log_loss(FIRST_LEARNER))
    return with_evidence(learner.fit(whole), evidence)


def _placed(episodes: Log, client: Any) -> Log:
    if client is None:
        return checked_log(episodes)
    from langrdp.counting.cluster import on_cluster

    return on_cluster(checked_log(episodes), client)


def _checked_test(test: object) -> Test:
    if not isinstance(test, Test):
        raise ArgumentError(
            f"test={test!r} must be a LanguageTest(), PrefixTest() or SketchTest()."
        )
    return test
