"""How long a call takes, how much memory it needs, on what machine, and where that is written."""

import gc
import platform
import re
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


def publish(page: str, text: str) -> None:
    """Put a text in a page of docs/figures, in place of the section that has its title."""
    path = Path(__file__).parents[1] / "docs" / "figures" / f"{page}.md"
    section = re.sub("^#", "##", text.strip(), flags=re.MULTILINE)
    title, sections = section.partition("\n")[0], re.split("\n\n(?=## )", path.read_text("utf-8"))
    by_title = {each.strip().partition("\n")[0]: each.strip() for each in sections}
    path.write_text("\n\n".join((by_title | {title: section}).values()) + "\n", "utf-8")
