import random

import gymnasium
import numpy as np
import pytest

import langrdp
from langrdp.core.errors import ArgumentError
from langrdp.strategies import ConformanceError, LooseModelError, check_conformance
from tests.verification.oracles import model

SIZE = 4


class Stack:
    def __init__(self, size=SIZE):
        self.size = size

    def reset(self):
        self.depth = 0
        return "start"

    def step(self, action):
        depth = self.depth + {"push": 1, "pop": -1, "peek": 0}[action]
        if not 0 <= depth <= self.size:
            return "refused", 0
        self.depth = depth
        return "ok", 0


def stack_model(tries=100, horizon=30):
    moves = [
        (depth + 1, action, "ok", 0, depth + change + 1, tries)
        if 0 <= depth + change <= SIZE
        else (depth + 1, action, "refused", 0, depth + 1, tries)
        for depth in range(SIZE + 1)
        for action, change in [("push", 1), ("pop", -1), ("peek", 0)]
    ]
    return model(moves, horizon)


def failure_of(rdp, system, **options):
    with pytest.raises(ConformanceError) as caught:
        check_conformance(rdp, system, **options)
    return caught.value


def test_a_faithful_system_is_driven_to_its_deepest_state_and_passes():
    class Watched(Stack):
        deepest = 0

        def step(self, action):
            self.deepest = max(self.deepest, self.depth)
            return super().step(action)

    check_conformance(stack_model(), system := Watched(), max_examples=100)
    assert system.deepest == SIZE


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("size", "pushes", "answer"), [(3, 4, "refused"), (5, 5, "ok")])
def test_an_off_by_one_shrinks_to_the_shortest_sequence(seed, size, pushes, answer):
    failure = failure_of(stack_model(), Stack(size), seed=seed)
    assert failure.actions == ["push"] * pushes
    assert failure.trace[-1] == ("push", answer, 0)
    assert "100 times" in str(failure)


def test_the_last_step_of_a_long_model_is_reached():
    chain = model([(q, f"a{q % 3}", "x", 0, q + 1, 99) for q in range(1, 61)], horizon=60)

    class Tiring(Stack):
        def step(self, action):
            self.depth += 1
            return "x", int(self.depth == 60)

    assert len(failure_of(chain, Tiring()).actions) == 60


def test_an_exception_is_shrunk_and_kept_as_the_cause():
    class Crashing(Stack):
        def step(self, action):
            return super().step(action) if action != "pop" else ("ok", 0 / (self.depth - 2))

    rdp = model([(1, "push", "ok", 0, 1, 99), (1, "pop", "ok", 0, 1, 99)], horizon=9)
    failure = failure_of(rdp, Crashing(size=99))
    assert failure.actions == ["push", "push", "pop"]
    assert isinstance(failure.__cause__, ZeroDivisionError)


class Scripted:
    def __init__(self, reply, first="start"):
        self.step, self.reset = lambda action: reply(action), lambda: first


def test_a_random_system_is_caught_without_flakiness():
    rng, rdp = random.Random(0), model([(1, "go", o, 0, 1, 99) for o in "xy"], horizon=5)
    with pytest.raises(LooseModelError, match="could hardly fail"):
        check_conformance(rdp, Scripted(lambda _: (rng.choice("xy"), 0)), max_examples=30)
    assert failure_of(rdp, Scripted(lambda _: (rng.choice("xxyyz"), 0))).trace[-1][1] == "z"


def test_an_action_that_the_log_rarely_took_is_not_tried():
    rdp = model([(1, "go", "x", 0, 1, 99), (1, "rare", "x", 0, 1, 3)], horizon=5)
    system = Scripted(lambda action: ("x", int(action == "rare")))
    check_conformance(rdp, system, max_examples=30)
    assert failure_of(rdp, system, min_tries=3).actions == ["rare"]


def test_first_observations_and_endings_are_checked():
    endless = model([(1, "go", "x", 0, 1, 99)], horizon=5)
    assert failure_of(endless, Scripted(lambda _: ("x", 0), first="other")).trace == ["other"]
    assert "ended" in failure_of(endless, Scripted(lambda _: ("x", 0, True))).reason
    brief = model([(1, "go", "x", 0, 1, 99)], horizon=5, ended=[0, 99])
    assert "went on" in failure_of(brief, Scripted(lambda _: ("x", 0, False))).reason


def test_real_valued_rewards_are_matched_by_bin():
    rng = np.random.default_rng(0)
    rewards = rng.uniform(1, 2, (500, 1))
    rdp = langrdp.adact_h(langrdp.Episodes.from_arrays([[0]] * 500, [[0, 0]] * 500, rewards))
    check_conformance(rdp, Scripted(lambda _: (0, rng.uniform(1, 2)), first=0), max_examples=30)
    assert failure_of(rdp, Scripted(lambda _: (0, -1.5), first=0)).trace[-1].reward == -1.5


def test_a_gymnasium_environment_is_a_system():
    top_row = [(q + 1, 2, min(q + 1, 3), 0, min(q + 1, 3) + 1, 99) for q in range(4)]
    rdp = model(top_row, horizon=6, starts=[(0, 1, 99)])
    check_conformance(rdp, gymnasium.make("FrozenLake-v1", is_slippery=False), max_examples=30)
    wide = gymnasium.make("FrozenLake-v1", map_name="8x8", is_slippery=False)
    assert failure_of(rdp, wide).actions == [2] * 4


def test_what_cannot_be_checked_is_refused():
    with pytest.raises(ArgumentError, match="nothing to check"):
        check_conformance(stack_model(tries=5), Stack())
    with pytest.raises(ArgumentError, match=r"reset\(\) and step\(\)"):
        check_conformance(stack_model(), Stack)
    with pytest.raises(ArgumentError, match="must return"):
        check_conformance(stack_model(), Scripted(lambda _: "ok"))
