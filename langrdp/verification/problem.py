"""What a user asks to have checked or exported, validated."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from langrdp.core.errors import steps_or_endless, warn, whole_number
from langrdp.core.files import PathLike
from langrdp.envs.machines import machine_of
from langrdp.envs.world import World
from langrdp.episodes.log import Log
from langrdp.languages import Language, language
from langrdp.languages.steps.matching import Steps, options_in
from langrdp.languages.steps.spelling import unknown_labels
from langrdp.languages.users_dfa import over_bins, term_of
from langrdp.languages.vacuity import wording_warnings
from langrdp.machines.beliefs import exact_model
from langrdp.model.policies.adapters import AnyPolicy
from langrdp.model.rdp import RDP, check_model
from langrdp.patterns.terms import Domain
from langrdp.planning.policy import Policy

if TYPE_CHECKING:
    from automata.fa.dfa import DFA

Property: TypeAlias = "str | Language | DFA"


def checked_model(
    name: str, system: RDP | World, horizon: float | None, joint_rewards: bool = True
) -> RDP:
    """A model as it is, or a world's exact one, for `horizon` steps or the world's own."""
    if not isinstance(system, World):
        check_model(name, system)
        return system
    bounded = horizon != math.inf
    if bounded and horizon is not None:
        system = replace(system, horizon=whole_number("horizon", horizon))
    return exact_model(machine_of(system, horizon), bounded=bounded, joint_rewards=joint_rewards)


def tests_rewards(property: Property, definitions: PathLike) -> bool:
    """Whether the property tests any reward. A DFA is assumed to."""
    if not isinstance(property, str | Language):
        return True
    options = options_in([language(property, definitions=definitions).term])
    return any(kind is Domain.R for kind, _ in options)


def checked_horizon(rdp: RDP, policy: AnyPolicy, horizon: float | None) -> Any:
    """The steps to look at: as given, else the policy's, else the log's."""
    check_model("rdp", rdp)
    if horizon is None:
        return policy.horizon if isinstance(policy, Policy) else rdp.horizon
    horizon = steps_or_endless(horizon)
    if rdp.memory.layers is not None and horizon > rdp.horizon:
        asked = f"of the {horizon} " * (horizon < math.inf)
        warn(f"This layered model knows only the first {rdp.horizon} {asked}steps.")
    return horizon


def checked_language(rdp: RDP | Log, property: Property, definitions: PathLike) -> Language:
    from automata.fa.dfa import DFA

    if isinstance(property, DFA):  # most of its symbols are steps that never happen: no warning
        return Language(over_bins(term_of(property), rdp.alphabet))
    result = replace(language(property, definitions=definitions), is_strict=False)
    for message in wording_warnings(result, rdp.alphabet, owner_of(rdp)):
        warn(message)
    return result


def owner_of(rdp: RDP | Log) -> str:
    """Whose labels they are, in a message."""
    return "model" if isinstance(rdp, RDP) and rdp.is_exact else "log"


def unlogged_actions(rdp: RDP, property: Language) -> tuple[str, ...]:
    """The actions that the property names and the log lacks, which the system may still have."""
    unknown = unknown_labels([property.term], Steps.logged(rdp.alphabet))
    return tuple(each.label.text for each in unknown if each.kind is Domain.A)
