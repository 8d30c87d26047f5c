"""A learned Regular Decision Process."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.display import Drawable
from langrdp.core.errors import (
    ArgumentError,
    LimitError,
    ModelError,
    did_you_mean,
    warn,
    whole_number,
)
from langrdp.core.files import PathLike
from langrdp.core.labels import Label, text
from langrdp.episodes.alphabet import Alphabet, Step
from langrdp.episodes.schema import UNKNOWN
from langrdp.model.endings import ending_rates
from langrdp.model.evidence import Evidence, Separator
from langrdp.model.routing import FIRST, Routing

if TYPE_CHECKING:
    from automata.fa.dfa import DFA

INITIAL = 0
MAX_DFA_TRANSITIONS = 20_000_000


class Arrows(NamedTuple):
    """Each (state, event) that the log holds, sorted. The first observations leave `INITIAL`."""

    source: Ints
    event: Ints
    target: Ints
    times: Ints  # how often the log took it
    reward: Floats  # its exact mean, even where the alphabet's rewards are bins


@dataclass(frozen=True, eq=False, repr=False)
class RDP(Drawable):
    """An automaton on (action, observation), with the log's counts in each of its states."""

    alphabet: Alphabet
    horizon: int
    arrows: Arrows
    ended: Ints  # for each state, the episodes that ended there by themselves
    cut: Ints  # and those that the log stops following there
    layers: Ints | None = None  # each state's time, ascending from -1; None if there are cycles
    separators: Mapping[int, Separator] = field(default_factory=dict)
    evidence: Evidence | None = None

    def __post_init__(self) -> None:
        source, event, target, times, reward = self.arrows
        alphabet, n = self.alphabet, self.n_states
        _require(self.horizon > 0 and len(source) > 0, "it must have a horizon and a step")
        _require(
            ((source >= 0) & (source < n) & (target > 0) & (target < n)).all(), "no such state"
        )
        _require(((event >= 0) & (event < alphabet.end_event)).all(), "no such step")
        _require((times > 0).all() and np.isfinite(reward).all(), "a count or reward is amiss")
        _require(min(self.ended.min(), self.cut.min()) >= 0, "a count is negative")
        _require((np.diff(source * alphabet.n_events + event) > 0).all(), "steps are out of order")
        is_start = event >= alphabet.first_event
        _require(
            is_start[0] and not is_start[-1] and (is_start == (source == INITIAL)).all(),
            "first observations, and only they, leave state 0, and steps follow them",
        )
        same_edge = np.diff(source * alphabet.n_moves + alphabet.event_move[event]) == 0
        _require((np.diff(target)[same_edge] == 0).all(), "one move leads to two states")
        _require(
            all(0 <= q < n and 0 <= s.neighbour < n for q, s in self.separators.items()),
            "no such neighbour",
        )
        if (layers := self.layers) is not None:
            _require(
                layers[0] == -1
                and (np.diff(layers) >= 0).all()
                and layers[-1] <= self.horizon
                and (layers[target] == layers[source] + 1).all(),
                "every step must lead from one layer to the next",
            )

    @property
    def n_states(self) -> int:
        return len(self.ended)

    @property
    def shape(self) -> str:
        """`"layered"` if each state belongs to one time, and `"cyclic"` if not."""
        return "cyclic" if self.layers is None else "layered"

    @property
    def n_episodes(self) -> int:
        return int(self.arrows.times[self.leaving(INITIAL)].sum())

    @property
    def n_steps(self) -> int:
        return int(self.arrows.times.sum()) - self.n_episodes

    @property
    def logged_return(self) -> float:
        """The mean return of the log's own episodes."""
        return float(self.arrows.times @ self.arrows.reward) / self.n_episodes

    def start(self, observation: Label = None) -> int:
        """The state after a first observation."""
        return self.follow(INITIAL, None, observation)[0]

    def step(self, state: int, action: Label, observation: Label) -> int:
        """The state after a move. One that the log never made there falls back; see `Routing`."""
        return self.follow(state, action, observation)[0]

    def follow(self, state: int, action: Label, observation: Label) -> tuple[int, bool]:
        """The state after a move, and whether the log made that move there."""
        state = self.checked(state)
        a = FIRST if state == INITIAL else self.alphabet.action_code(action)
        o = self.alphabet.observation_code(observation)
        move = state, UNKNOWN if a is None else a, UNKNOWN if o is None else o
        if (target := self._edges.get(move)) is not None:
            return target, True
        return int(self.routing.targets(*np.array(move)[:, None])[0]), False

    def predict(self, state: int, action: Label) -> dict[tuple[Label, float], float]:
        """{(observation, reward): probability}, if the episode goes on; {} if never tried."""
        arrows = np.arange(len(self.arrows.source))[self.leaving(self.checked(state))]
        if (code := self.alphabet.action_code(action)) is None:
            hint = did_you_mean(text(action), list(map(text, self.alphabet.actions)))
            warn(f"The log has no action {action!r}.{hint}")
        return {
            self.arrow_step(i)[1:]: float(self.arrow_probability[i])
            for i in arrows[self.arrow_action[arrows] == code]
        }

    def end_probability(self, state: int) -> float:
        """The probability that a step into this state is the episode's last."""
        return float(self.end_rates[self.checked(state)])

    def to_dfa(self) -> DFA:
        """The states, plus `"sink"`, as a DFA that accepts the whole episodes that can happen.

        A cyclic model has no horizon of its own, so there an episode may stop after any step.
        """
        from automata.fa.dfa import DFA

        alphabet = self.alphabet
        if (size := self.n_states * len(alphabet.symbols)) > MAX_DFA_TRANSITIONS:
            raise LimitError(
                f"This model's DFA would have {size:,} transitions, and the limit is "
                f"{MAX_DFA_TRANSITIONS:,}. Use `verify`, which needs no such DFA."
            )
        symbols = [
            *(alphabet.step_symbol(alphabet.step(code)) for code in range(len(alphabet.steps))),
            *map(alphabet.start_symbol, alphabet.observations),
        ]
        rows: dict[int | str, dict[str, int | str]] = {
            state: dict.fromkeys(alphabet.symbols, "sink")
            for state in [*range(self.n_states), "sink"]
        }
        for source, event, target in np.transpose(self.arrows[:3]).tolist():
            rows[source][symbols[event]] = target
        may_stop = np.arange(self.n_states) != INITIAL
        if self.layers is not None:
            may_stop &= (self.layers == self.horizon) | (self.end_rates > 0) | (self.cut > 0)
        return DFA(
            states=set(rows),
            input_symbols=alphabet.symbols,
            transitions=rows,
            initial_state=INITIAL,
            final_states=set(np.flatnonzero(may_stop).tolist()),
        )

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, which `langrdp.load` reads."""
        from langrdp.model.file import save

        save(self, path)

    def __repr__(self) -> str:
        return (
            f"<RDP: {self.n_states:,} states, {self.shape}, horizon {self.horizon}, "
            f"from {self.n_episodes:,} episodes>"
        )

    def leaving(self, state: int) -> slice:
        """The arrows that leave a state."""
        return slice(self.first_arrow[state], self.first_arrow[state + 1])

    def arrow_step(self, arrow: int) -> Step:
        """An arrow's labels, with its exact mean reward. A first observation's action is None."""
        alphabet, event = self.alphabet, self.arrows.event[arrow]
        if event >= alphabet.first_event:
            return Step(None, alphabet.observations[self.arrow_observation[arrow]], 0.0)
        if not alphabet.reward_bins:
            return alphabet.step(event)
        low, high = alphabet.reward_bins[alphabet.step_reward[event]]
        mean = min(max(float(self.arrows.reward[arrow]), low), high)  # rounding may leave the bin
        return alphabet.step(event)._replace(reward=mean)

    @cached_property
    def first_arrow(self) -> Ints:
        return np.searchsorted(self.arrows.source, np.arange(self.n_states + 1))

    @cached_property
    def arrow_action(self) -> Ints:
        """Each arrow's action, and `FIRST` for a first observation."""
        none = np.full(len(self.alphabet.observations), FIRST)
        return np.concatenate([self.alphabet.step_action, none])[self.arrows.event]

    @cached_property
    def arrow_observation(self) -> Ints:
        return self.alphabet.move_observation[self.alphabet.event_move[self.arrows.event]]

    @cached_property
    def arrow_tries(self) -> Ints:
        """How often the log took each arrow's action in its state, whatever came of it."""
        choice = self.arrows.source * (len(self.alphabet.actions) + 1) + self.arrow_action + 1
        index = np.unique(choice, return_inverse=True)[1]
        return np.bincount(index, self.arrows.times).astype(np.int64).take(index)

    @cached_property
    def arrow_probability(self) -> Floats:
        return self.arrows.times / self.arrow_tries

    @cached_property
    def at_risk(self) -> Ints:
        """For each state, the steps into it after which an ending would have been seen."""
        arrivals = np.bincount(
            self.arrows.target, self.arrows.times * (self.arrow_action >= 0), self.n_states
        )
        return np.asarray(np.maximum(arrivals - self.cut, self.ended), np.int64)

    @cached_property
    def end_rates(self) -> Floats:
        stepped_into = np.isin(np.arange(self.n_states), self.arrows.target[self.arrow_action >= 0])
        return np.where(stepped_into, ending_rates(self.ended, self.at_risk), 0.0)

    @cached_property
    def routing(self) -> Routing:
        layers = np.zeros(self.n_states, np.int64) if self.layers is None else self.layers + 1
        source, _, target, times, _ = self.arrows
        moves = source, self.arrow_action, self.arrow_observation
        return Routing(self.alphabet, layers, moves, target, times)

    @cached_property
    def _edges(self) -> dict[tuple[int, ...], int]:
        moves = np.transpose([self.arrows.source, self.arrow_action, self.arrow_observation])
        return dict(zip(map(tuple, moves.tolist()), self.arrows.target.tolist(), strict=True))

    def checked(self, state: int) -> int:
        if (state := whole_number("state", state, least=0)) >= self.n_states:
            raise ArgumentError(f"state={state} must be below the model's {self.n_states} states.")
        return state


def check_model(name: str, rdp: object) -> None:
    if not isinstance(rdp, RDP):
        raise ArgumentError(f"{name}={rdp!r} must be a model, from `learn`, `adact_h` or `load`.")


def _require(condition: bool | np.bool_, rule: str) -> None:
    if not condition:
        raise ModelError(f"The model is inconsistent: {rule}.")
