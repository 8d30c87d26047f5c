"""Whether a property fails, given the model's counterexample and, if there is one, the log."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from langrdp.core.labels import quoted
from langrdp.counting.threads import open_shards
from langrdp.episodes.log import Log
from langrdp.languages import Language
from langrdp.verification.counterexamples import Counterexample, shortest_counterexample
from langrdp.verification.monitoring import Monitored
from langrdp.verification.proofs import is_proved
from langrdp.verification.recount import Recount, recount
from langrdp.verification.witnesses import follows, witnesses
from langrdp.verification.wording import times

Origin: TypeAlias = Literal["seen", "inferred", "refuted"]
BREAKS = {
    True: "steps that break the property, whatever follows",
    False: "a whole episode that does not match",
}
ENDLESS = "The model allows an episode that never ends, and never comes to match."


class Finding(NamedTuple):
    """The fields of a `Verdict` that say whether the property holds, and why."""

    holds: bool | None
    reason: str
    origin: Origin | None = None
    counterexample: list[Any] | None = None
    counts: list[int] | None = None
    episode: Any = None


def finding(
    monitored: Monitored, language: Language, horizon: float, log: Log | None, risk: float
) -> Finding | None:
    """None if neither the model nor the log has a counterexample."""
    found = shortest_counterexample(monitored)
    if log is None:
        return _by_model(monitored, language, horizon, found)
    dfa = language.coded(log.alphabet)
    with open_shards(log) as shards:
        seen = witnesses(shards, log.alphabet, dfa, horizon, monitored.policy)
        for witness in seen:
            if follows(monitored.policy, log.alphabet, witness.trace):
                how = "does not match" if witness.is_whole else f"has {BREAKS[True]}"
                which = "an episode" if witness.key is None else f"episode {witness.key!r}"
                reason = f"Seen in the log: {which} {how}."
                return Finding(False, reason, "seen", witness.trace, None, witness.key)
        if monitored.mdp.is_exact:
            return _by_model(monitored, language, horizon, found)
        is_partial = log.n_steps < monitored.rdp.n_steps and log is monitored.rdp.log
        if found and is_partial and is_proved(monitored, language, horizon, found.path):
            return _by_model(monitored, language, horizon, found)
        if found:
            counts = recount(monitored, found.path, shards, log.alphabet, dfa)
            return _checked_against_log(monitored, found, counts, bool(seen), risk)
    return _endless(monitored)


def _endless(monitored: Monitored) -> Finding | None:
    if not monitored.may_never_satisfy:
        return None
    if monitored.mdp.is_exact:
        return Finding(False, ENDLESS)
    return Finding(None, f"{ENDLESS} That is its own inference, which no log can show.")


def _by_model(
    monitored: Monitored, language: Language, horizon: float, found: Counterexample | None
) -> Finding | None:
    if found is None:
        return _endless(monitored)
    reason = f"The model allows {BREAKS[found.is_prefix]}."
    if monitored.mdp.is_exact:
        return Finding(False, reason, "inferred", found.trace)
    if is_proved(monitored, language, horizon, found.path):
        reason += " Its counts prove that some logged episode breaks the property."
        return Finding(False, reason, "inferred", found.trace, found.counts)
    reason += (
        " That is its own inference from single steps, which may never have come in a row. To "
        "check it, give the log: log= (--log)."
    )
    return Finding(None, reason, "inferred", found.trace, found.counts)


def _checked_against_log(
    monitored: Monitored, found: Counterexample, counts: Recount, can_break: bool, risk: float
) -> Finding:
    """The finding for a counterexample. `can_break` is whether any logged episode fails."""
    claim = f"The model allows {BREAKS[found.is_prefix]}"
    by_chance = (1 - monitored.mdp.probability[found.path]) ** counts.tries
    for step in np.flatnonzero((counts.agreed == 0) & (by_chance < risk / len(by_chance)))[:1]:
        what = f"took {quoted(found.trace[step].action)} there" if step else "started an episode"
        reason = (
            f"{claim}, but the log speaks against step {step}. With the property at the same stage "
            f"it {what} {times(counts.tries[step])}, and never had that outcome. So the model has "
            "merged two states that differ."
        )
        return Finding(None, reason, "refuted", found.trace, found.counts)
    # A wrong merge can hide behind any number of well-logged steps. So unless some logged episode
    # breaks the property, the system may have it, and nothing is called a failure.
    reason = f"{claim}. That is its own inference: "
    if can_break and counts.agreed.all():
        reason += "the log has each step with the property at the same stage, though not in a row."
        return Finding(False, reason, "inferred", found.trace, found.counts)
    if can_break:
        reason += f"the log lacks step {counts.agreed.argmin()} with the property at that stage."
    else:
        reason += "no logged episode breaks the property."
    reason += " Try these actions on the system, and add the episode to the log."
    return Finding(None, reason, "inferred", found.trace, found.counts)
