"""How traces, probabilities and results are spelled for a reader."""

import html
from collections.abc import Sequence
from typing import Any

from langrdp.core.labels import quoted, text
from langrdp.episodes.alphabet import Step

MAX_LINES = 24  # of a trace


class Printable:
    """A result whose `str` is a report, and which shows that at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def headline(holds: bool | None, vacuous: bool) -> str:
    return {True: "Holds vacuously" if vacuous else "Holds", False: "Fails", None: "Inconclusive"}[
        holds
    ]


def step_text(step: Step) -> str:
    return f"[{quoted(step.action)} {quoted(step.observation)}/{text(step.reward)}]"


def trace_lines(trace: Sequence[Any], counts: Sequence[int] = ()) -> list[str]:
    """A trace in the DSL's spelling, an item to a line, without the middle of a long one."""
    items = [f"[start {quoted(trace[0])}]", *map(step_text, trace[1:])]
    width = max(map(len, items))
    notes = [f"this step alone: {times(count)}" for count in counts] or [""] * len(items)
    lines = [
        f"{t or '':>5}  {item:<{width}}  {note}".rstrip()
        for t, (item, note) in enumerate(zip(items, notes, strict=True))
    ]
    if len(lines) > MAX_LINES + 1:
        half = MAX_LINES // 2
        lines[half:-half] = [f"       ... {len(lines) - MAX_LINES:,} more steps ..."]
    return lines


def times(count: int) -> str:
    return {0: "never", 1: "once"}.get(count, f"{count:,} times")


def chance(probability: float) -> str:
    """Four digits, or as many as it takes not to pass for a certainty."""
    rounded = f"{probability:.4g}"
    return f"{probability:.12g}" if rounded == "1" else rounded


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"
