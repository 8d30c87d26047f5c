"""The models that the log cannot rule out, which are kept to test what the winner claims."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from langrdp.learning.learner import Part, Structure
from langrdp.learning.scoring import Losses
from langrdp.learning.sufficiency import foretells_rewards
from langrdp.model.parts import Rival
from langrdp.model.rdp import RDP

MOST_RIVALS = 3
RULED_OUT = 2  # standard errors behind the winner, on held-out steps
ALIKE = 2.0  # nats: models whose held-out losses part by less, over all episodes, are the same


class Entry(NamedTuple):
    """What a learner found in a fold."""

    name: str
    structure: Structure
    model: RDP


def rivals_of(
    model: RDP, whole: Part, entries: dict[int, Entry], losses: Losses, winner: int
) -> Iterator[Rival]:
    """The best first, fitted to the whole log. `entries` go by their places in `losses`.

    The winner's own entry is one if the rest of the log changed its states, unless both
    foretell every reward.
    """
    kept = [winner]
    for place in sorted(entries, key=lambda place: losses.loss(place, "both")):
        gains = (losses.gain(other, place) for other in kept)
        is_new = all(gain.standard_error * losses.steps > ALIKE for gain in gains)
        if is_new and not losses.gain(winner, place).exceeds(RULED_OUT):
            kept.append(place)
    own = entries[winner].model
    if own.n_states == model.n_states or all(map(foretells_rewards, (own, model))):
        kept.remove(winner)
    for place in kept[:MOST_RIVALS]:
        name, structure, _ = entries[place]
        rival = structure.fit(whole)
        name = "a model of only part of the log" if place == winner else name
        yield Rival(name, rival.alphabet, rival.memory, rival.predictor)
