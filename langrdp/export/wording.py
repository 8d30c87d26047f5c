"""Labels, steps and figures, spelled for people. The pictures and the text share them."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from os.path import commonprefix

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.labels import Label, quoted, text
from langrdp.core.wording import counted
from langrdp.episodes.alphabet import Alphabet, Step, Trace
from langrdp.logs.columns.labels import NO_ACTION

FIRST_STEPS, LAST_STEPS = 2, 3  # of a history that is too long to show
LONGEST_LABEL = 28  # in a picture, unless abbreviating would hardly shorten it

_NEEDS_NO_QUOTES = re.compile(r"[\w.+-]+|\([\w.+, -]+\)")
_OWN_WORDS = ("any", "start")


def visible(words: str) -> str:
    """The words with line breaks and control characters spelled out."""
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in words)


def spell(label: Label) -> str:
    bare = _NEEDS_NO_QUOTES.fullmatch(text(label)) and text(label) not in _OWN_WORDS
    return visible(text(label) if bare else quoted(label))


def abbreviations(labels: Iterable[Label]) -> dict[str, str]:
    """A distinct short form for each long label's spelling, the longest first.

    It is the label's beginning. Where several share that, it also has the place where they part.
    """
    long = sorted({each for each in map(spell, labels) if len(each) > 1.25 * LONGEST_LABEL})
    found, used, half = dict[str, str](), Counter[str](), LONGEST_LABEL // 2
    for head, group in groupby(long, lambda full: full[: LONGEST_LABEL - 1]):
        shared = commonprefix(alike := list(group))  # noqa: RUF071
        parting = max(len(re.sub(r"\w*$", "", shared)), len(shared) - half // 2)
        for full in alike:
            tail, closing = full[parting:].removesuffix('"'), '"' * full.endswith('"')
            short = f"{head[:half]}…{tail[:half]}{'…' * (len(tail) > half)}"
            used[short := (short if alike[1:] else f"{head}…") + closing] += 1
            found[full] = short + f" #{used[short]}" * (used[short] > 1)
    return dict(sorted(found.items(), key=lambda pair: -len(pair[0])))


def spell_reward(reward: float) -> str:
    """What follows an observation: its reward in brackets, or nothing for none."""
    # A reward as people log it is shown in full. One with endless digits, such as a mean, is not.
    digits = f"{reward:,.12g}" if float(f"{reward:.10g}") == reward else number(reward)
    return f" ({'+' if reward > 0 else ''}{digits})" if reward else ""


def spell_outcome(observation: Label, reward: float) -> str:
    """With no observation, as at a bandit, the reward stands alone."""
    if observation is None:
        return spell_reward(reward).strip() or "(0)"
    return spell(observation) + spell_reward(reward)


def mean_reward(rewards: Floats, weights: Floats | Ints) -> float:
    """For a picture. That of unequal rewards is an estimate, and gets three digits."""
    return float(f"{np.average(rewards, weights=weights):.3g}" if np.ptp(rewards) else rewards[0])


def has_actions(alphabet: Alphabet) -> bool:
    """A log of symbols has none, and its steps are spelled without."""
    return alphabet.actions != (NO_ACTION,)


def step_form(alphabet: Alphabet) -> str:
    """For a caption: the parts of a step that this log has."""
    seen = ["observation"] * (alphabet.observations != (None,))
    outcome = " ".join(seen + ["(mean reward)"] * (any(alphabet.rewards) or not seen))
    return (
        f"action → {outcome}"
        if has_actions(alphabet)
        else outcome.replace("observation", "a symbol")
    )


def spell_step(step: Step, acts: bool = True) -> str:
    return f"{spell(step.action)} → " * acts + spell_outcome(step.observation, step.reward)


def spell_history(history: Trace, acts: bool = True) -> str:
    """A trace on one line, with repeats counted and a long middle left out."""
    first, *steps = history
    runs = [(step, len(list(run))) for step, run in groupby(steps)]
    parts = [spell_step(step, acts) + (f" ×{times}" if times > 1 else "") for step, times in runs]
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
