"""What the audit knows of a raw history: how often each label came lately, and how long ago."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.planning.audit.histories import Histories

RATES = np.array([0.0, 0.6, 0.9])  # at which the sums fade
MOST_LABELS = 32


@dataclass(frozen=True, eq=False)
class Features:
    """For each label, its fading sums and the steps since it came; and fading sums of rewards."""

    places: Ints  # in a row
    codes: Ints
    rewards: tuple[float, float]  # their mean and their range
    waits: Floats  # the logarithm of each wait, up to the longest that the log could show

    @classmethod
    def of(cls, log: Histories, wanted: set[int]) -> Features:
        """The commonest labels of each column in turn, first of the actions' and those `wanted`."""
        form, labels = log.form, []
        rows = np.bincount(log.stream.events, minlength=len(log.rows))
        for place in [*form.actions, *form.observations]:
            counts = np.bincount(np.maximum(log.rows[:, place] + 1, 0), rows)[1:]
            codes = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
            # Each other column has its first few labels before a wanted one has its last.
            tier = 0 if place in form.actions else 8 if place in wanted else 24
            if len(codes) > 1:
                labels += [(tier + rank, place, code) for rank, code in enumerate(codes)]
        chosen = np.array([label[1:] for label in sorted(labels)[:MOST_LABELS]], np.int64)
        places, codes = chosen.reshape(-1, 2).T
        rewards = float(log.reward.mean()), float(np.ptp(log.reward) or 1)
        return cls(places, codes, rewards, np.log1p(np.arange(log.lengths.max() + 1)))

    def __call__(self, histories: Histories) -> Floats:
        """By step and feature, of all that came before the step's action."""
        (events, bounds, _), (mean, unit) = histories.stream, self.rewards
        rewards = (histories.reward - mean) / unit
        holds = histories.rows[:, self.places] == self.codes
        return _features(np.ascontiguousarray(holds), events, bounds, rewards, RATES, self.waits)


@kernel
def _features(
    holds: Ints, events: Ints, bounds: Ints, rewards: Floats, rates: Floats, waits: Floats
) -> Floats:
    n_labels, width = holds.shape[1], len(rates) + 1
    features = np.empty((len(rewards), n_labels * width + len(rates)), np.float32)
    now, since, step = np.empty(features.shape[1]), np.empty(n_labels, np.int64), 0
    for episode in range(len(bounds) - 1):
        now[:], since[:], reward = 0.0, 0, 0.0
        for at in range(bounds[episode], bounds[episode + 1] - 2):
            for label in range(n_labels):
                came = holds[events[at], label]
                for i in range(len(rates)):
                    now[label * width + i] = rates[i] * now[label * width + i] + came
                since[label] = 0 if came else min(since[label] + 1, len(waits) - 1)
                now[label * width + len(rates)] = waits[since[label]]
            for i in range(len(rates)):
                now[n_labels * width + i] = rates[i] * now[n_labels * width + i] + reward
            for i in range(len(now)):
                features[step, i] = now[i]
            reward, step = rewards[step], step + 1
    return features
