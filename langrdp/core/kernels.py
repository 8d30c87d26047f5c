"""How the few hot loops are compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from langrdp.core.arrays import Floats, Ints

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let threads run it side by side."""
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the installation nor the user's cache can be written to
        compiled = numba.njit(**_OPTIONS)(function)
    return cast(Function, compiled)


def subkernel(function: Function) -> Function:
    """A part of other kernels. It needs no way in from Python, and so compiles sooner."""
    return cast(Function, register_jitable(**_OPTIONS)(function))  # type: ignore[no-untyped-call]


@subkernel
def stable_order(keys: Floats) -> Ints:
    """A merge sort, since numba's own sorts take seconds to compile."""
    n, width = len(keys), 1
    order, merged = np.arange(n), np.arange(n)
    while width < n:
        for start in range(0, n, 2 * width):
            middle, stop = min(start + width, n), min(start + 2 * width, n)
            left, right = start, middle
            for place in range(start, stop):
                if right == stop or (left < middle and keys[order[left]] <= keys[order[right]]):
                    merged[place], left = order[left], left + 1
                else:
                    merged[place], right = order[right], right + 1
        order, merged, width = merged, order, 2 * width
    return order


@kernel
def warm_up() -> None:
    """Make numba load its own machinery, which it leaves until the first kernel runs."""


class _Announcer(event.Listener):
    """Logs once that the wait is the compiler's."""

    said = False

    def on_start(self, event: Any) -> None:
        module = event.data["dispatcher"].py_func.__module__ or ""  # numba reports everyone's
        if not self.said and module.startswith("langrdp."):
            self.said = True
            logging.getLogger("langrdp").info("compiling the kernels, which later runs will reuse")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Announcer())  # type: ignore[no-untyped-call]
