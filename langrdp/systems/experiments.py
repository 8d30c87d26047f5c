"""`learn_system`: a live system's machine, by AALpy's L# and its random W-method."""

from __future__ import annotations

import random
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from langrdp.core.errors import ArgumentError, LangRDPError, import_extra, warn, whole_number
from langrdp.core.labels import Label, plain, quoted, text
from langrdp.episodes.episodes import Episodes
from langrdp.learning.learn import learn
from langrdp.logs.reading import read_episodes
from langrdp.machines.beliefs import exact_model
from langrdp.machines.dialects import LEAST_HORIZON
from langrdp.machines.machine import Machine, Outcome
from langrdp.model.evidence import Evidence
from langrdp.model.rdp import RDP
from langrdp.systems.replies import System, check_system, first_observation, understood

WALKS, WALK_LENGTH = 10, 12  # from each state, in one round of tests


class _Traces(list[list[Any]]):
    def __init__(self) -> None:
        self.ended = set[int]()  # the others were only stopped, which says nothing of endings

    def log(self) -> Episodes:
        log = cast(Episodes, read_episodes(list(self)))
        return replace(log, ended=np.isin(np.arange(len(self)), list(self.ended)))


class ExperimentError(LangRDPError):
    """The system cannot be learned by experiment. `traces` has all that it did until then."""

    def __init__(self, message: str, traces: _Traces) -> None:
        super().__init__(f"{message} The error's `traces` and `model` hold what was seen so far.")
        self.traces = traces

    @cached_property
    def model(self) -> RDP | None:
        """What `learn` makes of the traces, if they have a step."""
        return learn(self.traces.log()) if any(trace[1:] for trace in self.traces) else None


class _OutOfStepsError(Exception):
    pass


class _Answer(NamedTuple):
    observation: Label
    reward: float
    ended: bool


def learn_system(
    system: System, actions: Iterable[Label], *, steps: int = 100_000, seed: int = 0
) -> RDP:
    """Learn a deterministic system by experiment. It needs the `aalpy` extra.

    Args:
        system: An object with `reset()` and `step(action)`, as `check_conformance` takes.
        actions: All that may be tried, in any state.
        steps: How many calls of `step`. Those that learning leaves over are spent on tests.
        seed: The same seed makes the same experiments.

    Returns:
        The exact model of the machine that passed every test. If the steps run out before one
        does, there is a warning, and the model is learned from the experiments as from any log.
    """
    learners = import_extra("aalpy.learning_algs", "aalpy")
    check_system(system)
    bench = _Bench(system, _checked_actions(actions), whole_number("steps", steps))
    users_random = random.getstate()  # AALpy draws from the global generator
    random.seed(whole_number("seed", seed, least=0))
    try:
        with suppress(_OutOfStepsError):
            learners.run_Lsharp(bench.inputs, bench.sul, bench, "mealy", print_level=0)
    finally:
        random.setstate(users_random)
    if bench.passed is None:
        warn(
            f"The budget of {steps:,} steps ran out before any machine passed its tests, so the "
            "model is only that of the experiments' log. Raise steps."
        )
        return learn(bench.traces.log(), deterministic=True)
    reason = (
        f"It was learned by experiment in {bench.spent:,} steps, and passed every test in the "
        f"last {bench.spent - bench.tested_from:,}. A state that only a rare sequence shows may be "
        "missed."
    )
    return replace(exact_model(bench.machine()), evidence=Evidence(reason, None))


def _checked_actions(actions: Any) -> list[Label]:
    is_list = isinstance(actions, Iterable) and not isinstance(actions, str | bytes)
    if not (found := {text(plain(action)): action for action in actions} if is_list else {}):
        raise ArgumentError(f"actions={actions!r} must be a list of the system's actions.")
    return list(found.values())


class _Bench:
    """The system as AALpy drives it, by the actions' numbers. It is AALpy's oracle too."""

    num_queries = num_steps = 0  # AALpy asks an oracle for these

    def __init__(self, system: System, actions: list[Label], budget: int) -> None:
        self._system, self._actions, self._budget = system, actions, budget
        self.inputs, self.traces = list(range(len(actions))), _Traces()
        self.spent = self.tested_from = 0
        self.passed: Any = None  # the hypothesis that no test has refuted
        self._known: dict[tuple[int, int], tuple[_Answer, int]] = {}  # a prefix tree
        self._node, self._is_over = 0, False
        methods = {"pre": self._reset, "step": self._step, "post": lambda _: None}
        self.sul = type("SUL", (import_extra("aalpy.base", "aalpy").SUL,), methods)()

    def find_cex(self, hypothesis: Any) -> Any:
        """Test until the steps run out. No number of passed tests shows that no state is missed."""
        self.tested_from, oracles = self.spent, import_extra("aalpy.oracles", "aalpy")
        while self.spent < self._budget:
            oracle = oracles.RandomWMethodEqOracle(self.inputs, self.sul, WALKS, WALK_LENGTH)
            if counterexample := oracle.find_cex(hypothesis):
                self.passed = None
                return counterexample
            self.passed = hypothesis
        return None

    def machine(self) -> Machine:
        states = self.passed.states
        number = {state: i for i, state in enumerate(states)}

        def outcome(state: Any, given: int) -> list[Outcome]:
            seen, reward, ended = state.output_fun[given]
            return [Outcome(1.0, None if ended else number[state.transitions[given]], seen, reward)]

        offers = [
            {plain(a): outcome(q, i) for i, a in enumerate(self._actions) if q.output_fun[i]}
            for q in states
        ]
        start = Outcome(1.0, number[self.passed.initial_state], self.traces[0][0])
        horizon = max(LEAST_HORIZON, 2 * max(len(state.prefix) for state in states) + 2)
        return Machine("system", [start], offers, horizon)

    def _reset(self) -> None:
        try:
            first = first_observation(self._system.reset())
        except Exception as error:
            raise ExperimentError(f"The system's reset() raised {error!r}.", self.traces) from error
        self.traces.append([first])
        self._node, self._is_over = 0, False
        if text(first) != text(self.traces[0][0]):
            raise self._unrepeatable(quoted(self.traces[0][0]), quoted(first))

    def _step(self, given: int) -> _Answer | tuple[()]:
        """After an ending, every action has the empty answer."""
        if self._is_over:
            return ()
        if self.spent >= self._budget:
            raise _OutOfStepsError
        action, self.spent = self._actions[given], self.spent + 1
        try:
            reply = self._system.step(action)
        except Exception as error:
            message = f"The system raised {error!r} on {quoted(action)}, after {self._so_far()}."
            raise ExperimentError(message, self.traces) from error
        step, ended, cut = understood(plain(action), reply)
        self.traces[-1].append(tuple(step))
        if cut and not ended:
            message = f"The system cut its episode off after {self._so_far()}. Lift its time limit."
            raise ExperimentError(message, self.traces)
        answer, place = _Answer(step.observation, step.reward, bool(ended)), (self._node, given)
        earlier, self._node = self._known.setdefault(place, (answer, len(self._known) + 1))
        if earlier != answer:
            raise self._unrepeatable(str(tuple(earlier)), str(tuple(answer)))
        self._is_over = answer.ended
        self.traces.ended |= {len(self.traces) - 1} if ended else set()
        return answer

    def _so_far(self) -> str:
        return f"a reset and the actions {[step[0] for step in self.traces[-1][1:]]}"

    def _unrepeatable(self, earlier: str, now: str) -> ExperimentError:
        return ExperimentError(
            f"After {self._so_far()}, the system once answered {earlier} and now {now}. Either it "
            "answers at random, and `learn` must be given a log of it, or reset() does not restore "
            "it.",
            self.traces,
        )
