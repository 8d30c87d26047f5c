"""Checking arrays that hold an episode in each row, and taking their padding off."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from langrdp.core.arrays import Bools, Ints
from langrdp.core.errors import LogError
from langrdp.core.labels import Label, text
from langrdp.episodes.categorical import Categorical, narrow, objects
from langrdp.episodes.coding import Draft
from langrdp.episodes.discreteness import why_not_labels, why_not_observations, why_too_many
from langrdp.episodes.keys import mix
from langrdp.episodes.shapes import take_apart

Coder = Callable[[str, NDArray[Any]], Categorical]


def draft_of(
    actions: ArrayLike,
    observations: ArrayLike,
    rewards: ArrayLike,
    coders: tuple[Coder, Coder],
    lengths: ArrayLike | None,
    ended: ArrayLike | None,
) -> Draft:
    acted, seen, earned = _array(actions), _array(observations), _numbers(rewards)
    n, width = earned.shape
    for name, array, shape in (
        ("actions", acted, (n, width)),
        ("observations", seen, (n, width + 1)),
    ):
        if array.shape[:2] != shape:
            raise LogError(
                f"{name} has shape {array.shape}, but rewards of shape {earned.shape} need "
                f"{shape}. Give each episode a row, with its first observation, or None, in front."
            )
    length = _lengths(lengths, n, width)
    shown = np.arange(width + 1) <= length[:, None]
    taken = shown[:, 1:]
    if len(bad := np.argwhere(~np.isfinite(earned) & taken)):
        episode, step = bad[0]
        raise LogError(
            f"rewards[{episode}, {step}] is {earned[episode, step]}, and must be a finite number. "
            "If it is padding, pass lengths=."
        )
    action_column = coders[0]("actions", acted[taken])
    if action_column.where(lambda action: not text(action)).any():
        raise LogError("An action is blank. Give it a label or, if it is padding, pass lengths=.")
    observation_column = coders[1]("observations", seen[shown])
    is_first = np.zeros(len(observation_column.codes), bool)
    is_first[np.cumsum(length + 1) - length - 1] = True
    draft = Draft.of(
        observation_column[is_first],
        action_column,
        observation_column[~is_first],
        Categorical.of(earned[taken]),
        lengths=length,
        cut_off=_cut_off(ended, n),
        keys=mix(np.arange(n, dtype=np.uint64)),
    )
    return replace(draft, terminated=ended is not None)


def code_labels(name: str, cells: NDArray[Any]) -> Categorical:
    """The coder of labels. Where each is a vector, it becomes a tuple."""
    if cells.ndim > 1 and cells.size:
        parts = [Categorical.of(part) for part in cells.reshape(len(cells), -1).T]
        _check_labels(name, [part.values.tolist() for part in parts], len(cells))
        column = Categorical.zip(parts)
    else:
        column = Categorical.of(cells.ravel()).map(lambda label: None if label != label else label)
        leaves = take_apart(column.values.tolist())[1]
        _check_labels(name, [values for values, _ in leaves], len(cells))
    if reason := why_too_many(len(column.values)):
        raise LogError(f"The array of {name} {reason}. Leave some of its columns out.")
    return column


def _check_labels(name: str, columns: list[list[Label]], cells: int) -> None:
    for place, labels in enumerate(columns):
        why_not = why_not_observations if name == "observations" else why_not_labels
        if reason := why_not(set(map(text, labels)), cells):
            whole = f"Column {place} of the" if len(columns) > 1 else "The"
            raise LogError(
                f"{whole} array of {name} {reason}. Bin it first, as with numpy.digitize. "
                "If these really are labels, use Episodes.from_codes."
            )


def code_indices(labels: list[Label], name: str, cells: NDArray[Any]) -> Categorical:
    """The coder of indices into `labels`."""
    indices = cells if cells.dtype != object else np.array(cells.tolist())
    whole = indices.ndim == 1 and indices.dtype.kind in "iu"
    if indices.size and not (whole and indices.min() >= 0 and indices.max() < len(labels)):
        raise LogError(f"{name} must be whole numbers from 0 that index {len(labels)} labels.")
    return Categorical(objects(labels), narrow(indices, len(labels)))


def _array(given: ArrayLike) -> NDArray[Any]:
    # Lists keep their labels' own types, which numpy would make alike.
    return np.asarray(given, object if isinstance(given, list | tuple) else None)


def _numbers(rewards: ArrayLike) -> NDArray[Any]:
    cure = "Give an (episodes, steps) array of numbers; pad short episodes, and pass lengths=."
    try:
        array = np.asarray(rewards)
        array = array if array.dtype.kind in "fiu" else array.astype(float, casting="unsafe")
    except (TypeError, ValueError) as error:
        raise LogError(f"rewards cannot be read: {error}. {cure}") from error
    if array.ndim != 2 or not array.size:
        raise LogError(f"rewards has shape {array.shape}. {cure}")
    return array


def _lengths(lengths: ArrayLike | None, n: int, width: int) -> Ints:
    array = np.full(n, width) if lengths is None else np.asarray(lengths)
    if array.shape != (n,) or not np.isin(array, np.arange(width + 1)).all():
        raise LogError(f"lengths must be {n} whole numbers from 0 to {width}, one an episode.")
    return array.astype(np.int64)


def _cut_off(ended: ArrayLike | None, n: int) -> Bools:
    array = np.ones(n, bool) if ended is None else np.asarray(ended, bool)
    if array.shape != (n,):
        raise LogError(f"ended has shape {array.shape}, and must be {n} bools, one an episode.")
    return ~array
