"""Bring a memory within `max_states`."""

from math import log

from langrdp.learning.factored.search import ForestSearch
from langrdp.model.factored.memory import FactoredMemory


def shrink(search: ForestSearch, most_states: float) -> None:
    """Drop what tells least for its size, and last of all what bears on the reward."""
    form = search.sample.form
    while search.n_states > most_states:
        bearing = search.bearing.terms
        free = [term for term in search.used if term not in search.given]
        options = [term for term in free if term not in bearing] or free
        if not options:
            return
        trials = {term: search.without(term) for term in options}
        sizes = {term: FactoredMemory(form, (term,)).n_states for term in options}
        worst = min(options, key=lambda term: trials[term][0] / log(sizes[term]))
        search.drop(worst, trials[worst][1])
