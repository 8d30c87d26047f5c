"""Live systems: learning by experiment, and testing against a model that a log leaves open."""

import random

import pytest

import langrdp
from langrdp.strategies import ConformanceError, check_conformance
from tests.strategies.test_conformance import Scripted, Stack, stack_model
from tests.verification.oracles import model

ACTIONS = ["push", "pop", "peek"]


def test_a_stack_comes_back_exactly_and_the_users_generator_is_left_alone():
    before = random.getstate()
    rdp = langrdp.learn_system(Stack(), ACTIONS, steps=10_000)
    assert rdp.n_states == 6 and random.getstate() == before
    assert langrdp.compare(rdp, stack_model(), tolerance=0, horizon=12)


def test_a_system_whose_episodes_end_is_never_stepped_after_one():
    class Fragile(Stack):
        def step(self, action):
            assert self.depth < 3
            return *super().step(action), self.depth == 3

    rdp = langrdp.learn_system(Fragile(), ACTIONS, steps=5_000)
    assert check_conformance(rdp, Fragile()).covered == 9
    with pytest.warns(langrdp.LangRDPWarning, match="ran out"):
        log = langrdp.learn_system(Fragile(), ACTIONS, steps=120).log
    depths = [sum((a == "push") - (a == "pop" and o == "ok") for a, o, _ in x[1:]) for x in log]
    assert log.ended.any() and log.ended.tolist() == [depth == 3 for depth in depths]


class Lock:
    """Three wrong codes in a row lock it. With the bug, a right code does not clear the count."""

    ACTIONS = ("right", "wrong", "leave", "knock", "wait", "look")

    def __init__(self, bug=False):
        self.bug, self.steps = bug, 0

    def reset(self):
        self.errors, self.inside = 0, False

    def step(self, action):
        self.steps += 1
        if self.errors < 3 and not self.inside:
            self.inside = action == "right"
            self.errors = 0 if self.inside and not self.bug else self.errors + (action == "wrong")
        self.inside &= action != "leave"
        return "locked" if self.errors == 3 else "inside" if self.inside else "outside", 0


def test_steps_that_learning_leaves_over_are_spent_on_tests():
    rdp = langrdp.learn_system(lock := Lock(), Lock.ACTIONS, steps=5_000)
    assert (rdp.n_states, lock.steps) == (6, 5_000)
    verdict = langrdp.verify(rdp, 'never([A "locked"/R] [A "inside"/R])')
    assert verdict and "learned by experiment" in verdict.reason


@pytest.mark.parametrize("seed", range(5))
def test_a_bug_that_only_adds_a_state_is_found_without_luck(seed):
    rdp = langrdp.learn_system(Lock(), Lock.ACTIONS, steps=5_000)
    with pytest.raises(ConformanceError) as caught:
        check_conformance(rdp, Lock(bug=True), max_examples=50, max_steps=6, seed=seed)
    assert len(caught.value.actions) == 5


def test_a_budget_is_kept_and_its_experiments_are_not_lost():
    class Counted(Stack):
        steps = 0

        def step(self, action):
            self.steps += 1
            return super().step(action)

    with pytest.warns(langrdp.LangRDPWarning) as warnings:
        rdp = langrdp.learn_system(system := Counted(), ACTIONS, steps=12)
    assert "ran out" in str(warnings[0].message)
    assert system.steps == rdp.n_steps == 12


class Unresettable(Stack):
    depth = 0

    def reset(self):
        return "start"


@pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")
@pytest.mark.parametrize(
    ("system", "words"),
    [
        (Scripted(lambda _, rng=random.Random(0): (rng.choice("xy"), 0)), "at random"),  # noqa: B008
        (Unresettable(), "does not restore"),
        (Scripted(lambda action: ("x", 1 / (action != "peek"))), "raised ZeroDivisionError"),
    ],
)
def test_a_system_that_cannot_be_learned_says_why_and_keeps_what_was_seen(system, words):
    with pytest.raises(langrdp.ExperimentError, match=words) as caught:
        langrdp.learn_system(system, ACTIONS)
    assert caught.value.model.n_steps == sum(len(trace) - 1 for trace in caught.value.traces) > 0


def test_covering_finds_a_wrong_arrow_that_random_tests_would_miss():
    class Lock(Stack):
        slips = False

        def step(self, action):
            if self.depth == 9:
                return "open", 0
            self.depth = (self.depth + 1) * (action == ACTIONS[self.depth % 3])
            self.depth -= self.slips and self.depth == 9
            return "shut", 0

    steps = [
        (
            q + 1,
            a,
            "open" if q == 9 else "shut",
            0,
            10 if q == 9 else (q + 1) * (i == q % 3) + 1,
            99,
        )
        for q in range(10)
        for i, a in enumerate(ACTIONS)
    ]
    rdp, lock = model(steps, horizon=25), Lock()
    assert check_conformance(rdp, lock, max_examples=1).covered == 30
    lock.slips = True
    with pytest.raises(ConformanceError) as caught:
        check_conformance(rdp, lock, max_examples=1)
    assert len(caught.value.actions) == 10


def test_an_arrow_that_the_log_leaves_open_is_a_gap_and_no_bug():
    """The log takes at most one step from depth 3, so it cannot tell that depth from 1 or 2."""
    stack, rng, log = Stack(99), random.Random(0), []
    while len(log) < 300:
        trace = [stack.reset()]
        while len(trace) < 9 and stack.depth < 3:
            trace.append((action := rng.choice(["push", "pop", "pop"]), *stack.step(action)))
        log.append(trace)
    for trace in [trace for trace in log if len(trace) == 4][:3]:
        trace.append(("pop", "ok", 0))
    rdp = langrdp.learn(langrdp.read_episodes(log), deterministic=True)
    with pytest.warns(langrdp.LangRDPWarning, match="gap"):
        assert check_conformance(rdp, stack).gaps
    with pytest.raises(ConformanceError):
        check_conformance(rdp, Stack(1))


class Allowance:
    """It serves while it is open, but only `most` times."""

    def __init__(self, most=99):
        self.most = most

    def reset(self):
        self.served, self.is_open = 0, False
        return "start"

    def step(self, action):
        if action == "toggle":
            self.is_open = not self.is_open
            return "ok", 0
        self.served += self.is_open
        return "served" if self.is_open and self.served <= self.most else "shut", 0


def test_a_state_that_the_log_never_reached_is_a_gap_and_a_changed_episode_is_a_bug():
    system, rng = Allowance(), random.Random(0)
    plays = (rng.choices(["toggle", "ask"], [3, 1], k=14) for _ in range(400))
    log = [[system.reset(), *((a, *system.step(a)) for a in play)] for play in plays]
    most = max(sum(step[1] == "served" for step in trace[1:]) for trace in log)
    rdp = langrdp.learn(langrdp.read_episodes(log))
    with pytest.warns(langrdp.LangRDPWarning, match="gap"):
        assert check_conformance(rdp, Allowance(most), max_examples=2_000).gaps
    with pytest.raises(ConformanceError) as caught:
        check_conformance(rdp, Allowance(most - 1), max_examples=2_000)
    assert any(trace[1 : len(caught.value.trace) - 1] == caught.value.trace[1:-1] for trace in log)
