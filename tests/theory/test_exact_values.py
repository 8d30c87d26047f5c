"""Minimal RDPs and μ₀, against published sizes and against listing every episode."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations

import pytest
from automata.fa.dfa import DFA

import langrdp
from langrdp import envs, theory
from tests.envs.small_worlds import GAMBLE, trace_distribution

EVEN_HEADS = '{ [A "tails"/R]* ([A "heads"/R] [A "tails"/R]*){2}* ["even" O/1] }'
SMALL = [
    envs.make("corridor", horizon=3),
    envs.make("tiger", horizon=3),
    envs.make("cheese", horizon=3),
    envs.make("parity", horizon=4),
    envs.make("random_rdp", states=3, actions=2, observations=2, horizon=3),
    envs.World(
        actions=["on", "off"],
        start=[(0.5, 0.2, "low"), (0.5, 0.6, "high")],
        step=lambda p, _: [(p, envs.END, "x", 1), (1 - p, p, "x", 1)],
        horizon=3,
    ),
]


def listed_mu0(world, events):
    """μ₀ from the suffixes of every history, where `events` gives the sets that hold a suffix."""
    traces, least = trace_distribution(world.start, world.step, world.rule, world.horizon), math.inf
    for time in range(world.horizon):
        futures = defaultdict(Counter)
        for (first, *steps), p in traces.items():
            if len(steps) >= time:
                futures[first, *(step[:2] for step in steps[:time])][tuple(steps[time:])] += p
        distinct = {
            frozenset((suffix, round(p / future.total(), 10)) for suffix, p in future.items())
            for future in futures.values()
        }
        shares = [Counter() for _ in distinct]
        for share, future in zip(shares, distinct, strict=True):
            for suffix, p in future:
                share.update(dict.fromkeys(events(suffix), p))
        for one, other in combinations(shares, 2):
            least = min(least, max(abs(one[key] - other[key]) for key in {*one, *other}))
    return least


@pytest.mark.parametrize(
    ("name", "size"),
    {"corridor": 11, "tmaze": 12, "cookie": 77, "cheese": 79, "minihall": 274, "tiger": 66}.items(),
)
def test_fewest_states(name, size):
    assert theory.minimal_rdp(envs.make(name)).n_states == size


@pytest.mark.parametrize("length", [2, 5, 20, 100])
def test_the_tmaze_is_exponentially_hard_only_for_prefixes(length):
    world = envs.make("tmaze", length=length)
    assert theory.minimal_rdp(world).n_states == 2 * length + 2
    assert theory.distinguishability(world) == pytest.approx(2.0 ** (1 - length), rel=1e-9, abs=0)
    assert theory.distinguishability(world, "X(3, 1)") == pytest.approx(1 / 2)


@pytest.mark.parametrize("world", SMALL, ids=repr)
def test_prefix_mu0_is_that_of_the_listed_episodes(world):
    expected = listed_mu0(world, lambda suffix: [suffix[: k + 1] for k in range(len(suffix))])
    assert theory.distinguishability(world) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("world", SMALL, ids=repr)
def test_language_mu0_is_that_of_the_listed_episodes(world):
    def holding(suffix):  # X(1, 2): one label of a step, or of two steps in order
        labels = [list(enumerate(step)) for step in suffix]
        pairs = [(x, y) for one, other in combinations(labels, 2) for x in one for y in other]
        return [*pairs, *(label for step in labels for label in step)]

    expected = listed_mu0(world, holding)
    assert theory.distinguishability(world, "X(1, 2)") == pytest.approx(expected, abs=1e-8)


def test_parity_escapes_single_steps_but_not_a_one_line_family():
    world = envs.make("parity")
    assert [theory.distinguishability(world, f"X({i}, 1)") for i in (1, 2, 3)] == [0, 0, 0]
    assert theory.distinguishability(world, langrdp.family(EVEN_HEADS)) == pytest.approx(1 / 4)


def test_a_users_dfa_is_a_family():
    world = envs.make("tmaze")
    symbols = theory.minimal_rdp(world).alphabet.symbols
    won_north = DFA.from_subsequence(symbols, ['["north" "end"/4]'])
    assert theory.distinguishability(world, won_north) == pytest.approx(1 / 2)


def test_a_world_without_memory_has_nothing_to_confuse():
    world = envs.make("memoryless")
    assert theory.minimal_rdp(world).n_states == world.horizon + 2
    assert theory.distinguishability(world) == math.inf
    assert theory.distinguishability(world, "X(1, 1)") == math.inf


def test_the_rarest_candidate():
    # Either cue, then either wall or either turn.
    assert theory.minimal_rdp(envs.make("tmaze")).rarest_candidate == pytest.approx(1 / 4)


@pytest.mark.parametrize("world", [envs.make("tmaze"), replace(GAMBLE, horizon=3)], ids=repr)
def test_isomorphism_holds_of_a_large_log_and_not_of_a_small_one(world):
    minimal = theory.minimal_rdp(world)
    assert minimal.is_isomorphic(langrdp.adact_h(world.sample(20_000)))
    assert not minimal.is_isomorphic(langrdp.adact_h(world.sample(10)))


def test_the_same_number_of_states_is_not_isomorphism():
    tmaze = envs.make("tmaze", length=4)

    def swapping(state, action):  # one kind of wall swaps the goal
        other = {"north": "south", "south": "north"}
        return [
            (p, (place, other[goal] if seen == "wall1" else goal), seen, reward)
            for p, (place, goal), seen, reward in tmaze.step(state, action)
        ]

    family = 'X(3, 1) | { [A o/R] [A p/R] ... ["north" O/4] for o in O, p in O }'
    log = replace(tmaze, step=swapping).sample(20_000)
    rdp = langrdp.adact_h(log, test=langrdp.LanguageTest(family))
    assert rdp.n_states == theory.minimal_rdp(tmaze).n_states
    assert not theory.minimal_rdp(tmaze).is_isomorphic(rdp)


def test_refusals(monkeypatch):
    with pytest.raises(langrdp.LangRDPError, match="is no world"):
        theory.minimal_rdp("tmaze")
    with pytest.raises(langrdp.LangRDPError, match="holds questions"):
        theory.distinguishability(envs.make("tmaze"), "NextTime")
    monkeypatch.setattr(theory.distances, "MAX_PREFIX_WORK", 10)
    with pytest.raises(langrdp.LangRDPError, match="out of reach"):
        theory.distinguishability(envs.make("tmaze"))
    monkeypatch.setattr(envs.beliefs, "MAX_WORK", 10)
    with pytest.raises(langrdp.LangRDPError, match="out of reach at horizon 5"):
        theory.minimal_rdp(envs.make("tmaze"))
