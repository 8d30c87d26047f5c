"""A picture of the few hidden states behind a grid of beliefs."""

from collections import defaultdict
from itertools import permutations

import numpy as np
from pygraphviz import AGraph

from langrdp.core.arrays import Ints
from langrdp.core.wording import counted
from langrdp.export.graphs import BLUE, GREY, INK, PALE, blank_graph, label
from langrdp.export.hidden.states import either, hidden_states, overview
from langrdp.export.wording import has_actions, number, percent, short, step_form
from langrdp.model.rdp import RDP
from langrdp.model.tables.sketch import Sketch
from langrdp.planning.policy import Policy

MOST_ACROSS = 3  # states; with more, the picture runs downward
MOST_LINES = 3  # on an arrow
MOST_EXITS, RARE = 3, 0.1  # arrows from a state; and a share of its exits that is not worth one
DOMINANT = 0.9  # an observation that goes with this share of an arrow's steps is named


class HiddenPicture:
    states: tuple[int, ...] = ()  # it draws none of the RDP's own

    def __init__(self, rdp: RDP, sketch: Sketch, policy: Policy | None) -> None:
        self._rdp, self._sketch, self._policy = rdp, sketch, policy
        self._hidden = hidden_states(rdp.alphabet, sketch)
        self._steps = sketch.counts[: rdp.alphabet.first_event]
        self._flows = self._steps.sum(axis=0) * (1 - np.eye(len(self._hidden), dtype=int))
        self._arrows = [
            (source, target)
            for source, target in permutations(range(len(self._hidden)), 2)
            if (
                self._flows[source, target] > RARE * self._flows[source].sum()
                and (self._flows[source] > self._flows[source, target]).sum() < MOST_EXITS
            )
            or 0 < self._flows[source, target] == self._flows[:, target].max()
        ]

    @property
    def is_tall(self) -> bool:
        return len(self._hidden) > MOST_ACROSS

    def graph(self, *, captioned: bool = True) -> AGraph:
        graph = blank_graph(self.is_tall, self.caption() if captioned else [])
        graph.node_attr.update(fontsize=11, color=PALE, fillcolor="white")
        for state in self._hidden:
            begins = f", and {percent(state.start)} of starts" * (state.start >= 0.005)
            lines = [(line, INK) for line in state.lines(self._rdp.alphabet)]
            lines.insert(0, (state.title + begins, BLUE))
            graph.add_node(state.name, id=f"hidden-{state.name}", label=label(lines))
        for source, target in self._arrows:
            share = self._flows[source, target] / self._flows.max()
            graph.add_edge(
                self._hidden[source].name,
                self._hidden[target].name,
                label=label((line, INK) for line in self._guard(source, target)),
                color=GREY,
                penwidth=round(0.6 + 2 * share**0.7, 2),
                weight=1 + round(20 * share),
            )
        return graph

    def caption(self) -> list[str]:
        lines = [
            *overview(self._rdp, self._sketch),
            f"A box gives {step_form(self._rdp.alphabet)} and its chance in that hidden state.",
            "An arrow gives the chance that a step changes the state so.",
        ]
        if left_out := np.count_nonzero(self._flows) - len(self._arrows):
            lines[-1] += f" Not drawn: {counted(int(left_out), 'rarer arrow')}."
        if self._policy:
            lines.append(
                f"The policy acts on the belief. It earns about {number(self._policy.value)}."
            )
        return lines

    def _guard(self, source: int, target: int) -> list[str]:
        """A line for the actions that have one chance of this change, the busiest first."""
        alphabet, counts = self._rdp.alphabet, self._steps[:, source, target]
        taken = np.bincount(alphabet.step_action, counts)
        tries = np.bincount(alphabet.step_action, self._steps[:, source].sum(axis=1))
        actions = defaultdict(list)
        for action in np.argsort(-taken, kind="stable")[: np.count_nonzero(taken)]:
            seen = self._observation(counts * (alphabet.step_action == action), action)
            chance = taken[action] / tries[action]
            words = percent(chance) if chance >= 0.02 else f"{chance:.1%}"
            actions[f"{seen}: {words}"].append(alphabet.actions[action])
        if not has_actions(alphabet):
            return [rest.removeprefix(" → ").removeprefix(": ") for rest in actions]
        lines = [either(labels) + rest for rest, labels in actions.items()]
        if len(lines) > MOST_LINES:
            lines[MOST_LINES - 1 :] = [f"and {len(lines) - MOST_LINES + 1:,} more"]
        return lines

    def _observation(self, counts: Ints, action: int) -> str:
        """That which goes with a change of state, if one does and the action has others."""
        alphabet = self._rdp.alphabet
        seen = np.bincount(alphabet.step_observation, counts)
        varies = np.ptp(alphabet.step_observation[alphabet.step_action == action]) > 0
        named = varies and seen.max() >= DOMINANT * seen.sum()
        return f" → {short(alphabet.observations[seen.argmax()])}" if named else ""
