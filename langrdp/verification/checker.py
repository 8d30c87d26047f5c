"""Check a property of a model."""

import textwrap
from dataclasses import replace
from typing import Any, overload

import numpy as np

from langrdp.core.errors import ArgumentError, fraction, steps_or_endless, warn
from langrdp.core.files import PathLike
from langrdp.core.labels import quoted
from langrdp.core.wording import counted
from langrdp.envs.world import World
from langrdp.episodes.log import Log, checked_log
from langrdp.languages import CodedDFA, Language
from langrdp.languages.steps.columns import columns_tested
from langrdp.languages.vacuity import Setting, setting_warnings, vacuous_for
from langrdp.learning.cuts import binned_like
from langrdp.model.compiled import LabelledMDP
from langrdp.model.policies.adapters import AnyPolicy, controller_of
from langrdp.model.policies.controller import Controller
from langrdp.model.policies.following import compiled_for
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL
from langrdp.verification.bounds import ConfidenceSets
from langrdp.verification.calibration import misfit
from langrdp.verification.census import LogVerdict, census
from langrdp.verification.findings import Finding, finding
from langrdp.verification.monitoring import Monitored, monitor
from langrdp.verification.problem import (
    Property,
    checked_horizon,
    checked_language,
    checked_model,
    owner_of,
    tests_rewards,
    unlogged_actions,
)
from langrdp.verification.rivals import in_rivals
from langrdp.verification.verdicts import Verdict
from langrdp.verification.wording import chance, percent, times

FEW_SAMPLES = 5  # a verdict of True needs each reachable move logged this often
MAX_TITLE = 200


@overload
def verify(rdp: RDP | World, property: Property, **options: Any) -> Verdict: ...


@overload
def verify(rdp: Log, property: Property, **options: Any) -> LogVerdict: ...


def verify(  # type: ignore[misc]
    rdp: RDP | World | Log,
    property: Property,
    *,
    policy: AnyPolicy = None,
    horizon: float | None = None,
    confidence: float = 0.95,
    definitions: PathLike = "",
    log: Log | None = None,
) -> Verdict | LogVerdict:
    """Check whether every episode of a model or a log satisfies a property, and how likely that is.

    It holds if the model has no counterexample and its log shows, at `confidence`, that at least
    that share of real episodes satisfy it. A world or a loaded machine is exact, and needs no log.

    Args:
        rdp: A model, a world, or episodes, which are then checked with no model.
        property: DSL text, a `Language` or an automata-lib DFA, which whole episodes must match.
        policy: The policy to check. By default every policy is checked.
        horizon: The most steps in an episode, or `math.inf`. By default the policy's or the log's.
        confidence: The confidence of the bounds.
        definitions: More DSL text, or the `Path` of a file of it, whose names the text may use.
        log: Episodes to check the verdict against; by default the model's own, if it holds them.

    Returns:
        A `Verdict`: whether it holds, any counterexample, and probabilities with their bounds.
        For episodes it says how many break the property, and gives their keys.
    """
    confidence = fraction("confidence", confidence)
    if isinstance(rdp, Log):
        if policy is not None or log is not None:
            raise ArgumentError(
                "Episodes are checked as they are. For policy= or log=, give a model."
            )
        language = checked_language(rdp, property, definitions)
        steps = int(min(rdp.horizon, rdp.horizon if horizon is None else steps_or_endless(horizon)))
        return census(rdp, language, steps, confidence, _title(property, language))
    joint_rewards = isinstance(rdp, World) and tests_rewards(property, definitions)
    rdp = checked_model("rdp", rdp, horizon, joint_rewards)
    steps = checked_horizon(rdp, policy, horizon)
    language = checked_language(rdp, property, definitions)
    policy = None if policy is None else controller_of(policy)
    log = rdp.log if log is None else binned_like(checked_log(log), rdp.alphabet)
    mdp = compiled_for(rdp, policy, columns := columns_tested(language.term, rdp.alphabet))
    monitored = monitor(rdp, mdp, language.coded(mdp.alphabet), steps, policy)
    monitored = replace(monitored, more_actions=unlogged_actions(rdp, language))
    for message in setting_warnings(language, setting := _setting(rdp, mdp, steps, policy)):
        warn(message)

    sets = ConfidenceSets(monitored, confidence)
    worst, best = monitored.exact(maximise=False), monitored.exact(maximise=True)
    least, greatest = worst.value, best.value
    min_bounds = _around(least, sets.bounds(maximise=False))
    max_bounds = min_bounds if policy else _around(greatest, sets.bounds(maximise=True))

    found = finding(monitored, language, steps, log, 1 - confidence)
    rivals = dict(in_rivals(monitored, language, columns, steps))
    found = found or Finding(*_judge(monitored, min_bounds[0], confidence, least, rivals))
    min_bounds = _widened(least, min_bounds, [low for low, _ in rivals.values()])
    max_bounds = _widened(greatest, max_bounds, [high for _, high in rivals.values()])
    if found.origin and found.holds is None:  # the counterexample is unconfirmed
        min_bounds, max_bounds = (min_bounds[0], 1.0), (max_bounds[0], 1.0)
    if found.origin == "seen" and least == 1 and not mdp.is_exact:  # the model is plainly wrong
        min_bounds, max_bounds = (0.0, 1.0), (0.0, 1.0)
    shifts, doubt = _doubted(monitored, language, steps, log, least)
    if doubt:
        min_bounds = _moved(least, min_bounds, shifts)
        max_bounds = _moved(greatest, max_bounds, shifts)
        is_lost = found.holds and min_bounds[0] < confidence
        found = (
            Finding(None, doubt) if is_lost else found._replace(reason=f"{found.reason} {doubt}")
        )
    vacuity = None if found.origin else vacuous_for(language, rdp.alphabet, owner_of(rdp), setting)
    return Verdict(
        **found._replace(reason=" ".join(filter(None, [vacuity, found.reason])))._asdict(),
        vacuous=bool(vacuity),
        rival_probabilities=rivals,
        min_probability=least,
        max_probability=greatest,
        min_bounds=min_bounds,
        max_bounds=max_bounds,
        confidence=confidence,
        horizon=steps,
        _property=_title(property, language),
        _monitored=monitored,
        _plans=(worst.plan, best.plan),
    )


def _title(property: Property, language: Language) -> str:
    title = property if isinstance(property, str) else language.formula or str(language)
    return textwrap.shorten(title, MAX_TITLE)


def _doubted(
    monitored: Monitored, language: Language, horizon: float, log: Log | None, least: float
) -> tuple[tuple[float, float], str]:
    """The least and the most by which the log would move a probability, and a sentence on that."""
    evidence = monitored.rdp.evidence
    if least == 1:  # no logged episode can differ from what the model expects
        return (0, 0), ""
    if log is not None:
        gap, margin = misfit(monitored, language, horizon, log)
        more = f"{abs(gap):.2g} {'more' if gap > 0 else 'less'}"
        doubt = f"The log's share is {more} than the model expects, and the bounds allow for that."
        return (gap - margin, gap + margin), doubt if gap else ""
    if evidence and evidence.doubts:
        return (-1, 1), f"{evidence.doubts[0]} For bounds, give the log: log= (--log)."
    return (0, 0), ""


def _moved(
    value: float, bounds: tuple[float, float], by: tuple[float, float]
) -> tuple[float, float]:
    return max(min(bounds[0], value + by[0]), 0.0), min(max(bounds[1], value + by[1]), 1.0)


def _setting(rdp: RDP, mdp: LabelledMDP, horizon: int, policy: Controller | None) -> Setting:
    def chances(dfa: CodedDFA) -> tuple[float, float]:
        return monitor(rdp, mdp, dfa, horizon, policy).extremes()

    firsts = mdp.observation[mdp.leaving(INITIAL)].tolist()
    return Setting(mdp.alphabet, horizon, firsts, chances)


def _around(value: float, bounds: tuple[float, float]) -> tuple[float, float]:
    """The bounds, widened to hold the value if rounding has left it outside."""
    return min(bounds[0], value), max(bounds[1], value)


def _widened(value: float, bounds: tuple[float, float], rivals: list[float]) -> tuple[float, float]:
    """A rival's probability is taken to be as uncertain as the model's."""
    below, above = min([value, *rivals]) - value, max([value, *rivals]) - value
    return max(bounds[0] + below, 0.0), min(bounds[1] + above, 1.0)


def _judge(
    monitored: Monitored,
    lower: float,
    confidence: float,
    least: float,
    rivals: dict[str, tuple[float, float]],
) -> tuple[bool | None, str]:
    """The verdict and its reason, given no counterexample. `lower` is a bound on `least`."""
    if monitored.mdp.is_exact:
        if evidence := monitored.rdp.evidence:
            return True, f"The model has no counterexample. {evidence.reason}"
        return True, "The model is exact, and has no counterexample."
    if lower < 1 and (
        gap := _unlogged_move(monitored) or _thin_move(monitored, lower >= confidence)
    ):
        return None, f"The model has no counterexample, but {gap}"
    for name, (theirs, _) in rivals.items():
        if lower + theirs - least < confidence:
            return None, (
                f"The model has no counterexample, but the log cannot rule out {name}, in which "
                f"the probability is as low as {chance(theirs)}. Log more episodes."
            )
    return True, (
        "The model has no counterexample. If its states are right, the log shows that at least "
        f"{percent(confidence)} of real episodes satisfy the property."
    )


def _unlogged_move(monitored: Monitored) -> str | None:
    for cell in np.flatnonzero(monitored.unlogged)[:1]:
        mdp, product = monitored.mdp, monitored.product
        state = product.state[cell]
        reach = counted(int(product.time[cell]), "step")
        where = f"state {mdp.model_state(state)}, which an episode can reach in {reach}"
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
        move = f"took {action} in state {mdp.model_state(mdp.choice_state[choice])}"
    return (
        f"the log is too thin to rule one out: it {move} only {times(mdp.choice_samples[choice])}. "
        "Log more episodes."
    )
