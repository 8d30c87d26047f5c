"""One learner's model of a whole log, with no contest."""

from langrdp.counting.stream import EVERYTHING
from langrdp.counting.threads import open_shards
from langrdp.learning.learner import Part


def fitted(learner, episodes):
    with open_shards(episodes) as shards:
        whole = Part(episodes, shards, EVERYTHING)
        return learner.search(whole).fit(whole)
