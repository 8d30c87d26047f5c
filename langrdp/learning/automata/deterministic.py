"""The model of a deterministic system, which contradicts no logged step however rare it is."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from langrdp.core.arrays import Bools, Ints
from langrdp.core.errors import LimitError
from langrdp.counting.runs import run, states
from langrdp.counting.shards import Shard
from langrdp.counting.stream import Fold, stream
from langrdp.learning.automata.constants import MAX_STATES, MERGING, THOROUGH
from langrdp.learning.automata.hypothesis import Hypothesis, by_majority
from langrdp.learning.automata.learners import Cycles, Cyclic
from langrdp.learning.automata.prefix_tree import PrefixTree
from langrdp.learning.automata.search import Search, best, improves, is_small
from langrdp.learning.holdout import episodes_of, subsample
from langrdp.learning.learner import Part, Structure
from langrdp.learning.options import Options
from langrdp.learning.selection import FIRST_LEARNER, cross_validate, with_evidence
from langrdp.model.evidence import Evidence, LogLoss
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL

REPEATS = 100  # steps after a history that recurs: chance in 3% of them would have shown
CONTRADICTION = 30.0  # nats, in the search: more than a state costs
# Chance may strike only where no history recurs. To memorise it takes a state or more for each
# contradiction, whereas a few states explain all the cases of a real exception.
SPARE_STATES, STATES_PER_CONTRADICTION = 12, 0.6
LEAST_GAIN = 0.8  # of what the usual model saves on held-out steps, over having no memory
PILOT_STEPS, TREE_STEPS, TREE_CELLS = 20_000, 250_000, 2**23  # the last is nodes × actions
ROUNDS, ADDED_EPISODES = 8, 1_000  # of a larger log, those that the automaton does not yet fit


def without_contradictions(model: RDP, whole: Part, options: Options) -> RDP:
    """The model as it is, unless the log is deterministic and the model says otherwise."""
    if options.given or not _is_deterministic(whole) or not (wrong := _contradictions(model)):
        return model
    most_states = model.n_states + SPARE_STATES + STATES_PER_CONTRADICTION * wrong
    learner = Deterministic(options)
    found = learner.search(whole)
    if not found or len(found.found.moves) > most_states:
        return model
    contest, exact = cross_validate(whole, [learner], options, folds=1), found.fit(whole)
    loss = contest.log_loss(FIRST_LEARNER) if contest and learner in contest.entrants else None
    usual = model.evidence and model.evidence.log_loss
    if exact.n_states > options.max_states or (
        loss and usual and _gain(loss) < LEAST_GAIN * _gain(usual)
    ):
        return model
    reason = (
        "Wherever a history recurs in the log, each action has one outcome. So the choice was "
        f"{learner.name}.{f' {contest.method}' if contest and loss else ''}"
    )
    return with_evidence(exact, Evidence(reason, loss))


@dataclass(frozen=True)
class Deterministic:
    """Merging alone suffices for a large log. In a small one, a search finds most states first."""

    options: Options
    name: str = "an automaton that contradicts no logged step"

    def search(self, part: Part, start: Structure | None = None) -> Cyclic | None:
        options = self.options
        if not isinstance(cyclic := Cycles(options).search(part), Cyclic):
            return None
        usual, sample = cyclic.found, cyclic.found.sample
        fit = _consistent(sample.remembering(0) if usual.contradictions else usual, options)
        if not fit or improves(usual, fit):
            strict = replace(sample, contradiction=CONTRADICTION).fit(usual.moves)
            guide = Search(THOROUGH * options.effort, options.progress).polish(strict)
            guided = _consistent(sample.fit(guide.moves), options)
            fit = best(fit, guided) if fit and guided else fit or guided
        return Cyclic(fit, options.progress) if fit else None


def _consistent(guide: Hypothesis, options: Options) -> Hypothesis | None:
    """The guide's states, split until they fit every step. None if the log cannot be so fitted."""
    if not guide.contradictions:
        return guide
    sample, alphabet = guide.sample, guide.alphabet
    most_states = min(options.max_states - 1, MAX_STATES)
    episodes = episodes_of(subsample(sample, min(TREE_STEPS, TREE_CELLS / len(alphabet.actions))))
    for _ in range(ROUNDS):
        if (tree := PrefixTree.of(alphabet, sample.inputs, episodes)) is None:
            return None
        colour = states(guide.automaton, np.concatenate(episodes))[tree.position]
        if (edges := tree.merged(colour, most_states, MERGING * options.effort)) is None:
            return None
        source, event, target, times = edges
        moves = by_majority(alphabet, source, alphabet.event_move[event], target, times)
        if not is_small(len(moves), alphabet):
            return None
        if not (fit := sample.fit(moves)).contradictions:
            return fit
        known = np.zeros(fit.automaton.shape, bool)
        known[source, event] = known[:, alphabet.end_event :] = True
        unfitted = sample.shards.ask(partial(_unfitted, fit.automaton, known, sample.fold))
        episodes += [
            np.frombuffer(each, np.int32) for each in sorted(set(unfitted))[:ADDED_EPISODES]
        ]
    return None


def _is_deterministic(whole: Part) -> bool:
    pilot = subsample(whole, PILOT_STEPS)
    if len(pilot.log.alphabet.actions) * PILOT_STEPS > TREE_CELLS:
        return False
    tree = PrefixTree.of(pilot.log.alphabet, whole.inputs, episodes_of(pilot))
    return tree is not None and tree.repeats >= REPEATS


def _contradictions(model: RDP) -> int:
    """About how many logged steps the model puts down to chance."""
    try:
        mdp = model.mdp
    except LimitError:
        return 0
    usual = np.maximum.reduceat(mdp.count, mdp.first_transition[:-1])[1:].sum()
    is_step = mdp.source != INITIAL
    unlikely = mdp.count[is_step & (mdp.probability <= 0.5)].sum()  # by steps of other states
    return int(max(mdp.count[is_step].sum() - usual, unlikely))


def _gain(loss: LogLoss) -> float:
    return loss.memoryless - loss.model


def _unfitted(automaton: Ints, known: Bools, fold: Fold, shard: Shard) -> list[bytes]:
    events, bounds, _ = stream(shard, fold)
    places = np.flatnonzero(~known.ravel()[run(automaton, events)])
    chosen = np.unique(np.searchsorted(bounds, places, side="right") - 1)
    return sorted({events[bounds[i] : bounds[i + 1]].tobytes() for i in chosen})[:ADDED_EPISODES]
