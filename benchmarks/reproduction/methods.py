"""The five ways to learn that are compared, behind one call."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import langrdp
from benchmarks import peer
from benchmarks.measure import timed
from langrdp.envs import World

DELTA = 0.05
TESTS = {
    "prefix": langrdp.PrefixTest,
    "sketch": langrdp.SketchTest,
    "language": langrdp.LanguageTest,
}
METHODS = [*TESTS, "learn", "AALpy"]


@dataclass(frozen=True)
class Run:
    states: int
    earned: float  # the exact return of the planned policy
    seconds: float  # of learning alone
    again: Callable[[], object]  # the same learning, for measuring its memory


def run(method: str, world: World, episodes: langrdp.Episodes, *, repeats: int = 1) -> Run:
    if method == "AALpy":
        data = peer.traces(episodes)
        runs = (_run_peer(partial(peer.learn, data, eps), world, episodes) for eps in peer.EPSILONS)
        return max(runs, key=lambda run: round(run.earned, 9))
    if method == "learn":
        return run_ours(partial(langrdp.learn, episodes), world, repeats)
    test = TESTS[method](delta=DELTA)
    return run_ours(partial(langrdp.adact_h, episodes, test=test), world, repeats)


def run_ours(learn: Callable[[], langrdp.RDP], world: World, repeats: int = 1) -> Run:
    rdp, seconds = timed(learn, repeats=repeats)
    return Run(rdp.n_states, world.evaluate(langrdp.plan(rdp)), seconds, learn)


def _run_peer(learn: Callable[[], object], world: World, episodes: langrdp.Episodes) -> Run:
    mdp, seconds = timed(learn)
    return Run(
        len(mdp.states), world.evaluate(langrdp.plan(peer.as_model(mdp, episodes))), seconds, learn
    )
