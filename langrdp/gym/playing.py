"""`collect` and `run`: episodes in an environment, as a log or as returns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats
from langrdp.core.errors import LimitError, LogError, warn, whole_number
from langrdp.core.labels import Label
from langrdp.episodes.categorical import Categorical, objects
from langrdp.episodes.coding import Draft, Names
from langrdp.episodes.episodes import Episodes
from langrdp.episodes.keys import mix
from langrdp.episodes.padded import code_labels
from langrdp.gym.players import Player
from langrdp.gym.spaces import Env, check_env, label_of, names_of, reward_of
from langrdp.model.policies.adapters import AnyPolicy, controller_of

ENDLESS = 100_000  # steps of one episode, past which `max_steps` must be stated


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What a policy earned in an environment.

    Attributes:
        returns: The sum of each episode's rewards. `mean` and `standard_error` summarise them.
        fell_back: For each episode, whether it acted after a move that the log never made.
    """

    returns: Floats
    fell_back: Bools

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def standard_error(self) -> float:
        n = len(self.returns)
        return float(self.returns.std(ddof=1) / n**0.5) if n > 1 else float("nan")

    def __repr__(self) -> str:
        return (
            f"<Run: return {self.mean:.4g} ± {self.standard_error:.2g} over "
            f"{len(self.returns):,} episodes, {self.fell_back.sum():,} fell back>"
        )


def collect(
    env: Env, n: int, *, seed: int = 0, behaviour: AnyPolicy = None, max_steps: int | None = None
) -> Episodes:
    """Play episodes in an environment, and give them as a log.

    Args:
        env: An environment whose actions are whole numbers, and whose observations are numbers.
        n: The number of episodes.
        seed: Seeds the environment and any random actions.
        behaviour: Any policy; by default, random play.
        max_steps: Where to cut an episode off. Without it, one past 100,000 steps is an error.

    Returns:
        The episodes, ready for `learn`. One that was cut off does not count as having ended.
    """
    check_env(env)
    played = list(_play(env, Player(env, behaviour, seed, "behaviour"), n, seed, max_steps))
    return _log(played, (names_of(env.action_space), names_of(env.observation_space)))


def run(
    policy: AnyPolicy, env: Env, n: int = 100, *, seed: int = 0, max_steps: int | None = None
) -> Run:
    """Follow a policy in an environment, and give its returns.

    Args:
        policy: A `Policy`, a chooser, a function of the observation, or an agent.
        env: An environment, as for `collect`.
        n: The number of episodes.
        seed: Seeds the environment and any random actions.
        max_steps: Where to cut an episode off. Without it, one past 100,000 steps is an error.

    Returns:
        Each episode's return, and whether it left what the log holds. If any did, it warns.
    """
    controller_of(policy)
    check_env(env)
    agent = Player(env, policy, seed, "policy")
    played = _play(env, agent, n, seed, max_steps)
    returns, fell_back = zip(*((sum(e.rewards), agent.fell_back) for e in played), strict=True)
    if any(fell_back):
        warn(
            f"In {sum(fell_back):,} of {n:,} episodes the agent met a step that the log never "
            "took in that state, and fell back on a guess. A larger log would cover more."
        )
    return Run(np.array(returns), np.array(fell_back))


class _Episode(NamedTuple):
    observations: list[Label]  # from the first one
    actions: list[Label]
    rewards: list[float]
    terminated: bool


def _play(env: Env, agent: Player, n: int, seed: int, max_steps: int | None) -> Iterator[_Episode]:
    max_steps = None if max_steps is None else whole_number("max_steps", max_steps)
    for index in range(whole_number("n", n)):
        yield _episode(env, *env.reset(seed=None if index else int(seed)), agent, max_steps)


def _episode(
    env: Env, observation: Any, info: dict[str, Any], agent: Player, max_steps: int | None
) -> _Episode:
    observations, actions = [label_of(env.observation_space, observation)], []
    rewards: list[float] = []
    for t in range(max_steps or ENDLESS):
        action = agent.act(observation, rewards[-1] if t else None, info.get("action_mask"))
        actions.append(label_of(env.action_space, action))
        observation, reward, terminated, truncated, info = env.step(action)
        observations.append(label_of(env.observation_space, observation))
        rewards.append(reward_of(reward))
        if terminated or truncated or t + 1 == max_steps:
            return _Episode(observations, actions, rewards, bool(terminated))
    raise LimitError(
        f"An episode has not ended after {ENDLESS:,} steps. Give max_steps=, to cut it off there."
    )


def _log(played: list[_Episode], names: Names) -> Episodes:
    rewards = np.concatenate([episode.rewards for episode in played])
    if not np.isfinite(rewards).all():
        raise LogError("The environment gave a reward that is not a finite number.")
    actions = objects(action for episode in played for action in episode.actions)
    seen = objects(observation for episode in played for observation in episode.observations[1:])
    draft = Draft.of(
        Categorical.of(objects(episode.observations[0] for episode in played)),
        code_labels("actions", actions),
        code_labels("observations", seen),
        Categorical.of(rewards),
        lengths=np.array([len(episode.actions) for episode in played]),
        cut_off=np.array([not episode.terminated for episode in played]),
        keys=mix(np.arange(len(played), dtype=np.uint64)),
    )
    return Episodes.from_draft(replace(draft, terminated=True), None, names)
