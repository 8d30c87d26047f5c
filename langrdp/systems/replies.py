"""What a system must answer."""

from collections.abc import Sequence
from typing import Any, Protocol

from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label, plain
from langrdp.episodes.alphabet import Step


class System(Protocol):
    """What is driven. A Gymnasium environment is one."""

    def reset(self) -> Any:
        """Start an episode, and return its first observation."""

    def step(self, action: Any, /) -> Sequence[Any]:
        """Return (observation, reward), or (observation, reward, ended)."""


def check_system(system: object) -> None:
    if isinstance(system, type) or not (hasattr(system, "reset") and hasattr(system, "step")):
        raise ArgumentError(f"system={system!r} must be an object with reset() and step().")


def first_observation(reply: Any) -> Label:
    has_info = isinstance(reply, tuple) and len(reply) == 2 and isinstance(reply[1], dict)
    return plain(reply[0] if has_info else reply)


def understood(action: Label, reply: Any) -> tuple[Step, bool | None, bool]:
    """The step, whether it ended the episode if the system says, and whether it was cut off."""
    match plain(reply):
        case (seen, int() | float() as reward):
            return Step(action, seen, float(reward)), None, False
        case (seen, int() | float() as reward, ended):
            return Step(action, seen, float(reward)), bool(ended), False
        case (seen, int() | float() as reward, ended, cut, _):
            return Step(action, seen, float(reward)), bool(ended), bool(cut)
    raise ArgumentError(
        f"system.step({action!r}) returned {reply!r}. "
        "It must return (observation, reward) or (observation, reward, ended)."
    )
