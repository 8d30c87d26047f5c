"""A policy that a user writes down as JSON: an action, or chances of actions, by observation."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from langrdp.core.errors import ArgumentError, did_you_mean, warn
from langrdp.core.files import read_text
from langrdp.core.labels import Label, text
from langrdp.episodes.schema import Columns

ANY_OTHER = "*"


def read_entries(path: Path) -> dict[str, Any] | None:
    """A table's entries, or None if the file is a model's."""
    try:
        entries = json.loads(read_text(path))
    except (ValueError, RecursionError):
        entries = None
    if not isinstance(entries, dict):
        raise ArgumentError(
            f"{path} is neither a saved model nor a JSON object such as "
            '{"hall": "east", "*": {"north": 0.5, "south": 0.5}}.'
        )
    return None if entries.get("format") == "langrdp" else entries


@dataclass(frozen=True)
class PolicyTable:
    """A key is a whole observation, or `column=value`. Of the latter, the first that fits wins."""

    path: Path
    entries: dict[str, Any]
    columns: Columns

    def __call__(self, observation: Label) -> object:
        whole, codes = text(observation), self.columns.encode(observation)
        fitting = (key for key, (place, code) in self._tests.items() if codes[place] == code)
        for key in whole, *fitting, ANY_OTHER:
            if key in self.entries:
                return self.entries[key]
        raise ArgumentError(
            f"{self.path} has no action for the observation {whole!r}."
            f'{did_you_mean(whole, self.entries)} Add it, or an entry "{ANY_OTHER}" for all others.'
        )

    def warn_of_unknown_keys(self, observations: Sequence[Label]) -> None:
        """A mistyped key would leave its observation to the entry for all others, unseen."""
        known = dict.fromkeys([*map(text, observations), *self._parts, ANY_OTHER])
        if unknown := [key for key in self.entries if key not in known]:
            bare = [part for part in self._parts if part.partition("=")[2] == unknown[0]]
            hint = f" Did you mean {bare[0]!r}?" if bare else did_you_mean(unknown[0], known)
            warn(f"{self.path}: no known observation is {unknown[0]!r}.{hint}")

    @cached_property
    def _parts(self) -> dict[str, tuple[int, int]]:
        return {
            f"{column.name}={text(label)}": (place, code)
            for place, column in enumerate(self.columns.columns)
            for code, label in enumerate(column.labels)
        }

    @cached_property
    def _tests(self) -> dict[str, tuple[int, int]]:
        return {key: self._parts[key] for key in self.entries if key in self._parts}
