"""Strategies for random models and random logs."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from langrdp.core.arrays import Ints
from langrdp.core.errors import ArgumentError, whole_number
from langrdp.core.labels import Label, plain, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.episodes import Episodes
from langrdp.model.endings import EndingRule, Node
from langrdp.model.rdp import RDP
from langrdp.model.rows import RowFormat
from langrdp.model.tables.table import CountedTable
from langrdp.model.tables.transitions import Transitions
from langrdp.solving.mdp import INITIAL

ACTIONS = ("a", "b")
OBSERVATIONS = ("x", "y", "z")
REWARDS = (0.0, 1.0, -1.0)
MOST_TIMES = 1000

Outcomes: TypeAlias = dict[tuple[int, int, int, int], tuple[int, int]]
"""{(state, action, observation, reward): (target, times)}. A start's action and reward are -1."""


def episodes(
    *,
    actions: Sequence[Label] = ACTIONS,
    observations: Sequence[Label] = OBSERVATIONS,
    rewards: Sequence[float] = REWARDS,
    max_episodes: int = 20,
    max_steps: int = 6,
) -> SearchStrategy[Episodes]:
    """Logs with any steps over these labels. They shrink toward one episode of one step."""
    acts, seen, pays = _labels(actions, observations, rewards)
    step = st.tuples(*(st.integers(0, len(labels) - 1) for labels in (acts, seen, pays)))
    steps = st.lists(step, min_size=1, max_size=whole_number("max_steps", max_steps))
    episode = st.tuples(st.integers(0, len(seen) - 1), steps)

    def build(drawn: list[tuple[int, list[tuple[int, ...]]]]) -> Episodes:
        lengths = [len(steps) for _, steps in drawn]
        codes = np.zeros((len(drawn), max(lengths) + 1, 3), int)
        for row, (first, steps) in zip(codes, drawn, strict=True):
            row[: len(steps) + 1] = [(0, first, 0), *steps]
        return Episodes.from_codes(
            codes[:, 1:, 0],
            codes[:, :, 1],
            np.array(pays)[codes[:, 1:, 2]],
            action_labels=acts,
            observation_labels=seen,
            lengths=lengths,
        )

    most = whole_number("max_episodes", max_episodes)
    return st.lists(episode, min_size=1, max_size=most).map(build)


def rdps(
    *,
    actions: Sequence[Label] = ACTIONS,
    observations: Sequence[Label] = OBSERVATIONS,
    rewards: Sequence[float] = REWARDS,
    max_states: int = 8,
    max_horizon: int = 5,
    shape: str | None = None,
) -> SearchStrategy[RDP]:
    """Models of either `shape`, "cyclic" or "layered", with thin counts, gaps and early endings.

    Every state can be reached. They shrink toward one state, one step and one outcome.
    """
    labels = _labels(actions, observations, rewards)
    if shape not in (None, "cyclic", "layered"):
        raise ArgumentError(f"shape={shape!r} must be 'cyclic', 'layered' or None.")
    most_states = whole_number("max_states", max_states, least=3)
    horizons = st.integers(1, whole_number("max_horizon", max_horizon))

    @st.composite
    def rdp(draw: st.DrawFn) -> RDP:
        layered = draw(st.booleans()) if shape is None else shape == "layered"
        horizon = min(draw(horizons), most_states - 2) if layered else draw(horizons)
        outcomes, depths = _grown(draw, labels, most_states, horizon if layered else None)
        arrivals = Counter[int]()
        for (state, *_), (target, times) in outcomes.items():
            arrivals[target] += times * (state != INITIAL)
        left = {state for state, *_ in outcomes}
        shares = [
            draw(st.sampled_from([0, 0, 0.5])) if q in left else int(depth < horizon or not layered)
            for q, depth in enumerate(depths)
        ]
        ended = np.array([int(arrivals[state] * share) for state, share in enumerate(shares)])
        layers = np.array(depths) if layered else None
        table = CountedTable.of(*_assembled(labels, outcomes), ended, 0 * ended, layers)
        by_state = [((q,), Node(int(n), arrivals[q])) for q, n in enumerate(ended)]
        unbegun = Node(0, table.totals.episodes)
        return table.model(horizon, EndingRule(unbegun, Node.choosing("target", by_state)))

    return rdp()


def _grown(
    draw: st.DrawFn, labels: Sequence[Sequence[Any]], most_states: int, last_layer: int | None
) -> tuple[Outcomes, list[int]]:
    """Outcomes, drawn breadth first, and the depth at which each state was first reached."""
    outcomes: Outcomes = {}
    depths = [-1]
    acts, seen, pays = (st.integers(0, len(values) - 1) for values in labels)

    def target(depth: int) -> int:
        old = [q for q, d in enumerate(depths) if q and (last_layer is None or d == depth)]
        reserved = 0 if last_layer is None else last_layer - depth
        new = [len(depths)] if len(depths) + reserved < most_states else []
        state = draw(st.sampled_from(old + new * len(old) or new))
        depths.extend([depth] * (state == len(depths)))
        return state

    for state, depth in enumerate(depths):
        if depth == last_layer:
            break
        if depth > 0 and draw(st.sampled_from([False] * 5 + [True])):
            continue  # a state in which every episode ends
        step = st.tuples(acts, seen, pays) if state else seen.map(lambda o: (-1, o, -1))
        targets: dict[tuple[int, int], int] = {}
        for a, o, r in draw(st.lists(step, min_size=1, max_size=3 * len(labels[0]), unique=True)):
            targets[a, o] = targets.get((a, o)) or target(depth + 1)
            outcomes[state, a, o, r] = targets[a, o], draw(st.integers(1, MOST_TIMES))
    return outcomes, depths


def _assembled(
    labels: Sequence[Sequence[Any]], outcomes: Outcomes
) -> tuple[RowFormat, Transitions, Ints]:
    """Rows of just the labels that occur, the transitions in their codes, and their targets."""
    used = [{labels[i][key[i + 1]] for key in outcomes if key[i + 1] >= 0} for i in range(3)]
    actions, observations = sorted(used[0], key=text), sorted(used[1], key=text)
    rewards = sorted(used[2])
    coded = {
        (a, o, r): (
            actions.index(labels[0][a]),
            observations.index(labels[1][o]),
            rewards.index(labels[2][r]),
        )
        for state, a, o, r in outcomes
        if state != INITIAL
    }
    steps = sorted(coded.values())
    rows = sorted(
        (state, steps.index(coded[a, o, r]), target, times, labels[2][r])
        if state != INITIAL
        else (state, len(steps) + observations.index(labels[1][o]), target, times, 0.0)
        for (state, a, o, r), (target, times) in outcomes.items()
    )
    alphabet = Alphabet(tuple(actions), tuple(observations), tuple(rewards), tuple(steps))
    source, event, target, count, reward = map(np.array, zip(*rows, strict=True))
    return RowFormat(alphabet), Transitions(source, event, count, reward), target


def _labels(
    actions: Sequence[Label], observations: Sequence[Label], rewards: Sequence[float]
) -> tuple[list[Label], list[Label], list[float]]:
    for name, given in ("actions", actions), ("observations", observations), ("rewards", rewards):
        is_list = isinstance(given, Sequence) and not isinstance(given, str)
        if not (is_list and 0 < len(given) == len(set(map(text, given)))):
            raise ArgumentError(f"{name}={given!r} must be a list of distinct values.")
    if not all(isinstance(r, int | float) and np.isfinite(r) for r in map(plain, rewards)):
        raise ArgumentError(f"rewards={rewards!r} must be finite numbers.")
    return list(map(plain, actions)), list(map(plain, observations)), list(map(float, rewards))
