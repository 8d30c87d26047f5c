"""How well models predict steps that they were not learned from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import LimitError
from langrdp.counting.runs import LOSS_UNIT, Losses, LossTable, losses
from langrdp.counting.shards import Shards
from langrdp.counting.stream import Fold
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.schema import UNKNOWN
from langrdp.model.rdp import INITIAL, RDP
from langrdp.model.routing import FIRST

MAX_CELLS = 2**24  # states × events
NEGLIGIBLE = 1e-3  # nats a step: smoothing alone makes such differences, with no variance
SMOOTHINGS = (0.02, 0.1, 0.5, 2.0, 8.0, 32.0)


@dataclass(frozen=True)
class HeldOutLosses:
    """Several models' log-losses on the same steps, in nats a step."""

    losses: Losses

    @classmethod
    def of(
        cls, predictors: Sequence[LossTable], shards: Shards, fold: Fold, after: int = 0
    ) -> "HeldOutLosses":
        return cls(shards.ask(partial(losses, predictors, fold, after)))

    def loss(self, model: int) -> float:
        return float(self.losses.sums[model] * LOSS_UNIT / self.losses.steps)

    def standard_error(self, model: int, rival: int) -> float:
        """Of the difference between two losses."""
        n, products = self.losses.steps, self.losses.products
        square = products[model, model] - 2 * products[model, rival] + products[rival, rival]
        variance = square * LOSS_UNIT**2 / n - (self.loss(model) - self.loss(rival)) ** 2
        return float(np.sqrt(max(variance, 0) / n))

    def beats(self, model: int, rival: int, *, errors: float) -> bool:
        """Whether a model's loss is lower than a rival's by this many standard errors."""
        margin = errors * max(self.standard_error(model, rival), NEGLIGIBLE)
        return self.loss(rival) - self.loss(model) > margin


def can_score(n_states: int, alphabet: Alphabet) -> bool:
    return n_states * alphabet.n_events <= MAX_CELLS


def of_outcomes(rdp: RDP, alphabet: Alphabet) -> LossTable:
    """The model as a predictor of what follows each action, in a log with any labels."""
    if not can_score(rdp.n_states, alphabet):
        raise LimitError(
            f"Scoring {rdp.n_states:,} states on {alphabet.n_events:,} kinds of step is past the "
            f"limit of {MAX_CELLS:,} for their product. Use a smaller model."
        )
    action, observation, step = translate(alphabet, rdp.alphabet)
    automaton = np.full((rdp.n_states, alphabet.n_events), INITIAL, np.int32)
    loss = np.zeros_like(automaton)
    chances = _Chances(rdp, action[: alphabet.first_event], step)
    for states in np.array_split(np.arange(rdp.n_states), automaton.size // 2**18 + 1):
        targets = rdp.routing.targets(states[:, None], action, observation)
        automaton[states, : alphabet.end_event] = targets
        loss[states, : alphabet.first_event] = _loss(chances.at(states))
    return LossTable(automaton, loss)


def of_endings(rdp: RDP, alphabet: Alphabet) -> LossTable:
    """The model as a predictor of whether each step is its episode's last."""
    automaton, least = of_outcomes(rdp, alphabet).automaton, 0.5 / (rdp.n_steps + 1)
    ending, going_on = (_loss(np.maximum(p, least)) for p in (rdp.end_rates, 1 - rdp.end_rates))
    # Every step is charged for going on, and its episode's last has that given back.
    loss = going_on[automaton]
    loss[:, alphabet.end_event], loss[:, alphabet.cut_event] = ending - going_on, -going_on
    return LossTable(automaton, loss)


def _loss(chances: Floats) -> Ints:
    return np.asarray(np.rint(-np.log(chances) / LOSS_UNIT), np.int32)


def translate(theirs: Alphabet, ours: Alphabet) -> tuple[Ints, Ints, Ints]:
    """Our codes for the action and observation of each of their events, and for their steps."""

    def codes(found: list[int | None]) -> Ints:
        return np.array([UNKNOWN if code is None else code for code in found])

    action = codes([ours.action_code(label) for label in theirs.actions])[theirs.step_action]
    observations = codes([ours.observation_code(label) for label in theirs.observations])
    reward = codes([ours.reward_code(value) for value in theirs.rewards])[theirs.step_reward]
    known = {triple: code for code, triple in enumerate(ours.steps)}
    triples = np.transpose([action, observations[theirs.step_observation], reward]).tolist()
    return (
        np.append(action, np.full(len(observations), FIRST)),
        np.append(observations[theirs.step_observation], observations),
        codes([known.get(tuple(triple)) for triple in triples]),
    )


class _Chances:
    """A state's frequencies, drawn towards the whole log's so that a surprise costs a finite loss.

    They are drawn as far as best predicts each logged step from all the others. The last columns
    stand for `UNKNOWN`, an action or a step that the model's log never held.
    """

    def __init__(self, rdp: RDP, action: Ints, step: Ints) -> None:
        alphabet, arrows = rdp.alphabet, slice(rdp.first_arrow[1], None)
        source, event = rdp.arrows.source[arrows], rdp.arrows.event[arrows]
        times = rdp.arrows.times[arrows]
        self._counts = np.zeros((rdp.n_states, len(alphabet.steps) - UNKNOWN), np.float32)
        self._tries = np.zeros((rdp.n_states, len(alphabet.actions) - UNKNOWN))
        self._counts[source, event] = times
        self._tries[source, rdp.arrow_action[arrows]] = tries = rdp.arrow_tries[arrows]

        seen = np.bincount(event, times, self._counts.shape[1]) + 0.5
        total = np.bincount(alphabet.step_action, seen[:UNKNOWN], self._tries.shape[1]) + 1
        share = seen[event] / total[rdp.arrow_action[arrows]]
        self._weight = max(
            SMOOTHINGS, key=lambda w: times @ np.log((times - 1 + w * share) / (tries - 1 + w))
        )
        self._action, self._step, self._share = action, step, seen[step] / total[action]

    def at(self, states: Ints) -> Floats:
        counts = self._counts[states][:, self._step] + self._weight * self._share
        return np.asarray(counts / (self._tries[states][:, self._action] + self._weight))
