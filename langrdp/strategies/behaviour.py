"""Strategies for what a learned model says can happen."""

from functools import partial
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from langrdp.core.errors import LimitError, whole_number
from langrdp.core.labels import Label
from langrdp.model.rdp import RDP, check_model
from langrdp.solving.mdp import INITIAL

MAX_STEPS = 2000  # Hypothesis gives up on an example of many more draws


def model_traces(rdp: RDP, *, max_steps: int | None = None) -> SearchStrategy[list[Any]]:
    """Traces that the model supports, of at most `max_steps`: by default the model's horizon.

    A rare step is drawn as readily as a common one. They shrink toward fewer and commoner steps.
    """
    most = step_limit(rdp, max_steps)
    widest = int(np.bincount(rdp.mdp.source).max())
    return picks(widest, most + 1).map(partial(_walk, rdp))


def action_sequences(rdp: RDP, *, max_steps: int | None = None) -> SearchStrategy[list[Label]]:
    """The actions of `model_traces`: each sequence is one that the model has an outcome for."""
    traces = model_traces(rdp, max_steps=max_steps)
    return traces.map(lambda trace: [step.action for step in trace[1:]])


def step_limit(rdp: RDP, max_steps: int | None) -> int:
    check_model("rdp", rdp)
    if max_steps is None:
        return min(rdp.horizon, MAX_STEPS)
    if whole_number("max_steps", max_steps) > MAX_STEPS:
        raise LimitError(f"max_steps={max_steps} is past the limit of {MAX_STEPS:,}.")
    return max_steps


def picks(options: int, most: int) -> SearchStrategy[list[int]]:
    """Up to `most` numbers below `options`. Plain lists are too short to reach deep states."""
    pick = st.integers(0, options - 1)
    sizes = st.integers(1, 2 * most).map(lambda size: min(size, most))  # often the longest
    return sizes.flatmap(lambda size: st.lists(pick, min_size=size, max_size=size))


def _walk(rdp: RDP, ranks: list[int]) -> list[Any]:
    """Take each state's transition of the next rank, the most logged first."""
    trace, state = list[Any](), INITIAL
    for rank in ranks:
        leaving = rdp.mdp.leaving(state)
        order = (-rdp.mdp.count[leaving]).argsort(kind="stable")
        if not len(order):
            break
        transition = leaving.start + order[rank % len(order)]
        if state == INITIAL:
            trace.append(rdp.mdp.alphabet.observations[rdp.mdp.observation[transition]])
        else:
            trace.append(rdp.mdp.step(transition))
        if rdp.mdp.endings.chance(transition, len(trace) - 1) == 1:
            break
        state = int(rdp.mdp.target[transition])
    return trace
