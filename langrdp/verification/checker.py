"""Check a property of a model."""

import textwrap
from dataclasses import replace

import numpy as np

from langrdp.core.errors import fraction, warn
from langrdp.core.files import PathLike
from langrdp.core.labels import quoted
from langrdp.envs.world import World
from langrdp.languages import CodedDFA
from langrdp.languages.steps.columns import columns_tested
from langrdp.languages.vacuity import Setting, doubts_of_setting
from langrdp.model.compiled import LabelledMDP
from langrdp.model.policies.adapters import AnyPolicy, controller_of
from langrdp.model.policies.controller import Controller
from langrdp.model.policies.following import compiled_for
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL
from langrdp.verification.bounds import ConfidenceSets
from langrdp.verification.counterexamples import Counterexample, shortest_counterexample
from langrdp.verification.monitoring import Monitored, monitor
from langrdp.verification.problem import (
    Property,
    checked_horizon,
    checked_language,
    checked_model,
    tests_rewards,
    unlogged_actions,
)
from langrdp.verification.verdicts import Verdict
from langrdp.verification.wording import percent, times

FEW_SAMPLES = 5  # no property holds on the word of a choice that was logged fewer times
MAX_TITLE = 200


def verify(
    rdp: RDP | World,
    property: Property,
    *,
    policy: AnyPolicy = None,
    horizon: float | None = None,
    confidence: float = 0.95,
    definitions: PathLike = "",
) -> Verdict:
    """Whether every episode satisfies `property`, under `policy` or else under every policy.

    The property is DSL text, which may use the names in `definitions`, a `Language` or an
    automata-lib DFA. It holds if the model has no counterexample and the log shows, at
    `confidence`, that at least that share of real episodes satisfy it. A world, like a machine
    that was loaded, is exact and needs no log.
    """
    joint_rewards = isinstance(rdp, World) and tests_rewards(property, definitions)
    rdp = checked_model("rdp", rdp, horizon, joint_rewards)
    steps, confidence = checked_horizon(rdp, policy, horizon), fraction("confidence", confidence)
    language = checked_language(rdp, property, definitions)
    policy = None if policy is None else controller_of(policy)
    mdp = compiled_for(rdp, policy, columns_tested(language.term, rdp.alphabet))
    monitored = monitor(rdp, mdp, language.coded(mdp.alphabet), steps, policy)
    monitored = replace(monitored, more_actions=unlogged_actions(rdp, language))
    for message in doubts_of_setting(language, _setting(rdp, mdp, steps, policy)):
        warn(message)

    doubt = ConfidenceSets(monitored, confidence)
    worst, best = monitored.exact(maximise=False), monitored.exact(maximise=True)
    least, greatest = worst.value, best.value
    min_bounds = _around(least, doubt.bounds(maximise=False))
    max_bounds = min_bounds if policy else _around(greatest, doubt.bounds(maximise=True))

    found = shortest_counterexample(monitored)
    holds, reason = _judge(monitored, found, min_bounds[0], confidence)
    title = property if isinstance(property, str) else language.formula or str(language)
    return Verdict(
        holds=holds,
        reason=reason,
        counterexample=found.trace if found else None,
        counts=found.counts if found and not mdp.is_exact else None,
        min_probability=least,
        max_probability=greatest,
        min_bounds=min_bounds,
        max_bounds=max_bounds,
        confidence=confidence,
        horizon=steps,
        _property=textwrap.shorten(title, MAX_TITLE),
        _monitored=monitored,
        _plans=(worst.plan, best.plan),
    )


def _setting(rdp: RDP, mdp: LabelledMDP, horizon: int, policy: Controller | None) -> Setting:
    def chances(dfa: CodedDFA) -> tuple[float, float]:
        monitored = monitor(rdp, mdp, dfa, horizon, policy)
        return monitored.exact(maximise=False).value, monitored.exact(maximise=True).value

    firsts = mdp.observation[mdp.leaving(INITIAL)].tolist()
    return Setting(mdp.alphabet, horizon, firsts, chances)


def _around(value: float, bounds: tuple[float, float]) -> tuple[float, float]:
    """The bounds, which only rounding can have left on the wrong side of the value."""
    return min(bounds[0], value), max(bounds[1], value)


def _judge(
    monitored: Monitored, found: Counterexample | None, lower: float, confidence: float
) -> tuple[bool | None, str]:
    if found and found.is_prefix:
        return False, "The model allows a start that nothing can repair."
    if found:
        return False, "The model allows a whole episode that does not match."
    if monitored.may_never_satisfy:
        return False, "The model allows an episode that never ends, and never comes to match."
    if monitored.mdp.is_exact:
        return True, "The model is exact, and has no counterexample."
    if lower < 1 and (
        gap := _unlogged_move(monitored) or _thin_move(monitored, lower >= confidence)
    ):
        return None, f"The model has no counterexample, but {gap}"
    return True, (
        "The model has no counterexample. If its states are right, the log shows that at least "
        f"{percent(confidence)} of real episodes satisfy the property."
    )


def _unlogged_move(monitored: Monitored) -> str | None:
    for cell in np.flatnonzero(monitored.unlogged)[:1]:
        mdp, product = monitored.mdp, monitored.product
        state = product.state[cell]
        where = f"state {state}, which step {product.time[cell] + 1} can start from"
        if product.stuck[cell]:
            return f"the log does not show what follows {where}. Log more episodes."
        untried = set(range(len(mdp.alphabet.actions)))
        untried -= set(mdp.choice_action[mdp.choices(state)])
        action = quoted(
            mdp.alphabet.actions[min(untried)] if untried else monitored.more_actions[0]
        )
        return f"the log never took {action} in {where}. Log that, or check one policy."
    return None


def _thin_move(monitored: Monitored, is_bounded: bool) -> str | None:
    mdp, product = monitored.mdp, monitored.product
    choice = np.where(product.occasions > 0, mdp.choice_samples, np.inf).argmin()
    if is_bounded and mdp.choice_samples[choice] >= FEW_SAMPLES:
        return None
    move = "started an episode"
    if choice:
        action = quoted(mdp.alphabet.actions[mdp.choice_action[choice]])
        move = f"took {action} in state {mdp.choice_state[choice]}"
    return (
        f"the log is too thin to rule one out: it {move} only {times(mdp.choice_samples[choice])}. "
        "Log more episodes."
    )
