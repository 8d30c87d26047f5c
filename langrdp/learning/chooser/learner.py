"""The best model of a log's choices."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import ArgumentError, LimitError
from langrdp.core.labels import quoted
from langrdp.episodes.log import Log
from langrdp.languages import Family, family
from langrdp.learning.baselines import LAST_OBSERVATION, MEMORYLESS
from langrdp.learning.chooser.strategies import Reflex, Strategies
from langrdp.learning.chooser.view import Recoder
from langrdp.learning.factored.learner import Factored, Unbounded
from langrdp.learning.hidden.learner import Hidden
from langrdp.learning.holdout import subsample
from langrdp.learning.learner import Learner, Part, Structure
from langrdp.learning.options import FEW_STATES, MAX_STATES, Options
from langrdp.learning.scoring import NEGLIGIBLE, count_losses
from langrdp.learning.selection import Predictand, best_model
from langrdp.learning.small.problem import SAMPLE_STEPS
from langrdp.learning.small.search import MOST_STATES
from langrdp.logs.columns.labels import NO_ACTION
from langrdp.model.chooser.chooser import Chooser, StandIn
from langrdp.model.chooser.reader import Reader
from langrdp.model.chooser.recoding import Recoding
from langrdp.model.chooser.strategy import Strategy
from langrdp.model.evidence import Evidence
from langrdp.model.factored.memory import FactoredMemory
from langrdp.model.factored.predictor import FactoredPredictor
from langrdp.model.factored.rows import RowFormat
from langrdp.model.hidden.predictor import BeliefTable
from langrdp.model.rdp import RDP
from langrdp.model.tabular.table import Table

LONGEST_LAG = 16
SKETCH_STATES = 5  # with the initial one: a picture that is taken in at a glance


def check_has_choices(log: Log, options: Options, test: object = None) -> None:
    if test is not None or options.extra is not None:
        raise ArgumentError(
            "test= (--method) and family= (--family) are for models of outcomes. Leave them out "
            'with of="actions". To say what the chooser remembers, give memory= (--remember).'
        )
    if log.alphabet.actions == (NO_ACTION,):
        raise ArgumentError(
            "The log has no actions, so there is no chooser to model. Name the column of choices "
            'as the action (--action, action=), or leave out of="actions" (--of actions).'
        )


def learn_chooser(whole: Part, options: Options) -> RDP:
    recoder = Recoder(whole)
    recoding = recoder.recoding
    baselines = (
        Reflex(recoding, [], MEMORYLESS.name),
        Reflex(recoding, recoding.observed, LAST_OBSERVATION.name),
    )
    learners = [_OfChoices(recoder, each) for each in _learners(recoding, options)]
    target = Predictand([_OfChoices(recoder, each) for each in baselines], recoder)
    found = best_model(whole, learners, options, target)
    chooser, world = found.predictor, LAST_OBSERVATION.fit(whole).predictor
    assert isinstance(chooser, Chooser) and isinstance(world, Table)
    sketch = None
    if isinstance(chooser.machine, Reader):
        few = Strategies(recoding, replace(options, max_states=SKETCH_STATES))
        strategy = few.search(recoder(whole)).strategy(recoder(whole))
        sketch = StandIn(strategy, _share(strategy, chooser, whole))
    chooser = Chooser(chooser.machine, world, sketch)
    return replace(found, memory=chooser, predictor=chooser, evidence=_counting_the_cue(found))


def _learners(recoding: Recoding, options: Options) -> list[Learner]:
    """Those of outcomes hold the last cue beside each state, and so have fewer to spend.

    Where that leaves few, they go unbounded, and show what the limit costs.
    """
    if options.given:
        return [Strategies(recoding, options, _given(recoding, options))]
    fewer = (options.max_states - 1) / len(recoding.alphabet.actions)
    inner = replace(options, max_states=fewer if fewer > FEW_STATES else MAX_STATES)
    factored = Factored(replace(inner, extra=_registers(recoding)))
    return [Strategies(recoding, options), factored, Unbounded(factored), Hidden(inner)]


def _registers(recoding: Recoding) -> Family | None:
    """The prelude's range over observations, and a recoded log has the feedback in its actions."""
    columns = recoding.alphabet.schema.actions.columns
    names = (f"A({quoted(columns[c].name)})" for c in [*recoding.observed, *recoding.rewarded])
    kinds = [f"{{ first({c}) }} | {{ lag({c}, k) for k in 0 to {LONGEST_LAG} }}" for c in names]
    return family(" | ".join(kinds)) if kinds else None


@dataclass(frozen=True)
class _OfChoices:
    """A learner that is shown the recoded log."""

    recoder: Recoder
    learner: Learner

    @property
    def name(self) -> str:
        return self.learner.name

    def search(self, part: Part, start: Structure | None = None) -> Structure | None:
        known = start.found if isinstance(start, _Translated) else None
        found = self.learner.search(self.recoder(part), known)
        return found and _Translated(self.recoder, found)


@dataclass(frozen=True)
class _Translated:
    recoder: Recoder
    found: Structure

    def fit(self, part: Part) -> RDP:
        model = self.found.fit(self.recoder(part))
        if not isinstance(model.predictor, BeliefTable | FactoredPredictor):
            return model
        chooser = Chooser(Reader(self.recoder.recoding, model.predictor))
        return RDP(part.log.alphabet, part.log.horizon, chooser, chooser)


def _share(sketch: Strategy, chooser: Chooser, whole: Part) -> float:
    choosers = Chooser(sketch.memoryless()), Chooser(sketch), chooser
    replayers = [each.replayer(whole.log.alphabet) for each in choosers]
    sample = subsample(whole, SAMPLE_STEPS)
    losses = sample.shards.ask(partial(count_losses, replayers, sample.fold))
    kept, gained = (losses.gain(place, 0).mean for place in (1, 2))
    return round(float(np.clip(kept / max(gained, NEGLIGIBLE), 0, 1)), 3)


def _counting_the_cue(model: RDP) -> Evidence | None:
    """A Markov model of the recoded log sees one more step than its order says."""
    evidence = model.evidence
    if not (evidence and (loss := evidence.log_loss) and loss.markov):
        return evidence
    markov = replace(loss.markov, order=loss.markov.order + 1)
    return replace(evidence, log_loss=replace(loss, markov=markov))


def _given(recoding: Recoding, options: Options) -> Ints:
    """The user's memory as moves, by state and cue."""
    form = RowFormat(recoding.logged)
    memory, rows = (
        FactoredMemory(form, options.given),
        form.of_events(form.alphabet)[recoding.events],
    )
    if memory.n_states > MOST_STATES:
        raise LimitError(
            f"A chooser's given memory may have {MOST_STATES} states, and this one has "
            f"{memory.n_states:,}. Give a smaller one."
        )
    slots = (memory.slots_of([state] * len(rows)) for state in range(memory.n_states))
    return np.array([memory.states_of(memory.advance(each, rows)) for each in slots])
