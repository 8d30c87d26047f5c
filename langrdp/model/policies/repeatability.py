"""Calling a user's function just once, without taking a random answer for a fixed one."""

import inspect
import re
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

from langrdp.model.policies.controller import UnlistableError

Answer = TypeVar("Answer")

# The names of draws in `random`, NumPy, SciPy, PyTorch and Gymnasium, and an iterator's `next`.
DRAWS = re.compile("rand|rng|rvs|choice|sample|shuffle|permut|integers|uniform|nomial|^next$")
REPEATS = 200  # these miss a second answer of probability 0.05 once in 30,000 times


def repeatable_answer(
    function: Callable[[Any], object], argument: object, parse: Callable[[Any], Answer]
) -> Answer:
    """`parse(function(argument))`. If the call may have drawn at random, it must repeat itself."""
    result, may_have_drawn = _watched(function, argument)
    answer = parse(result)
    if may_have_drawn and any(parse(function(argument)) != answer for _ in range(REPEATS)):
        raise UnlistableError(
            f"the function gave two answers for {argument!r:.60}. Return "
            "{action: probability} in place of drawing an action"
        )
    return answer


def _watched(function: Callable[[Any], object], argument: object) -> tuple[object, bool]:
    """The result, and whether the code that ran names a draw, or could not be watched."""
    if sys.getprofile() is not None:  # a profiler has the hook
        return function(argument), True
    names: list[str] = []

    def note(frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            own = frame.f_code.co_names
            values = *frame.f_locals.values(), *map(frame.f_globals.get, own)
            names.extend(own)
            # A draw may be kept under another name, as after `pick = rng.choice`.
            names.extend(getattr(v, "__name__", "") for v in values if inspect.isroutine(v))

    sys.setprofile(note)
    try:
        result = function(argument)
    finally:
        sys.setprofile(None)
    return result, not names or any(map(DRAWS.search, set(names)))
