"""Episodes drawn from a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from langrdp.core.arrays import Words
from langrdp.core.errors import ArgumentError, LimitError, warn, whole_number
from langrdp.episodes.categorical import Categorical, objects
from langrdp.episodes.coding import Draft
from langrdp.episodes.episodes import Episodes
from langrdp.episodes.keys import mix
from langrdp.model.dynamics.simulator import AsLogged
from langrdp.model.policies.adapters import AnyPolicy, controller_of
from langrdp.model.policies.batching import Labels
from langrdp.model.policies.following import play, simulator
from langrdp.solving.simulation import Rollouts, roll_out

if TYPE_CHECKING:
    from langrdp.model.rdp import RDP

MAX_STEPS = 100_000_000


def sample(
    models: Sequence[RDP],
    weights: Sequence[float],
    n: int,
    seed: int,
    policy: AnyPolicy,
    horizon: int | None,
) -> Episodes:
    """Each episode from one of the models, drawn by their weights."""
    n, seed = whole_number("n", n), whole_number("seed", seed, least=0)
    horizon = models[0].horizon if horizon is None else whole_number("horizon", horizon)
    if n * horizon > MAX_STEPS:
        raise LimitError(
            f"{n:,} episodes of up to {horizon:,} steps are past the limit of {MAX_STEPS:,} steps. "
            "Give a shorter horizon, or draw several smaller logs, each with its own seed."
        )
    kinds = np.random.default_rng(seed).choice(len(models), n, p=weights)
    played = [
        _played(model, policy, size, horizon, seed * len(models) + kind)
        for kind, (model, size) in enumerate(zip(models, np.bincount(kinds).tolist(), strict=False))
        if size
    ]
    if policy is not None and (stuck := sum(int(each.stuck.sum()) for _, each in played)):
        warn(
            f"{stuck:,} of the {n:,} episodes are cut short, where the policy takes an action "
            "whose outcome the model does not know. Log that action there, or change the policy."
        )
    keys = mix(np.argsort(kinds, kind="stable").astype(np.uint64))
    own = models[0].alphabet
    draft = _draft(played, keys)
    if not len(draft.steps):
        raise ArgumentError(
            "No episode that was drawn has a step. Draw more, or change the policy."
        )
    episodes = Episodes.from_draft(draft, horizon, (own.action_names, own.observation_names))
    episodes = replace(episodes, ended=~draft.cut_off)
    return episodes.take(np.argsort(np.argsort(kinds, kind="stable")))


def _played(
    model: RDP, policy: AnyPolicy, n: int, horizon: int, seed: int
) -> tuple[Labels, Rollouts]:
    if model.chooser:
        if policy is not None:
            raise ArgumentError(
                "A chooser is its own policy. To try another, sample from a model of outcomes."
            )
        model, policy = model.chooser.world, model
    system, labels = simulator(model)
    if policy is not None:
        return labels, play(system, labels, controller_of(policy), n, horizon, seed)
    rng = np.random.default_rng([seed, 1])
    return labels, roll_out(system, AsLogged(model), n, horizon, rng)


def _draft(played: list[tuple[Labels, Rollouts]], keys: Words) -> Draft:
    columns = []
    for labels, log in played:
        taken = np.arange(len(log.action)) < log.lengths[:, None]
        acted, seen = objects(labels.actions), objects(labels.observations)
        columns.append(
            (
                Categorical(seen, log.first),
                Categorical(acted, log.action.T[taken]),
                Categorical(seen, log.observation.T[taken]),
                Categorical.of(log.reward.T[taken]),
            )
        )
    return Draft.of(
        *map(Categorical.concatenate, zip(*columns, strict=True)),
        lengths=np.concatenate([log.lengths for _, log in played]),
        cut_off=~np.concatenate([log.ended for _, log in played]),
        keys=keys,
    )
