"""The model of a deterministic system, which contradicts no logged step however rare it is."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.errors import LimitError, LogError
from langrdp.counting.runs import run, states
from langrdp.counting.shards import Shard
from langrdp.counting.stream import Fold, stream
from langrdp.episodes.alphabet import Alphabet
from langrdp.learning.automata.constants import MAX_STATES, MERGING, PILOT_STEPS
from langrdp.learning.automata.cycles import Cycles, Cyclic
from langrdp.learning.automata.hypothesis import Hypothesis, Scorer, by_majority
from langrdp.learning.automata.search import Search, is_small
from langrdp.learning.options import Options
from langrdp.learning.part import NothingFoundError, Part
from langrdp.learning.sample import Sample, history_hashes
from langrdp.learning.search.editing import best, improves
from langrdp.learning.search.merging import NONE, ContradictionError, MergeScore, PrefixTree
from langrdp.learning.selection.holdout import SAMPLE_STEPS
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL

CONTRADICTION = 30.0  # nats, in the search: more than a state costs
PASSES = 8  # of merging, of which the smallest automaton is kept
TREE_CELLS = 2**23  # nodes × actions
ROUNDS, ADDED_EPISODES = 8, 1_000  # of a larger log, those that the automaton does not yet fit


@dataclass(frozen=True)
class Merging:
    """Merging alone, which is quick, and suffices where the log is large for its system."""

    options: Options
    name: str = "an automaton that contradicts no logged step"

    def search(self, part: Part, start: Cyclic | None = None) -> Cyclic:
        scorer = Scorer.of(part, self.options.extra)
        return _found(_consistent(scorer.forgetful(), self.options), self.options)


@dataclass(frozen=True)
class Deterministic:
    """In a log that is too small for merging alone, a search finds most states first."""

    cycles: Cycles
    name: str = Merging.name

    def search(self, part: Part, start: Cyclic | None = None) -> Cyclic:
        options, usual = self.cycles.options, self.cycles.search(part).found
        scorer = usual.scorer
        fit = _consistent(scorer.forgetful() if usual.contradictions else usual, options)
        if not fit or improves(usual, fit):
            strict = replace(scorer, contradiction=CONTRADICTION).fit(usual.moves)
            guide = Search(self.cycles.work, options).polish(strict)
            guided = _consistent(scorer.fit(guide.moves), options)
            fit = best(fit, guided) if fit and guided else fit or guided
        return _found(fit, options)


def _found(fit: Hypothesis | None, options: Options) -> Cyclic:
    if not fit:
        raise NothingFoundError("no automaton within the limits fits every step")
    return Cyclic(fit, options.progress)


def _consistent(guide: Hypothesis, options: Options) -> Hypothesis | None:
    """The guide's states, split until they fit every step. None if the log cannot be so fitted."""
    if not guide.contradictions:
        return guide
    scorer, alphabet = guide.scorer, guide.alphabet
    most_states = int(min(options.max_states - 1, MAX_STATES))
    episodes = Sample.of(scorer, min(SAMPLE_STEPS, TREE_CELLS / len(alphabet.actions))).episodes()
    for _ in range(ROUNDS):
        if (tree := _tree(scorer, episodes)) is None:
            return None
        colour = states(guide.automaton, np.concatenate(episodes))[tree.position]
        score = MergeScore(_surprise(tree, alphabet), alphabet.event_move, colour)
        if not (edges := tree.merged(score, most_states, MERGING * options.effort, PASSES)):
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


def _tree(part: Part, episodes: list[Ints], *, insists: bool = False) -> PrefixTree | None:
    """None if a history has two outcomes for one action, or an error if one `insists`."""
    alphabet, events = part.log.alphabet, np.concatenate(episodes)
    bounds = np.cumsum([0, *map(len, episodes)])
    try:
        return PrefixTree.of(
            events, bounds, part.inputs, events[bounds[:-1]] - alphabet.first_event
        )
    except ContradictionError as error:
        if not insists:
            return None
        starts = bounds[np.searchsorted(bounds, error.args, "right") - 1]
        one, other = (
            [alphabet.observations[events[start] - alphabet.first_event]]
            + [tuple(alphabet.step(event)) for event in events[start + 1 : stop + 1]]
            for start, stop in zip(starts, error.args, strict=True)
        )
        raise LogError(
            f"The log is not deterministic. Two episodes agree until step {len(one) - 1}, where "
            f"one action has two outcomes:\n  {one}\n  {other}\n"
            "Correct one of them, or leave out deterministic=True (--deterministic)."
        ) from None


def _surprise(tree: PrefixTree, alphabet: Alphabet) -> Floats:
    """The nats of evidence in two nodes agreeing on each step, which chance would seldom do."""
    event = tree.edges.event
    seen = np.bincount(event[event != NONE], None, alphabet.n_events)[: alphabet.first_event]
    totals = np.bincount(alphabet.step_action, seen + 0.5) + 0.5
    return np.asarray(np.log(totals[alphabet.step_action] / (seen + 0.5)))


def check_deterministic(part: Part) -> None:
    size = TREE_CELLS / len(part.log.alphabet.actions)
    _tree(part, Sample.of(part, size).episodes(), insists=True)


def certain_repeats(part: Part) -> int:
    """The steps of a sample whose history and action recur, or 0 if any has another outcome."""
    if len(part.log.alphabet.actions) * PILOT_STEPS > TREE_CELLS:
        return 0
    tree = _tree(part, Sample.of(part, PILOT_STEPS).episodes())
    return tree.repeats if tree else 0


def has_telling_endings(part: Part) -> bool:
    """Whether some episodes end, and never after a history from which others go on."""
    log, alphabet = Sample.of(part, PILOT_STEPS).stream, part.log.alphabet
    histories, following = history_hashes(log)[:-1], log.events[1:]
    ended = histories[following == alphabet.end_event]
    others = histories[following < alphabet.first_event]
    return len(ended) > 0 and not np.isin(ended, others, kind="sort").any()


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
