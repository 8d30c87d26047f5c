"""Drive a real system, and shrink any behaviour that its model rules out."""

import random
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from langrdp.core.errors import ArgumentError, warn, whole_number
from langrdp.core.labels import Label, quoted, text
from langrdp.core.wording import counted
from langrdp.episodes.alphabet import Step
from langrdp.episodes.episodes import Episodes
from langrdp.model.rdp import RDP, check_model
from langrdp.solving.mdp import INITIAL
from langrdp.strategies.behaviour import step_limit
from langrdp.strategies.gaps import Arrows, is_certain, replayed
from langrdp.strategies.suites import Suite
from langrdp.systems.replies import System, check_system, first_observation, understood
from langrdp.verification.wording import times, trace_lines

TRIES, AMPLE = 20, 1_000  # steps: a smaller log may be free of chance only by luck
DEEPER = 10  # tests of two transitions, for each example. They are short, and few show a given bug.
ANY = -1  # in a test, whichever action the model can vouch for


class ConformanceError(AssertionError):
    """The system did what its model rules out. `trace` ends with that."""

    def __init__(self, reason: str, trace: list[Any], actions: list[Label]) -> None:
        super().__init__(reason, trace, actions)
        self.reason, self.trace, self.actions = reason, trace, actions

    def __str__(self) -> str:
        return "\n".join([self.reason, *trace_lines(self.trace)])


class LooseModelError(ArgumentError, AssertionError):
    """The model allows all that its log ever showed, everywhere, so passing would mean nothing."""


class Coverage(NamedTuple):
    """What a check that passed has tried."""

    covered: int  # of the pairs of a state and an action
    choices: int  # all such pairs that the model knows
    episodes: int
    steps: int
    gaps: tuple[ConformanceError, ...]  # mismatches that may be the model's own fault

    def __str__(self) -> str:
        return (
            f"The system conforms on {self.covered:,} of the model's {self.choices:,} pairs of a "
            f"state and an action, in {counted(self.episodes, 'episode')} "
            f"({counted(self.steps, 'step')}), with {counted(len(self.gaps), 'gap')} in the model."
        )


def check_conformance(
    rdp: RDP,
    system: System,
    *,
    max_examples: int = 300,
    max_steps: int | None = None,
    min_tries: int | None = None,
    seed: int = 0,
) -> Coverage:
    """Raise `ConformanceError`, with a shrunk trace, if the system does what the model rules out.

    It covers the model's transitions and tells their targets apart, then plays `max_examples`
    logged episodes again, and then as many at random. An exact model has no log, and pairs of
    transitions are covered instead. The system is only given an action where
    the log took it at least `min_tries` times: by default 20, or once if the log shows no chance.
    """
    check_model("rdp", rdp)
    most, examples = step_limit(rdp, max_steps), whole_number("max_examples", max_examples)
    rng = random.Random(whole_number("seed", seed, least=0))
    if min_tries is None:
        min_tries = 1 if rdp.log is not None and is_certain(rdp) and rdp.n_steps >= AMPLE else TRIES
    driver = _Driver(rdp, system, whole_number("min_tries", min_tries), most, rng)
    suite, replays = Suite(rdp, driver.is_trusted, most), list(_logged(rdp, most))
    deeper = suite.deeper_tests(DEEPER * examples, rng) if rdp.is_exact else []
    # The rest of the log is played only after a gap, which it may show to be a bug.
    rest = (test for test in replays[examples:] if driver.gaps)
    for test in chain(suite.tests(), replays[:examples], deeper, [[ANY] * most] * examples, rest):
        if failure := driver.bug_in(test):
            for logged in replays if failure.actions else ():
                failure = driver.bug_in(logged[: len(failure.actions) - 1]) or failure
            raise driver.shrunk(failure)
    if _is_loose(rdp):
        raise LooseModelError(
            "The model allows every logged outcome of each action in every state, so the check "
            "could hardly fail. Learn from more episodes, or with deterministic=True, or compare "
            "probabilities with langrdp.compare."
        )
    gaps = tuple(sorted(driver.gaps.values(), key=lambda gap: len(gap.actions)))
    if gaps:
        warn(
            f"The model has {counted(len(gaps), 'gap')}: the system left it where the log cannot "
            "say which of them is right. Learn again, with more episodes that start like "
            f"{gaps[0].actions}."
        )
    return Coverage(len(driver.covered), rdp.mdp.n_choices - 1, driver.episodes, driver.steps, gaps)


def _logged(rdp: RDP, most_steps: int) -> Iterator[list[int]]:
    if isinstance(rdp.log, Episodes):
        log = replayed(rdp.log)
        actions = np.split(log.alphabet.step_action[log.steps], log.offsets[1:-1])
        yield from (own[:most_steps].tolist() for own in actions)


def _is_loose(rdp: RDP) -> bool:
    """Whether some action has several outcomes, and no state or ending rules any out."""
    mdp = rdp.mdp
    kinds = np.bincount(rdp.alphabet.step_action)[mdp.choice_action[1:]]
    allows_all = (np.diff(mdp.first_transition)[1:] == kinds).all()
    alphabet = rdp.alphabet  # bins of one reward are not several outcomes
    outcomes = alphabet.first_move if alphabet.reward_bins else alphabet.first_event
    return bool(
        allows_all and outcomes > len(alphabet.actions) and not (mdp.endings.rate == 1).any()
    )


class _Driver:
    def __init__(
        self, rdp: RDP, system: System, min_tries: int, most_steps: int, rng: random.Random
    ) -> None:
        check_system(system)
        self._rdp, self._system, self._min_tries, self._rng = rdp, system, min_tries, rng
        self._mdp, self._arrows = rdp.mdp, Arrows.of(rdp, most_steps)
        self.is_trusted = rdp.mdp.choice_samples >= min_tries
        self._actions = {text(action): code for code, action in enumerate(rdp.alphabet.actions)}
        self._events = {
            (text(step.action), _outcome(step)): event
            for event, step in enumerate(map(rdp.alphabet.step, range(rdp.alphabet.first_event)))
        }
        self.covered, self.gaps = set[int](), dict[int, ConformanceError]()  # both by choice
        self.episodes = self.steps = self._choice = 0
        if not any(map(self._trusted, rdp.mdp.target[rdp.mdp.leaving(INITIAL)])):
            raise ArgumentError(
                f"The log took no first action {times(min_tries)}, so there is nothing to check. "
                "Learn from more episodes, or lower min_tries."
            )

    def bug_in(self, test: Sequence[int]) -> ConformanceError | None:
        try:
            self._run(test)
        except ConformanceError as failure:
            if not self._is_gap(failure):
                return failure
            self.gaps.setdefault(self._choice, failure)
        return None

    def shrunk(self, failure: ConformanceError) -> ConformanceError:
        """Drop runs of actions, the longest first, for as long as it still fails."""
        test = [self._actions[text(action)] for action in failure.actions]
        sizes = {*range(1, 5), *(len(test) >> k for k in range(1, len(test).bit_length()))}
        for size in sorted(sizes, reverse=True):
            for start in range(len(test) - size + 1):
                if shorter := self.bug_in(test[:start] + test[start + size :]):
                    return self.shrunk(shorter)
        return failure

    def _is_gap(self, failure: ConformanceError) -> bool:
        if self._arrows is None or failure.__cause__ or not failure.actions:
            return False
        alphabet, (first, *steps) = self._rdp.alphabet, failure.trace
        keys = [(text(step.action), _outcome(_binned(self._rdp, step))) for step in steps]
        if keys[-1] not in self._events or (seen := alphabet.observation_code(first)) is None:
            return False
        events = [alphabet.first_event + seen, *map(self._events.__getitem__, keys)]
        is_outcome = events[-1] not in self._mdp.event[self._mdp.outcomes(self._choice)]
        return is_outcome and self._arrows.explain(events)

    def _run(self, test: Sequence[int]) -> None:
        """One episode. An action that the model cannot vouch for is passed over."""
        rdp, first = self._rdp, first_observation(self._system.reset())
        self.episodes += 1
        state, logged = rdp.follow(INITIAL, None, first)
        if not logged and self._trusted(INITIAL):
            reason = f"The system started with {quoted(first)}, which no {self._known} did."
            raise ConformanceError(reason, [first], [])
        trace, over = [first], not logged
        for action in test:
            if over or not (options := self._trusted(state)):
                return
            if options := [c for c in options if action in (ANY, self._mdp.choice_action[c])]:
                self._choice, self.steps = self._rng.choice(options), self.steps + 1
                state, over = self._take(self._choice, trace)
                self.covered.add(self._choice)

    @property
    def _known(self) -> str:
        return "episode of the model" if self._rdp.is_exact else "logged episode"

    def _trusted(self, state: int) -> list[int]:
        return [choice for choice in self._mdp.choices(state) if self.is_trusted[choice]]

    def _take(self, choice: int, trace: list[Any]) -> tuple[int, bool]:
        """Extend the trace by a step. The next state, and whether the episode is over."""
        rdp, alphabet = self._rdp, self._mdp.alphabet
        action = alphabet.actions[self._mdp.choice_action[choice]]
        actions = [*(step.action for step in trace[1:]), action]
        try:
            reply = self._system.step(action)
        except Exception as error:
            reason = f"The system raised {error!r} on {quoted(action)}, after:"
            raise ConformanceError(reason, trace, actions) from error
        step, ended, cut = understood(action, reply)
        trace.append(step)
        transitions = self._mdp.outcomes(choice)
        allowed = [alphabet.step(event) for event in rdp.mdp.event[transitions]]
        if _outcome(_binned(rdp, step)) not in map(_outcome, allowed):
            allowed = list(map(rdp.mdp.step, transitions))  # with each bin's mean
            tries = times(self._mdp.choice_samples[choice])
            grounds = (
                f"In the state that the model is in, the log took it {tries}, perhaps after other "
                "histories, and only ever got"
            )
            reason = (
                f"The system answered {quoted(action)} with {_outcome(step)}. "
                f"{'The model allows only' if rdp.is_exact else grounds} "
                f"{' or '.join(map(_outcome, allowed))}."
            )
            raise ConformanceError(reason, trace, actions)
        state = rdp.step(int(self._mdp.choice_state[choice]), action, step.observation, step.reward)
        taken = transitions[list(map(_outcome, allowed)).index(_outcome(_binned(rdp, step)))]
        endings = self._mdp.endings
        rate = float(endings.chance(taken, len(actions)))
        is_known = (
            endings.tries(taken, len(actions)) >= self._min_tries and len(actions) < rdp.horizon
        )
        if is_known and not cut and ended is not None and rate == (not ended):
            did = "ended" if ended else "went on"
            raise ConformanceError(
                f"The system's episode {did} where no {self._known} did.", trace, actions
            )
        return state, bool(ended or cut or rate == 1)


def _binned(rdp: RDP, step: Step) -> Step:
    """Real-valued rewards never repeat, so one counts as the nearest bin of its sign."""
    alphabet = rdp.alphabet
    distances = [
        (max(low - step.reward, step.reward - high), reward)
        for (low, high), reward in zip(alphabet.reward_bins or (), alphabet.rewards, strict=False)
        if np.sign(reward) == np.sign(step.reward)
    ]
    return step._replace(reward=min(distances)[1]) if distances else step


def _outcome(step: Step) -> str:
    return f"{quoted(step.observation)}/{text(step.reward)}"
