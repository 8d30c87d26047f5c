"""Labels for variables that share step patterns: only those that occur together in the log."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from langrdp.languages.binding.limits import MAX_BYTES, MAX_TRIALS, check_limit
from langrdp.languages.steps.matching import Mask, Steps
from langrdp.patterns.substitution import assigned_choice
from langrdp.patterns.terms import (
    Assignment,
    Choice,
    Domain,
    Members,
    Step,
    Template,
    Term,
    Variable,
)


class Partial(NamedTuple):
    masks: tuple[Mask, ...]  # for each `[a o/r]`, the steps that the values so far leave
    values: Assignment


class _Test(NamedTuple):
    step: int
    kind: Domain
    choice: Choice


def assignments(patterns: Sequence[Term], template: Template, steps: Steps) -> list[Partial]:
    """Assign one variable at a time, and keep one of each set of equivalent assignments."""
    leaves = [part for pattern in patterns for part in pattern.walk() if isinstance(part, Step)]
    tests = [_Test(i, *test) for i, leaf in enumerate(leaves) for test in leaf.choices.items()]
    fixed = [test for test in tests if not test.choice.variables]
    found = [_narrowed([steps.all] * len(leaves), fixed, {}, steps)]
    unset = set[Variable]().union(*(pattern.variables for pattern in patterns))
    most_sets = 4 * MAX_BYTES // max(len(leaves) * len(steps), 4096)  # each costs 512 bytes or more
    for variable in [variable for variable in template.variables if variable in unset]:
        assert not isinstance(variable.domain, Members)
        unset.remove(variable)
        labels = steps.values(variable.domain)
        check_limit(len(found) * len(labels), MAX_TRIALS, "combinations of labels", template.place)
        waiting = [test.choice.variables for test in tests if test.choice.variables & unset]
        awaited = list(set[Variable]().union(*waiting) - unset)
        mine = [test for test in tests if variable in test.choice.variables]
        ready = [test for test in mine if unset.isdisjoint(test.choice.variables)]
        distinct: dict[object, Partial] = {}
        for (masks, values), label in product(found, labels):
            new = _narrowed(list(masks), ready, {**values, variable: label}, steps)
            distinct.setdefault((new.masks, *map(new.values.get, awaited)), new)
            check_limit(len(distinct), most_sets, "distinct sets of steps", template.place)
        found = list(distinct.values())
    return found


def _narrowed(masks: list[Mask], tests: list[_Test], values: Assignment, steps: Steps) -> Partial:
    for step, kind, choice in tests:
        if masks[step]:
            masks[step] &= steps.passing(kind, assigned_choice(choice, values))
    return Partial(tuple(masks), values)
