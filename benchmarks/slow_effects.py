"""Random processes with a slow hidden effect, each logged by a competent policy that slips.

The effect is a level from 0 to 1 that actions and outcomes move. It is never shown, but follows
from the history, so the best policy that knows it is one that a learner could find.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

import langrdp

LEVELS = 61
KINDS = "fatigue", "wear", "goodwill"
SIZES = 100, 300, 1_000, 3_000


@dataclass(frozen=True)
class Process:
    """An observation is a context, and whether the last step went well."""

    kind: str
    horizon: int
    episodes: int
    contexts: np.ndarray  # the chance of each context after each
    success: np.ndarray  # its chance by level, context and action
    reward: np.ndarray  # by action, for a failure and a success
    following: np.ndarray  # the next level, by level, action and success
    logging: np.ndarray  # each action's chance, by level and context

    @classmethod
    def drawn(cls, seed):
        """The logger is the best policy for mistaken odds, and it slips 5 to 25% of the time."""
        rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
        n_contexts = rng.integers(1, 4)
        n_actions = rng.integers(2, 4)
        stay = rng.choice([0, 0.8, 1])
        level = np.linspace(0, 1, LEVELS)[:, None, None]
        effort = np.linspace(0, 1, n_actions)
        odds, reward, moved = _DYNAMICS[kind](rng, level, effort, rng.uniform(0.6, 0.9))
        odds = odds + rng.normal(0, 0.4, (n_contexts, n_actions))
        moved = np.broadcast_to(moved, (LEVELS, n_actions, 2))
        facts = (
            kind,
            int(rng.integers(15, 41)),
            SIZES[seed // len(KINDS) % len(SIZES)],
            stay * np.eye(n_contexts) + (1 - stay) / n_contexts,
        )
        rest = reward, np.rint(np.clip(moved, 0, 1) * (LEVELS - 1)).astype(int)
        mistaken = expit(odds + rng.normal(0, 0.5, (n_contexts, n_actions)))
        believed = cls(*facts, mistaken, *rest, None).best[0].argmax(axis=2)
        slips = rng.uniform(0.05, 0.25)
        logging = (1 - slips) * np.eye(n_actions)[believed] + slips / n_actions
        return cls(*facts, expit(odds), *rest, logging)

    @cached_property
    def best(self):
        """The best policy's value of each action, by time, level and context."""
        return self.action_values(lambda values: values.max(axis=2))

    @cached_property
    def optimum(self):
        return self.best[0, 0].max(axis=1).mean()

    @cached_property
    def logged_return(self):
        values = self.action_values(lambda values: (values * self.logging).sum(axis=2))
        return (values[0, 0] * self.logging[0]).sum(axis=1).mean()

    def action_values(self, chosen):
        later, found = np.zeros(self.success.shape[:2]), []
        for _ in range(self.horizon):
            gains = self.reward[..., None] + (later @ self.contexts.T)[self.following]
            bad, good = gains.transpose(2, 0, 3, 1)
            found.append(bad + self.success * (good - bad))
            later = chosen(found[-1])
        return np.array(found[::-1])

    def rows(self, seed):
        """The log, with a row for each step and the chance of each action."""
        rng, rows = np.random.default_rng([seed, 1]), []
        for episode in range(self.episodes):
            for t, (level, context, action, seen, reward) in enumerate(self._play(None, rng)):
                if not t:
                    rows.append((episode, None, context, "new", None, None))
                rows.append((episode, action, *seen, reward, self.logging[level, context, action]))
        names = "episode", "action", "context", "went", "reward", "propensity"
        return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))

    def log(self, seed, propensity=None):
        columns = {"observation": ["context", "went"], "step": None, "propensity": propensity}
        return langrdp.read_episodes(self.rows(seed), horizon=self.horizon, **columns)

    def earned(self, agent, episodes=200):
        """The agent's return and its standard error: the optimum, less each action's regret."""
        rng = np.random.default_rng(0)
        regrets = [
            sum(
                self.best[t, level, context].max() - self.best[t, level, context, action]
                for t, (level, context, action, *_) in enumerate(self._play(agent, rng))
            )
            for _ in range(episodes)
        ]
        return self.optimum - np.mean(regrets), np.std(regrets) / episodes**0.5

    def _play(self, agent, rng):
        level, context = 0, int(rng.integers(len(self.contexts)))
        if agent:
            agent.reset((context, "new"))
        for luck in rng.random((self.horizon, 3)):
            action = int(agent.act()) if agent else _draw(self.logging[level, context], luck[0])
            is_good = int(luck[1] < self.success[level, context, action])
            seen = _draw(self.contexts[context], luck[2]), ("badly", "well")[is_good]
            yield level, context, action, seen, (reward := float(self.reward[action, is_good]))
            if agent:
                agent.observe(seen, reward)
            level, context = self.following[level, action, is_good], seen[0]


def _fatigue(rng, level, effort, rate):
    """Effort pays now, and less the more of it there was lately."""
    odds = -1.5 + effort * (rng.uniform(1.5, 3) - rng.uniform(3, 7) * level ** rng.uniform(1, 2))
    reward = np.round(np.add.outer(-0.05 * effort, [0, 1]), 2)
    return odds, reward, rate * level + (1 - rate) * effort[:, None]


def _wear(rng, level, effort, rate):
    """Use wears a thing out, and failures then grow likely. A rest or a failure renews it."""
    odds = rng.uniform(3.5, 5) + 2 * (effort == 0) - rng.uniform(4, 7) * level * (effort > 0)
    reward = np.round(np.add.outer(effort - rng.uniform(0, 1) * (effort == 0), [-8, 0]), 1)
    worn = (level + (1 - rate) / 3 * effort[:, None]) * (effort[:, None] > 0)
    return odds, reward, worn * [0, 1]


def _goodwill(rng, level, effort, rate):
    """Effort costs now, and makes every later step likelier to pay. So does a success."""
    odds = -2 + rng.uniform(4, 7) * level ** rng.uniform(0.5, 1) + 0 * effort
    reward = np.round(np.add.outer(-rng.uniform(0.3, 0.8) * effort, [0, 1]), 2)
    return odds, reward, rate * level + (1 - rate) * (0.8 * effort[:, None] + [0, 0.2])


_DYNAMICS = {"fatigue": _fatigue, "wear": _wear, "goodwill": _goodwill}


def _draw(chances, luck):
    return int(min(np.cumsum(chances).searchsorted(luck), len(chances) - 1))
