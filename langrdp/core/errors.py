"""What the library raises and warns of."""

import difflib
import importlib
import math
import numbers
import sys
import warnings
from collections.abc import Iterable
from contextlib import AbstractContextManager
from itertools import takewhile
from traceback import walk_stack
from types import ModuleType

MAX_HORIZON = 10**9


class LangRDPError(Exception):
    """Bad input. The message says what is wrong, where, and what to do."""


class ArgumentError(LangRDPError, ValueError):
    """An argument has a value that makes no sense."""


class LogError(LangRDPError):
    """A log cannot be read as episodes."""


class PatternError(LangRDPError):
    """DSL text cannot be parsed, or means nothing."""


class ModelError(LangRDPError):
    """A model, or its file, is inconsistent."""


class WorldError(LangRDPError):
    """A world, or its file, is inconsistent."""


class LimitError(LangRDPError):
    """The job is past a stated limit of size."""


class FileError(LangRDPError):
    """A file cannot be opened or written."""


class MissingExtraError(LangRDPError, ImportError):
    """An optional dependency is not installed."""


class LangRDPWarning(UserWarning):
    """A doubt about a result."""


def warn(message: str) -> None:
    """It points at the user's own line."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    depth = len([*takewhile(lambda name: name.partition(".")[0] == "langrdp", modules)])
    warnings.warn(message, LangRDPWarning, stacklevel=depth + 1)


def unwarned() -> AbstractContextManager[None]:
    """For work whose result the user is not given."""
    return warnings.catch_warnings(action="ignore", category=LangRDPWarning)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the closest choice, with a space before it; or nothing."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""


def whole_number(name: str, value: object, least: int = 1) -> int:
    """The argument `name` as an int, if it is one and is large enough."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ArgumentError(f"{name}={value!r:.60} must be a whole number, at least {least}.")
    if name == "horizon" and int(value) > MAX_HORIZON:
        raise LimitError(
            f"That horizon is past the limit of {MAX_HORIZON:,} steps. For no horizon at all, give "
            "math.inf (inf) where that is taken, and a discount below 1 for a return."
        )
    return int(value)


def steps_or_endless(horizon: object) -> float:
    """The argument `horizon` as an int, unless it is infinite."""
    is_endless = isinstance(horizon, float) and horizon == math.inf
    return math.inf if is_endless else whole_number("horizon", horizon)


def horizon_and_discount(horizon: object, discount: object) -> tuple[float, float]:
    """Those arguments, if a return has a meaning under them."""
    is_number = isinstance(discount, numbers.Real) and not isinstance(discount, bool)
    if not is_number or not 0 < (factor := float(discount)) <= 1:  # type: ignore[arg-type]
        raise ArgumentError(f"discount={discount!r} must be a number above 0, and at most 1.")
    if (steps := steps_or_endless(horizon)) == math.inf and factor == 1:
        raise ArgumentError(
            "With no horizon, a return needs a discount below 1, such as discount=0.99 "
            "(--discount)."
        )
    return steps, factor


def fraction(name: str, value: object) -> float:
    """The argument `name` as a float, if it lies strictly between 0 and 1."""
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise ArgumentError(f"{name}={value!r} must be a number between 0 and 1.")
    return float(value)


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, which is not installed. Install langrdp with its "
            f"'{extra}' extra: in a checkout, pip install '.[{extra}]'."
        ) from error
