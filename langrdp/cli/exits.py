"""How a command stops when it cannot finish. Status 1 is kept for a property that fails."""

import _thread
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NoReturn

from langrdp.cli.console import SIGNALLED, discard_output, err
from langrdp.core.errors import LangRDPError

BAD_INPUT, BUG = 2, 70
STOPPING = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
RETRY_SECONDS = 0.05


@contextmanager
def exiting_cleanly() -> Iterator[None]:
    """Turn whatever goes wrong into one message and an exit status."""
    try:
        with _unwinding_on_signals():
            yield
    except LangRDPError as error:
        _fail(f"error: {error}", BAD_INPUT)
    except MemoryError:
        _fail("error: Out of memory. Lower --memory, or give a smaller log or model.", BAD_INPUT)
    except OSError as error:
        discard_output(sys.stdout)
        subject = f"Cannot use {error.filename}" if error.filename else "Cannot write the output"
        _fail(f"error: {subject}: {error.strerror or error}.", BAD_INPUT)
    except Exception:
        _fail(f"{traceback.format_exc()}error: This is a bug in langrdp.", BUG)


def _fail(message: str, status: int) -> NoReturn:
    try:
        err.print(message)
    except OSError:
        discard_output(sys.stderr)
    sys.exit(status)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Stop by an exception, so that temporary files are removed on the way out."""
    received: list[int] = []
    usual_hook = sys.unraisablehook

    def stop(number: int, _: object) -> NoReturn:
        received.append(number)
        raise KeyboardInterrupt

    def retry(swallowed: "sys.UnraisableHookArgs") -> None:
        """An exception cannot leave a callback from C, such as the compiler's."""
        if received and swallowed.exc_type is KeyboardInterrupt:
            timer = threading.Timer(RETRY_SECONDS, _thread.interrupt_main, received[:1])
            timer.daemon = True
            timer.start()
        else:
            usual_hook(swallowed)

    with ExitStack() as undo:
        for number in STOPPING:
            if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as nohup leaves SIGHUP
                with suppress(ValueError):  # off the main thread, signals are the caller's affair
                    undo.callback(signal.signal, number, signal.signal(number, stop))
        sys.unraisablehook = retry
        undo.callback(setattr, sys, "unraisablehook", usual_hook)
        try:
            yield
        finally:
            if received:  # whatever was raised: a kernel turns an interrupt into a SystemError
                sys.exit(SIGNALLED + received[0])
