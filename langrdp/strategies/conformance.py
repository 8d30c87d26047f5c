"""Drive a real system, and shrink any behaviour that its model rules out."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any, Protocol

import hypothesis
import numpy as np

from langrdp.core.errors import ArgumentError, whole_number
from langrdp.core.labels import Label, plain, quoted, text
from langrdp.episodes.alphabet import Step
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL
from langrdp.strategies.behaviour import picks, step_limit
from langrdp.verification.wording import times, trace_lines


class System(Protocol):
    """What is driven. A Gymnasium environment is one."""

    def reset(self) -> Any:
        """Start an episode, and return its first observation."""

    def step(self, action: Any, /) -> Sequence[Any]:
        """Return (observation, reward), or (observation, reward, ended)."""


class ConformanceError(AssertionError):
    """The system did what its model rules out. `trace` ends with that."""

    def __init__(self, reason: str, trace: list[Any], actions: list[Label]) -> None:
        super().__init__(reason, trace, actions)
        self.reason, self.trace, self.actions = reason, trace, actions

    def __str__(self) -> str:
        return "\n".join([self.reason, *trace_lines(self.trace)])


def check_conformance(
    rdp: RDP,
    system: System,
    *,
    max_examples: int = 300,
    max_steps: int | None = None,
    min_tries: int = 20,
    seed: int = 0,
) -> None:
    """Raise `ConformanceError`, with a shrunk trace, if the system does what the model rules out.

    The system is only given an action where the log took it at least `min_tries` times.
    """
    most = step_limit(rdp, max_steps)
    driver = _Driver(rdp, system, whole_number("min_tries", min_tries))
    failures: list[ConformanceError] = []

    @cache  # Hypothesis needs a run to repeat itself, and a random system's would not
    def fails(wishes: tuple[int, ...]) -> bool:
        try:
            driver.run(wishes)
        except ConformanceError as failure:
            failures.append(failure)
            return True
        return False

    @hypothesis.seed(whole_number("seed", seed, least=0))
    @hypothesis.settings(
        max_examples=whole_number("max_examples", max_examples),
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(picks(len(rdp.alphabet.actions), most))
    def search(wishes: list[int]) -> None:
        if fails(tuple(wishes)):
            raise _FoundError

    with suppress(_FoundError):
        search()
    if failures:
        raise min(reversed(failures), key=lambda failure: len(failure.actions))


class _FoundError(Exception):
    pass


class _Driver:
    def __init__(self, rdp: RDP, system: System, min_tries: int) -> None:
        if isinstance(system, type) or not (hasattr(system, "reset") and hasattr(system, "step")):
            raise ArgumentError(f"system={system!r} must be an object with reset() and step().")
        self._rdp, self._system, self._min_tries = rdp, system, min_tries
        self._mdp = rdp.mdp
        if not any(map(self._trusted, rdp.mdp.target[rdp.mdp.leaving(INITIAL)])):
            raise ArgumentError(
                f"The log took no first action {times(min_tries)}, so there is nothing to check. "
                "Learn from more episodes, or lower min_tries."
            )

    def run(self, wishes: Sequence[int]) -> None:
        """One episode. Each wish picks among the actions that the model can vouch for."""
        rdp, first = self._rdp, _first_observation(self._system.reset())
        state, logged = rdp.follow(INITIAL, None, first)
        if not logged and self._trusted(INITIAL):
            reason = f"The system started with {quoted(first)}, which no {self._known} did."
            raise ConformanceError(reason, [first], [])
        trace, over = [first], not logged
        for wish in wishes:
            if over or not (options := self._trusted(state)):
                return
            state, over = self._take(options[wish % len(options)], trace)

    @property
    def _known(self) -> str:
        return "episode of the model" if self._rdp.is_exact else "logged episode"

    def _trusted(self, state: int) -> list[int]:
        return [
            c for c in self._mdp.choices(state) if self._mdp.choice_samples[c] >= self._min_tries
        ]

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
        step, ended, cut = _understood(action, reply)
        trace.append(step)
        transitions = self._mdp.outcomes(choice)
        allowed = [alphabet.step(event) for event in rdp.mdp.event[transitions]]
        if _outcome(_binned(rdp, step)) not in map(_outcome, allowed):
            allowed = list(map(rdp.mdp.step, transitions))  # with each bin's mean
            tries = times(self._mdp.choice_samples[choice])
            grounds = f"The log took it {tries} there, and only ever got"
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


def _first_observation(reply: Any) -> Label:
    has_info = isinstance(reply, tuple) and len(reply) == 2 and isinstance(reply[1], dict)
    return plain(reply[0] if has_info else reply)


def _understood(action: Label, reply: Any) -> tuple[Step, bool | None, bool]:
    """The step, whether it ended the episode if the system says, and whether it was cut off."""
    match plain(reply):
        case (seen, int() | float() as reward):
            return Step(action, seen, float(reward)), None, False
        case (seen, int() | float() as reward, ended):
            return Step(action, seen, float(reward)), bool(ended), False
        case (seen, int() | float() as reward, ended, cut, _):
            return Step(action, seen, float(reward)), bool(ended), bool(cut)
    raise ArgumentError(
        f"system.step({action!r}) returned {reply!r}. "
        "It must return (observation, reward) or (observation, reward, ended)."
    )
