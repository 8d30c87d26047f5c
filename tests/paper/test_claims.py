"""What the paper claims of its three tests."""

from collections import Counter
from math import ceil

import pytest

import langrdp
from langrdp import envs, theory

TESTS = [langrdp.PrefixTest(), langrdp.SketchTest(), langrdp.LanguageTest("X(3, 1)")]


def earned(world, episodes, test):
    return world.evaluate(langrdp.plan(langrdp.adact_h(episodes, test=test)))


def smallest_candidate(rdp):
    sizes = Counter()
    for source, event, times in zip(rdp.mdp.source, rdp.mdp.event, rdp.mdp.count, strict=True):
        sizes[source, rdp.alphabet.event_move[event]] += times
    return min(sizes.values())


@pytest.mark.parametrize("test", TESTS, ids=lambda test: type(test).__name__)
def test_each_test_solves_the_corridor(test):
    world = envs.make("corridor")
    rdp = langrdp.adact_h(world.sample(20_000), test=test)
    assert rdp.n_states == 11
    assert world.evaluate(langrdp.plan(rdp)) == pytest.approx(5)


def test_only_the_language_test_solves_a_long_tmaze():
    world = envs.make("tmaze", length=20)
    episodes = world.sample(1000)
    # Guessing the turn earns (4 - 1) / 2.
    assert [earned(world, episodes, test) for test in TESTS] == pytest.approx([1.5, 1.5, 4])


@pytest.mark.parametrize("name", ["corridor", "tmaze"])
def test_theorem_2(name):
    """At this δ it promises the minimal RDP nine times in ten."""
    world, family = envs.make(name), langrdp.family("X(3, 1)")
    minimal = theory.minimal_rdp(world)
    alphabet = minimal.alphabet
    delta = 0.1 / (2 * len(alphabet.actions) * len(alphabet.observations) * minimal.n_states)
    suffixes = theory.language_threshold.solve(
        "n",
        threshold=theory.distinguishability(world, family) / 2,
        delta=delta,
        languages=family.size(alphabet),
    )
    # Five standard deviations more than the mean needs, so that every candidate gets its share.
    n = ceil((suffixes + 5 * suffixes**0.5) / minimal.rarest_candidate)
    test = langrdp.LanguageTest(family, delta=delta)
    found = [langrdp.adact_h(world.sample(n, seed=seed), test=test) for seed in range(100)]
    assert min(map(smallest_candidate, found)) >= suffixes
    assert sum(map(minimal.is_isomorphic, found)) >= 90
