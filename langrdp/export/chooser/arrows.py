"""What leads from each of a strategy's states to each other, in words."""

from collections import defaultdict
from typing import NamedTuple

from langrdp.core.labels import Label, text
from langrdp.export.wording import number, short
from langrdp.model.chooser.recoding import Recoding
from langrdp.model.chooser.strategy import Strategy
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
    for asked, cues in strategy.leaves(state):
        if len(made := cues[strategy.traffic[state, cues] > 0]):
            leaf: Asked = {column: (code,) for column, code in sorted(asked.items())}
            times = int(strategy.traffic[state, made].sum())
            found[int(strategy.moves[state, made[0]])].append((leaf, times))
    own = (
        Guard(spell_cue(strategy.recoding, asked, is_first=state == INITIAL), target, times)
        for target, leaves in found.items()
        for asked, times in _joined(leaves)
    )
    return sorted(own, key=lambda guard: (-guard.times, guard.when))


def is_common(strategy: Strategy, state: int, guard: Guard) -> bool:
    return bool(guard.times >= RARE * strategy.traffic[state].sum())


def spell_cue(recoding: Recoding, asked: Asked, *, is_first: bool = False) -> str:
    """In the order in which things happen: the choice, what was seen, and the reward."""
    seen, reward = recoding.observed, recoding.rewarded
    columns = sorted(asked, key=lambda column: (column in reward, column in seen, column))
    return ", ".join(_clause(recoding, c, asked[c]) for c in columns if c in seen or not is_first)


def _clause(recoding: Recoding, column: int, codes: tuple[int, ...]) -> str:
    columns, name = recoding.alphabet.schema.actions.columns, recoding.names[column]
    labels = [columns[column].labels[code] for code in codes]
    others = [each for each in columns[column].labels if each not in (*labels, None)]
    if negated := len(labels) > MOST_VALUES and 0 < len(others) < len(labels):
        labels = others
    if column in recoding.rewarded:
        name, words = "reward", [_reward(recoding, each) for each in labels]
    else:
        words = ["blank" if each is None else short(each) for each in labels]
        elsewhere = {
            text(x) for each in columns if each is not columns[column] for x in each.labels
        }
        if column not in recoding.observed:
            name = short(name) if recoding.logged.schema.actions.is_tuple else "chose"
        elif all(text(x).isalpha() and text(x) not in elsewhere for x in labels):
            name = ""  # such words speak for themselves
        else:
            name = "sees" if name == "observation" else short(name)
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


def _reward(recoding: Recoding, reward: Label) -> str:
    alphabet = recoding.logged
    if not alphabet.reward_bins:
        return number(reward)
    return " to ".join(
        map(number, dict.fromkeys(alphabet.reward_bins[alphabet.rewards.index(reward)]))
    )
