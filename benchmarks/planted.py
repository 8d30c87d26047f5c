"""Choosers whose strategies are known, and whether `learn` gives each one back."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

import langrdp
from langrdp.export.summary import summary_facts

STIMULI = [-4, -2, -1, 0, 1, 2, 4]
SUBJECTS, TRIALS = 30, 200


def simulated(seed, leaning, has_stimulus=True):
    """`leaning(rng)` makes a subject, which yields log-odds and is sent each choice and reward."""
    rng, rows = np.random.default_rng(seed), []
    for subject in range(SUBJECTS):
        mind, better = leaning(rng), rng.integers(2)
        pull = next(mind)
        for trial in range(TRIALS):
            x, better = int(rng.choice(STIMULI)) * has_stimulus, better ^ (rng.random() < 0.03)
            right = int(rng.random() < expit(0.6 * x + pull))
            pays = (x > 0) == right if x else rng.random() < (0.75 if right == better else 0.25)
            pull = mind.send((right, int(pays)))
            rows.append((subject, trial + 1, x, "LR"[right], int(pays)))
    names = "episode", "step", "observation", "action", "reward"
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    return langrdp.read_episodes(columns, observed="before")


def win_stay(rng):
    pull = 0
    while True:
        right, reward = yield pull
        pull = 0.7 * (2 * right - 1) * (2 * reward - 1)


def forgetting(rng):
    values = np.zeros(2)
    while True:
        right, reward = yield 3 * (values[1] - values[0])
        values = 0.7 * values + 0.3 * reward * np.eye(2)[right]


def drifting(rng):
    bias = rng.normal()
    while True:
        yield bias
        bias = 0.995 * bias + 0.1 * rng.normal()


class Found(NamedTuple):
    terms: dict[str, tuple[float, float | None]]  # of history: each one's weight, and its rate
    slope: float  # of the stimulus
    sources: set[str]  # with a clear gain
    history_matters: bool


def found_in(log) -> Found:
    rdp = langrdp.learn(log, of="actions")
    weights, loss = summary_facts(rdp)["weights"] or [], rdp.evidence.log_loss
    return Found(
        {w["term"]: (w["weight"], w["keeps"]) for w in weights if w["source"] == "history"},
        sum(w["weight"] for w in weights if w["term"] == "observation"),
        {source for source, share in loss.gains.items() if share.is_clear},
        loss.history_matters,
    )


def is_win_stay(found: Found) -> bool:
    weight, keeps = found.terms.get("staying after wins and shifting after losses", (0, 1))
    are_right = len(found.terms) == 1 and weight > 0 and keeps == 0
    return are_right and found.slope > 0 and found.sources == {"inputs", "history"}


def is_forgetting(found: Found) -> bool:
    weight, keeps = found.terms.get("choices that earned 1", (0, 0))
    is_right = len(found.terms) == 1 and weight > 0 and 0.6 <= keeps <= 0.8
    return is_right and found.history_matters and found.sources == {"history"}


def is_drifting(found: Found) -> bool:
    is_right = not found.terms and found.slope > 0 and not found.history_matters
    return is_right and found.sources == {"inputs", "subject"}


PLANTED: dict[str, tuple[Callable, Callable]] = {
    "win-stay lose-shift beside a stimulus": (lambda seed: simulated(seed, win_stay), is_win_stay),
    "a Q-learner with forgetting": (lambda seed: simulated(seed, forgetting, False), is_forgetting),
    "a drifting bias, and no memory": (lambda seed: simulated(seed, drifting), is_drifting),
}
