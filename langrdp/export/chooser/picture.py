"""A strategy as a diagram."""

from collections import defaultdict

import numpy as np
from pygraphviz import AGraph

from langrdp.core.wording import counted
from langrdp.export.chooser.arrows import Guard, guards, is_common
from langrdp.export.chooser.records import chances
from langrdp.export.graphs import GREY, INK, label
from langrdp.export.picture import Picture
from langrdp.export.states.excerpts import Edge
from langrdp.export.wording import percent
from langrdp.model.choosers.chooser import Strategy
from langrdp.solving.mdp import INITIAL

MOST_CHOICES = 3  # in a state
LONGEST_LOOP = 20  # characters: Graphviz lets longer labels of loops run into others
# Okabe and Ito's, which stay apart for the colour-blind. A state has that of its likeliest choice.
HUES = (86, 180, 233), (230, 159, 0), (0, 158, 115), (204, 121, 167), (240, 228, 66), (213, 94, 0)


class StrategyPicture(Picture):
    def __init__(
        self, strategy: Strategy, is_sketch: bool, max_states: int, notes: list[str]
    ) -> None:
        super().__init__(strategy.automaton.form)
        self._strategy, self._is_sketch, self._notes = strategy, is_sketch, notes
        self._visits = strategy.table.visits
        busiest = np.argsort(-self._visits[1:], kind="stable")[: max_states - 1] + 1
        self._shown: list[int] = [INITIAL, *sorted(busiest.tolist())]
        self._arrows, self._left_out = _arrows(strategy, self._shown)
        loops = [own for (source, target), own in self._arrows.items() if source == target]
        self._has_loops = all(len(own) == 1 and len(own[0].when) <= LONGEST_LOOP for own in loops)

        self.states = [] if is_sketch else self._shown

    def fill(self, graph: AGraph) -> None:
        graph.add_node(
            INITIAL, id="state-0", label=label([("start", GREY)]), shape="plain", style=""
        )
        for state in self._shown[1:]:
            graph.add_node(state, id=f"state-{state}", **self._state_style(state))
        for (source, target), own in self._arrows.items():
            if source != target or self._has_loops:
                # Every arrow is laid out from left to right, so that the states keep their order.
                ends, way = sorted((source, target)), "back" if target < source else "forward"
                style = self._arrow_style(source, own)
                graph.add_edge(*ends, id=f"edge-{source}-{target}", dir=way, **style)

    def key(self) -> list[str]:
        return [
            "A state gives its share of all choices, and the chance of each in it. An arrow is "
            "taken after a step that meets one of its lines. Any other step keeps the state."
        ]

    def notes(self) -> list[str]:
        lines = []
        if hidden := len(self._visits) - len(self._shown):
            share = 1 - self._visits[self._shown].sum() / self._visits.sum()
            lines.append(
                f"Left out: {counted(hidden, 'state')}, with {percent(share)} of the choices."
            )
        if self._left_out:
            share = self._left_out / self._visits.sum()
            lines.append(f"Rare arrows, with {percent(share)} of the steps, are not drawn.")
        return [*lines, *self._notes]

    def _arrow_style(self, source: int, own: list[Guard]) -> dict[str, object]:
        share = sum(guard.times for guard in own) / self._strategy.traffic[source].sum()
        lines = [guard.when or "always" * (source != INITIAL) for guard in own]
        return {
            "label": self.arrow_label([(line, INK) for line in lines if line]),
            "penwidth": round(0.6 + 1.2 * share, 2),
            "weight": 1 + round(10 * share) * (source != INITIAL),
        }

    def _state_style(self, state: int) -> dict[str, object]:
        choices = self._strategy.choices(state)
        words = [f"chooses {word}" for word in chances(choices)]
        share = self._visits[state] / self._visits.sum()
        words[MOST_CHOICES:] = ["…"] * (len(words) > MOST_CHOICES)
        title = f"state {name_of(state, self._is_sketch)} ({percent(share)})"
        odds = np.array(list(choices.values()))
        lead = (odds.max() * len(odds) - 1) / max(len(odds) - 1, 1)
        tint = 255 + 0.6 * max(lead, 0) * (np.array(HUES[odds.argmax() % len(HUES)]) - 255)
        return {
            "label": self.label([(title, GREY), *((word, INK) for word in words)]),
            "fillcolor": f"#{bytes(tint.round().astype(np.uint8)).hex()}",
        }


def _arrows(strategy: Strategy, shown: list[int]) -> tuple[dict[Edge, list[Guard]], int]:
    """The common guards and each state's busiest way in; and the steps of the others."""
    every = [
        (q, guard) for q in shown for guard in guards(strategy, q) if guard.next_state in shown
    ]
    exits = sorted(
        (pair for pair in every if pair[0] != pair[1].next_state), key=lambda pair: pair[1].times
    )
    ways_in = {guard.next_state: (state, guard) for state, guard in exits}
    arrows, left_out = defaultdict(list), 0
    for state, guard in every:
        if is_common(strategy, state, guard) or ways_in.get(guard.next_state) == (state, guard):
            arrows[state, guard.next_state].append(guard)
        else:
            left_out += guard.times
    return arrows, left_out


def name_of(state: int, is_sketch: bool) -> str:
    """A sketch's states have letters, since they are not the model's."""
    return chr(ord("A") + state - 1) if is_sketch else str(state)
