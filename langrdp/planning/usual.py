"""What a plan that remembers more than its model does in each of the model's states."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from langrdp.model.rdp import RDP
from langrdp.planning.audit.rollouts import Simulation
from langrdp.planning.horizon import Horizon
from langrdp.planning.plans.plan import Plan


@dataclass(frozen=True)
class UsualActions:
    """The codes of those that it takes in its own simulated episodes."""

    taken: dict[tuple[int, int | None], set[int]]  # by state and time, and with no time
    commonest: int

    @classmethod
    def of(cls, rdp: RDP, plan: Plan, horizon: Horizon) -> UsualActions:
        played = Simulation.of(rdp, plan, horizon, in_full=False).histories
        rows = played.rows[played.stream.events]
        slots = rdp.memory.slots_of([0] * played.n_episodes)
        taken: dict[tuple[int, int | None], set[int]] = defaultdict(set)
        for time in range(int(played.lengths.max())):
            now = played.stream.bounds[:-1] + np.minimum(time, played.lengths)
            slots, going = rdp.memory.advance(slots, rows[now]), played.lengths > time
            states = rdp.memory.states_of(slots[going])
            actions = rows[now[going] + 1, rdp.form.action]
            for state, action in set(zip(states.tolist(), actions.tolist(), strict=True)):
                taken[state, time].add(action)
                taken[state, None].add(action)
        return cls(dict(taken), int(np.bincount(played.action, minlength=1).argmax()))

    def actions(self, state: int, t: int) -> list[int]:
        found = self.taken.get((state, t)) or self.taken.get((state, None))
        return sorted(found or [self.commonest])
