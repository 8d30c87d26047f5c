"""Strategies for patterns, and for traces inside and outside a language."""

from functools import partial
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from langrdp import languages
from langrdp.core.arrays import Bools, Ints
from langrdp.core.errors import whole_number
from langrdp.core.labels import quoted, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.log import Log
from langrdp.languages import CodedDFA, Language
from langrdp.languages.single import alphabet_of

_FORMS = ("({} {})", "({} | {})", "({} & {})", "(!{})", "{}*", "{}+", "{}?", "{}{{2}}", "{}{{1,3}}")


def pattern_texts(alphabet: Alphabet | Log, *, max_operators: int = 6) -> SearchStrategy[str]:
    """DSL text for a language over the labels of some episodes. It shrinks toward `.`."""
    most = whole_number("max_operators", max_operators, least=0)
    leaves = st.sampled_from([".", "..."]) | _step_patterns(alphabet_of(alphabet))

    @st.composite
    def pattern(draw: st.DrawFn, budget: list[int]) -> str:
        # Operands come from this same strategy, so the shrinker can put one in the whole's place.
        if not budget[0] or not (form := draw(st.sampled_from(("", "", "", *_FORMS)))):
            return draw(leaves)
        budget[0] -= 1
        return form.format(*(draw(pattern(budget)) for _ in range(form.count("{}"))))

    return st.builds(lambda: [most]).flatmap(pattern)


def _step_patterns(alphabet: Alphabet) -> SearchStrategy[str]:
    def test(everything: str, options: list[str]) -> SearchStrategy[str]:
        one = st.sampled_from(options)
        two = st.builds("{{{}, {}}}".format, one, one)
        return st.one_of(st.just(everything), one, one.map("!{}".format), two)

    bins = alphabet.reward_bins or [(reward, reward) for reward in alphabet.rewards]
    rewards = [
        form.format(low=text(low), high=text(high))
        for low, high in bins
        for form in ("{low}" if low == high else "{low} to {high}", ">{high}", "<{low}", ">={low}")
    ]
    return st.builds(
        "[{} {}/{}]".format,
        test("A", list(map(quoted, alphabet.actions))),
        test("O", list(map(quoted, alphabet.observations))),
        test("R", rewards),
    )


def traces_in(
    language: Language | str, alphabet: Alphabet | Log, *, max_steps: int = 20
) -> SearchStrategy[list[Any]]:
    """Traces that the language holds of, made of the kinds of step that some episodes have.

    They shrink toward the shortest. If there is none, the strategy is `nothing()`.
    """
    table = languages.language(language).coded(alphabet)
    return _traces(table, table.accepting, alphabet_of(alphabet), max_steps)


def traces_outside(
    language: Language | str, alphabet: Alphabet | Log, *, max_steps: int = 20
) -> SearchStrategy[list[Any]]:
    """As `traces_in`, for the traces that the language does not hold of."""
    table = languages.language(language).coded(alphabet)
    return _traces(table, ~table.accepting, alphabet_of(alphabet), max_steps)


def _traces(
    table: CodedDFA, goal: Bools, alphabet: Alphabet, max_steps: int
) -> SearchStrategy[list[Any]]:
    """Any list of steps is mended into a trace, so nothing is filtered and any step can go."""
    most = whole_number("max_steps", max_steps, least=0)
    distance = _distances(table, goal, most)
    firsts = np.flatnonzero(distance[table.start] <= most).tolist()
    if not firsts:
        return st.nothing()
    firsts.sort(key=lambda first: distance[table.start[first]])
    wishes = st.lists(st.integers(0, len(alphabet.steps) - 1), max_size=most)
    mend = partial(_mended, table, distance, alphabet, most)
    return st.builds(mend, st.sampled_from(firsts), wishes)


def _distances(table: CodedDFA, goal: Bools, most: int) -> Ints:
    """The fewest steps from each state to a goal, or more than `most`."""
    distance, before = np.where(goal, 0, most + 1), None
    while before is None or (distance < before).any():
        before, distance = distance, np.minimum(distance, 1 + distance[table.next].min(axis=1))
    return distance


def _mended(
    table: CodedDFA, distance: Ints, alphabet: Alphabet, most: int, first: int, wishes: list[int]
) -> list[Any]:
    """The wished-for steps that leave the goal in reach, and then the shortest way to it."""
    state, steps = table.start[first], list[int]()
    for step in wishes:
        if len(steps) + 1 + distance[table.next[state, step]] <= most:
            steps.append(step)
            state = table.next[state, step]
    while distance[state]:
        steps.append(int(distance[table.next[state]].argmin()))
        state = table.next[state, steps[-1]]
    return [alphabet.observations[first], *map(alphabet.step, steps)]
