"""How the few hot loops are compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let threads run it side by side."""
    try:
        compiled = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # neither the installation nor the user's cache can be written to
        compiled = numba.njit(nogil=True, error_model="numpy")(function)
    return cast(Function, compiled)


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
