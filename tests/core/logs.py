"""Small logs and models that the tests of the learners and the planner share."""

import warnings
from contextlib import contextmanager
from functools import partial

import numpy as np
from hypothesis import strategies as st

import langrdp
from langrdp import strategies
from langrdp.counting.shards import StoredLog
from langrdp.counting.spill import DEFAULT_MEMORY
from langrdp.counting.threads import local_shards


def log_of(traces, **options):
    """Episodes from `[first observation, (action, observation, reward), ...]` lists."""
    width = max(map(len, traces)) - 1
    rows = [[*steps, *[(None, None, 0)] * (width - len(steps))] for _, *steps in traces]
    return langrdp.Episodes.from_arrays(
        [[action for action, _, _ in row] for row in rows],
        [[t[0], *(seen for _, seen, _ in row)] for t, row in zip(traces, rows, strict=True)],
        [[reward for _, _, reward in row] for row in rows],
        lengths=[len(trace) - 1 for trace in traces],
        **options,
    )


@st.composite
def ragged_logs(draw, **options):
    """Logs in which some episodes were cut off, and some have no steps."""
    traces = list(draw(strategies.episodes(**options)))
    traces += [traces[0][:1]] * draw(st.integers(0, 1))
    return log_of(traces, ended=[draw(st.booleans()) for _ in traces])


def echo_log(n, horizon, seed, *, ragged=False, fidelity=0.9):
    """Each observation mostly repeats the action before last, and a match with this one pays."""
    rng = np.random.default_rng(seed)
    actions = rng.integers(2, size=(n, horizon))
    seen = rng.integers(2, size=(n, horizon + 1))
    seen[:, 2:] = np.where(rng.random((n, horizon - 1)) < fidelity, actions[:, :-1], seen[:, 2:])
    endings = {"lengths": rng.integers(horizon + 1, size=n), "ended": rng.random(n) < 0.7}
    return langrdp.Episodes.from_codes(
        actions,
        seen,
        (actions == seen[:, 1:]).astype(float),
        action_labels=["a", "b"],
        observation_labels=["x", "y"],
        **(endings if ragged else {}),
    )


class Sharded(StoredLog):
    """Episodes in a chosen number of shards, with a chosen budget for what those keep."""

    def __init__(self, episodes, count, memory=DEFAULT_MEMORY):
        self.alphabet, self.horizon = episodes.alphabet, episodes.horizon
        self.n_episodes, self.n_steps = episodes.n_episodes, episodes.n_steps
        self.parts, self.memory = episodes.split(count), memory

    def shards(self):
        return local_shards([partial(lambda p: p, part) for part in self.parts], self.memory)


@contextmanager
def without_doubts():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", langrdp.LangRDPWarning)
        yield


def quiet_plan(rdp, horizon=None):
    with without_doubts():
        return langrdp.plan(rdp, horizon)


def path_of(rdp, trace):
    """The state after the first observation, and after each step."""
    states = [rdp.start(trace[0])]
    for action, observation, _ in trace[1:]:
        states.append(rdp.step(states[-1], action, observation))
    return states


def saved(rdp, folder):
    rdp.save(folder / "model.json")
    return (folder / "model.json").read_text("utf-8")
