"""Steps that the logging policy seldom takes. The model may pool them with many unlike ones."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.planning.audit.histories import Histories
from langrdp.planning.returns import UNSEEN

RARE = 0.5  # an action departs from μ if it has at most this share of an even chance


class Departures(NamedTuple):
    """By step."""

    kind: Ints  # its action, and whether that departs
    run: Ints  # how many steps in a row have departed, with this one

    @classmethod
    def of(cls, histories: Histories, chances: Floats) -> Departures:
        """`chances` are μ's, by step and action."""
        steps = np.arange(len(chances))
        departs = chances[steps, histories.action] * chances.shape[1] <= RARE
        last = np.where(departs, steps - histories.time - 1, steps)
        return cls(2 * histories.action + departs, steps - np.maximum.accumulate(last))


def unseen_chances(classes: Ints, logged: Ints, share: float) -> Floats:
    """By step: that of an outcome which the log's steps of its class missed."""
    counts = np.bincount(logged, minlength=classes.max(initial=0) + 1) / share
    return np.asarray(UNSEEN / (UNSEEN + counts[classes]))
