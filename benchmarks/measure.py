"""How long a call takes, how much memory it needs, and on what machine."""

import gc
import platform
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from langrdp.core.wording import counted
from langrdp.counting.threads import thread_count

Result = TypeVar("Result")


def timed(call: Callable[[], Result], *, repeats: int = 1) -> tuple[Result, float]:
    """The call's result, and the least of its wall-clock times in seconds."""
    times = []
    for _ in range(repeats):
        gc.collect()
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return result, min(times)


def peak_bytes(call: Callable[[], object]) -> int:
    """The most memory that the call holds at once, beyond what was held before.

    This sees Python's, numpy's and numba's allocations, but not polars'. It slows Python code
    down severalfold, so take the time in another run.
    """
    gc.collect()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def machine() -> str:
    """The processor, the threads in use, the system and the Python."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    processor = next(names, platform.processor() or platform.machine())
    return (
        f"{processor}, {counted(thread_count(), 'thread')}, {platform.system()}, "
        f"Python {platform.python_version()}"
    )


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """In Markdown."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
