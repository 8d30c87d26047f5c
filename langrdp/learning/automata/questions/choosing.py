"""Which questions to ask of a log, and what is expected of their answers beforehand."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.labels import quoted
from langrdp.counting.counts import Counts
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages import BoundFamily
from langrdp.learning.automata.constants import (
    DIFFER_BY_DEPTH,
    DIFFER_EVENTUALLY,
    DIFFER_IN_LANGUAGE,
    LEAST_ASKED,
    LOOSE_TRUST,
    MOST_ANSWERS,
)
from langrdp.learning.part import Part
from langrdp.metric.answers import AnswerIndex, Window, family_counts, window_counts
from langrdp.metric.membership import Matcher
from langrdp.model.tables.censoring import censored_forms


class Priors(NamedTuple):
    """For each column of an index. A column that is an event counts towards its action."""

    question: Ints  # actions come first, then a number for the events that are no step
    share: Floats  # of the question's answers in the whole log
    differ: Floats  # by question
    trust: Floats  # by question: the most answers that a state's own count for
    template: Ints  # by question
    n_actions: int


@dataclass(frozen=True)
class QuestionSet:
    index: AnswerIndex
    priors: Priors
    family: BoundFamily  # its questions are the index's windows, all but the two on endings
    alphabet: Alphabet

    @property
    def width(self) -> int:
        return len(self.priors.question)

    def describe(self, column: int) -> tuple[str, str | None]:
        """An answer as DSL text: its language, and the condition under which it is counted."""
        firsts, family = self.index.firsts, self.family
        part = int(np.searchsorted(firsts, column, side="right")) - 1
        answer = int(self.index.answers[part][column - firsts[part]])
        if part < len(family.questions):
            template = family.questions[part]
            question, outcome = divmod(answer, template.n_outcomes)
            return template.outcome(outcome), template.condition(question)
        if part == len(family.questions):
            return ("!(. ...)" if answer else ". ..."), None
        if part == len(family.questions) + 1:
            step = f"[{quoted(self.alphabet.actions[answer // 2])} O/R]"
            return (step if answer % 2 else f"{step} . ..."), f"{step} ..."
        length, language = divmod(answer // 2, family.n_languages)
        text = str(family.language(language))
        return f".{{{length}}} & {'' if answer % 2 else '!'}({text})", f".{{{length}}}"


def choose_questions(part: Part, family: BoundFamily) -> QuestionSet:
    """The family's questions that this log asks often enough, and answers in more than one way."""
    alphabet, shards, fold = part.log.alphabet, part.shards, part.fold
    windows = tuple(Window.of(q, alphabet) for q in family.questions)
    if part.censored:
        forms = censored_forms(alphabet)
        windows = tuple(window.without(forms[forms >= 0]) for window in windows)
    windows += Window.ending(alphabet), Window.ending_after_action(alphabet)
    parts = [
        (shards.ask(partial(window_counts, window, fold)), window.n_outcomes, _prior(window))
        for window in windows
    ]
    if languages := Matcher.of(family) if family.n_languages else None:
        parts.append(
            (
                shards.ask(partial(family_counts, languages, fold)),
                2,
                (DIFFER_IN_LANGUAGE, LOOSE_TRUST),
            )
        )

    actions = len(alphabet.actions)
    question = [
        alphabet.step_action,
        np.full(alphabet.n_events - alphabet.first_event, actions),
    ]
    share, answers = [np.zeros(alphabet.n_events)], []
    differ, trust = [np.zeros(actions + 1)], [np.zeros(actions + 1)]
    for table, n_outcomes, (chance, unusual) in parts:
        table = _informative(table, n_outcomes)
        _, firsts, index = np.unique(table.keys // n_outcomes, True, True)
        answers.append(table.keys)
        question.append(index + sum(map(len, differ)))
        share.append(table.counts / np.bincount(index, table.counts)[index])
        differ.append(np.full(len(firsts), chance))
        trust.append(unusual / (1 - np.maximum.reduceat(share[-1], firsts)))
    questions, shares = np.concatenate(question), np.concatenate(share)
    template = np.repeat(np.arange(len(differ)), list(map(len, differ)))
    priors = Priors(
        questions, shares, np.concatenate(differ), np.concatenate(trust), template, actions
    )
    columns = AnswerIndex(alphabet.n_events, windows, languages, tuple(answers))
    return QuestionSet(columns, priors, family, alphabet)


def _prior(window: Window) -> tuple[float, float]:
    if window.eventually:
        return DIFFER_EVENTUALLY, LOOSE_TRUST
    return DIFFER_BY_DEPTH[min(len(window.keys), len(DIFFER_BY_DEPTH)) - 1], np.inf


def _informative(table: Counts, n_outcomes: int) -> Counts:
    index = np.unique(table.keys // n_outcomes, return_inverse=True)[1]
    asked, outcomes = np.bincount(index, table.counts), np.bincount(index)
    order = np.argsort(-asked, kind="stable")
    order = order[(outcomes[order] > 1) & (asked[order] >= LEAST_ASKED)]
    return table.where(np.isin(index, order[np.cumsum(outcomes[order]) <= MOST_ANSWERS]))
