"""The two ways in: `learn`, and the paper's `adact_h`."""

import logging
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

from langrdp.core.errors import ArgumentError, LimitError, warn
from langrdp.core.progress import Progress, checked_progress
from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.episodes.log import Log, checked_log
from langrdp.languages.families import FamilyLike
from langrdp.languages.memories import MemoryLike
from langrdp.learning.adact.layers import learn_layers
from langrdp.learning.adact.learner import AdaCT
from langrdp.learning.adact.tests import LanguageTest, Test
from langrdp.learning.automata.deterministic import Merging, check_deterministic
from langrdp.learning.chooser.finishing import finished_chooser
from langrdp.learning.cuts import with_bins
from langrdp.learning.evidence.diagnostics import REWARDS, missed_by, wrong_return
from langrdp.learning.evidence.families import use_of_family
from langrdp.learning.options import MAX_STATES, Options, check_has_choices
from langrdp.learning.part import Entry, Part, remembering_rewards
from langrdp.learning.portfolio import (
    AUTOMATON_WORK,
    deterministic_entry,
    is_an_image,
    portfolio,
    quick_learner,
)
from langrdp.learning.sample import held
from langrdp.learning.selection.choice import (
    best_model,
    held_out_gain,
    if_convincing,
    insisted_on,
    unless_memorised,
)
from langrdp.learning.selection.holdout import SAMPLE_STEPS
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
    deterministic: bool | None = None,
    start: RDP | None = None,
    family: "FamilyLike | None" = None,
    test: Test | None = None,
    client: Any = None,
    progress: Progress | None = None,
) -> RDP:
    """The best model that the log supports, with evidence of how far to trust it.

    Several kinds of model are searched for, and the one that best predicts held-out episodes is
    fitted to the whole log.

    Args:
        episodes: The log, from `read_episodes`, `read_sequences` or `Episodes.from_arrays`.
        max_states: The most states that the model may have, or None for no limit.
        memory: What you already know that it must remember: DSL text, a language or a DFA.
        of: "outcomes" to predict what follows each action, or "actions" to model the chooser.
        effort: A factor on the work of every search.
        deterministic: Whether each action has one outcome after each history. By default the log
            is asked.
        start: A model of an earlier log of the same system. Its structure is kept unless this log
            speaks for another.
        family: Questions, languages or kinds of memory to add to the learners' own.
        test: With one, the model is `adact_h`'s, and only the evidence is added.
        client: A Dask client to count on.
        progress: Called with the name of a stage, how much of it is done, and how much there is.

    Returns:
        The model. Its `evidence` says how it was chosen, and whether history matters.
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
    if not isinstance(deterministic, bool | None):
        raise ArgumentError(f"deterministic={deterministic!r} must be True, False or None.")
    if deterministic and (of == "actions" or any(x is not None for x in (memory, start, test))):
        raise ArgumentError(
            "deterministic=True (--deterministic) merges states of outcomes from scratch. Leave "
            'out memory=, start=, test= and of="actions".'
        )
    log = with_bins(_placed(episodes, client), start.alphabet if isinstance(start, RDP) else None)
    options = Options.checked(log.alphabet, max_states, memory, effort, family, progress, of)
    options = replace(options.starting_from(start, log.alphabet), deterministic=deterministic)
    if of == "actions":
        check_has_choices(log, options, test)
    if test is None:
        _say_if_long(log, options.effort)
    with open_shards(log) as shards:
        whole = Part(log, shards, EVERYTHING)
        if of == "actions":
            chosen = best_model(whole, partial(portfolio, options=options), options)
            model = finished_chooser(chosen, whole, options, AUTOMATON_WORK * options.effort)
        else:
            model = _of_outcomes(whole, options, test)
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

    Args:
        episodes: The log.
        test: A `LanguageTest`, `PrefixTest` or `SketchTest`. By default it is `LanguageTest()`.
        delta: Takes the place of the test's own, which is 0.05 unless it was given another.
        client: A Dask client to count on.
        progress: Called with the name of a stage, how much of it is done, and how much there is.

    Returns:
        The model, which has no `evidence`.
    """
    test = _checked_test(LanguageTest() if test is None else test)
    log = with_bins(_placed(episodes, client))
    compare = (test if delta is None else replace(test, delta=delta)).comparer(log.alphabet)
    with open_shards(log) as shards:
        whole = Part(log, shards, EVERYTHING)
        return replace(learn_layers(whole, compare, checked_progress(progress)), log=held(whole))


def _of_outcomes(whole: Part, options: Options, test: Test | None) -> RDP:
    """Rewards are remembered only where they predict, since an agent must then be told them."""
    if test is not None:
        paper = AdaCT(_checked_test(test).comparer(whole.log.alphabet), options.progress)
        entry, unbounded = Entry(paper, paper, paper.fit(whole)), replace(options, max_states=inf)
        model = insisted_on(entry, "The paper's method was asked for.", whole, unbounded)
    else:
        is_known = bool(options.start and options.start.reads_rewards)
        model = _best(remembering_rewards(whole) if is_known else whole, options)
    missed = missed_by(model, whole, options.effort)
    if missed == REWARDS and test is None and not model.alphabet.rewards_move:
        other = _best(remembering_rewards(whole), options)
        if other.reads_rewards and held_out_gain(other) > held_out_gain(model):
            model, missed = other, missed_by(other, whole, options.effort)
    doubts = tuple(filter(None, [missed, *wrong_return(model, whole, options.effort)]))
    for doubt in doubts:
        warn(doubt)
    use = use_of_family(model, options.extra, whole) if options.extra else ()
    evidence = model.evidence and replace(model.evidence, doubts=doubts, family=use)
    return replace(model, evidence=evidence, log=held(whole))


def _best(whole: Part, options: Options) -> RDP:
    if options.deterministic:
        check_deterministic(whole)
        if entry := Entry.of(Merging(options), whole):
            return insisted_on(entry, f"It was asked for {entry.learner.name}.", whole, options)
        raise LimitError(
            "No automaton within the limits fits every step of the log. Raise max_states or "
            "effort, or leave out deterministic=True (--deterministic)."
        )
    if (quick := quick_learner(whole, options)) and (
        merged := if_convincing(quick, whole, options)
    ):
        return merged
    model = best_model(whole, partial(portfolio, options=options), options)
    exact = deterministic_entry(model, whole, options)
    return unless_memorised(exact, model, whole, options) if exact else model


def _say_if_long(log: Log, effort: float) -> None:
    columns = len(log.alphabet.schema.observations.columns)
    is_whole = columns == 1 or is_an_image(log)
    searched = 0 if is_whole else min(log.n_steps, SAMPLE_STEPS) * (columns + 2)
    if searched * effort + log.n_steps * columns / 50 > LONG_WORK:
        logging.getLogger("langrdp").info(
            "this log is large, and may take minutes; a lower effort (--effort 0.3) is quicker"
        )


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
