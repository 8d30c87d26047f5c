"""One learner's model of a whole log, with no contest."""

from contextlib import contextmanager

import numpy as np

from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.learning.automata.cycles import Cycles
from langrdp.learning.factored.learner import Factored
from langrdp.learning.options import Options
from langrdp.learning.part import Part
from langrdp.learning.portfolio import AUTOMATON_WORK, STAGE_WORK
from langrdp.model.endings import EndingRule, Node
from langrdp.model.rows import RowFormat
from langrdp.model.tables.table import CountedTable
from langrdp.model.tables.transitions import Transitions


@contextmanager
def whole_of(episodes):
    with open_shards(episodes) as shards:
        yield Part(episodes, shards, EVERYTHING)


def fitted(learner, episodes):
    with whole_of(episodes) as whole:
        return learner.search(whole).fit(whole)


def cycles(effort, earlier=None):
    return Cycles(Options(effort=effort), AUTOMATON_WORK * effort, earlier)


def factored(effort, **options):
    return Factored(Options(effort=effort, **options), STAGE_WORK * effort, STAGE_WORK * effort)


def tabled(alphabet, horizon, rows, ended=None, layers=None):
    """From each (source, event, target, count, reward), and the episodes that end in each state."""
    source, event, target, count, reward = map(np.array, zip(*sorted(rows), strict=True))
    arrivals = np.bincount(target, count * (source > 0)).astype(int)
    ended = 0 * arrivals if ended is None else np.array(ended)[: len(arrivals)]
    transitions = Transitions(source, event, count, reward)
    table = CountedTable.of(RowFormat(alphabet), transitions, target, ended, 0 * ended, layers)
    leaves = [((q,), Node(int(ended[q]), int(n))) for q, n in enumerate(arrivals)]
    return table.model(horizon, EndingRule(Node(0, 1), Node.choosing("target", leaves)))
