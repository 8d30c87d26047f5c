"""Labels, steps and figures, spelled for people. The pictures and the text share them."""

import re
from itertools import groupby

from langrdp.core.labels import Label, quoted, text
from langrdp.core.wording import counted
from langrdp.episodes.alphabet import Step, Trace

FIRST_STEPS, LAST_STEPS = 2, 3  # of a history that is too long to show
LONGEST_LABEL = 28  # in a picture

_NEEDS_NO_QUOTES = re.compile(r"[\w.+-]+|\([\w.+, -]+\)")
_OWN_WORDS = ("any", "start")


def visible(words: str) -> str:
    """The words with line breaks and control characters spelled out."""
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in words)


def spell(label: Label) -> str:
    bare = _NEEDS_NO_QUOTES.fullmatch(text(label)) and text(label) not in _OWN_WORDS
    return visible(text(label) if bare else quoted(label))


def short(label: Label) -> str:
    spelled = spell(label)
    return spelled if len(spelled) <= LONGEST_LABEL else spelled[: LONGEST_LABEL - 1] + "…"


def spell_reward(reward: float) -> str:
    """What follows an observation: its reward in brackets, or nothing for none."""
    # A reward as people log it is shown in full. One with endless digits, such as a mean, is not.
    digits = f"{reward:,.12g}" if float(f"{reward:.10g}") == reward else number(reward)
    return f" ({'+' if reward > 0 else ''}{digits})" if reward else ""


def spell_step(step: Step) -> str:
    return f"{spell(step.action)} → {spell(step.observation)}{spell_reward(step.reward)}"


def spell_history(history: Trace) -> str:
    """A trace on one line, with repeats counted and a long middle left out."""
    first, *steps = history
    runs = [(step, len(list(run))) for step, run in groupby(steps)]
    parts = [spell_step(step) + (f" ×{times}" if times > 1 else "") for step, times in runs]
    if len(middle := runs[FIRST_STEPS:-LAST_STEPS]) > 1:
        parts[FIRST_STEPS:-LAST_STEPS] = [f"({counted(sum(n for _, n in middle), 'more step')})"]
    return ", ".join(["start" if first is None else f"start at {spell(first)}", *parts])


def number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{round(value, 12) + 0:.4g}"


def percent(share: float) -> str:
    """Only never is 0%, and only always is 100%."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"
