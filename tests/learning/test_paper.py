"""AdaCT-H, against the published algorithm written out with lists and loops."""

from collections import Counter, defaultdict
from fractions import Fraction
from math import log, sqrt

import pytest
from hypothesis import given, settings

import langrdp
from langrdp import LanguageTest, PrefixTest, SketchTest, envs
from tests.core.logs import echo_log, path_of, quiet_plan, ragged_logs
from tests.metric.plain import acceptor


def reference(episodes, features, threshold):
    """Each episode's states. `features(suffix)` lists the languages or prefixes that it has."""

    def distinct(a, b, time):
        ours, theirs = (Counter(x for i in s for x in features(suffix[i])) for s in (a, b))
        gaps = (abs(Fraction(ours[x], len(a)) - Fraction(theirs[x], len(b))) for x in ours | theirs)
        return max(gaps, default=0) >= threshold(min(len(a), len(b)), episodes.horizon - time)

    traces, paths, n_states = list(episodes), [[0] for _ in episodes], 1
    for time in range(episodes.horizon + 1):
        suffix = {i: tuple(trace[time + 1 :]) for i, trace in enumerate(traces) if trace[time:]}
        candidates, states = defaultdict(list), []
        for i in suffix:
            candidates[paths[i][-1], traces[i][time][:2] if time else traces[i][0]].append(i)
        for _, members in sorted(candidates.items(), key=lambda item: (-len(item[1]), item[0])):
            state = next((s for s in states if not distinct(members, s, time)), None)
            if state is None:
                states.append(state := [])
            state += members
        for number, state in enumerate(states, n_states):
            for i in state:
                paths[i].append(number)
        n_states += len(states)
    return [path[1:] for path in paths]


def languages_of(family, episodes):
    dfas = [acceptor(x, episodes.alphabet) for x in langrdp.family(family).languages(episodes)]
    return lambda suffix: [index for index, accepts in enumerate(dfas) if accepts(suffix)]


def prefixes(suffix):
    return [suffix[: length + 1] for length in range(len(suffix))]


def paths(episodes, test):
    rdp = langrdp.adact_h(episodes, test=test)
    return [path_of(rdp, trace) for trace in episodes]


def has_memory(found):
    return len({path[1] for path in found if path[1:]}) > 1


SMALL = ragged_logs(observations=["x", "y"], rewards=[0, 1], max_episodes=25, max_steps=4)
FIXED = 0.4321  # no ratio of small counts lies on it


@settings(max_examples=30)
@given(SMALL)
def test_the_language_test_at_a_fixed_threshold(episodes):
    expected = reference(episodes, languages_of("X(2, 1)", episodes), lambda *_: FIXED)
    assert paths(episodes, LanguageTest("X(2, 1)", threshold=FIXED)) == expected


@settings(max_examples=30)
@given(SMALL)
def test_the_prefix_test_and_a_wide_sketch_at_a_fixed_threshold(episodes):
    expected = reference(episodes, prefixes, lambda *_: FIXED)
    assert paths(episodes, PrefixTest(threshold=FIXED)) == expected
    assert paths(episodes, SketchTest(threshold=FIXED, error=0.001)) == expected


def test_a_gap_that_equals_the_threshold_is_distinct():
    episodes = langrdp.Episodes.from_arrays(
        [["a"]] * 4, [["x", "o"], ["x", "o"], ["y", "o"], ["y", "o"]], [[0], [0], [0], [1]]
    )
    for kind in LanguageTest, PrefixTest, SketchTest:
        assert langrdp.adact_h(episodes, kind(threshold=0.5)).n_states == 4
        assert langrdp.adact_h(episodes, kind(threshold=0.51)).n_states == 3


def test_the_language_test_at_its_theorems_threshold():
    outcomes = set()
    for n in 60, 200, 500, 1500:
        episodes = echo_log(n, 3, seed=n, ragged=n == 1500)
        size = 3**3 - 1  # of X(3, 1), with two each of actions, observations and rewards
        features = languages_of("X(3, 1)", episodes)
        expected = reference(episodes, features, lambda m, _: sqrt(2 * log(2 * size / 0.2) / m))  # noqa: B023
        assert paths(episodes, LanguageTest(delta=0.2)) == expected
        outcomes.add(has_memory(expected))
    assert outcomes == {False, True}


@pytest.mark.parametrize(
    ("test", "scale", "union", "sizes"),
    [
        (PrefixTest(delta=0.2), 2, 8, [150, 350, 450, 900]),
        (SketchTest(delta=0.2, error=0.001), 8, 4, [600, 1300, 1700, 3000]),
    ],
)
def test_the_prefix_tests_at_their_theorems_thresholds(test, scale, union, sizes):
    def threshold(n, remaining):
        return sqrt(scale * log(union * 8**remaining / 0.2) / n)

    outcomes = set()
    for n in sizes:
        episodes = echo_log(n, 3, seed=n)
        expected = reference(episodes, prefixes, threshold)
        assert paths(episodes, test) == expected
        outcomes.add(has_memory(expected))
    assert outcomes == {False, True}


@pytest.mark.parametrize("kind", [LanguageTest, PrefixTest, SketchTest])
def test_delta_replaces_the_tests_own(kind):
    episodes = echo_log(3000, 3, seed=0)
    wary = langrdp.adact_h(episodes, test=kind(), delta=1e-200)
    assert wary.n_states == langrdp.adact_h(episodes, kind(delta=1e-200)).n_states
    assert wary.n_states < langrdp.adact_h(episodes, kind()).n_states


@pytest.mark.parametrize(("length", "states"), [(5, 12), (100, 202)])
def test_the_tmaze_is_learned_exactly(length, states):
    world = envs.make("tmaze", length=length)
    rdp = langrdp.adact_h(world.sample(1000, seed=0))
    assert rdp.n_states == states
    assert world.evaluate(langrdp.plan(rdp)) == pytest.approx(4)


def test_a_family_that_cannot_see_the_cue_forgets_it():
    world = envs.make("tmaze")
    rdp = langrdp.adact_h(world.sample(1000, seed=0), test=LanguageTest("X(1, 1)"))
    assert rdp.start("cue_north") == rdp.start("cue_south")
    assert world.evaluate(quiet_plan(rdp)) == pytest.approx(1.5)


def test_a_separator_gives_its_languages_true_counts():
    episodes = envs.make("tmaze").sample(400, seed=0)
    rdp, suffixes = langrdp.adact_h(episodes), defaultdict(list)
    for trace in episodes:
        for time, state in enumerate(path_of(rdp, trace)):
            suffixes[state].append(tuple(trace[time + 1 :]))
    assert len(rdp.memory.parts[0].separators) == 10
    for state, separator in rdp.memory.parts[0].separators.items():
        accepts = acceptor(langrdp.language(separator.language), rdp.alphabet)
        for side, counts in (state, separator.here), (separator.neighbour, separator.there):
            assert counts == (sum(map(accepts, suffixes[side])), len(suffixes[side]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LanguageTest(delta=0), "delta=0"),
        (lambda: PrefixTest(threshold=1.5), "threshold=1.5"),
        (lambda: SketchTest(error="small"), "error='small'"),
        (lambda: SketchTest(seed=-1), "seed=-1"),
        (lambda: SketchTest(error=1e-12), "Allow an error above"),
        (lambda: LanguageTest("Ahead(1)"), "Questions go to `learn`"),
        (lambda: LanguageTest('{ ["c" O/R] }'), '"c"'),
        (lambda: PrefixTest, "must be a LanguageTest"),
    ],
)
def test_a_bad_test_is_refused(make, message):
    with pytest.raises(langrdp.LangRDPError, match=message):
        langrdp.adact_h(echo_log(5, 2, seed=0), test=make())
