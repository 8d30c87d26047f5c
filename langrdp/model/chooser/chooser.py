"""A model of the recoded log, in the words of the log itself."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, NoReturn

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import ArgumentError
from langrdp.core.labels import Label
from langrdp.counting.stream import Stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.chooser.patterns import as_stages
from langrdp.model.chooser.reader import Reader
from langrdp.model.chooser.recoding import UNSEEN, Recoding
from langrdp.model.chooser.strategy import Strategy, likest
from langrdp.model.parts import Replay, Resumed, Totals
from langrdp.model.tabular.table import Table
from langrdp.solving.mdp import INITIAL


class StandIn(NamedTuple):
    """A few states that stand for a larger model in a picture."""

    strategy: Strategy
    share: float  # that it keeps, of what the model gains over having no memory


@dataclass(frozen=True, eq=False, repr=False)
class Chooser:
    """Both the memory and the predictor of a model of choices. Only a fold's lacks a `world`."""

    machine: Strategy | Reader
    world: Table | None = None  # what followed each observation and action, to draw episodes from
    sketch: StandIn | None = None  # if the machine is no strategy
    layers = None

    @property
    def strategy(self) -> Strategy:
        """The machine itself, or the one that stands for it."""
        machine = self.sketch.strategy if self.sketch else self.machine
        assert isinstance(machine, Strategy)
        return machine

    @property
    def recoding(self) -> Recoding:
        return self.machine.recoding

    @property
    def n_states(self) -> int:
        return self.machine.n_states

    @property
    def remembers(self) -> bool:
        return self.machine.remembers

    @property
    def totals(self) -> Totals:
        assert self.world
        return self.world.totals

    def choices(self, state: int) -> dict[Label, float]:
        return {} if state == INITIAL else self.machine.choices(state)

    def read(
        self, state: int, action: Label, observation: Label, reward: float | None
    ) -> tuple[int, bool]:
        """The state after a step, and whether a choice ever followed such a step in the log."""
        rewards = [reward]
        if state == INITIAL:
            rewards = [None]
        elif reward is None:
            rewards = list(self._rewards_of(action, observation))
        cues = [self.recoding.cue(action, observation, each) for each in rewards]
        targets = {self.machine.after(state, action, self._code(cue)) for cue in cues}
        if len(targets) > 1:
            raise ArgumentError(
                f"What this chooser does after {action!r} and {observation!r} depends on the "
                "reward. Give that too, as reward=."
            )
        known = (self.recoding.alphabet.action_code(cue) is not None for cue in cues)
        return targets.pop(), any(known)

    def replayer(self, alphabet: Alphabet) -> Callable[[Stream], Replay]:
        pairs = self.recoding.every_pair
        cue = np.array([*map(self._code, self.recoding.cues(alphabet)), 0, 0])
        own = self.recoding.logged
        actions = [
            UNSEEN if code is None else own.actions[code] for code in own.codes_of(alphabet)[0]
        ]
        choice = np.array(list(map(pairs.observation_code, actions)))[alphabet.step_action]
        return partial(_replay, self.machine.replayer(pairs), pairs, cue, choice)

    def memoryless(self) -> Chooser:
        return Chooser(self.strategy.memoryless(), self.world)

    def follow(self, state: int, action: Label, observation: Label) -> tuple[int, bool]:
        return self.read(state, action, observation, None)

    def separator(self, state: int) -> None:
        return None

    def outcomes(self, state: int, action: Label) -> NoReturn:
        self.compile()

    def end_probability(self, state: int) -> NoReturn:
        self.compile()

    def compile(self, columns: Collection[int] | None = None) -> NoReturn:
        raise ArgumentError(
            "This is a model of the chooser. It gives each action's chance, by `choices(state)`, "
            "and not what follows an action, so it cannot predict, be planned on, be verified, be "
            'compared or be written for another tool. For those, learn without of="actions" '
            "(--of actions). The chooser can then be the policy."
        )

    def __str__(self) -> str:
        return str(as_stages(self.strategy))

    def _rewards_of(self, action: Label, observation: Label) -> tuple[float, ...]:
        """Those that the log has for this move or, if it has none, any."""
        own = self.recoding.logged
        alike = own.step_action == own.action_code(action)
        alike &= own.step_observation == own.observation_code(observation)
        return tuple(own.rewards[code] for code in own.step_reward[alike]) or own.rewards

    def _code(self, cue: Label) -> int:
        """A new cue is read as the logged one that is most like it in the columns that matter."""
        alphabet = self.recoding.alphabet
        if (code := alphabet.action_code(cue)) is not None:
            return code
        columns = alphabet.schema.actions
        return likest(columns.codes, np.array(columns.encode(cue)), self.machine.heeded)


def _replay(
    replayer: Callable[[Stream], Replay], pairs: Alphabet, cue: Ints, choice: Ints, stream: Stream
) -> Replay:
    """A recoded stream has the same positions. Nothing but the choices is predicted."""
    steps = np.flatnonzero(stream.events < len(choice))
    events = np.full_like(stream.events, pairs.cut_event)
    events[stream.bounds[:-1]] = pairs.first_event
    events[steps] = cue[stream.events[steps - 1]] * len(pairs.observations)
    events[steps] += choice[stream.events[steps]]
    recoded = stream._replace(events=events)
    if isinstance(stream, Resumed):
        recoded = Resumed.of(recoded, stream.state, stream.time)
    replay = replayer(recoded)
    losses = replay.outcome_loss * (events < pairs.first_event)
    return replay._replace(outcome_loss=losses, ending_loss=0 * losses)
