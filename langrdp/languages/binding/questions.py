"""Questions bound to a log. They are numbered, and never listed: there may be trillions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, product
from math import prod

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LimitError
from langrdp.languages.binding.binder import Binder
from langrdp.languages.binding.limits import MAX_BYTES, MAX_QUESTION_TABLES, check_limit
from langrdp.languages.steps.matching import Mask, unpacked
from langrdp.patterns.builtins import window
from langrdp.patterns.printing import factor_text, language_text
from langrdp.patterns.source import Place, error_at
from langrdp.patterns.substitution import assigned_template, fresh
from langrdp.patterns.terms import Hole, Members, Template, Term, Variable
from langrdp.patterns.values import Mistake

MAX_CELLS = 2**55  # questions times outcomes


@dataclass(frozen=True, eq=False)
class Questions:
    """Questions on one window of steps, of which any run of steps asks one at most.

    A run asks question `sum(keys[i, step_i])`, unless one of those is -1.
    """

    eventually: bool  # whether it is the window's next occurrence, wherever that is
    keys: Ints  # int64 [place in the window, step]
    n_questions: int
    outcomes: Ints  # int32 [step], or -1
    n_outcomes: int
    _patterns: tuple[tuple[str, ...], ...]  # [place in the window][digit of the question's id]
    _outcome_patterns: tuple[str, ...]

    def condition(self, question: int) -> str:
        """The question's window, as DSL text."""
        words, rest = [], int(question)
        for patterns in reversed(self._patterns):
            rest, digit = divmod(rest, len(patterns))
            words.append(patterns[digit])
        return " ".join(["..."] * self.eventually + words[::-1])

    def outcome(self, outcome: int) -> str:
        return self._outcome_patterns[outcome]


@dataclass(frozen=True, eq=False)
class _Partition:
    """One-step patterns that share no logged step."""

    patterns: tuple[str, ...]
    of_step: Ints  # the pattern that each step matches, or -1

    @cached_property
    def key(self) -> bytes:
        return self.of_step.tobytes()


class QuestionBinder:
    def __init__(self, binder: Binder) -> None:
        self._binder, self._count, self._bytes = binder, 0, 0
        self._known: dict[object, list[_Partition]] = {}
        self._asked: set[object] = set()  # a question asked twice would count its evidence twice

    def questions(self, template: Template) -> Iterator[Questions]:
        for flat, eventually, steps in self._expanded(template):
            assert flat.outcomes
            outcomes = self._partitions(flat.outcomes.templates)
            if len(outcomes) > 1:
                raise error_at(template.place, _overlap(*outcomes[:2]))
            places = [self._partitions((alone,)) for alone in _each_alone(steps, flat)]
            self._spend(max(0, prod(map(len, places)) - 1), template.place)
            for answers, *partitions in product(outcomes, *places):
                asked = (eventually, answers.key, *(partition.key for partition in partitions))
                if asked in self._asked:
                    continue
                self._asked.add(asked)
                self._bytes += 8 * len(partitions) * len(answers.of_step)
                check_limit(self._bytes, MAX_BYTES, "bytes of tables", template.place)
                yield _numbered(eventually, partitions, answers, template.place)

    def _expanded(self, template: Template) -> Iterator[tuple[Template, bool, list[Term]]]:
        """Templates in which each variable belongs to a single step of the window."""
        pending = [template]
        while pending:
            current = pending.pop()
            holes = [p for p in current.body.walk() if isinstance(p, Hole) and p.width != 1]
            if holes:
                pending += self._instances(current, holes[0].variable)[::-1]
                continue
            try:
                eventually, steps = window(current.body)
            except Mistake as mistake:
                raise error_at(template.place, mistake.message, mistake.kind) from None
            assert current.outcomes
            uses = Counter(variable for step in steps for variable in step.variables)
            shared = [v for v in current.variables if uses[v] > 1 or v in current.outcomes.free]
            if shared:
                pending += self._instances(current, shared[0])[::-1]
            else:
                yield current, eventually, steps

    def _instances(self, template: Template, variable: Variable) -> list[Template]:
        if not isinstance(variable.domain, Members):
            labels = self._binder.steps.values(variable.domain)
            self._spend(len(labels) - 1, template.place)
            return [assigned_template(template, {variable: label}) for label in labels]
        self._spend(len(variable.domain.templates) - 1, template.place)
        instances = []
        for member in map(fresh, variable.domain.templates):
            instance = assigned_template(template, {variable: member.body})
            instances.append(replace(instance, variables=instance.variables + member.variables))
        return instances

    def _spend(self, tables: int, place: Place | None) -> None:
        self._count += tables
        check_limit(self._count, MAX_QUESTION_TABLES, "questions that need a table each", place)

    def _partitions(self, templates: tuple[Template, ...]) -> list[_Partition]:
        """The distinct patterns that match a logged step, in as few partitions as come easily."""
        key = tuple(map(_spelled, templates))
        if key in self._known:
            return self._known[key]
        binder, texts = self._binder, dict[Mask, str]()
        for block in binder.blocks(templates):
            for row in block.rows:
                mask = binder.steps.matching(block.shape, [binder.masks[number] for number in row])
                if mask and mask not in texts:
                    texts[mask] = factor_text(binder.term(block.shape, row))
        self._known[key] = [
            _partition(masks, texts, len(binder.steps)) for masks in _disjoint(texts)
        ]
        return self._known[key]


def _disjoint(masks: Iterable[Mask]) -> list[list[Mask]]:
    """Each mask joins the first list with which it shares no step."""
    lists: dict[int, list[Mask]] = defaultdict(list)
    taken: dict[int, Mask] = defaultdict(int)
    for mask in masks:
        index = next(index for index in count() if not taken[index] & mask)
        lists[index].append(mask)
        taken[index] |= mask
    return list(lists.values())


def _each_alone(steps: list[Term], template: Template) -> Iterator[Template]:
    order = {variable: index for index, variable in enumerate(template.variables)}
    for step in steps:
        variables = tuple(sorted(step.variables, key=order.__getitem__))
        yield Template(variables, step, place=template.place)


def _spelled(template: Template) -> object:
    """Equal for templates that differ only in the identity of their variables."""
    names = {variable: f"v{i}" for i, variable in enumerate(template.variables)}
    return language_text(template.body, names), *(v.domain for v in template.variables)


def _partition(masks: list[Mask], texts: dict[Mask, str], n_steps: int) -> _Partition:
    of_step = np.full(n_steps, -1, np.int32)
    for index, mask in enumerate(masks):
        of_step[unpacked(mask, n_steps)] = index
    return _Partition(tuple(texts[mask] for mask in masks), of_step)


def _overlap(first: _Partition, second: _Partition) -> str:
    step = np.flatnonzero((first.of_step >= 0) & (second.of_step >= 0))[0]
    one, other = (partition.patterns[partition.of_step[step]] for partition in (first, second))
    return (
        f"A question's outcomes must exclude one another, but a logged step matches both {one} "
        f"and {other}. Ask about them in separate questions."
    )


def _numbered(
    eventually: bool, partitions: list[_Partition], answers: _Partition, place: Place | None
) -> Questions:
    n_questions = radix = prod(len(partition.patterns) for partition in partitions)
    if n_questions * len(answers.patterns) >= MAX_CELLS:
        message = "On this log, the questions times their outcomes reach the limit of 2**55."
        raise error_at(place, f"{message} Use a shorter window.", LimitError)
    keys = np.empty((len(partitions), len(answers.of_step)), np.int64)
    for row, partition in zip(keys, partitions, strict=True):
        radix //= len(partition.patterns)
        row[:] = np.where(partition.of_step < 0, -1, partition.of_step.astype(np.int64) * radix)
    patterns = tuple(partition.patterns for partition in partitions)
    n_outcomes = len(answers.patterns)
    return Questions(
        eventually, keys, n_questions, answers.of_step, n_outcomes, patterns, answers.patterns
    )
