"""Any policy in any model: listed as a product, or played by simulation."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from langrdp.model.compiled import LabelledMDP
from langrdp.model.dynamics.simulator import ModelSimulator
from langrdp.model.model import Model
from langrdp.model.policies.adapters import AnyPolicy, controller_of
from langrdp.model.policies.batching import Batched, Labels
from langrdp.model.policies.controller import Controller, UnlistableError
from langrdp.solving.batched import BatchedController
from langrdp.solving.product import Product, product
from langrdp.solving.simulation import Rollouts, Simulator, roll_out

MAX_EDGES = 2**24
MAX_CALLS = 500_000  # of a controller, while it is listed: some seconds


def follow(
    model: Model, policy: AnyPolicy, horizon: float, discount: float = 1.0
) -> tuple[LabelledMDP, Product]:
    """All that can happen under a policy. Where that cannot be listed, it raises `LimitError`."""
    controller = controller_of(policy)
    mdp = compiled_for(model, controller)
    steps = horizon if mdp.layers is None else min(horizon, int(mdp.layers[-1]))
    batched = batched_in(model, mdp, controller)
    return mdp, product(mdp, steps, controller=batched, discount=discount, most_edges=MAX_EDGES)


def compiled_for(
    model: Model, controller: Controller | None, columns: Collection[int] | None = ()
) -> LabelledMDP:
    """The model's MDP, with these columns and all that a policy may look at."""
    seen = controller.columns_in(model) if controller else ()
    return model.compile(None if columns is None or seen is None else {*columns, *seen})


def batched_in(model: Model | None, mdp: LabelledMDP, controller: Controller) -> BatchedController:
    """The controller's batched form, for listing it in one of a model's MDPs."""
    own = controller.batched(model, mdp)
    return own or Batched(controller, Labels.of(mdp.alphabet), MAX_CALLS)


def simulator(model: Model) -> tuple[ModelSimulator, Labels]:
    system = ModelSimulator(model)
    return system, Labels.of(model.alphabet)._replace(observations=system.observations)


def play(
    system: Simulator, labels: Labels, controller: Controller, n: int, horizon: int, seed: int
) -> Rollouts:
    """Simulate all episodes at once if the policy is pure, and else one after another."""

    def played(form: Controller) -> Rollouts:
        rng = np.random.default_rng(seed)
        return roll_out(system, Batched(form, labels), n, horizon, rng, one_by_one=form.is_live)

    try:  # an agent is played directly, which is quicker than replaying its histories
        return played(controller.live() if controller.reads_rewards else controller)
    except UnlistableError:
        return played(controller.live())
