"""An environment that shows the learned state, so that a Markov learner can use it."""

from typing import Any, SupportsFloat

import gymnasium
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from langrdp.gym.spaces import Env, check_actions, check_env, label_of, reward_of
from langrdp.model.rdp import RDP, check_model
from langrdp.model.tracker import Tracker


class AddState(gymnasium.Wrapper[dict[str, Any], Any, Any, Any], RecordConstructorArgs):
    """Observations become `{"observation": ..., "state": the model's state}`.

    `info["fell_back"]` says whether this episode has made a move that the log never did, after
    which the state is a guess.

    Args:
        env: The environment to wrap.
        rdp: A model that was learned from it.
    """

    def __init__(self, env: Env, rdp: RDP) -> None:
        check_env(env)
        check_model("rdp", rdp)
        check_actions(env, rdp)
        RecordConstructorArgs.__init__(self, rdp=rdp, _disable_deepcopy=True)
        gymnasium.Wrapper.__init__(self, env)
        self.observation_space = spaces.Dict(
            observation=env.observation_space, state=spaces.Discrete(rdp.n_states)
        )
        self._tracker, self._is_over = Tracker(rdp), False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._tracker.reset(label_of(self.env.observation_space, observation))
        self._is_over = False
        return self._shown(observation, info)

    def step(self, action: Any) -> tuple[dict[str, Any], SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        seen = label_of(self.env.observation_space, observation)
        if self._is_over:  # under autoreset, the step after an ending is a reset
            self._tracker.reset(seen)
        else:
            self._tracker.advance(label_of(self.action_space, action), seen, reward_of(reward))
        self._is_over = bool(terminated or truncated)
        observation, info = self._shown(observation, info)
        return observation, reward, terminated, truncated, info

    def _shown(
        self, observation: Any, info: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        shown = {"observation": observation, "state": self._tracker.state}
        return shown, {**info, "fell_back": self._tracker.fell_back}
