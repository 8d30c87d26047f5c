"""Calling a user's function just once, without taking a random answer for a fixed one."""

import re
import sys
from collections.abc import Callable
from types import BuiltinMethodType, FrameType, MethodType
from typing import Any, TypeVar

from langrdp.model.policies.controller import UnlistableError

Answer = TypeVar("Answer")

# The names of draws in `random`, NumPy, SciPy, PyTorch and Gymnasium, and an iterator's `next`.
DRAWS = re.compile("rand|rng|rvs|choice|sample|shuffle|permut|integers|uniform|nomial|^next$")
REPEATS = 200  # these miss a second answer of probability 0.05 once in 30,000 times
_METHODS = MethodType, BuiltinMethodType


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
    """The result, and whether any of the code that ran names a draw."""
    names = {getattr(getattr(function, "func", function), "__name__", "")}  # it may be compiled

    def on_call(frame: FrameType, *_: object) -> None:
        own = frame.f_code.co_names
        values = *frame.f_locals.values(), *map(frame.f_globals.get, own)
        # A draw may be kept under another name, as after `pick = rng.choice`.
        names.update(own, (getattr(v, "__name__", "") for v in values if type(v) in _METHODS))

    tracer = sys.gettrace()
    sys.settrace(on_call)
    try:
        result = function(argument)
    finally:
        sys.settrace(tracer)
    return result, any(map(DRAWS.search, names))
