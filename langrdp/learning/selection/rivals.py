"""The models that the log cannot rule out, which are kept to test what the winner claims."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from langrdp.learning.part import Entry, Part
from langrdp.learning.selection.losses import CLEARLY, Losses
from langrdp.learning.selection.sufficiency import foretells_rewards
from langrdp.model.rdp import RDP

MOST_RIVALS = 3
ALIKE = 2.0  # nats: models whose held-out losses part by less, over all episodes, are the same


def rivals_of(
    model: RDP, whole: Part, entries: dict[int, Entry], losses: Losses, winner: int
) -> Iterator[RDP]:
    """The best first, fitted to the whole log. `entries` go by their places in `losses`.

    The winner's own entry is one if the rest of the log changed its states, unless both
    foretell every reward.
    """
    kept = [winner]
    for place in sorted(entries, key=lambda place: losses.loss(place, "both")):
        gains = (losses.gain(other, place) for other in kept)
        is_new = all(gain.standard_error * losses.steps > ALIKE for gain in gains)
        if is_new and not losses.gain(winner, place).exceeds(CLEARLY):
            kept.append(place)
    own = entries[winner].model
    if own.n_states == model.n_states or all(map(foretells_rewards, (own, model))):
        kept.remove(winner)
    for place in kept[:MOST_RIVALS]:
        learner, structure, _ = entries[place]
        name = "a model of only part of the log" if place == winner else learner.name
        yield replace(structure.fit(whole), evidence=None, name=name)
