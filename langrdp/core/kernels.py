"""How the few hot loops are compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from langrdp.core.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let threads run it side by side."""
    compiled: Any = numba.njit(**_OPTIONS)(function)
    compiled._cache = KernelCache(function, _OPTIONS)
    return cast(Function, compiled)


def subkernel(function: Function) -> Function:
    """A part of other kernels. It needs no way in from Python, and so compiles sooner."""
    return register_jitable(**_OPTIONS)(function)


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
