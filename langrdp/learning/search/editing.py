"""The one loop that improves an automaton by edits. Each search brings its edits and its score."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

BETTER = 0.01  # nats: a smaller gain is rounding, and could make a search circle


class Scored(Protocol):
    @property
    def score(self) -> float: ...


Candidate = TypeVar("Candidate", bound=Scored)


@dataclass(frozen=True)
class Neighbourhood(Generic[Candidate]):
    """A kind of edit. The way to a better automaton may lead through worse ones."""

    edited: Callable[[Candidate], Iterable[Candidate]]
    patience: int = 1  # rounds in a row that may gain nothing


def improve(start: Candidate, *neighbourhoods: Neighbourhood[Candidate]) -> Candidate:
    """Variable neighbourhood search: after any gain, go back to the first and cheapest edits."""
    top, turn = start, 0
    while turn < len(neighbourhoods):
        found = _searched(top, neighbourhoods[turn])
        # A patient search has already gone on from its own gain.
        again = improves(found, top) and (turn > 0 or neighbourhoods[turn].patience == 1)
        top, turn = found, 0 if again else turn + 1
    return top


def best(*candidates: Candidate) -> Candidate:
    return max(candidates, key=lambda each: each.score)


def improves(rival: Scored, than: Scored) -> bool:
    return rival.score > than.score + BETTER


def _searched(top: Candidate, neighbourhood: Neighbourhood[Candidate]) -> Candidate:
    """Go on from each round's best. Candidates that score the same count as one, and only once."""
    latest, seen, idle = top, {round(top.score, 6)}, 0
    while idle < neighbourhood.patience:
        found = {round(each.score, 6): each for each in reversed([*neighbourhood.edited(latest)])}
        if not (scores := found.keys() - seen):
            break
        latest, idle = found[max(scores)], idle + 1
        seen.add(max(scores))
        if improves(latest, top):
            if neighbourhood.patience == 1:
                return latest
            top, idle = latest, 0
    return top
