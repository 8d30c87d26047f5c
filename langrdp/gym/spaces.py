"""Between the values of a Gymnasium space and labels."""

import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium import spaces

from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label, plain, quoted, text
from langrdp.model.rdp import RDP

Env: TypeAlias = gymnasium.Env[Any, Any]
Space: TypeAlias = gymnasium.Space[Any]

ARRAYS = spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box


def check_env(env: Env) -> None:
    if not isinstance(env, gymnasium.Env):
        raise ArgumentError(f"env={env!r} must be one environment, as `gymnasium.make` returns.")


def label_of(space: Space, value: Any) -> Label:
    """A whole number, or a tuple of labels."""
    if isinstance(space, spaces.Discrete):
        return int(value)
    if isinstance(space, spaces.Tuple):
        return tuple(label_of(part, item) for part, item in zip(space, value, strict=True))
    if isinstance(space, spaces.Dict):
        return tuple(label_of(part, value[key]) for key, part in space.items())
    if isinstance(space, ARRAYS) and not (np.asarray(value) % 1).any():
        return plain(np.asarray(value, np.int64))
    raise ArgumentError(
        f"The space {space} is not discrete: it holds {value!r:.60}. Wrap the environment so that "
        "its actions and observations are whole numbers, as gymnasium.wrappers."
        "TransformObservation and TransformAction can."
    )


def action_of(space: Space, label: Label) -> Any:
    """The space's own value for a label, which may have been through a CSV as text."""
    try:
        action = _value(space, map(int, re.findall(r"-?\d+", text(label))))
        if space.contains(action) and text(label_of(space, action)) == text(label):
            return action
    except (ValueError, OverflowError):
        pass
    raise ArgumentError(
        f"The model's action {quoted(label)} is not in the environment's action space, {space}. "
        "Use a model that was learned from this environment."
    )


def check_actions(env: Env, rdp: RDP) -> None:
    for label in rdp.alphabet.actions:
        action_of(env.action_space, label)


def _value(space: Space, numbers: Iterator[int]) -> Any:
    if isinstance(space, spaces.Tuple):
        return tuple(_value(part, numbers) for part in space)
    if isinstance(space, spaces.Dict):
        return {key: _value(part, numbers) for key, part in space.items()}
    shape = space.shape or ()
    cells = np.array(list(islice(numbers, math.prod(shape))), space.dtype).reshape(shape)
    return cells[()] if isinstance(space, spaces.Discrete) else cells
