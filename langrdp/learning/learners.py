"""The two ways in: `adact_h` and `learn`."""

from langrdp.core.errors import ArgumentError
from langrdp.core.progress import Progress, quietly
from langrdp.core.rdp import RDP
from langrdp.core.shards import Log
from langrdp.learning.layered import learn_layers
from langrdp.learning.paper import LanguageTest, Test
from langrdp.metric.stream import EVERYTHING


def adact_h(episodes: Log, test: Test | None = None, *, progress: Progress = quietly) -> RDP:
    """The paper's algorithm: a layered RDP whose states the test tells apart."""
    compare = (test or LanguageTest()).comparer(episodes.alphabet)
    with episodes.shards() as shards:
        return learn_layers(episodes, shards, EVERYTHING, compare, progress)
