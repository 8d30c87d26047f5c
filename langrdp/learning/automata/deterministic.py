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
from langrdp.learning.automata.constants import MAX_STATES, MERGING, PILOT_STEPS
from langrdp.learning.automata.cycles import Cycles, Cyclic
from langrdp.learning.automata.hypothesis import Hypothesis, by_majority
from langrdp.learning.automata.search import Search, is_small
from langrdp.learning.options import Options
from langrdp.learning.part import NothingFoundError, Part
from langrdp.learning.sample import Sample
from langrdp.learning.search.editing import best, improves
from langrdp.learning.search.merging import MergeScore, PrefixTree
from langrdp.learning.selection.holdout import SAMPLE_STEPS
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL

REPEATS = 100  # steps after a history that recurs: chance in 3% of them would have shown
CONTRADICTION = 30.0  # nats, in the search: more than a state costs
TREE_CELLS = 2**23  # nodes × actions
ROUNDS, ADDED_EPISODES = 8, 1_000  # of a larger log, those that the automaton does not yet fit


@dataclass(frozen=True)
class Deterministic:
    """Merging alone suffices for a large log. In a small one, a search finds most states first."""

    cycles: Cycles
    name: str = "an automaton that contradicts no logged step"

    def search(self, part: Part, start: Cyclic | None = None) -> Cyclic:
        options, usual = self.cycles.options, self.cycles.search(part).found
        scorer = usual.scorer
        fit = _consistent(scorer.forgetful() if usual.contradictions else usual, options)
        if not fit or improves(usual, fit):
            strict = replace(scorer, contradiction=CONTRADICTION).fit(usual.moves)
            guide = Search(self.cycles.work, options).polish(strict)
            guided = _consistent(scorer.fit(guide.moves), options)
            fit = best(fit, guided) if fit and guided else fit or guided
        if not fit:
            raise NothingFoundError("no automaton within the limits fits every step")
        return Cyclic(fit, options.progress)


def _consistent(guide: Hypothesis, options: Options) -> Hypothesis | None:
    """The guide's states, split until they fit every step. None if the log cannot be so fitted."""
    if not guide.contradictions:
        return guide
    scorer, alphabet = guide.scorer, guide.alphabet
    most_states = min(options.max_states - 1, MAX_STATES)
    episodes = Sample.of(scorer, min(SAMPLE_STEPS, TREE_CELLS / len(alphabet.actions))).episodes()
    for _ in range(ROUNDS):
        if (tree := PrefixTree.of(alphabet, scorer.inputs, episodes)) is None:
            return None
        colour = states(guide.automaton, np.concatenate(episodes))[tree.position]
        score = MergeScore(tree.surprise(), colour)
        if (edges := tree.merged(score, most_states, MERGING * options.effort)) is None:
            return None
        source, event, target, times = edges
        moves = by_majority(alphabet, source, alphabet.event_move[event], target, times)
        if not is_small(len(moves), alphabet):
            return None
        if not (fit := scorer.fit(moves)).contradictions:
            return fit
        known = np.zeros(fit.automaton.shape, bool)
        known[source, event] = known[:, alphabet.end_event :] = True
        unfitted = scorer.shards.ask(partial(_unfitted, fit.automaton, known, scorer.fold))
        episodes += [
            np.frombuffer(each, np.int32) for each in sorted(set(unfitted))[:ADDED_EPISODES]
        ]
    return None


def is_deterministic(part: Part) -> bool:
    """Whether histories recur often, and each action then has one outcome."""
    if len(part.log.alphabet.actions) * PILOT_STEPS > TREE_CELLS:
        return False
    tree = PrefixTree.of(part.log.alphabet, part.inputs, Sample.of(part, PILOT_STEPS).episodes())
    return tree is not None and tree.repeats >= REPEATS


def contradictions(model: RDP) -> int:
    """About how many logged steps the model puts down to chance."""
    try:
        mdp = model.mdp
    except LimitError:
        return 0
    usual = np.maximum.reduceat(mdp.count, mdp.first_transition[:-1])[1:].sum()
    is_step = mdp.source != INITIAL
    unlikely = mdp.count[is_step & (mdp.probability <= 0.5)].sum()  # by steps of other states
    return int(max(mdp.count[is_step].sum() - usual, unlikely))


def _unfitted(automaton: Ints, known: Bools, fold: Fold, shard: Shard) -> list[bytes]:
    events, bounds, _ = stream(shard, fold)
    places = np.flatnonzero(~known.ravel()[run(automaton, events)])
    chosen = np.unique(np.searchsorted(bounds, places, side="right") - 1)
    return sorted({events[bounds[i] : bounds[i + 1]].tobytes() for i in chosen})[:ADDED_EPISODES]
