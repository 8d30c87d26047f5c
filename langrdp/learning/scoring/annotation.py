"""What a model makes of each step of a log, and of each episode."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import ArgumentError, warn
from langrdp.core.labels import Label, text
from langrdp.counting.executor import ShardedLog
from langrdp.counting.stream import EVERYTHING, Stream, stream_of
from langrdp.episodes.episodes import Episodes
from langrdp.episodes.log import Log
from langrdp.episodes.schema import UNKNOWN, Columns
from langrdp.model.mixture import Mixture, in_memory
from langrdp.model.monitor import probability_of
from langrdp.model.rdp import RDP, check_model
from langrdp.model.replay import LOSS_UNIT

if TYPE_CHECKING:
    import polars as pl

PART_STEPS = 2**20  # that are replayed at once


def annotate(model: RDP | Mixture, episodes: Log) -> pl.DataFrame:
    """A row for each step: its episode's key, the step, its state, probability and surprise.

    An episode's surprises add up to minus its log-probability in `score(...).by_episode`.

    Args:
        model: A model or a mixture.
        episodes: A log in memory.

    Returns:
        A polars frame, with the log's own columns beside the new ones.
    """
    import polars as pl

    log = in_memory(episodes, "annotate")
    mixture = as_mixture(model, log)
    judge, lengths = _Judge(mixture, log), np.diff(log.offsets)
    parts = zip(*map(judge.steps, _parts(log)), strict=True)
    kind, state, surprise = map(np.concatenate, parts)
    columns = [
        *_numbers(log),
        *_actions_and_observations(log),
        pl.Series("reward", log.rewards),
    ]
    found = pl.DataFrame(
        {
            **({"kind": kind + 1} if isinstance(model, Mixture) else {}),
            "state": pl.Series(state).replace(UNKNOWN, None),
            "probability": probability_of(surprise),
            "surprise": surprise,
            "p_value": mixture.oddness.p_values(surprise, np.repeat(lengths, lengths)),
        }
    )
    keys = log.key_frame()[np.repeat(np.arange(len(log)), lengths)]
    return beside([*keys, *columns], found)


def annotate_episodes(model: RDP | Mixture, episodes: Log) -> pl.DataFrame:
    """A row for each episode: its key, its steps, its surprise, and where it is oddest."""
    import polars as pl

    log = in_memory(episodes, "annotate")
    mixture = as_mixture(model, log)
    peak, steps, place, total = peaks_of(mixture, log)
    found = pl.DataFrame(
        {
            "steps": steps,
            "surprise": total,
            "p_value": mixture.oddness.p_values(peak, steps),
            "oddest_step": place,
        }
    )
    return beside(list(log.key_frame()), found)


def by_episode(mixture: Mixture, log: Log) -> Floats:
    """In the log's order. A mixture takes each episode alone, whatever its group."""
    judge = _Judge(mixture, log)

    def of(episodes: Episodes) -> Floats:
        return np.concatenate(list(map(judge.episodes, _parts(episodes))))

    return _in_order(log, of)


def p_values(mixture: Mixture, log: Log) -> Floats:
    normal = mixture.oddness
    return _in_order(log, lambda part: normal.p_values(*peaks_of(mixture, part)[:2]))


def _in_order(log: Log, of: Callable[[Episodes], Floats]) -> Floats:
    return log.in_order(of) if isinstance(log, ShardedLog) else of(in_memory(log, "score"))


def peaks_of(mixture: Mixture, log: Episodes) -> tuple[Floats, Ints, Ints, Floats]:
    """Each episode's greatest surprise, its steps, the step that had it, and its whole surprise."""
    judge, steps = _Judge(mixture, log), np.diff(log.offsets)
    surprise = np.concatenate([judge.steps(part).surprise for part in _parts(log)])
    order = np.lexsort([-surprise, episode := np.repeat(np.arange(len(log)), steps)])
    peak, place, firsts = np.zeros(len(log)), np.zeros_like(steps), log.offsets[:-1][steps > 0]
    peak[steps > 0], place[steps > 0] = surprise[order[firsts]], order[firsts] - firsts + 1
    if (empty := np.flatnonzero(steps == 0)).size:
        peak[empty] = -judge.episodes(log.take(empty))
    return peak, steps, place, np.bincount(episode, surprise, len(log)) + peak * (steps == 0)


def beside(logged: Sequence[pl.Series], found: pl.DataFrame) -> pl.DataFrame:
    """A column of the log whose name is taken gets `_logged` after it."""
    import polars as pl

    taken, columns = set(found.columns), []
    for column in logged:
        name = column.name
        while name in taken:
            name += "_logged"
        taken.add(name)
        columns.append(column.alias(name))
    return pl.DataFrame([*columns, *found])


def as_mixture(model: RDP | Mixture, log: Log) -> Mixture:
    """Any model as a mixture, once it is sure that the log was read as the model's own was."""
    if not isinstance(model, Mixture):
        check_model("model", model)
        model = Mixture((model,), (1.0,))
    own = model.models[0].alphabet
    form = model.models[0].form
    if (form.of_events(log.alphabet)[: log.alphabet.first_event, form.event] == UNKNOWN).all():
        raise ArgumentError(
            f"The log shares no step with the model: it has {tuple(log.alphabet.step(0))}, and the "
            f"model {tuple(own.step(0))}. Check which of its columns are read."
        )
    if isinstance(log, Episodes):
        _check_starts(model, log)
    return model


def _check_starts(mixture: Mixture, log: Episodes) -> None:
    """A log that is read a row apart from the model's own shares its steps, but not its starts."""
    examples = log.take(np.unique(log.first, return_index=True)[1])
    models = (rdp.chooser.world if rdp.chooser else rdp for rdp in mixture.models)
    starts = stream_of(examples, replace(EVERYTHING, steps=0))
    if all(model.replayer(log.alphabet)(starts).unseen[::2].all() for model in models):
        warn(
            f"No episode starts as those of the model's log did: one starts with {log[0][0]!r}. "
            "Read both logs with the same observed= (--observed)."
        )


class _Steps(NamedTuple):
    kind: Ints
    state: Ints
    surprise: Floats


class _Judge:
    def __init__(self, mixture: Mixture, log: Log) -> None:
        self._replayers = [model.replayer(log.alphabet) for model in mixture.models]
        self._prior = np.log(mixture.weights)[:, None]

    def episodes(self, part: Episodes) -> Floats:
        log = stream_of(part)
        losses = np.add.reduceat(self._replay(log)[0], log.bounds[:-1], axis=1)
        return np.asarray(np.logaddexp.reduce(self._prior - LOSS_UNIT * losses))

    def steps(self, part: Episodes) -> _Steps:
        log = stream_of(part)
        (losses, states), times, sizes = self._replay(log), log.times(), np.diff(log.bounds)
        stops = log.bounds[1:] - 1
        totals = np.cumsum(losses, axis=1)
        totals -= np.repeat((totals - losses)[:, log.bounds[:-1]], sizes, axis=1)
        totals[:, stops - 1] = totals[:, stops]  # an ending counts with the last step
        logs = self._prior - LOSS_UNIT * totals
        so_far = np.logaddexp.reduce(logs) * (times > 0)
        steps = np.flatnonzero(log.events < part.alphabet.first_event)
        kind = logs[:, steps].argmax(axis=0)
        return _Steps(kind, states[kind, steps], np.maximum(so_far[steps - 1] - so_far[steps], 0))

    def _replay(self, log: Stream) -> tuple[Ints, Ints]:
        """By kind and position: the loss of all that is learned there, and the state."""
        losses, states, stops = [], [], log.bounds[1:] - 1
        for replayer in self._replayers:
            outcome, ending, _, state = replayer(log)
            outcome, ending = outcome.astype(np.int64), ending.astype(np.int64)
            outcome[stops] = ending[stops] = 0
            losses.append(outcome + np.roll(ending, 1))
            states.append(np.full(len(outcome), UNKNOWN) if state is None else state)
        return np.array(losses), np.array(states, np.int64)


def _parts(episodes: Episodes) -> list[Episodes]:
    return episodes.split(1 + episodes.n_steps // PART_STEPS)


def _numbers(log: Episodes) -> list[pl.Series]:
    """Each step's place in its episode, and the log's own numbers for it."""
    import polars as pl

    place = np.arange(log.n_steps) - np.repeat(log.offsets[:-1], np.diff(log.offsets)) + 1
    own = () if log.as_logged.steps is None else log.as_logged.steps.cast(pl.Int64)
    return [
        pl.Series("step", place),
        *(n for n in own if n.name != "step" or (n.to_numpy() != place).any()),
    ]


def _actions_and_observations(log: Episodes) -> list[pl.Series]:
    """A column means what it did in the log, so that a stimulus stands beside its choice."""
    alphabet = log.alphabet
    actions = _labels(alphabet.schema.actions, alphabet.step_action[log.steps])
    seen = alphabet.step_observation[log.steps]
    after = _labels(alphabet.schema.observations, seen)
    if not log.as_logged.observed_before:
        return [*actions, *after]
    earlier, acts = np.roll(seen, 1), np.diff(log.offsets) > 0
    earlier[log.offsets[:-1][acts]] = log.first[acts]
    before = _labels(alphabet.schema.observations, earlier)
    return [*before, *actions, *(column.alias(f"next_{column.name}") for column in after)]


def _labels(side: Columns, codes: Ints) -> list[pl.Series]:
    return [
        _series(column.name, column.labels).gather(side.codes[codes, place])
        for place, column in enumerate(side.columns)
    ]


def _series(name: str, labels: Sequence[Label]) -> pl.Series:
    """Labels of mixed types are given as text."""
    import polars as pl

    kinds = set(map(type, labels)) - {type(None)}
    is_plain = kinds in ({float}, {bool}) or (
        kinds == {int} and all(abs(label or 0) < 2**63 for label in labels)
    )
    if is_plain:
        return pl.Series(name, labels)
    return pl.Series(name, [None if label is None else text(label) for label in labels], pl.String)
