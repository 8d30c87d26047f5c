"""An environment that shows the learned state, so that a Markov learner can use it."""

from typing import Any, SupportsFloat

import gymnasium
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from langrdp.core.labels import Label
from langrdp.gym.spaces import Env, check_actions, check_env, label_of
from langrdp.model.rdp import INITIAL, RDP, check_model


class AddState(gymnasium.Wrapper[dict[str, Any], Any, Any, Any], RecordConstructorArgs):
    """Observations become `{"observation": ..., "state": the model's state}`.

    `info["fell_back"]` says whether this episode has made a move that the log never did, after
    which the state is a guess.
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
        self._rdp, self._state, self._fell_back = rdp, INITIAL, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._state, self._fell_back = INITIAL, False
        return self._follow(None, observation, info)

    def step(self, action: Any) -> tuple[dict[str, Any], SupportsFloat, bool, bool, dict[str, Any]]:
        label = label_of(self.action_space, action)
        observation, reward, terminated, truncated, info = self.env.step(action)
        observation, info = self._follow(label, observation, info)
        return observation, reward, terminated, truncated, info

    def _follow(
        self, action: Label, observation: Any, info: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        seen = label_of(self.env.observation_space, observation)
        self._state, logged = self._rdp.follow(self._state, action, seen)
        self._fell_back |= not logged
        shown = {"observation": observation, "state": self._state}
        return shown, {**info, "fell_back": self._fell_back}
