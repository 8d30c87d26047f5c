"""Bring a memory within `max_states`."""

from collections import Counter
from math import log

from langrdp.learning.factored.search import ForestSearch
from langrdp.model.registers.registers import memory_of_terms
from langrdp.patterns.memories import MemoryTerm


def shrink(search: ForestSearch, most_states: float) -> None:
    """Drop what tells least for its size, and last of all what bears on the reward."""
    # Trees that lose a memory may turn to another, so this can take a few rounds.
    while search.n_states > most_states and (needless := _least_needed(search, most_states)):
        search.drop(needless, search.without(needless)[1])


def _least_needed(search: ForestSearch, most_states: float) -> list[MemoryTerm]:
    """Those that are left, once the most needed have filled the room."""
    form, bearing, gains = search.sample.form, search.bearing.readings, Counter[MemoryTerm | None]()
    for grown in search.grown.values():
        for feature, gain in grown.gains.items():
            gains[feature.memory] += gain

    def need(term: MemoryTerm) -> tuple[bool, float]:
        return term in bearing, gains[term] / log(memory_of_terms(form, [term]).n_states)

    kept = [term for term in search.used if term in search.given]
    dropped: list[MemoryTerm] = []
    for term in sorted((each for each in search.used if each not in kept), key=need, reverse=True):
        fits = memory_of_terms(form, [*kept, term]).n_states <= most_states
        (kept if fits else dropped).append(term)
    return dropped
