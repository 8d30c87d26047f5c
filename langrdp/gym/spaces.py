"""Between the values of a Gymnasium space and labels."""

import math
import re
from collections.abc import Callable
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium import spaces

from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label, Named, leaf_names, named_parts, plain, quoted, text
from langrdp.episodes.schema import Columns
from langrdp.model.tracker import Followed

Env: TypeAlias = gymnasium.Env[Any, Any]
Space: TypeAlias = gymnasium.Space[Any]

ARRAYS = spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box


def check_env(env: Env) -> None:
    if not isinstance(env, gymnasium.Env):
        raise ArgumentError(f"env={env!r} must be one environment, as `gymnasium.make` returns.")


def label_of(space: Space, value: Any) -> Label:
    """A whole number, or a tuple of labels. Those of a Dict space know their names."""
    value = _structured(space, value)
    label = _positional(value)
    return Named.of(label, named_parts(value)) if _has_names(space) else label


def reward_of(reward: Any) -> float:
    return float(plain(np.asarray(reward).ravel()[0]))


def names_of(space: Space) -> tuple[str, ...] | None:
    """The names of the columns of the space's labels, if it has a Dict to name them."""
    return leaf_names(_value(space, lambda: 0))


def action_of(space: Space, label: Label, columns: Columns | None = None) -> Any:
    """The space's own value for a label, which may have been through a CSV as text.

    Its parts are taken by name if the model's `columns` and the space have the same names.
    """
    named = columns.named(label) if columns else label
    ordered = label
    if isinstance(named, Named) and set(names := names_of(space) or ()) == named.parts.keys():
        ordered = tuple(named.parts[name] for name in names)
    numbers = iter(re.findall(r"-?\d+", text(ordered)))
    try:
        action = _value(space, lambda: int(next(numbers, "")))
        back = label_of(space, action)
        if space.contains(action) and text(columns.aligned(back) if columns else back) == text(
            label
        ):
            return action
    except (ValueError, OverflowError):
        pass
    raise ArgumentError(
        f"The model's action {quoted(label)} is not in the environment's action space, {space}. "
        "Use a model that was learned from this environment."
    )


def check_actions(env: Env, rdp: Followed) -> None:
    for label in rdp.alphabet.actions:
        action_of(env.action_space, label, rdp.alphabet.schema.actions)


def _structured(space: Space, value: Any) -> Any:
    """The value in Python's whole numbers, tuples and dicts, in the space's order."""
    if isinstance(space, spaces.Discrete):
        return int(value)
    if isinstance(space, spaces.Tuple):
        return tuple(_structured(part, item) for part, item in zip(space, value, strict=True))
    if isinstance(space, spaces.Dict):
        return {key: _structured(part, value[key]) for key, part in space.items()}
    if isinstance(space, ARRAYS):
        cells = np.asarray(value)
        return plain(cells if (cells % 1).any() else cells.astype(np.int64))
    raise ArgumentError(
        f"The space {space} holds {value!r:.60}, which is no array of numbers. Wrap the "
        "environment, as gymnasium.wrappers.TransformObservation and TransformAction can."
    )


def _positional(value: Any) -> Label:
    if isinstance(value, dict | tuple):
        return tuple(map(_positional, value.values() if isinstance(value, dict) else value))
    return value


def _has_names(space: Space) -> bool:
    if isinstance(space, spaces.Tuple):
        return any(map(_has_names, space))
    return isinstance(space, spaces.Dict)


def _value(space: Space, number: Callable[[], int]) -> Any:
    """The space's value whose cells are the next numbers."""
    if isinstance(space, spaces.Tuple):
        return tuple(_value(part, number) for part in space)
    if isinstance(space, spaces.Dict):
        return {key: _value(part, number) for key, part in space.items()}
    shape = space.shape or ()
    cells = np.array([number() for _ in range(math.prod(shape))], space.dtype).reshape(shape)
    return cells[()] if isinstance(space, spaces.Discrete) else cells
