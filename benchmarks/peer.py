"""The baseline: AALpy's IOAlergia, whose states get the same planner as ours."""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from aalpy.learning_algs import run_Alergia

from benchmarks.measure import timed
from langrdp import RDP, Episodes
from langrdp.counting import runs
from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.learning.automata.hypothesis import by_event, by_majority
from langrdp.learning.fitting.tables import assemble_moves
from langrdp.learning.part import Part

EPSILONS = (0.05, "auto")  # AALpy's default, and its rule that tightens with the log's size
BEGIN = -1  # AALpy wants one common first output, so this action draws the first observation


class Output(NamedTuple):
    observation: int
    reward: float


def traces(episodes: Episodes) -> list[list[Any]]:
    """The log as AALpy takes it. Equal steps are one object, to spare its memory."""
    alphabet = episodes.alphabet
    steps = [(a, Output(o, alphabet.rewards[r])) for a, o, r in alphabet.steps]
    firsts = [(BEGIN, Output(o, 0)) for o in range(len(alphabet.observations))]
    coded = [steps[code] for code in episodes.steps.tolist()]
    spans = zip(episodes.first.tolist(), pairwise(episodes.offsets.tolist()), strict=True)
    return [[Output(-1, 0), firsts[first], *coded[start:stop]] for first, (start, stop) in spans]


def learn(data: list[list[Any]], epsilon: float | str = 0.05) -> Any:
    return run_Alergia(data, automaton_type="mdp", eps=epsilon)


def timed_learning(episodes: Episodes, epsilon: float | str = 0.05) -> tuple[Any, float]:
    """AALpy's MDP, and the seconds that it took to learn, without the log's conversion."""
    data = traces(episodes)
    return timed(lambda: learn(data, epsilon))


def as_model(mdp: Any, episodes: Episodes) -> RDP:
    """AALpy's states with the log's counts, so that the same planner can plan on them.

    A move that a state never saw goes where it most often leads from the others, as in our models.
    """
    alphabet, states = episodes.alphabet, dict.fromkeys([mdp.initial_state, *mdp.states])
    number = {state: index for index, state in enumerate(states)}
    actions = np.full(alphabet.n_moves, BEGIN)
    actions[alphabet.step_move] = alphabet.step_action
    pairs = zip(actions.tolist(), alphabet.move_observation.tolist(), strict=True)
    move_of = {pair: move for move, pair in enumerate(pairs)}
    arrows = [
        (number[state], move_of[action, target.output.observation], number[target], 1 + 1000 * p)
        for state in states
        for action, outcomes in state.transitions.items()
        for target, p in outcomes
    ]
    moves = by_majority(alphabet, *np.array(arrows, np.int64).T)
    with open_shards(episodes) as shards:
        leaving = partial(runs.states, by_event(alphabet, moves))
        return assemble_moves(Part(episodes, shards, EVERYTHING), leaving, moves)
