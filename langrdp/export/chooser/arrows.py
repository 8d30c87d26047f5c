"""What leads from each of a strategy's states to each other, in words."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.labels import Label, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.export.wording import number, spell
from langrdp.model.choosers.automaton import Cues
from langrdp.model.choosers.chooser import Strategy
from langrdp.model.rows import NONE
from langrdp.solving.mdp import INITIAL

MOST_VALUES = 4  # of one column, in one clause
RARE = 0.01  # of a state's steps: not worth a line

Asked = dict[int, tuple[int, ...]]  # the codes that pass, for some of a cue's columns


class Guard(NamedTuple):
    when: str  # empty if any step will do
    next_state: int
    times: int  # in the log


def guards(strategy: Strategy, state: int) -> list[Guard]:
    """Each logged step from the state meets exactly one. The busiest come first."""
    found: dict[int, list[tuple[Asked, int]]] = defaultdict(list)
    automaton = strategy.automaton
    for asked, cues in automaton.leaves(state):
        if len(made := cues[strategy.traffic[state, cues] > 0]):
            leaf: Asked = {column: (code,) for column, code in sorted(asked.items())}
            times = int(strategy.traffic[state, made].sum())
            found[int(automaton.moves[state, made[0]])].append((leaf, times))
    own = (
        Guard(spell_cue(automaton.cues, asked, is_first=state == INITIAL), target, times)
        for target, leaves in found.items()
        for asked, times in _joined(leaves)
    )
    return sorted(own, key=lambda guard: (-guard.times, guard.when))


def is_common(strategy: Strategy, state: int, guard: Guard) -> bool:
    return bool(guard.times >= RARE * strategy.traffic[state].sum())


def spell_cue(cues: Cues, asked: Asked, *, is_first: bool = False) -> str:
    """The choice and its reward, and then what is seen, which may be the next choice's stimulus."""
    clauses = {c: _clause(cues, c, asked[c]) for c in sorted(asked, key=cues.places.__getitem__)}
    done = ", ".join(each for c, each in clauses.items() if c not in cues.observed and not is_first)
    seen = ", ".join(each for c, each in clauses.items() if c in cues.observed)
    return ", then ".join(filter(None, [done, seen and f"sees {seen}"]))


def shared_by(cues: Cues, some: Ints, columns: Iterable[int]) -> str:
    """What some cues have in common, in these columns."""
    values = {column: np.unique(cues.codes[some, column]).tolist() for column in columns}
    return spell_cue(
        cues, {c: (*own,) for c, own in values.items() if len(own) == 1 and own != [NONE]}
    )


def _clause(cues: Cues, column: int, codes: tuple[int, ...]) -> str:
    def present(column: int) -> list[Label]:
        return [cues.label(column, code) for code in np.unique(cues.codes[:, column])]

    form, place = cues.form, cues.places[column]
    name, labels = form.names[place], [cues.label(column, code) for code in codes]
    others = [each for each in present(column) if each not in (*labels, None)]
    if negated := len(labels) > MOST_VALUES and 0 < len(others) < len(labels):
        labels = others
    if place == form.reward:
        words = [_reward(form.alphabet, each) for each in labels]
    else:
        words = ["blank" if each is None else spell(each) for each in labels]
        elsewhere = {text(x) for c in range(len(cues.places)) if c != column for x in present(c)}
        if place in form.actions:
            name = spell(name) if form.alphabet.schema.actions.is_tuple else "chose"
        elif all(text(x).isalpha() and text(x) not in elsewhere for x in labels):
            name = ""  # such words speak for themselves
        else:
            name = "" if name == "observation" else spell(name)
    words[MOST_VALUES:] = ["…"] * (len(words) > MOST_VALUES)
    return f"{name}{' not' * negated} {' | '.join(words)}".strip()


def _joined(leaves: list[tuple[Asked, int]]) -> list[tuple[Asked, int]]:
    """Leaves that differ in one column only become one."""
    for column in sorted({column for asked, _ in leaves for column in asked}, reverse=True):
        groups: dict[object, tuple[Asked, int]] = {}
        for asked, times in leaves:
            key = column in asked, *(pair for pair in asked.items() if pair[0] != column)
            if key in groups:
                other, more = groups[key]
                asked, times = asked | {column: other[column] + asked[column]}, times + more
            groups[key] = asked, times
        leaves = list(groups.values())
    return leaves


def _reward(alphabet: Alphabet, reward: Label) -> str:
    if not alphabet.reward_bins:
        return number(reward)
    return " to ".join(
        map(number, dict.fromkeys(alphabet.reward_bins[alphabet.rewards.index(reward)]))
    )
