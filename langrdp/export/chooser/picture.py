"""A strategy as a diagram."""

from collections import Counter, defaultdict

import numpy as np
from pygraphviz import AGraph

from langrdp.core.arrays import Ints
from langrdp.core.wording import counted
from langrdp.export.chooser.arrows import Guard, guards, is_common
from langrdp.export.chooser.boxes import between_boxes, boxes, stimulus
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


Way = tuple[int, Guard]  # with the state that it leaves


class StrategyPicture(Picture):
    def __init__(
        self, strategy: Strategy, is_sketch: bool, max_states: int, notes: list[str]
    ) -> None:
        super().__init__(strategy.automaton.form)
        self._strategy, self._is_sketch, self._notes = strategy, is_sketch, notes
        self._visits = strategy.table.visits
        busiest = np.argsort(-self._visits[1:], kind="stable")[: max_states - 1] + 1
        self._shown: list[int] = [INITIAL, *sorted(busiest.tolist())]
        box = (
            boxes(strategy)
            if len(busiest) + 1 == len(self._visits)
            else np.arange(len(self._visits))
        )
        self._boxes = {q: np.flatnonzero(box == q).tolist() for q in self._shown if box[q] == q}
        self._arrows, rare = _arrows(drawn := between_boxes(strategy, box), self._shown, box)
        self._left_out = rare + int(strategy.traffic.sum() - drawn.traffic.sum())
        lines = (
            self._lines(source, own)
            for (source, target), own in self._arrows.items()
            if source == target
        )
        self._has_loops = all(len(own) == 1 and len(own[0]) <= LONGEST_LOOP for own in lines)

        self.states = [] if is_sketch else self._shown

    def fill(self, graph: AGraph) -> None:
        graph.add_node(
            INITIAL, id="state-0", label=label([("start", GREY)]), shape="plain", style=""
        )
        for first, states in list(self._boxes.items())[1:]:
            graph.add_node(first, id=f"state-{first}", **self._box_style(states))
        for (source, target), own in self._arrows.items():
            if source != target or self._has_loops:
                # Every arrow is laid out from left to right, so that the states keep their order.
                ends, way = sorted((source, target)), "back" if target < source else "forward"
                style = self._arrow_style(source, own)
                graph.add_edge(*ends, id=f"edge-{source}-{target}", dir=way, **style)

    def key(self) -> list[str]:
        return [
            "A box gives its share of all trials, and the chances of the choices there. An arrow "
            "is taken after any trial that fits one of its lines, and other trials keep the box. "
            "“Then sees” is what is shown between that trial's choice and the next."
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

    def _lines(self, source: int, own: list[Way]) -> list[str]:
        """A line that holds in only some of a box's states names their stimulus."""
        holders = Counter(guard.when for _, guard in own)
        lines = (
            f"{stimulus(self._strategy, state)}: " * (holders[when] < len(self._boxes[source]))
            + (when or "always" * (source != INITIAL))
            for state, (when, _, _) in own
        )
        return list(dict.fromkeys(lines))

    def _arrow_style(self, source: int, own: list[Way]) -> dict[str, object]:
        share = (
            sum(guard.times for _, guard in own) / self._strategy.traffic[self._boxes[source]].sum()
        )
        return {
            "label": self.arrow_label([(line, INK) for line in self._lines(source, own) if line]),
            "penwidth": round(0.6 + 1.2 * share, 2),
            "weight": 1 + round(10 * share) * (source != INITIAL),
        }

    def _box_style(self, states: list[int]) -> dict[str, object]:
        names = ", ".join(name_of(state, self._is_sketch) for state in states)
        share = percent(self._visits[states].sum() / self._visits.sum())
        lines = [f"state{'s' * (len(states) > 1)} {names} ({share})"]
        for seen, state in sorted((stimulus(self._strategy, state), state) for state in states):
            words = chances(self._strategy.choices(state))
            words[MOST_CHOICES:] = ["…"] * (len(words) > MOST_CHOICES)
            alone = [seen, *(f"chooses {word}" for word in words)]
            lines += [f"{seen}, chooses {words[0]}"] if states[1:] else alone
        odds = np.array(list(self._strategy.choices(state).values()))
        lead = (odds.max() * len(odds) - 1) / max(len(odds) - 1, 1)
        tint = 255 + 0.6 * max(lead, 0) * (np.array(HUES[odds.argmax() % len(HUES)]) - 255)
        return {
            "label": self.label((line, INK) for line in lines if line),
            "fillcolor": f"#{bytes(tint.round().astype(np.uint8)).hex()}",
        }


def _arrows(strategy: Strategy, shown: list[int], box: Ints) -> tuple[dict[Edge, list[Way]], int]:
    """The common guards and each state's busiest way in; and the steps of the others."""
    every = [
        (q, guard) for q in shown for guard in guards(strategy, q) if guard.next_state in shown
    ]
    exits = sorted(
        (pair for pair in every if box[pair[0]] != pair[1].next_state),
        key=lambda pair: pair[1].times,
    )
    ways_in = {guard.next_state: (state, guard) for state, guard in exits}
    arrows, left_out = defaultdict(list), 0
    for state, guard in every:
        if is_common(strategy, state, guard) or ways_in.get(guard.next_state) == (state, guard):
            arrows[int(box[state]), guard.next_state].append((state, guard))
        else:
            left_out += guard.times
    return arrows, left_out


def name_of(state: int, is_sketch: bool) -> str:
    """A sketch's states have letters, since they are not the model's."""
    return chr(ord("A") + state - 1) if is_sketch else str(state)
