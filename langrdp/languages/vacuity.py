"""Signs that a verdict does not mean what the property's author thinks, and what to write."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from langrdp.core.errors import LimitError
from langrdp.core.labels import quoted
from langrdp.core.wording import counted
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages.single import CodedDFA, Language, ltl
from langrdp.languages.steps.labels import Labels
from langrdp.languages.steps.matching import Steps, options_by_kind
from langrdp.languages.steps.spelling import unknown_labels
from langrdp.patterns import terms
from langrdp.patterns.lookalikes import lookalikes
from langrdp.patterns.printing import factor_text, language_text
from langrdp.patterns.terms import (
    ANY,
    ANYTHING,
    EMPTY,
    Domain,
    Span,
    Term,
    joined,
    nullable,
    rewritten,
)

MAX_PARTS = 8  # tried for each kind of warning, since each costs a DFA
_NEGATION = (
    " If it has !p, note that this matches any number of steps, even none: one step that is not p "
    "is (. & !p)."
)


@dataclass(frozen=True)
class Setting:
    """The episodes that a property is checked on."""

    alphabet: Alphabet
    horizon: int
    firsts: Sequence[int]  # the codes of their first observations
    chances: Callable[[CodedDFA], tuple[float, float]]  # the least and greatest, that it accepts


def wording_warnings(language: Language, alphabet: Alphabet, owner: str = "log") -> Iterator[str]:
    """Parts that match no step of the owner, can match without taking one, or look like LTLf."""
    steps = Steps.logged(alphabet)
    unknown = {u.message: u.place for u in unknown_labels([language.term], steps, owner)}
    for message, place in unknown.items():
        yield place.describe(f"{message} The property is checked as it is written.")
    unmatched = language.unmatched(alphabet) or [
        factor_text(part) for part in language.recognizer.patterns if not steps.matching(part)
    ]
    if unmatched and not unknown:
        yield (
            f"No step in the {owner} matches {' or '.join(unmatched)}, so the property may hold, "
            "or fail, vacuously. Check the action, the observation and the reward that it asks for."
        )
    with suppress(LimitError):  # a warning is not worth a refusal
        if language.formula is None:
            yield from islice(_skipped_parts(language.term), 1)
            yield from islice(_ltl_lookalikes(language.term), 1)


def vacuous_for(
    language: Language, alphabet: Alphabet, owner: str, setting: Setting | None = None
) -> str | None:
    """A sentence, if a property has no counterexample only because it names what never occurs.

    So it is if no logged steps could break it in any order, or if it would fail in the setting
    were the patterns that match nothing to match anything.
    """
    steps = Steps.logged(alphabet)
    absent = {
        p for p in language.term.walk() if isinstance(p, terms.Step) and not steps.matching(p)
    }
    names = sorted({quoted(each.label.text) for each in unknown_labels([language.term], steps)})
    if not (absent or names) or any(isinstance(p, terms.Automaton) for p in language.term.walk()):
        return None
    with suppress(LimitError):
        loose = rewritten(language.term, lambda part: ANY if part in absent else None)
        dfa = replace(language, term=loose).coded(setting.alphabet if setting else alphabet)
        can_fail = setting.chances(dfa)[0] < 1 - 1e-9 if setting else not dfa.accepting.all()
        if (absent and can_fail) or language.recognizer_within(alphabet).accepting.all():
            lacked = " or ".join(names or sorted(map(language_text, absent)))
            return f"This is vacuous: no step of the {owner} has {lacked}, so that is not tested."
    return None


def setting_warnings(language: Language, setting: Setting) -> Iterator[str]:
    """Warnings of a verdict that is decided by where the episodes start and stop."""
    dfa = language.coded(setting.alphabet)
    with suppress(LimitError):
        yield from _absent_starts(language.term, setting)
        yield from _unread_start(language, dfa, setting)
        if late := next(_late_deadlines(language.term, setting), None):
            yield late
            return
    yield from _constant_verdict(language, dfa, setting.horizon)


def _skipped_parts(whole: Term) -> Iterator[str]:
    rows = (term for term in whole.walk() if isinstance(term, terms.Concatenation | terms.Repeat))
    optional = [part for row in rows for part in row.parts if nullable(part) and _has_test(part)]
    for part in optional:
        if isinstance(part, terms.Complement) and part.parts[0].width == 1:
            words = language_text(part)
            yield (
                f"{words} matches any number of steps, even none. "
                f"For one step of another kind, write (. & {words})."
            )
    for part in optional[:MAX_PARTS]:
        if _equivalent(whole, _without(whole, part)):
            words = factor_text(part)
            yield (
                f"{words} can match no steps at all, so here it makes no difference. To need a "
                f"step of it, write (.+ & {words}). For it to last to the episode's end, put it "
                "last and outside eventually, as in ... p always(q)."
            )


def _ltl_lookalikes(whole: Term) -> Iterator[str]:
    for part, formula in islice(lookalikes(whole), MAX_PARTS):
        if not _equivalent(part, ltl(formula).term):
            yield (
                "This looks like LTL, but as a pattern it means something else: always(p) and "
                "until(p, q) try p on each step alone, and a step pattern matches one step and no "
                f"more. For LTLf, give langrdp.ltl, or --ltl, the formula {formula}"
            )


def _has_test(term: Term) -> bool:
    return not term.has_start and any(isinstance(p, terms.Step) and p != ANY for p in term.walk())


def _without(whole: Term, part: Term) -> Term:
    return rewritten(whole, lambda other: EMPTY if other is part else None)


def _equivalent(one: Term, other: Term) -> bool:
    differences = [
        terms.Intersection(parts=(inside, terms.Complement(parts=(outside,))))
        for inside, outside in [(one, other), (other, one)]
    ]
    return not Language(joined(terms.Union, differences)).recognizer.accepting.any()


def _absent_starts(whole: Term, setting: Setting) -> Iterator[str]:
    observations = Steps.logged(setting.alphabet).observations
    tests = dict.fromkeys(part for part in whole.walk() if isinstance(part, terms.Start))
    if not any(isinstance(part, terms.Automaton) for part in whole.walk()):  # it lists them all
        for test in tests:
            if not observations.passing(test.observation)[list(setting.firsts)].any():
                step = language_text(terms.Step(observation=test.observation))
                yield (
                    f"No episode starts with {language_text(test)}, so the property may hold, or "
                    f"fail, vacuously. For an observation that follows an action, write {step}."
                )


def _unread_start(language: Language, dfa: CodedDFA, setting: Setting) -> Iterator[str]:
    """A first observation that a step pattern names, and that would change the answer as a step."""
    if language.term.has_start:
        return
    alphabet, logged = setting.alphabet, Steps.logged(setting.alphabet)
    named = np.zeros(len(logged.observations), bool)
    for step in {part for part in language.term.walk() if isinstance(part, terms.Step)}:
        rest = replace(step, observation=terms.EVERY)
        if not step.observation.negated and logged.matching(rest) == logged.all:
            named |= logged.observations.passing(step.observation)
    if not (firsts := [code for code in setting.firsts if named[code]]):
        return
    # As a step it has the log's only action and reward, or else no action and a reward of 0.
    action = alphabet.actions[0] if len(alphabet.actions) == 1 else None
    tested = options_by_kind([language.term])[Domain.A]
    actions = Labels.given(Domain.A, [action], alphabet.schema.actions, tested)
    rewards = logged.rewards if len(logged.rewards) == 1 else (Span(0.0, 0.0),)
    as_steps = Steps(actions, logged.observations, rewards, tuple((0, o, 0) for o in firsts))
    start, recognizer = dfa.start.copy(), language.recognizer
    start[firsts] = recognizer.next[start[firsts], recognizer.classify(as_steps)]
    moved = np.flatnonzero(start != dfa.start)
    if len(moved) and not np.allclose(
        setting.chances(replace(dfa, start=start)), setting.chances(dfa)
    ):
        first, state = quoted(alphabet.observations[moved[0]]), start[moved[0]]
        more = "" if language.formula else " ..."
        cure = f"[start {first}] at the front, followed by what the remaining steps must match"
        if dfa.safe[state]:
            cure = f"([start {first}]{more}) | p, where p is the property"
        elif dfa.doomed[state]:
            cure = f"([start !{first}]{more}) & p, where p is the property"
        yield (
            f"Episodes can start with {first}, but a first observation is no step, so the property "
            f"does not see it there. That changes the answer. To count it, write {cure}."
        )


def _late_deadlines(whole: Term, setting: Setting) -> Iterator[str]:
    """Deadlines that no episode reaches, because their trigger comes too near its end."""

    def occurs(*parts: Term) -> bool:
        anywhere = joined(terms.Concatenation, [ANYTHING, *parts, ANYTHING])
        return setting.chances(Language(anywhere, is_strict=False).coded(setting.alphabet))[1] > 0

    deadlines = (
        (row.parts[row.parts[0] == ANYTHING : i], wait.width)
        for row in whole.walk()
        if isinstance(row, terms.Concatenation) and not row.has_start
        for i, wait in enumerate(row.parts)
        if wait.width and any(isinstance(x, terms.Repeat) and x.least for x in wait.walk())
        if any(map(_has_test, row.parts[:i])) and any(map(_has_test, row.parts[i:]))
    )
    for before, n in islice(deadlines, MAX_PARTS):
        if not occurs(*before, terms.Repeat(n, n, parts=(ANY,))) and occurs(*before):
            trigger = factor_text(joined(terms.Concatenation, before))
            yield (
                f"No episode goes on for {counted(n, 'step')} after {trigger} within the horizon "
                f"of {setting.horizon}, so that deadline never comes. Use a shorter one. Or, for "
                "an answer q to each p before the episode ends, write !(... p never(q))."
            )


def _constant_verdict(language: Language, coded: CodedDFA, horizon: int) -> Iterator[str]:
    """A verdict that is the same for all traces, or for all within the horizon."""
    dfa = language.recognizer
    frontier, length = np.unique(coded.start), 0
    verdict, seen = bool(dfa.accepting[frontier[0]]), np.zeros(len(dfa.next), bool)
    while len(frontier) and (dfa.accepting[frontier] == verdict).all():
        seen[frontier] = True
        frontier = np.unique(dfa.next[frontier])
        frontier, length = frontier[~seen[frontier]], length + 1
    if not len(frontier):
        yield (
            f"{'Every' if verdict else 'No'} trace satisfies the property, whatever the model."
            + _NEGATION * (language.formula is None)
        )
    elif length > horizon:
        yield (
            f"The property cannot {'fail' if verdict else 'hold'} in under {length} steps, and the "
            f"horizon is {horizon}, so the verdict is the same for any model. "
            "Use smaller counts, or a longer horizon."
        )
